#include "mpi_compat/plan.hpp"

namespace farside::mpi {

MPI_Request Plan::start(std::unique_ptr<Plan> plan, std::shared_ptr<Comm> comm) {
  const std::lock_guard lock(engine().mutex);
  return handle_of(engine().start_task(std::move(plan), std::move(comm)));
}

void Plan::add_message(Request::Kind kind, int pe, const Envelope& envelope, Data data) {
  messages_.push_back({kind, pe, envelope, std::move(data)});
  then([this, index = messages_.size() - 1] {
    const Message& message = messages_[index];
    Request* request =
        engine().start_message(message.kind, message.pe, message.envelope, message.data);
    if (request) pending_.push_back(request);
    return true;
  });
}

bool Plan::collect() {
  for (; !pending_.empty() && pending_.back()->is_complete(); pending_.pop_back()) {
    Request& request = *pending_.back();
    if (request.kind == Request::Kind::receive && (!status_ || status_->MPI_ERROR == MPI_SUCCESS)) {
      status_ = request.status;
    }
    engine().recycle(request);
  }
  return pending_.empty();
}

bool Plan::advance(MPI_Status& status) {
  while (next_ < steps_.size() && steps_[next_]()) ++next_;
  if (next_ < steps_.size()) return false;
  if (status_) status = *status_;
  return true;
}

}  // namespace farside::mpi
