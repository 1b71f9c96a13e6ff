// What happens when a call fails.
#pragma once

#include <exception>
#include <memory>
#include <mutex>

#include "mpi_compat/handles.hpp"

namespace farside::mpi {

struct ErrorHandler : Handled {
  FARSIDE_MPI_HANDLE(MPI_Errhandler, MPI_ERRHANDLER_NULL, MPI_ERR_ERRHANDLER, "errhandler",
                     "error handler", true);

  // A predefined handler has neither.
  MPI_Comm_errhandler_function* for_comm = nullptr;
  MPI_Win_errhandler_function* for_window = nullptr;
};

/// A communicator or a window.
class ErrorOwner : public Handled {
 public:
  std::shared_ptr<ErrorHandler> error_handler() const;
  void set_error_handler(std::shared_ptr<ErrorHandler> handler);

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<ErrorHandler> handler_ = object_of<ErrorHandler>(MPI_ERRORS_ARE_FATAL);
};

class Window;

void predefine_error_handlers();

MPI_Errhandler make_error_handler(MPI_Comm_errhandler_function* function);
MPI_Errhandler make_error_handler(MPI_Win_errhandler_function* function);
void set_error_handler(Comm& comm, MPI_Errhandler handler);
void set_error_handler(Window& window, MPI_Errhandler handler);
void call_error_handler(Comm& comm, int code);
void call_error_handler(Window& window, int code);

/// Calls the owner's handler, and returns the code if that does.
[[gnu::cold]] int report(const std::exception& fault, const char* routine, MPI_Comm owner);
[[gnu::cold]] int report(const std::exception& fault, const char* routine, MPI_Win owner);
/// For a file or a session, which can have a predefined handler only.
[[gnu::cold]] int report(const std::exception& fault, const char* routine, MPI_Errhandler handler);

}  // namespace farside::mpi
