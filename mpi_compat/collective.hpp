// One call of a collective. Each collective is written once, as a row of steps. A blocking call
// does each step as it is given, with the runtime's best way for the group. A non-blocking or
// persistent call notes them in a plan, with the runtime's algorithms for messages.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "mpi_compat/comm.hpp"
#include "mpi_compat/operations.hpp"
#include "mpi_compat/plan.hpp"
#include "runtime/collectives.hpp"

namespace farside {
class Schedule;
}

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
  /// The members on this side, which are all of them unless it is an inter-communicator.
  Comm& side() const { return comm_->is_inter() ? *comm_->local : *comm_; }

  std::byte* scratch(Count bytes) { return plan().scratch(bytes); }

  template <class Work>
  void then(Work work) {
    if (!request_) return work();
    plan().then([work] { return work(), true; });
  }

  /// The data's own memory, or scratch to which it is packed.
  const std::byte* packed(const Data& source);
  /// The data's own memory, or scratch that `unpack` later empties into it.
  std::byte* room_for(const Data& dest) {
    return dest.is_contiguous() ? dest.first() : scratch(dest.bytes());
  }
  void unpack(const std::byte* packed, const Data& dest) {
    if (packed != dest.first() || !dest.is_contiguous()) then([=] { dest.unpack(packed); });
  }

  // Steps among the members of `side`.
  void barrier();
  void broadcast(std::byte* dest, const std::byte* source, Count bytes, int root);
  void reduce(std::byte* dest, const std::byte* source, Count bytes, const Reduction& reduction);
  void scan(std::byte* dest, const std::byte* source, Count bytes, const Reduction& reduction,
            Scan kind);
  /// Rank r's part lies from offsets[r] to offsets[r + 1].
  void gather(std::byte* dest, const std::byte* source, std::vector<std::size_t> offsets);
  void all_to_all(std::byte* dest, const std::byte* source, Count block_bytes);

  // Steps with peers. A rank may be MPI_PROC_NULL.
  void send(int rank, Data data);
  void receive(int rank, Data data);
  void await_messages();

  /// Ends every collective.
  void finish() {
    if (request_) launch();
  }

 private:
  Plan& plan() {
    if (!plan_) plan_ = std::make_unique<Plan>();
    return *plan_;
  }
  Plan& messages();
  Envelope envelope_from(int source);
  Collectives& collectives() const;
  void add_schedule(std::function<void(Schedule&)> write);
  void launch();

  const CommPointer& comm_;
  MPI_Request* request_ = nullptr;
  bool is_persistent_ = false;
  std::unique_ptr<Plan> plan_;
  std::unique_ptr<Plan> round_;  ///< A blocking call's messages, until it awaits them.
  int tag_ = -1;
};

/// Checks it, for either kind of communicator.
int checked_root(const Comm& comm, int root);

inline bool is_root(const Comm& comm, int root) {
  return comm.is_inter() ? root == MPI_ROOT : root == comm.rank;
}

}  // namespace farside::mpi
