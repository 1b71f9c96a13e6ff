// A communicator.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/hash.hpp"
#include "mpi_compat/core/attributes.hpp"
#include "mpi_compat/core/error_handlers.hpp"
#include "mpi_compat/core/info.hpp"
#include "mpi_compat/request/request.hpp"
#include "mpi_compat/request/send_buffers.hpp"
#include "runtime/collectives/group.hpp"

namespace farside::mpi {

struct Topology;

/// A context is a hash of its parent's and of the number of the call that made it. So members work
/// it out without talking, and there is no limit on communicators. Children take the streams in
/// turn, so that threads on different ones share no lock.
class Comm : public SessionMember {
 public:
  FARSIDE_MPI_HANDLE(MPI_Comm, MPI_COMM_NULL, MPI_ERR_COMM, "comm", "communicator", false);

  /// This PE is one of `its_members`. With `remote` ones, it is an inter-communicator.
  Comm(PeList its_members, std::uint64_t its_context,
       const std::optional<PeList>& remote = std::nullopt);

  int size() const { return members.size(); }
  bool is_inter() const { return local != nullptr; }
  /// Those that a rank names, as a source or a destination.
  const PeList& peers() const { return peers_; }

  /// For the messages that check collectives fully, for those between the leaders of two groups,
  /// and for those that pair a partitioned send with its receive.
  std::uint64_t terms_context() const { return context | kCollectiveBit; }
  std::uint64_t leaders_context() const { return context + 2; }
  std::uint64_t partitions_context() const { return context + 3; }

  // Every member calls each of these equally often.
  std::uint64_t next_child_context() {
    ++children_;
    return context_in((stream_index(context) + children_) % kStreams, hash_of(context, children_));
  }
  int next_terms_tag() { return static_cast<int>(++terms_ & INT_MAX); }

  Group& group() {
    if (!group_) group_ = std::make_unique<Group>(running_job().resources(), members, context);
    return *group_;
  }

  const PeList members;
  const int rank;
  const std::uint64_t context;
  std::shared_ptr<Comm> local;  ///< An inter-communicator's own side.
  std::shared_ptr<const Topology> topology;
  ObjectName name;
  Info hints;
  Attributes<MPI_Comm> attributes;
  SendBuffer send_buffer;

 private:
  PeList peers_;
  std::uint64_t children_ = 0;
  std::uint64_t terms_ = 0;
  std::unique_ptr<Group> group_;
};

using CommPointer = std::shared_ptr<Comm>;

[[noreturn, gnu::cold]] void refuse_comm(MPI_Comm comm);

inline const CommPointer& comm_of(MPI_Comm comm) {
  const CommPointer* found = handles<Comm>.find(number_of(comm));
  if (!found || !current_job) [[unlikely]] {
    refuse_comm(comm);
  }
  return *found;
}

/// Of a send or a receive that has one.
inline const Comm& comm_of(const Request& request) {
  return static_cast<const Comm&>(*request.comm);
}

/// A new context, for a call that has no count in common with the other members. The first of them
/// chooses it. They make the calls that have one `key` in the same order.
std::uint64_t agree_on_context(const PeList& members, std::uint64_t key);

Comm& intracomm_of(MPI_Comm comm);
Comm& intercomm_of(MPI_Comm comm);

}  // namespace farside::mpi
