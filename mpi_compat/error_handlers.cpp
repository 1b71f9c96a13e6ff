#include "mpi_compat/error_handlers.hpp"

#include "base/diagnostics.hpp"
#include "mpi_compat/comm.hpp"
#include "mpi_compat/window.hpp"

namespace farside::mpi {
namespace {

int code_of(const std::exception& fault) {
  const auto* error = dynamic_cast<const Error*>(&fault);
  return error                                         ? error->code
         : dynamic_cast<const std::bad_alloc*>(&fault) ? MPI_ERR_NO_MEM
                                                       : MPI_ERR_INTERN;
}

int handle(const ErrorOwner* owner, int code, const char* routine, const char* message) {
  const auto handler =
      owner ? owner->error_handler() : object_of<ErrorHandler>(MPI_ERRORS_ARE_FATAL);
  if (handler->for_comm) {
    auto comm = owner->number != 0 ? from_int<MPI_Comm>(static_cast<std::intptr_t>(owner->number))
                                   : MPI_COMM_NULL;
    handler->for_comm(&comm, &code);
  } else if (handler->for_window) {
    auto window = from_int<MPI_Win>(static_cast<std::intptr_t>(owner->number));
    handler->for_window(&window, &code);
  } else if (handler->number != number_of(MPI_ERRORS_RETURN)) {
    fatal(routine, "%s", message);
  }
  return code;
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
int report_to(const std::exception& fault, const char* routine, std::uintptr_t number) {
  const auto* error = dynamic_cast<const Error*>(&fault);
  const auto* named = number == number_of(MPI_COMM_SELF) ? nullptr : handles<Object>.find(number);
  // A copy, since the handler may free the object.
  const std::shared_ptr<const ErrorOwner> owner =
      error && error->comm ? std::shared_ptr<const ErrorOwner>(error->comm)
      : named              ? *named
                           : nullptr;
  return handle(owner ? owner.get() : default_owner(), code_of(fault), routine, fault.what());
}

MPI_Errhandler publish_handler(const ErrorHandler& handler) {
  if (!handler.for_comm && !handler.for_window) fail(MPI_ERR_ARG, "the function is null.");
  return publish(std::make_shared<ErrorHandler>(handler));
}

void call_for_program(const ErrorOwner& owner, int code, const char* routine) {
  const std::string message = "the program has raised error " + std::to_string(code) + '.';
  handle(&owner, code, routine, message.c_str());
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
}

MPI_Errhandler make_error_handler(MPI_Comm_errhandler_function* function) {
  return publish_handler({{}, function, nullptr});
}
MPI_Errhandler make_error_handler(MPI_Win_errhandler_function* function) {
  return publish_handler({{}, nullptr, function});
}

void set_error_handler(Comm& comm, MPI_Errhandler handler) {
  const auto& found = object_of<ErrorHandler>(handler);
  if (found->for_window) fail(MPI_ERR_ERRHANDLER, "errhandler is for windows.");
  comm.set_error_handler(found);
}

void set_error_handler(Window& window, MPI_Errhandler handler) {
  const auto& found = object_of<ErrorHandler>(handler);
  if (found->for_comm) fail(MPI_ERR_ERRHANDLER, "errhandler is for communicators.");
  window.set_error_handler(found);
}

void call_error_handler(Comm& comm, int code) {
  call_for_program(comm, code, "MPI_Comm_call_errhandler");
}
void call_error_handler(Window& window, int code) {
  call_for_program(window, code, "MPI_Win_call_errhandler");
}

int report(const std::exception& fault, const char* routine, MPI_Comm owner) {
  return report_to<Comm>(fault, routine, number_of(owner));
}
int report(const std::exception& fault, const char* routine, MPI_Win owner) {
  return report_to<Window>(fault, routine, number_of(owner));
}
int report(const std::exception& fault, const char* routine, MPI_Errhandler handler) {
  if (handler != MPI_ERRORS_RETURN) fatal(routine, "%s", fault.what());
  return code_of(fault);
}

}  // namespace farside::mpi
