// One call of a collective. Each is written once, as a schedule. A blocking call runs that before
// it returns, and the others make a request of it.
#pragma once

#include <memory>
#include <optional>

#include "mpi_compat/coll/call_buffers.hpp"
#include "mpi_compat/comm/comm.hpp"
#include "mpi_compat/datatype/operations.hpp"
#include "mpi_compat/request/scheduled.hpp"
#include "runtime/collectives/checked_call.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::mpi {

class Collective {
 public:
  explicit Collective(MPI_Comm handle) : comm_(comm_of(handle)) {}
  explicit Collective(const CommPointer& comm) : comm_(comm) {}

  // These make the temporary that an entry point passes on.
  Collective& start() { return *this; }
  Collective& start(MPI_Request& request) {
    request_ = &request;
    return *this;
  }
  Collective& prepare(MPI_Request& request) {
    is_persistent_ = true;
    return start(request);
  }

  bool is_blocking() const { return !request_; }
  Comm& comm() const { return *comm_; }

  /// Comes before all below. See `agree`.
  void begin(const Call& call, Flow flow = {}) {
    if (request_) return begin_request(call);
    group_ = &comm_->group();
    blocking_.emplace(*group_, call, flow);
    schedule_ = &own_schedule_.emplace(group_->schedule(true));
  }
  /// In its place, with check=full.
  void begin_watched(const Call& call, Flow flow, CallBuffers buffers);

  /// The members on this side, which are all of them unless it is an inter-communicator.
  Group& group() const { return *group_; }
  Schedule& schedule() const { return *schedule_; }
  std::byte* scratch(Count bytes) const {
    return schedule_->scratch(static_cast<std::size_t>(bytes));
  }

  // These three come after all that is written so far, and before all that follows.

  /// Takes one of `Group`'s collectives, and its further arguments.
  template <class Write, class... Arguments>
  void write(Write collective, const Arguments&... arguments) const {
    schedule_->fence();
    (group_->*collective)(*schedule_, arguments...);
    schedule_->fence();
  }
  template <class Work>
  void then(Work work) const {
    schedule_->fence();
    schedule_->then({}, std::move(work));
    schedule_->fence();
  }
  /// Holds it for as long as the schedule may run.
  void keep(const Reduction& reduction) const {
    if (request_) then([reduction] {});
  }

  /// The data's own memory, or scratch to which it is packed.
  const std::byte* packed(const Data& source) const {
    std::byte* place = room_for(source);
    if (!source.is_contiguous()) then([=] { source.pack(place); });
    return place;
  }
  /// The data's own memory, or scratch that `unpack` later empties into it.
  std::byte* room_for(const Data& dest) const {
    return dest.is_contiguous() ? dest.first() : scratch(dest.bytes());
  }
  void unpack(const std::byte* packed, const Data& dest) const {
    if (packed != dest.first() || !dest.is_contiguous()) then([=] { dest.unpack(packed); });
  }

  // Messages with peers, which go at the same time. A rank may be MPI_PROC_NULL.
  void send(int rank, const Payload& data) const {
    if (rank != MPI_PROC_NULL) schedule_->send(comm_->peers()[rank], data);
  }
  void receive(int rank, const Payload& data) const {
    if (rank != MPI_PROC_NULL) schedule_->receive(comm_->peers()[rank], data);
  }

  /// Ends every collective.
  void finish() {
    if (!schedule_->immediate()) run_or_launch();
  }

 private:
  class Pending;
  struct DeletePending {
    void operator()(Pending* pending) const;
  };

  void begin_request(const Call& call);
  void run_or_launch();

  const CommPointer& comm_;
  MPI_Request* request_ = nullptr;
  bool is_persistent_ = false;
  Group* group_ = nullptr;
  Schedule* schedule_ = nullptr;
  std::unique_ptr<BlockingAccesses> accesses_;  ///< It ends after `blocking_` has departed.
  std::optional<BlockingCall> blocking_;
  std::optional<Schedule> own_schedule_;
  std::unique_ptr<Pending, DeletePending> pending_;
};

/// Checks it, for either kind of communicator.
int checked_root(const Comm& comm, int root);

inline bool is_root(const Comm& comm, int root) {
  return comm.is_inter() ? root == MPI_ROOT : root == comm.rank;
}

}  // namespace farside::mpi
