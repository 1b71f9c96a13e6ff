#include "mpi_compat/coll/collective.hpp"

#include "mpi_compat/request/completion.hpp"

namespace farside::mpi {
namespace {

/// A collective's message names its source by PE.
Error truncation_in(const Comm& comm, const Receipt& receipt) {
  return truncation_error(comm.peers().rank_of(receipt.source).value_or(MPI_ANY_SOURCE),
                          std::nullopt, static_cast<Count>(receipt.bytes),
                          static_cast<Count>(receipt.lost_bytes));
}

}  // namespace

/// Ranks may start persistent collectives in different orders, so each has a group of its own.
class Collective::Pending final : private CheckedCall, public Scheduled {
 public:
  Pending(Group& parent, const Call& call, bool is_persistent)
      : Pending(parent, call, is_persistent ? parent.make_twin() : nullptr) {}

  using CheckedCall::logged;

  Group* twin() const { return twin_.get(); }
  void linger() noexcept override { CheckedCall::linger(); }
  std::optional<Error> truncation(const Request& request) const override {
    return truncation_in(comm_of(request), *schedule.receipt());
  }

  std::unique_ptr<RequestWatch> watch;  ///< For the request to take.

 private:
  Pending(Group& parent, const Call& call, std::unique_ptr<Group> twin)
      : CheckedCall(parent, call),
        Scheduled((twin ? *twin : parent).schedule(false, logged().seal)),
        twin_(std::move(twin)) {
    begin_nonblocking(schedule);
  }

  void finish() override {
    settle();
    Scheduled::finish();
  }

  std::unique_ptr<Group> twin_;
};

void Collective::DeletePending::operator()(Pending* pending) const { delete pending; }

void Collective::begin_request(const Call& call) {
  Call logged = call;
  if (is_persistent_) {
    logged.reach = Call::Reach::partners;
    logged.essence = ~call.essence;
  }
  // MPI forbids the ranks to order these differently among their blocking calls, but programs do.
  Group& requests = comm_->group().standing_twin();
  pending_.reset(new Pending(requests, logged, is_persistent_));
  group_ = is_persistent_ ? pending_->twin() : &requests;
  schedule_ = &pending_->schedule;
}

void Collective::begin_watched(const Call& call, Flow flow, CallBuffers buffers) {
  if (request_) {
    begin_request(call);
    pending_->watch = watch_runs(*group_, pending_->logged().number, flow, std::move(buffers));
  } else {
    if (races::is_on()) accesses_ = std::make_unique<BlockingAccesses>(std::move(buffers));
    begin(call, flow);
  }
}

void Collective::run_or_launch() {
  if (request_) {
    Stream& stream = stream_of(comm_->context);
    std::unique_ptr<RequestWatch> watch = std::move(pending_->watch);
    std::unique_ptr<Work> work(pending_.release());
    *request_ = is_persistent_ ? prepare_work(stream, std::move(work), comm_, std::move(watch))
                               : start_work(stream, std::move(work), comm_, std::move(watch));
    return;
  }
  schedule_->run();
  const Receipt* receipt = schedule_->receipt();
  if (receipt && receipt->outcome == Receipt::Outcome::truncated)
    throw truncation_in(*comm_, *receipt);
}

int checked_root(const Comm& comm, int root) {
  if (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)) return root;
  return rank_below({root, "root"}, comm.peers().size(), MPI_ERR_ROOT);
}

}  // namespace farside::mpi
