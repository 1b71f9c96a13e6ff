#include "mpi_compat/coll/exchanges.hpp"

#include <functional>

#include "mpi_compat/coll/agreement.hpp"
#include "mpi_compat/comm/topology.hpp"
#include "runtime/collectives/tuning.hpp"

namespace farside::mpi {
namespace {

/// The size of each block of `all`, as `own` gives it, if all ranks know it.
Count size_to_agree_on(const Comm& comm, const Blocks& all, const Blocks& own) {
  return all.is_regular() && !comm.is_inter() ? own.bytes_of_each() : Terms::kNoSize;
}

/// Whether a gather or a scatter takes a tree. Unchecked sizes may differ, which only a message
/// straight between two ranks can bear.
bool is_relayed(Count each) {
  return each > 0 && each < Count{tuning::kLongPartBytes} &&
         running_job().settings().check != CheckLevel::off;
}

/// It waits for nothing that was written just before it.
void copy_own(const Collective& call, const Data& source, const Data& dest) {
  if (source.bytes() > dest.bytes()) {
    fail(MPI_ERR_TRUNCATE,
         "this rank sends itself %ld bytes, and has room for %ld.\nMake the counts agree.",
         source.bytes(), dest.bytes());
  }
  call.schedule().then({}, [=] { source.copy_to(dest); });
}

/// All blocks end to end: in their own memory if they lie so, and otherwise in scratch.
class Joined {
 public:
  Joined(const Collective& call, const Blocks& blocks, int ranks, bool may_alias = true) {
    std::vector<std::size_t> offsets{0};
    for (int rank = 0; rank < ranks; ++rank) {
      const Data& block = blocks_.emplace_back(blocks[rank]);
      first = blocks_.front().first();
      may_alias = may_alias && block.is_contiguous() &&
                  block.first() == at_offset(first, static_cast<Count>(offsets.back()));
      offsets.push_back(offsets.back() + block.size());
    }
    is_scratch_ = !may_alias;
    if (is_scratch_) first = call.schedule().scratch(offsets.back());
    parts = Parts(std::move(offsets));
  }

  void pack_later(const Collective& call) const {
    if (!is_scratch_) return;
    call.then([*this] {
      for (int rank = 0; const Data& block : blocks_) block.pack(first + parts.offset(rank++));
    });
  }
  void unpack_later(const Collective& call) const {
    if (!is_scratch_) return;
    call.then([*this] {
      for (int rank = 0; const Data& block : blocks_) block.unpack(first + parts.offset(rank++));
    });
  }
  Data packed_block(int rank) const {
    return {first + parts.offset(rank), static_cast<Count>(parts.bytes(rank))};
  }

  std::byte* first = nullptr;
  Parts parts{0};

