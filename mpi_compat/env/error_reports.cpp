#include "mpi_compat/env/error_reports.hpp"

#include "mpi_compat/core/error_codes.hpp"
#include "mpi_compat/env/sessions.hpp"
#include "mpi_compat/io/file.hpp"
#include "mpi_compat/rma/window.hpp"

namespace farside::mpi {
namespace {

int code_of(const std::exception& fault) {
  const auto* error = dynamic_cast<const Error*>(&fault);
  return error ? error->code : MPI_ERR_INTERN;
}

void remember(const std::exception& fault, const char* routine) {
  const auto* error = dynamic_cast<const Error*>(&fault);
  remember_error(code_of(fault), error ? error->code_in_status : MPI_SUCCESS, routine,
                 fault.what());
}

/// Errors that belong to no object go to MPI_COMM_SELF. Before MPI 4.0 they went to
/// MPI_COMM_WORLD, so that one's handler counts while the other's is the default.
const ErrorOwner* default_owner() {
  const auto* self = handles<Comm>.find(number_of(MPI_COMM_SELF));
  if (!self) return nullptr;
  const bool is_default = (*self)->error_handler()->number == number_of(MPI_ERRORS_ARE_FATAL);
  return is_default ? object_of<Comm>(MPI_COMM_WORLD).get() : self->get();
}

template <class Object>
int report_to(const std::exception& fault, const char* routine, std::uintptr_t number,
              const ErrorOwner* otherwise = default_owner()) {
  remember(fault, routine);
  const auto* error = dynamic_cast<const Error*>(&fault);
  const auto* named = number == number_of(MPI_COMM_SELF) ? nullptr : handles<Object>.find(number);
  // A copy, since the handler may free the object.
  const std::shared_ptr<const ErrorOwner> owner = error && error->owner ? error->owner
                                                  : named               ? *named
                                                                        : nullptr;
  return handle_error(owner ? owner.get() : otherwise, code_of(fault), routine, fault.what());
}

}  // namespace

int report(const std::exception& fault, const char* routine, MPI_Comm owner) {
  return report_to<Comm>(fault, routine, number_of(owner));
}
int report(const std::exception& fault, const char* routine, MPI_Win owner) {
  return report_to<Window>(fault, routine, number_of(owner));
}
int report(const std::exception& fault, const char* routine, MPI_Session owner) {
  return report_to<Session>(fault, routine, number_of(owner));
}
int report(const std::exception& fault, const char* routine, MPI_File owner) {
  return report_to<File>(fault, routine, number_of(owner), &null_file());
}
int report(const std::exception& fault, const char* routine, MPI_Errhandler handler) {
  remember(fault, routine);
  const auto* found = handles<ErrorHandler>.find(number_of(handler));
  return found ? handle_error(**found, 0, code_of(fault), routine, fault.what())
               : report(fault, routine, MPI_COMM_SELF);
}

ErrorOwner& error_owner_of(MPI_File file) {
  return file == MPI_FILE_NULL ? null_file() : *file_of(file);
}

}  // namespace farside::mpi
