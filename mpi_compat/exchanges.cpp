#include "mpi_compat/exchanges.hpp"

#include "mpi_compat/agreement.hpp"
#include "mpi_compat/topologies.hpp"

namespace farside::mpi {
namespace {

/// Longer blocks of an all-to-all go straight to their ranks.
constexpr Count kLongestRelayed = 256;
/// From here a broadcast between two ranks is a plain message, which may need only one copy.
constexpr Count kShortestSentWhole = 16 << 10;

void copy_own(Collective& call, const Data& source, const Data& dest) {
  if (source.bytes() > dest.bytes()) {
    fail(MPI_ERR_TRUNCATE,
         "this rank sends itself %ld bytes, and has room for %ld.\nMake the counts agree.",
         source.bytes(), dest.bytes());
  }
  call.then([=] { source.copy_to(dest); });
}

std::vector<Data> blocks_of(const Blocks& blocks, int count) {
  std::vector<Data> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int rank = 0; rank < count; ++rank) all.push_back(blocks[rank]);
  return all;
}

/// All blocks end to end: in their own memory if they lie so, and otherwise in scratch.
class Joined {
 public:
  Joined(Collective& call, std::vector<Data> blocks, bool may_alias = true)
      : blocks_(std::move(blocks)) {
    first = blocks_.front().first();
    for (const Data& block : blocks_) {
      may_alias = may_alias && block.is_contiguous() &&
                  block.first() == at_offset(first, static_cast<Count>(offsets.back()));
      offsets.push_back(offsets.back() + static_cast<std::size_t>(block.bytes()));
    }
    is_scratch_ = !may_alias;
    if (is_scratch_) first = call.scratch(static_cast<Count>(offsets.back()));
  }

  void pack_later(Collective& call) const {
    if (!is_scratch_) return;
    call.then([*this] {
      for (std::size_t i = 0; i < blocks_.size(); ++i) blocks_[i].pack(first + offsets[i]);
    });
  }
  void unpack_later(Collective& call) const {
    if (!is_scratch_) return;
    call.then([*this] {
      for (std::size_t i = 0; i < blocks_.size(); ++i) blocks_[i].unpack(first + offsets[i]);
    });
  }
  Data packed_block(int rank) const {
    const auto index = static_cast<std::size_t>(rank);
    return {at_offset(first, static_cast<Count>(offsets[index])), blocks_[index].bytes()};
  }

  std::byte* first;
  std::vector<std::size_t> offsets{0};

 private:
  std::vector<Data> blocks_;
  bool is_scratch_;
};

/// Each rank starts with another peer, so that none is flooded.
template <class SourceFor>
void exchange_with_all(Collective& call, SourceFor source_for, const Blocks& dest) {
  const int peers = call.comm().peers().size();
  const int own = call.comm().rank % peers;
  const int first = call.comm().is_inter() ? 0 : 1;
  for (int step = first; step < peers; ++step)
    call.receive((own + peers - step) % peers, dest[(own + peers - step) % peers]);
  for (int step = first; step < peers; ++step)
    call.send((own + step) % peers, source_for((own + step) % peers));
  if (first == 1) copy_own(call, source_for(own), dest[own]);
  call.await_messages();
}

}  // namespace

Data Blocks::operator[](int rank) const {
  const Named<Count> count{counts_[rank], count_name_};
  if (types_) {
    if (count_of(count) == 0) return {};
    out(Named{*types_, "the array of datatypes"});
    const Named<MPI_Datatype> type{(*types_)[rank], type_.name};
    if (is_in_place()) refuse_buffer(buffer_);
    return data(at_offset(buffer_, (*displacements_)[rank]), count, type);
  }
  data(buffer_, count, type_);
  const TypePointer& type = type_of(type_);
  const Count index = displacements_ ? (*displacements_)[rank] : rank * count.value;
  return {at_offset(buffer_, product(index, type->extent())), count.value, type};
}

void barrier(Collective& call) {
  agree(call, {"barrier"});
  call.barrier();
  if (call.comm().is_inter()) {
    const int partner = call.comm().rank == 0 ? 0 : MPI_PROC_NULL;
    call.receive(partner, {});
    call.send(partner, {});
    call.await_messages();
    call.barrier();
  }
  call.finish();
}

void broadcast(Collective& call, const Typed& buffer, int root) {
  const Comm& comm = call.comm();
  const Data values = checked_root(comm, root) == MPI_PROC_NULL ? Data() : buffer.checked();
  agree(
      call, {"broadcast", root},
      [&](int /*peer*/) { return is_root(comm, root) ? buffer : kNothing; },
      [&](int peer) { return peer == root ? buffer : kNothing; });
  if (comm.is_inter()) {
    if (root == MPI_ROOT) call.send(0, values);
    if (root >= 0 && comm.rank == 0) call.receive(root, values);
    call.await_messages();
  }
  if (!comm.is_inter() && comm.size() == 2 && values.bytes() >= kShortestSentWhole) {
    comm.rank == root ? call.send(1 - root, values) : call.receive(root, values);
    call.await_messages();
  } else if (root >= 0) {
    const int first = comm.is_inter() ? 0 : root;
    std::byte* place = call.room_for(values);
    if (comm.rank == first && !values.is_contiguous()) call.then([=] { values.pack(place); });
    call.broadcast(place, place, values.bytes(), first);
    if (comm.rank != first) call.unpack(place, values);
  }
  call.finish();
}

