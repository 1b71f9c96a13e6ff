// The handler of the predefined communicators, and of errors before MPI_Init.
#pragma once

#include "base/application.hpp"
#include "mpi_compat/core/error_handlers.hpp"

namespace farside::mpi {

/// mpiexec may have chosen it.
inline std::shared_ptr<ErrorHandler> initial_error_handler() {
  const char* chosen = value_from_oshrun("mpi_initial_errhandler");
  const std::string_view name = chosen ? chosen : "";
  return object_of<ErrorHandler>(name == "mpi_errors_return"  ? MPI_ERRORS_RETURN
                                 : name == "mpi_errors_abort" ? MPI_ERRORS_ABORT
                                                              : MPI_ERRORS_ARE_FATAL);
}

}  // namespace farside::mpi
