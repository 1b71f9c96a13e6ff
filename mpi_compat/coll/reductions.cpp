#include "mpi_compat/coll/reductions.hpp"

#include <vector>

#include "mpi_compat/coll/agreement.hpp"

namespace farside::mpi {
namespace {

Data input_of(const Operands& operands, Named<Count> count, bool may_be_in_place = true) {
  const bool is_in_place = may_be_in_place && operands.source == MPI_IN_PLACE;
  return data(is_in_place ? operands.dest : operands.source, count, operands.type);
}

Reduction reduction_of(const Operands& operands) { return {operands.op, type_of(operands.type)}; }

/// A count is 0 where this rank has no such buffer.
auto buffers_of(const Operands& operands, Count sent, Count received) {
  return [&operands, sent, received](CallBuffers& buffers) {
    const bool is_in_place = operands.source == MPI_IN_PLACE;
    const MPI_Datatype type = operands.type.value;
    const Named<const void*> dest{operands.dest, "recvbuf"};
    buffers.results.emplace_back(dest, received, type);
    if (!is_in_place) {
      buffers.sources.emplace_back(Named{operands.source, "sendbuf"}, sent, type);
    } else if (sent > received) {
      // The rest of the input lies behind the result.
      check_source({dest, sent, type});
      buffers.sources.emplace_back(dest, sent - received, type,
                                   product(received, type_of(operands.type)->extent()));
    }
  };
}

/// Among the members of this side.
void write_reduction(const Collective& call, std::byte* result, const Data& input,
                     const Reduction& reduction, int root) {
  if (input.size() == 0) return;
  call.write(&Group::reduce, result, call.packed(input), input.size(), reduction.reducer(), root);
  call.keep(reduction);
}

/// Leaves the result of the other side of an inter-communicator in `result`.
void combine_across(const Collective& call, std::byte* result, const Data& input,
                    const Reduction& reduction) {
  const int partner = call.comm().rank == 0 ? 0 : MPI_PROC_NULL;
  std::byte* of_side = call.scratch(partner == 0 ? input.bytes() : 0);
  write_reduction(call, of_side, input, reduction, 0);
  call.receive(partner, {result, input.size()});
  call.send(partner, {of_side, input.size()});
  call.write(&Group::broadcast, result, result, input.size(), 0);
}

}  // namespace

void reduce(Collective& call, const Operands& operands, Named<Count> count, int root) {
  const Comm& comm = call.comm();
  const bool receives = is_root(comm, checked_root(comm, root));
  const Data output = receives ? data(operands.dest, count, operands.type) : Data();
  const Data input = root >= 0 ? input_of(operands, count, receives) : Data();
  std::optional<Reduction> reduction;
  if (root >= 0) reduction = reduction_of(operands);
  const Typed each{nullptr, count, operands.type};
  agree(
      call, {Kind::reduce, input.bytes(), root, comm.is_inter() ? MPI_OP_NULL : operands.op},
      [&](int peer) { return peer == root ? each : kNothing; },
      [&](int /*peer*/) { return receives ? each : kNothing; },
      buffers_of(operands, root >= 0 ? count.value : 0, receives ? count.value : 0));
  if (!comm.is_inter()) {
    std::byte* result = call.room_for(output);
    write_reduction(call, result, input, *reduction, root);
    call.unpack(result, output);
  } else if (root >= 0) {
    std::byte* result = call.scratch(comm.rank == 0 ? input.bytes() : 0);
    write_reduction(call, result, input, *reduction, 0);
    if (comm.rank == 0) call.send(root, {result, input.size()});
  } else if (receives) {
    call.receive(0, output);
  }
  call.finish();
}

void all_reduce(Collective& call, const Operands& operands, Named<Count> count) {
  const Data output = data(operands.dest, count, operands.type);
  const Data input = input_of(operands, count);
  const Reduction reduction = reduction_of(operands);
  agree(call, {.kind = Kind::all_reduce, .bytes = output.bytes(), .op = operands.op},
        {nullptr, count, operands.type}, buffers_of(operands, count.value, count.value));
  std::byte* result = call.room_for(output);
  call.comm().is_inter() ? combine_across(call, result, input, reduction)
                         : write_reduction(call, result, input, reduction, kAllRanks);
  call.unpack(result, output);
  call.finish();
}

void scan(Collective& call, const Operands& operands, Named<Count> count, Scan kind) {
  if (call.comm().is_inter())
    fail(MPI_ERR_COMM, "comm is an inter-communicator, which has no scans.");
  const bool receives = kind == Scan::inclusive || call.comm().rank > 0;
  const Data input = input_of(operands, count);
  const Data output = receives ? data(operands.dest, count, operands.type) : Data();
  const Reduction reduction = reduction_of(operands);
  agree(call,
        {kind == Scan::inclusive ? Kind::scan : Kind::exclusive_scan, input.bytes(), MPI_UNDEFINED,
         operands.op},
        {nullptr, count, operands.type},
        buffers_of(operands, count.value, receives ? count.value : 0));
  if (input.size() > 0) {
    std::byte* result = receives ? call.room_for(output) : call.scratch(input.bytes());
    call.write(&Group::scan, result, call.packed(input), input.size(), reduction.reducer(), kind);
    call.keep(reduction);
    if (receives) call.unpack(result, output);
  }
  call.finish();
}

void reduce_scatter(Collective& call, const Operands& operands, Numbers counts) {
  const Comm& comm = call.comm();
  const Count element_bytes = type_of(operands.type)->size;
  std::vector<std::size_t> offsets{0};
  Count total = 0;
  std::uint64_t division = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    total += count_of({counts[rank], "a count to receive"});
    offsets.push_back(static_cast<std::size_t>(product(total, element_bytes)));
    division = hash_of(division, offsets.back());
  }
  const Parts parts(std::move(offsets));
  const Data input = input_of(operands, {total, "the sum of the counts"});
  const Data output = data(operands.dest, {counts[comm.rank], "a count to receive"}, operands.type);
  const Reduction reduction = reduction_of(operands);
  const auto part_of = [&](int rank) {
    return Typed{
        nullptr, {comm.is_inter() ? total : counts[rank], "a count to receive"}, operands.type};
  };
  agree(
      call, {Kind::reduce_scatter, input.bytes(), MPI_UNDEFINED, operands.op, division}, part_of,
      [&](int /*peer*/) { return part_of(comm.rank); },
      buffers_of(operands, total, counts[comm.rank]));
  if (comm.is_inter()) {
    std::byte* result = call.scratch(input.bytes());
    combine_across(call, result, input, reduction);
    call.unpack(result + parts.offset(comm.rank), output);
  } else if (input.size() > 0) {
    std::byte* result =
        operands.source == MPI_IN_PLACE ? call.scratch(output.bytes()) : call.room_for(output);
    call.write(&Group::reduce_scatter, result, call.packed(input), parts, reduction.reducer());
    call.keep(reduction);
    call.unpack(result, output);
  }
  call.finish();
}

}  // namespace farside::mpi