void gather(Collective& call, const Blocks& source, const Blocks& dest, int root) {
  const Comm& comm = call.comm();
  const bool receives = is_root(comm, checked_root(comm, root));
  agree(
      call, {"gather", root}, [&](int peer) { return peer == root ? source.shape(0) : kNothing; },
      [&](int peer) { return receives ? dest.shape(peer) : kNothing; });
  if (receives) {
    for (int rank = 0; rank < comm.peers().size(); ++rank) {
      if (rank != root) call.receive(rank, dest[rank]);
    }
    if (root >= 0 && !source.is_in_place()) copy_own(call, source[0], dest[root]);
  } else if (root >= 0) {
    call.send(root, source[0]);
  }
  call.await_messages();
  call.finish();
}

void scatter(Collective& call, const Blocks& source, const Blocks& dest, int root) {
  const Comm& comm = call.comm();
  const bool sends = is_root(comm, checked_root(comm, root));
  agree(
      call, {"scatter", root}, [&](int peer) { return sends ? source.shape(peer) : kNothing; },
      [&](int peer) { return peer == root ? dest.shape(0) : kNothing; });
  if (sends) {
    for (int rank = 0; rank < comm.peers().size(); ++rank) {
      if (rank != root) call.send(rank, source[rank]);
    }
    if (root >= 0 && !dest.is_in_place()) copy_own(call, source[root], dest[0]);
  } else if (root >= 0) {
    call.receive(root, dest[0]);
  }
  call.await_messages();
  call.finish();
}

void all_gather(Collective& call, const Blocks& source, const Blocks& dest) {
  const Comm& comm = call.comm();
  agree(
      call, {"all-gather"},
      [&](int /*peer*/) { return source.is_in_place() ? dest.shape(comm.rank) : source.shape(0); },
      [&](int peer) { return dest.shape(peer); });
  if (comm.is_inter()) {
    exchange_with_all(
        call, [&](int /*rank*/) { return source[0]; }, dest);
    return call.finish();
  }
  const Joined all(call, blocks_of(dest, comm.size()));
  const Data own = source.is_in_place() ? dest[comm.rank] : source[0];
  if (own.bytes() != dest[comm.rank].bytes()) {
    fail(own.bytes() > dest[comm.rank].bytes() ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
         "this rank sends %ld bytes, and expects %ld from itself.\nMake the counts agree.",
         own.bytes(), dest[comm.rank].bytes());
  }
  call.gather(all.first, call.packed(own), all.offsets);
  all.unpack_later(call);
  call.finish();
}

void all_to_all(Collective& call, const Blocks& source, const Blocks& dest) {
  const Comm& comm = call.comm();
  agree(
      call, {dest.is_regular() ? "all-to-all" : "varying all-to-all"},
      [&](int peer) { return (source.is_in_place() ? dest : source).shape(peer); },
      [&](int peer) { return dest.shape(peer); });
  const bool is_short = !comm.is_inter() && dest.is_regular() && dest[0].bytes() <= kLongestRelayed;
  if (!is_short && !source.is_in_place()) {
    exchange_with_all(
        call, [&](int rank) { return source[rank]; }, dest);
    return call.finish();
  }
  const Joined outgoing(call, blocks_of(source.is_in_place() ? dest : source, comm.peers().size()),
                        !source.is_in_place());
  outgoing.pack_later(call);
  if (is_short) {
    const Joined incoming(call, blocks_of(dest, comm.size()));
    if (outgoing.offsets != incoming.offsets)
      fail(MPI_ERR_TRUNCATE, "sendcount and recvcount give different sizes.");
    call.all_to_all(incoming.first, outgoing.first, dest[0].bytes());
    incoming.unpack_later(call);
  } else {
    exchange_with_all(
        call, [&](int rank) { return outgoing.packed_block(rank); }, dest);
  }
  call.finish();
}

void exchange_with_neighbours(Collective& call, const Blocks& source, Sends sends,
                              const Blocks& dest) {
  const Topology& topology = topology_of(call.comm());
  agree(call, {sends == Sends::each ? "neighbour all-to-all" : "neighbour all-gather"});
  // In a grid, both neighbours in a dimension may be one rank. What it sends down arrives from
  // above.
  const std::size_t swap = topology.kind == MPI_CART ? 1 : 0;
  for (std::size_t i = 0; i < topology.sources.size(); ++i) {
    call.receive(topology.sources[i ^ swap], dest[static_cast<int>(i ^ swap)]);
  }
  for (int i = 0; const int rank : topology.destinations)
    call.send(rank, source[sends == Sends::each ? i++ : 0]);
  call.await_messages();
  call.finish();
}

}  // namespace farside::mpi
