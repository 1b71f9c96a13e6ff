#include "mpi_compat/request/request.hpp"

#include "base/activity.hpp"

namespace farside::mpi {
namespace {

using Sends = RequestPool::Sends;

Sends::key_type entry_for(const Request& send) {
  const auto* comm = static_cast<const SessionMember*>(send.comm.get());
  return {comm ? comm->session_buffer.get() : nullptr, send.envelope.context, &send};
}

class Condition final : public Work {
 public:
  explicit Condition(std::function<bool()> test) : test_(std::move(test)) {}
  /// It stays true, so that a test of several requests sees what it has just seen.
  bool holds() override { return has_held_ = has_held_ || test_(); }

 private:
  std::function<bool()> test_;
  bool has_held_ = false;
};

void wait_for_sends(unsigned stream, FunctionRef<bool(const Sends&)> are_over) {
  Job& job = running_job();
  const Awaiting awaiting(
      [] { return std::string("the sends that it has freed or buffered to be received"); });
  wait_for(job, [&] {
    const std::lock_guard lock(job.messenger().stream(stream));
    const Sends* sends = request_pools[stream].abandoned_sends;
    return !sends || are_over(*sends);
  });
}

}  // namespace

Request& add_request() {
  static constinit std::mutex mutex;
  static constinit std::uint32_t made = 0;
  const std::lock_guard lock(mutex);
  Request& request = request_slots.make(made);
  request.number = static_cast<std::uint32_t>(kFirstDynamicHandle) + made++;
  return request;
}

void Request::finish(const Receipt& receipt) {
  set_status(status, receipt.source, receipt.tag, static_cast<Count>(receipt.bytes));
  if (receipt.outcome == Receipt::Outcome::truncated) {
    status.MPI_ERROR = MPI_ERR_TRUNCATE;
    lost_bytes = static_cast<Count>(receipt.lost_bytes);
  }
  if (receipt.outcome == Receipt::Outcome::cancelled) set_cancelled(status, true);
  complete();
}

void Request::complete_abandoned() {
  if (kind == Kind::send) request_pools[stream->index()].abandoned_sends->erase(entry_for(*this));
  recycle();
}

void Request::drop_parts() {
  data = {};
  work.reset();
  set_watch(nullptr);
}

void Request::abandon() {
  if (!is_active || kind == Kind::condition || is_complete()) return recycle();
  is_abandoned = true;
  if (kind != Kind::send) return;
  auto*& sends = request_pools[stream->index()].abandoned_sends;
  if (!sends) sends = new Sends;
  sends->insert(entry_for(*this));
}

Request& make_work(Stream& stream, Request::Kind kind, std::unique_ptr<Work> work,
                   std::shared_ptr<const ErrorOwner> comm, std::unique_ptr<RequestWatch> watch) {
  if (!watch && running_job().checks_fully()) watch = std::make_unique<RequestWatch>();
  const std::lock_guard lock(stream);
  Request& request = make_request(stream, kind);
  request.work = std::move(work);
  request.comm = std::move(comm);
  request.set_watch(std::move(watch));
  return request;
}

/// Nothing else knows of an inactive request, so it needs no lock yet.
MPI_Request run_work(Request& request) {
  if (request.watch) request.watch->start();
  request.activate();
  request.work->start(request);
  return handle_of(request);
}

MPI_Request prepare_work(Stream& stream, std::unique_ptr<Work> work,
                         std::shared_ptr<const ErrorOwner> comm,
                         std::unique_ptr<RequestWatch> watch) {
  Request& request =
      make_work(stream, Request::Kind::work, std::move(work), std::move(comm), std::move(watch));
  request.is_persistent = true;
  return handle_of(request);
}

MPI_Request start_condition(Stream& stream, std::function<bool()> holds) {
  return run_work(
      make_work(stream, Request::Kind::condition, std::make_unique<Condition>(std::move(holds))));
}

void wait_for_abandoned_sends() {
  for (unsigned stream = 0; stream < kStreams; ++stream) {
    wait_for_sends(stream, [](const Sends& sends) { return sends.empty(); });
  }
}

void wait_for_abandoned_sends_of(const SendBuffer& session) {
  for (unsigned stream = 0; stream < kStreams; ++stream) {
    wait_for_sends(stream, [&](const Sends& sends) {
      const auto first = sends.lower_bound({&session, 0, nullptr});
      return first == sends.end() || std::get<0>(*first) != &session;
    });
  }
}

void wait_for_abandoned_sends_in(const SessionMember& comm, std::uint64_t context) {
  wait_for_sends(stream_index(context), [&](const Sends& sends) {
    const auto has_none = [&](const SendBuffer* session) {
      const auto first = sends.lower_bound({session, context, nullptr});
      return first == sends.end() || std::get<1>(*first) != context;
    };
    return has_none(nullptr) && has_none(comm.session_buffer.get());
  });
}

}  // namespace farside::mpi
