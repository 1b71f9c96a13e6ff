#include "mpi_compat/generalized.hpp"

#include "mpi_compat/engine.hpp"

namespace farside::mpi {
namespace {

class Generalized final : public Task {
 public:
  explicit Generalized(const GeneralizedCallbacks& callbacks) : callbacks_(callbacks) {}

  bool advance(MPI_Status& /*status*/) override { return false; }
  int query(MPI_Status& status) override { return call(callbacks_.query, &status); }
  int cancel(bool is_complete) override { return call(callbacks_.cancel, int{is_complete}); }
  int release() override { return call(callbacks_.release); }

 private:
  template <class Function, class... Arguments>
  int call(Function* function, Arguments... arguments) const {
    return function ? function(callbacks_.extra_state, arguments...) : MPI_SUCCESS;
  }

  GeneralizedCallbacks callbacks_;
};

}  // namespace

MPI_Request start_generalized(const GeneralizedCallbacks& callbacks) {
  const std::lock_guard lock(engine().mutex);
  Request& request = engine().make_request(Request::Kind::generalized);
  request.task = std::make_unique<Generalized>(callbacks);
  engine().activate(request);
  return handle_of(request);
}

void complete_generalized(MPI_Request handle) {
  std::unique_lock lock(engine().mutex);
  Request* request = engine().find_request(number_of(handle));
  if (!request || request->kind != Request::Kind::generalized) {
    fail(MPI_ERR_REQUEST, "request does not come from MPI_Grequest_start.");
  }
  const auto task = request->is_abandoned ? std::move(request->task) : nullptr;
  engine().complete(*request);
  lock.unlock();
  if (task) require_success(task->release(), "free function");
}

}  // namespace farside::mpi
