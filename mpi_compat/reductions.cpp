#include "mpi_compat/reductions.hpp"

#include "mpi_compat/agreement.hpp"

namespace farside::mpi {
namespace {

Data input_of(const Operands& operands, Named<Count> count, bool may_be_in_place = true) {
  const bool is_in_place = may_be_in_place && operands.source == MPI_IN_PLACE;
  return data(is_in_place ? operands.dest : operands.source, count, operands.type);
}

Reduction reduction_of(const Operands& operands) { return {operands.op, type_of(operands.type)}; }

/// Leaves the result of this side in `result`, or that of the other side if there is one.
void combine_for_all(Collective& call, std::byte* result, const Data& input,
                     const Operands& operands) {
  const bool is_inter = call.comm().is_inter();
  std::byte* of_side = is_inter ? call.scratch(input.bytes()) : result;
  call.reduce(of_side, call.packed(input), input.bytes(), reduction_of(operands));
  if (!is_inter) return;
  const int partner = call.comm().rank == 0 ? 0 : MPI_PROC_NULL;
  call.receive(partner, {result, input.bytes()});
  call.send(partner, {of_side, input.bytes()});
  call.await_messages();
  call.broadcast(result, result, input.bytes(), 0);
}

}  // namespace

void reduce(Collective& call, const Operands& operands, Named<Count> count, int root) {
  const Comm& comm = call.comm();
  const bool receives = is_root(comm, checked_root(comm, root));
  const Data output = receives ? data(operands.dest, count, operands.type) : Data();
  const Typed each{nullptr, count, operands.type};
  agree(
      call, {"reduce", root, comm.is_inter() ? MPI_OP_NULL : operands.op},
      [&](int peer) { return peer == root ? each : kNothing; },
      [&](int /*peer*/) { return receives ? each : kNothing; });
  if (root >= 0) {
    const Data input = input_of(operands, count, receives);
    std::byte* result = receives ? call.room_for(output) : call.scratch(input.bytes());
    call.reduce(result, call.packed(input), input.bytes(), reduction_of(operands));
    if (receives) call.unpack(result, output);
    if (comm.is_inter() && comm.rank == 0) call.send(root, {result, input.bytes()});
  }
  if (comm.is_inter()) {
    if (receives) call.receive(0, output);
    call.await_messages();
  }
  call.finish();
}

void all_reduce(Collective& call, const Operands& operands, Named<Count> count) {
  const Data output = data(operands.dest, count, operands.type);
  agree(call, {.kind = "all-reduce", .op = operands.op}, {nullptr, count, operands.type});
  std::byte* result = call.room_for(output);
  combine_for_all(call, result, input_of(operands, count), operands);
  call.unpack(result, output);
  call.finish();
}

void scan(Collective& call, const Operands& operands, Named<Count> count, Scan kind) {
  if (call.comm().is_inter())
    fail(MPI_ERR_COMM, "comm is an inter-communicator, which has no scans.");
  agree(call, {.kind = kind == Scan::inclusive ? "scan" : "exclusive scan", .op = operands.op},
        {nullptr, count, operands.type});
  const bool receives = kind == Scan::inclusive || call.comm().rank > 0;
  const Data input = input_of(operands, count);
  const Data output = receives ? data(operands.dest, count, operands.type) : Data();
  std::byte* result = receives ? call.room_for(output) : call.scratch(input.bytes());
  call.scan(result, call.packed(input), input.bytes(), reduction_of(operands), kind);
  if (receives) call.unpack(result, output);
  call.finish();
}

void reduce_scatter(Collective& call, const Operands& operands, Numbers counts) {
  const Comm& comm = call.comm();
  Count before = 0;
  Count total = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank == comm.rank) before = total;
    total += count_of({counts[rank], "a count to receive"});
  }
  const Data input = input_of(operands, {total, "the sum of the counts"});
  const Data output = data(operands.dest, {counts[comm.rank], "a count to receive"}, operands.type);
  const auto part_of = [&](int rank) {
    return Typed{
        nullptr, {comm.is_inter() ? total : counts[rank], "a count to receive"}, operands.type};
  };
  agree(call, {.kind = "reduce-scatter", .op = operands.op}, part_of,
        [&](int /*peer*/) { return part_of(comm.rank); });
  std::byte* result = call.scratch(input.bytes());
  combine_for_all(call, result, input, operands);
  call.unpack(result + before * type_of(operands.type)->size, output);
  call.finish();
}

}  // namespace farside::mpi
