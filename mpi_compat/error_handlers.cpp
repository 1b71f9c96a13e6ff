#include "mpi_compat/error_handlers.hpp"

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "mpi_compat/comm.hpp"
#include "mpi_compat/file.hpp"
#include "mpi_compat/sessions.hpp"
#include "mpi_compat/window.hpp"

namespace farside::mpi {
namespace {

int code_of(const std::exception& fault) {
  const auto* error = dynamic_cast<const Error*>(&fault);
  return error                                         ? error->code
         : dynamic_cast<const std::bad_alloc*>(&fault) ? MPI_ERR_NO_MEM
                                                       : MPI_ERR_INTERN;
}

int handle(const ErrorHandler& handler, std::uintptr_t owner, int code, const char* routine,
           const char* message) {
  if (handler.call) {
    handler.call(owner, &code);
  } else if (handler.number != number_of(MPI_ERRORS_RETURN)) {
    fatal(routine, "%s", message);
  }
  return code;
}

int handle(const ErrorOwner* owner, int code, const char* routine, const char* message) {
  const auto handler =
      owner ? owner->error_handler() : object_of<ErrorHandler>(MPI_ERRORS_ARE_FATAL);
  return handle(*handler, owner ? owner->number : 0, code, routine, message);
}

ErrorOwner& null_file() {
  static auto* owner = new ErrorOwner;
  return *owner;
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
  const auto* error = dynamic_cast<const Error*>(&fault);
  const auto* named = number == number_of(MPI_COMM_SELF) ? nullptr : handles<Object>.find(number);
  // A copy, since the handler may free the object.
  const std::shared_ptr<const ErrorOwner> owner = error && error->owner ? error->owner
                                                  : named               ? *named
                                                                        : nullptr;
  return handle(owner ? owner.get() : otherwise, code_of(fault), routine, fault.what());
}

}  // namespace

std::shared_ptr<ErrorHandler> ErrorOwner::error_handler() const {
  const std::lock_guard lock(mutex_);
  return handler_;
}

void ErrorOwner::set_error_handler(std::shared_ptr<ErrorHandler> handler) {
  const std::lock_guard lock(mutex_);
  handler_ = std::move(handler);
}

void predefine_error_handlers() {
  for (MPI_Errhandler handler : {MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT, MPI_ERRORS_RETURN}) {
    predefine(handler, std::make_shared<ErrorHandler>());
  }
  null_file().set_error_handler(object_of<ErrorHandler>(MPI_ERRORS_RETURN));
}

void call_error_handler(const ErrorOwner& owner, int code) {
  const std::string message = "the program has raised error " + std::to_string(code) + '.';
  handle(&owner, code, activity.routine, message.c_str());
}

ErrorOwner& error_owner_of(MPI_File file) {
  return file == MPI_FILE_NULL ? null_file() : *file_of(file);
}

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
  const auto* found = handles<ErrorHandler>.find(number_of(handler));
  return found ? handle(**found, 0, code_of(fault), routine, fault.what())
               : report(fault, routine, MPI_COMM_SELF);
}

}  // namespace farside::mpi
