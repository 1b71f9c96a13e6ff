#include "mpi_compat/core/error_handlers.hpp"

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "mpi_compat/core/error_codes.hpp"
#include "mpi_compat/core/initial_error_handler.hpp"

namespace farside::mpi {

int handle_error(const ErrorHandler& handler, std::uintptr_t owner, int code, const char* routine,
                 const char* message) {
  if (handler.call) {
    handler.call(owner, &code);
  } else if (handler.number != number_of(MPI_ERRORS_RETURN)) {
    fatal(routine, "%s", message);
  }
  return code;
}

int handle_error(const ErrorOwner* owner, int code, const char* routine, const char* message) {
  const auto handler = owner ? owner->error_handler() : initial_error_handler();
  return handle_error(*handler, owner ? owner->number : 0, code, routine, message);
}

ErrorOwner& null_file() {
  static auto* owner = new ErrorOwner;
  return *owner;
}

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
  const std::string meaning = meaning_of_error(code);
  const std::string message = "the program has raised error " + std::to_string(code) +
                              (meaning.empty() ? "." : ".\n" + meaning);
  handle_error(&owner, code, activity.routine, message.c_str());
}

}  // namespace farside::mpi
