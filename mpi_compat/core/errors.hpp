// An MPI error, on its way from where it is found to the entry point, which calls the handler.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace farside::mpi {

using Count = MPI_Count;

class ErrorOwner;

struct Error : std::runtime_error {
  Error(int its_code, const std::string& message) : runtime_error(message), code(its_code) {}

  int code;
  int code_in_status = MPI_SUCCESS;  ///< For MPI_ERR_IN_STATUS: the one that the message is about.
  /// Whose handler takes it, if no argument of the call says, as when a request has failed.
  std::shared_ptr<const ErrorOwner> owner;
};

/// The message names the argument and its value, and on a second line the cure.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(int code, const char* pattern, ...);

[[noreturn, gnu::cold]] void refuse_unsupported();

/// Passes on what one of the program's callbacks has returned.
inline void require_success(int code, const char* callback) {
  if (code != MPI_SUCCESS) fail(code, "the program's %s returned %d.", callback, code);
}

}  // namespace farside::mpi
