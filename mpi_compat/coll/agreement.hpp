// What the ranks of a collective must agree on. The kind of call, its root, its operation and its
// size go into the group's seal. When the job checks fully, each rank also tells every peer the
// types that it sends. A difference ends the job, whatever the error handler: the other ranks are
// already waiting.
#pragma once

#include "mpi_compat/coll/collective.hpp"

namespace farside::mpi {

/// Calls of one kind match, such as a function's large-count form and its own.
enum class Kind : std::uint8_t {
  // No rank finishes one of these before all have begun, unless it has no data.
  barrier,
  finalize,
  new_communicator,
  all_gather,
  all_to_all,
  all_reduce,
  // A rank may.
  varying_all_gather,
  broadcast,
  gather,
  scatter,
  reduce,
  reduce_scatter,
  scan,
  exclusive_scan,
  intercomm_create,
  // These concern only neighbours.
  neighbour_all_gather,
  neighbour_all_to_all,
};

struct Terms {
  /// Of a call that has none, or whose ranks give different amounts.
  static constexpr Count kNoSize = -1;

  Kind kind;
  Count bytes = kNoSize;
  int root = MPI_UNDEFINED;
  MPI_Op op = MPI_OP_NULL;
  std::uint64_t parts = 0;  ///< A hash of how the bytes are divided, if that is uneven.
};

inline const Typed kNothing{nullptr, {0, "count"}, {MPI_DATATYPE_NULL, "datatype"}};

/// What this rank sends to a peer, or expects from it.
using Share = FunctionRef<Typed(int peer)>;

[[gnu::cold]] void agree_fully(Collective& call, const Terms& terms, Share sends, Share expects,
                               FunctionRef<void(CallBuffers&)> list_buffers);

[[gnu::always_inline]] inline Call call_for(const Terms& terms) {
  const bool has_size = terms.bytes != Terms::kNoSize;
  const bool has_root = terms.root != MPI_UNDEFINED;
  // All of the program's own operations count as one, since their handles may differ.
  const std::uintptr_t op = std::min(number_of(terms.op), kFirstDynamicHandle);
  const auto kind = static_cast<std::uint64_t>(terms.kind);
  return {activity.routine,
          hash_of(kind | op << 8 | static_cast<std::uint64_t>(terms.root) << 32,
                  static_cast<std::uint64_t>(terms.bytes) + terms.parts),
          has_size ? (has_root ? " with %td bytes and root %td" : " with %td bytes")
                   : (has_root ? " with root %td" : ""),
          {has_size ? terms.bytes : terms.root, terms.root, 0},
          terms.kind >= Kind::neighbour_all_gather            ? Call::Reach::partners
          : terms.kind > Kind::all_reduce || terms.bytes == 0 ? Call::Reach::one_way
                                                              : Call::Reach::all,
          terms.op == MPI_OP_NULL ? nullptr : name_of(terms.op)};
}

/// The two sides of an inter-communicator give different arguments.
[[gnu::always_inline]] inline Call call_for(const Comm& comm, const Terms& terms) {
  if (!comm.is_inter()) [[likely]] {
    return call_for(terms);
  }
  return {
      activity.routine, static_cast<std::uint64_t>(terms.kind) + 1, "", {}, Call::Reach::partners};
}

/// Begins every collective.
template <class Sends, class Expects, class List>
[[gnu::always_inline]] inline void agree(Collective& call, const Terms& terms, const Sends& sends,
                                         const Expects& expects, const List& list_buffers) {
  if (call.is_blocking()) abandon_call_if_cut_off();
  if (checks_fully()) return agree_fully(call, terms, sends, expects, list_buffers);
  call.begin(call_for(call.comm(), terms));
}

/// For a call in which all ranks give the same amount.
template <class List>
[[gnu::always_inline]] inline void agree(Collective& call, const Terms& terms, const Typed& each,
                                         const List& list_buffers) {
  const auto share = [&](int /*peer*/) { return each; };
  agree(call, terms, share, share, list_buffers);
}

/// For a call without data.
[[gnu::always_inline]] inline void agree(Collective& call, const Terms& terms) {
  agree(call, terms, kNothing, [](CallBuffers& /*buffers*/) {});
}

// Making some communicators takes no messages. With check=full the ranks meet all the same, as the
// standard permits.
void agree_on_child(MPI_Comm parent);
void start_agreeing_on_child(MPI_Comm parent, MPI_Request& request);

}  // namespace farside::mpi
