#include "mpi_compat/coll/agreement.hpp"

#include <array>
#include <cstring>
#include <string>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "mpi_compat/datatype/signature.hpp"

namespace farside::mpi {
namespace {

/// One rank's side of what passes between it and a peer. It travels as bytes.
struct Statement {
  std::uint64_t kind;
  int root;
  MPI_Op op;  ///< All of the program's own count as one, since their handles may differ.
  Signature signature;
  std::array<char, 160> text;
};

std::string describe(const Terms& terms, const Typed& share) {
  std::string text = activity.routine;
  const char* joint = " with ";
  const auto add = [&](const std::string& part) { text += std::exchange(joint, ", ") + part; };
  if (terms.root >= 0) add(format("root %d", terms.root));
  if (terms.op != MPI_OP_NULL) add(name_of(terms.op));
  if (share.count.value > 0) add(describe_elements(share.count.value, *type_of(share.datatype)));
  return text;
}

Statement state(const Collective& call, const Terms& terms, const Typed& share) {
  Statement statement{hash_of(static_cast<std::uint64_t>(terms.kind), call.is_blocking()),
                      terms.root,
                      is_users(terms.op) ? nullptr : terms.op,
                      {},
                      {}};
  if (count_of(share.count) > 0) {
    const Datatype& type = *committed_type_of(share.datatype);
    product(share.count.value, type.size);
    statement.signature = {share.count.value, type};
  }
  describe(terms, share).copy(statement.text.data(), statement.text.size() - 1);
  return statement;
}

bool roots_agree(const Comm& comm, int peer, int ours, int theirs) {
  if (!comm.is_inter() || ours == MPI_UNDEFINED) return ours == theirs;
  return ours >= 0 ? theirs == (ours == peer ? MPI_ROOT : MPI_PROC_NULL) : theirs >= 0;
}

void compare(const char* routine, const Comm& comm, int peer, const Statement& ours,
             const Statement& theirs) {
  const char* difference = ours.kind != theirs.kind                             ? "calls"
                           : !roots_agree(comm, peer, ours.root, theirs.root)   ? "roots"
                           : ours.op != theirs.op                               ? "operations"
                           : ours.signature.bytes() != theirs.signature.bytes() ? "counts or types"
                           : !ours.signature.matches(theirs.signature)          ? "types"
                                                                                : nullptr;
  if (!difference) return;
  fatal(routine,
        "the ranks' %s differ: rank %d called %s, but %srank %d called %s.\n"
        "Make the same collective calls on each rank of a communicator, in the same order and with "
        "matching arguments.",
        difference, comm.rank, ours.text.data(), comm.is_inter() ? "remote " : "", peer,
        theirs.text.data());
}

void exchange_terms(Collective& call, const Terms& terms, Share sends, Share expects) {
  struct Pair {
    int peer;
    Statement sent;
    Statement expected;
    Statement received;
  };
  Comm& comm = call.comm();
  const int tag = comm.next_terms_tag();
  const auto pairs = std::make_shared<std::vector<Pair>>();
  for (int peer = 0; peer < comm.peers().size(); ++peer) {
    if (peer == comm.rank && !comm.is_inter()) continue;
    pairs->push_back(
        {peer, state(call, terms, sends(peer)), state(call, terms, expects(peer)), {}});
  }
  for (Pair& pair : *pairs) {
    // Not under the seal, so that they meet whatever the calls are.
    call.schedule().receive({comm.terms_context(), pair.peer, tag},
                            {&pair.received, sizeof(Statement)});
    call.schedule().send(comm.peers()[pair.peer], {comm.terms_context(), comm.rank, tag},
                         {&pair.sent, sizeof(Statement)});
  }
  call.then([pairs, &comm, routine = activity.routine] {
    for (const Pair& pair : *pairs) compare(routine, comm, pair.peer, pair.expected, pair.received);
  });
}

Flow flow_of(const Comm& comm, const Terms& terms) {
  if (comm.is_inter()) return {};
  switch (terms.kind) {
    case Kind::broadcast:
    case Kind::scatter: return {Flow::Way::from_root, terms.root};
    case Kind::gather:
    case Kind::reduce: return {Flow::Way::to_root, terms.root};
    case Kind::scan:
    case Kind::exclusive_scan: return {Flow::Way::upwards};
    default: return {};
  }
}

void meet_for_child(Collective& call) {
  agree(call, {Kind::new_communicator});
  call.finish();
}

}  // namespace

void agree_fully(Collective& call, const Terms& terms, Share sends, Share expects,
                 FunctionRef<void(CallBuffers&)> list_buffers) {
  const Comm& comm = call.comm();
  CallBuffers buffers;
  list_buffers(buffers);
  const bool has_in_place_form = !comm.is_inter() && terms.kind < Kind::neighbour_all_gather;
  check_all(buffers.sources, buffers.results,
            has_in_place_form ? "Use separate buffers, or MPI_IN_PLACE." : "Use separate buffers.");
  call.begin_watched(call_for(comm, terms), flow_of(comm, terms), std::move(buffers));
  exchange_terms(call, terms, sends, expects);
}

void agree_on_child(MPI_Comm parent) {
  if (checks_fully() && !is_cut_off()) meet_for_child(Collective(parent).start());
}

void start_agreeing_on_child(MPI_Comm parent, MPI_Request& request) {
  request = finished_request();
  if (checks_fully()) meet_for_child(Collective(parent).start(request));
}

}  // namespace farside::mpi