 private:
  std::vector<Data> blocks_;
  bool is_scratch_;
};

void exchange_with_all(const Collective& call, FunctionRef<Data(int rank)> source,
                       const Blocks& dest) {
  const Comm& comm = call.comm();
  if (!comm.is_inter()) {
    algorithms::exchange_pairwise(
        call.group().everyone(call.schedule()), [&](int rank) { return dest[rank]; }, source);
    return copy_own(call, source(comm.rank), dest[comm.rank]);
  }
  // Each rank starts with another peer, so that none is flooded.
  for (int step = 0; step < comm.peers().size(); ++step) {
    const int rank = (comm.rank + step) % comm.peers().size();
    call.receive(rank, dest[rank]);
    call.send(rank, source(rank));
  }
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

Data Blocks::first(int ranks) const {
  return data(buffer_, {product(count_of({counts_[0], count_name_}), ranks), count_name_}, type_);
}

Count Blocks::bytes_of_each() const {
  const Count count = count_of({counts_[0], count_name_});
  return count == 0 ? 0 : product(count, type_of(type_)->size);
}

void Blocks::list(std::vector<Buffer>& buffers, const char* name, int ranks,
                  FunctionRef<bool(int rank)> is_used) const {
  if (is_in_place()) return;
  int used = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    if (!is_used(rank)) continue;
    const Typed block = shape(rank);
    const TypePointer* type = usable_type(block.count.value, block.datatype.value);
    if (!type) continue;
    const Count index = displacements_ ? (*displacements_)[rank] : product(rank, block.count.value);
    buffers.emplace_back(Named{buffer_, name}, block.count.value, block.datatype.value,
                         types_ ? index : product(index, (*type)->extent()));
    used = rank + 1;
  }
  // A later block may lie wholly in the next variable.
  if (is_regular()) check_source({{buffer_, name}, times(used, counts_[0]), type_.value});
}

void barrier(Collective& call) {
  if (call.is_blocking() && is_cut_off()) [[unlikely]] {
    return skip_barrier();
  }
  agree(call, {Kind::barrier});
  if (call.schedule().immediate() && !call.comm().is_inter()) return call.group().sync();
  call.write(&Group::barrier);
  if (call.comm().is_inter()) {
    const int partner = call.comm().rank == 0 ? 0 : MPI_PROC_NULL;
    call.receive(partner, {});
    call.send(partner, {});
    call.write(&Group::barrier);
  }
  call.finish();
}

void broadcast(Collective& call, const Typed& buffer, int root) {
  const Comm& comm = call.comm();
  const Data values = checked_root(comm, root) == MPI_PROC_NULL ? Data() : buffer.checked();
  agree(
      call, {Kind::broadcast, values.bytes(), root},
      [&](int /*peer*/) { return is_root(comm, root) ? buffer : kNothing; },
      [&](int peer) { return peer == root ? buffer : kNothing; },
      [&](CallBuffers& buffers) {
        if (root == MPI_PROC_NULL) return;
        (is_root(comm, root) ? buffers.sources : buffers.results)
            .emplace_back(Named{buffer.buffer, "buffer"}, buffer.count.value,
                          buffer.datatype.value);
      });
  if (comm.is_inter()) {
    if (root == MPI_ROOT) call.send(0, values);
    if (root >= 0 && comm.rank == 0) call.receive(root, values);
  }
  if (root >= 0 && values.size() > 0) {
    const int first = comm.is_inter() ? 0 : root;
    std::byte* place = call.room_for(values);
    if (comm.rank == first && !values.is_contiguous()) call.then([=] { values.pack(place); });
    call.write(&Group::broadcast_private, place, values.size(), first);
    if (comm.rank != first) call.unpack(place, values);
  }
  call.finish();
}

void gather(Collective& call, const Blocks& source, const Blocks& dest, int root) {
  const Comm& comm = call.comm();
  const bool receives = is_root(comm, checked_root(comm, root));
  const Count each = size_to_agree_on(comm, dest, receives ? dest : source);
  // If the others fail on this before they begin, so must the root.
  if (!source.is_in_place()) size_to_agree_on(comm, dest, source);
  agree(
      call, {Kind::gather, each, root},
      [&](int peer) { return peer == root ? source.shape(0) : kNothing; },
      [&](int peer) { return receives ? dest.shape(peer) : kNothing; },
      [&](CallBuffers& buffers) {
        if (root >= 0) source.list(buffers.sources, "sendbuf");
        if (!receives) return;
        dest.list(buffers.results, "recvbuf", comm.peers().size(),
                  [&](int rank) { return rank != root || !source.is_in_place(); });
      });
  if (is_relayed(each) && receives) {
    const Data all = dest.first(comm.size());
    std::byte* place = call.room_for(all);
    const Data own(place + root * each, each);
    if (!source.is_in_place() || !all.is_contiguous()) {
      copy_own(call, source.is_in_place() ? dest[root] : source[0], own);
    }
    call.write(&Group::gather, place, own.first(), Parts(own.size()), root);
    call.unpack(place, all);
  } else if (is_relayed(each)) {
    const Data own = source[0];
    call.write(&Group::gather, nullptr, call.packed(own), Parts(own.size()), root);
  } else if (receives) {
    for (int rank = 0; rank < comm.peers().size(); ++rank) {
      if (rank != root) call.receive(rank, dest[rank]);
    }
    if (root >= 0 && !source.is_in_place()) copy_own(call, source[0], dest[root]);
  } else if (root >= 0) {
    call.send(root, source[0]);
  }
  call.finish();
}

void scatter(Collective& call, const Blocks& source, const Blocks& dest, int root) {
  const Comm& comm = call.comm();
  const bool sends = is_root(comm, checked_root(comm, root));
  const Count each = size_to_agree_on(comm, source, sends ? source : dest);
  if (!dest.is_in_place()) size_to_agree_on(comm, source, dest);  // As in `gather`.
  agree(
      call, {Kind::scatter, each, root},
      [&](int peer) { return sends ? source.shape(peer) : kNothing; },
      [&](int peer) { return peer == root ? dest.shape(0) : kNothing; },
      [&](CallBuffers& buffers) {
        if (root >= 0) dest.list(buffers.results, "recvbuf");
        if (!sends) return;
        source.list(buffers.sources, "sendbuf", comm.peers().size(),
                    [&](int rank) { return rank != root || !dest.is_in_place(); });
      });
  if (is_relayed(each) && sends) {
    const std::byte* all = call.packed(source.first(comm.size()));
    const Data own(all + root * each, each);
    call.write(&Group::scatter, own.first(), all, Parts(own.size()), root);
  } else if (is_relayed(each)) {
    const Data own = dest[0];
    std::byte* place = call.room_for(own);
    call.write(&Group::scatter, place, nullptr, Parts(own.size()), root);
    call.unpack(place, own);
  } else if (sends) {
    for (int rank = 0; rank < comm.peers().size(); ++rank) {
      if (rank != root) call.send(rank, source[rank]);
    }
  } else if (root >= 0) {
    call.receive(root, dest[0]);
  }
  if (sends && root >= 0 && !dest.is_in_place()) copy_own(call, source[root], dest[0]);
  call.finish();
}

void all_gather(Collective& call, const Blocks& source, const Blocks& dest) {
  const Comm& comm = call.comm();
  Terms terms{Kind::all_gather, size_to_agree_on(comm, dest, dest)};
  if (!dest.is_regular() && !comm.is_inter()) {
    terms = {Kind::varying_all_gather, 0};
    for (int rank = 0; rank < comm.size(); ++rank) {
      terms.bytes += dest[rank].bytes();
      terms.parts = hash_of(terms.parts, static_cast<std::uint64_t>(terms.bytes));
    }
  }
  agree(
      call, terms,
      [&](int /*peer*/) { return source.is_in_place() ? dest.shape(comm.rank) : source.shape(0); },
      [&](int peer) { return dest.shape(peer); },
      [&](CallBuffers& buffers) {
        const auto is_sent = [&](int rank) { return source.is_in_place() && rank == comm.rank; };
        source.list(buffers.sources, "sendbuf");
        dest.list(buffers.sources, "recvbuf", comm.peers().size(), is_sent);
        dest.list(buffers.results, "recvbuf", comm.peers().size(), std::not_fn(is_sent));
      });
  if (comm.is_inter()) {
    exchange_with_all(
        call, [&](int /*rank*/) { return source[0]; }, dest);
    return call.finish();
  }
  const Data own = source.is_in_place() ? dest[comm.rank] : source[0];
  if (const Count room = dest[comm.rank].bytes(); own.bytes() != room) {
    fail(own.bytes() > room ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
         "this rank sends %ld bytes, and expects %ld from itself.\nMake the counts agree.",
         own.bytes(), room);
  }
  if (!dest.is_regular()) {
    const Joined all(call, dest, comm.size());
    call.write(&Group::all_gather, all.first, call.packed(own), all.parts);
    all.unpack_later(call);
  } else if (own.size() > 0) {
    const Data all = dest.first(comm.size());
    std::byte* place = call.room_for(all);
    call.write(&Group::all_gather, place, call.packed(own), Parts(own.size()));
    call.unpack(place, all);
  }
  call.finish();
}

void all_to_all(Collective& call, const Blocks& source, const Blocks& dest) {
  const Comm& comm = call.comm();
  const Count each = size_to_agree_on(comm, dest, dest);
  agree(
      call, {Kind::all_to_all, each},
      [&](int peer) { return (source.is_in_place() ? dest : source).shape(peer); },
      [&](int peer) { return dest.shape(peer); },
      [&](CallBuffers& buffers) {
        source.list(buffers.sources, "sendbuf", comm.peers().size());
        dest.list(buffers.results, "recvbuf", comm.peers().size());
      });
  if (each != Terms::kNoSize && call.group().are_short_blocks(static_cast<std::size_t>(each))) {
    const Data incoming = dest.first(comm.size());
    const Data outgoing = source.is_in_place() ? incoming : source.first(comm.size());
    if (outgoing.size() != incoming.size())
      fail(MPI_ERR_TRUNCATE, "sendcount and recvcount give different sizes.");
    std::byte* place =
        source.is_in_place() ? call.scratch(incoming.bytes()) : call.room_for(incoming);
    if (each > 0) {
      call.write(&Group::all_to_all, place, call.packed(outgoing),
                 Exchange{1, static_cast<std::size_t>(each)});
    }
    call.unpack(place, incoming);
  } else if (source.is_in_place()) {
    const Joined outgoing(call, dest, comm.peers().size(), false);
    outgoing.pack_later(call);
    exchange_with_all(
        call, [&](int rank) { return outgoing.packed_block(rank); }, dest);
  } else {
    exchange_with_all(
        call, [&](int rank) { return source[rank]; }, dest);
  }
  call.finish();
}

void exchange_with_neighbours(Collective& call, const Blocks& source, Sends sends,
                              const Blocks& dest) {
  const Topology& topology = topology_of(call.comm());
  agree(call, {sends == Sends::each ? Kind::neighbour_all_to_all : Kind::neighbour_all_gather},
        kNothing, [&](CallBuffers& buffers) {
          const auto list = [](const Blocks& blocks, auto& all, const char* name,
                               const auto& ranks) {
            blocks.list(all, name, static_cast<int>(ranks.size()),
                        [&](int i) { return ranks[static_cast<std::size_t>(i)] != MPI_PROC_NULL; });
          };
          list(dest, buffers.results, "recvbuf", topology.sources);
          if (sends == Sends::each) {
            list(source, buffers.sources, "sendbuf", topology.destinations);
          } else if (!topology.destinations.empty()) {
            source.list(buffers.sources, "sendbuf");
          }
        });
  // In a grid, both neighbours in a dimension may be one rank. What it sends down arrives from
  // above.
  const std::size_t swap = topology.kind == MPI_CART ? 1 : 0;
  for (std::size_t i = 0; i < topology.sources.size(); ++i) {
    call.receive(topology.sources[i ^ swap], dest[static_cast<int>(i ^ swap)]);
  }
  for (int i = 0; const int rank : topology.destinations)
    call.send(rank, source[sends == Sends::each ? i++ : 0]);
  call.finish();
}

}  // namespace farside::mpi
