#include "transport/shm/node.hpp"

#include <algorithm>

#include "base/export.hpp"

namespace farside {

constinit DirectMap direct_map;

// A program gets a pointer, since the linker would move an object that it names into the program.
extern "C" FARSIDE_CORE_API constinit const farside_direct_map* const farside_inline_layout_1 =
    direct_map.layout();

namespace shm {

Node::Node(int own_pe, int job_size, const std::vector<Neighbour>& neighbours, const Mpool& pool)
    : pool_(pool),
      own_pe_(own_pe),
      windows_(DirectMap::kWindows * static_cast<std::size_t>(job_size)),
      pools_(Mpool::shape_of_file(pool.heap_capacity())),
      globals_({page_size(), page_size()}) {
  direct_map.set_windows(pool.heap(), pool.globals().variables());
  // One kind after the other, so that each set's mappings lie side by side.
  for (const Neighbour& neighbour : neighbours) {
    const int pe = pes_.emplace_back(neighbour.card.pe);
    windows_.at(direct_map.index_of(pe, Segment::heap)) =
        pe == own_pe ? pool.heap().base : pools_.add(neighbour.pool.get()) + control_area::kBytes;
  }
  for (const Neighbour& neighbour : neighbours) {
    members_.push_back({neighbour.card.executable, {}, {}});
    // One page, which holds on to the file until `map_globals`.
    if (neighbour.card.pe != own_pe) globals_.add(neighbour.globals.get());
  }
  // A core file of one PE should not hold the whole node's memory.
  pools_.leave_out_of_core_files();
  globals_.leave_out_of_core_files();
  direct_map.set_mapped(windows_.data());
}

Node::~Node() { direct_map.close(); }

void Node::map_globals() {
  const Executable& own = pool_.globals().executable();
  for (std::size_t place = 0, others = 0; Member & member : members_) {
    const int pe = pes_[place++];
    if (pe == own_pe_) {
      member = {own.summary(), own.relocated, own.variables};
    } else {
      Mapping& file = globals_[others++];
      file.move_to_hold(member.executable.relocated_bytes + member.executable.variable_bytes);
      member.relocated = {file.base(), member.executable.relocated_bytes};
      member.variables = {member.relocated.end(), member.executable.variable_bytes};
    }
    if (member.executable.fingerprint == own.fingerprint) {
      windows_[direct_map.index_of(pe, Segment::globals)] = member.variables.base;
    }
  }
}

const Node::Member& Node::member(int pe) const {
  return members_[static_cast<std::size_t>(std::ranges::lower_bound(pes_, pe) - pes_.begin())];
}

std::byte* Node::mapped_outside_windows(int pe, SymmetricAddress address) const {
  if (address.segment == Segment::constants) return pool_.local(address);
  const Member& owner = member(pe);
  return (address.segment == Segment::globals ? owner.variables : owner.relocated).base +
         address.offset;
}

std::byte* Node::find(int pe, SymmetricAddress address, std::size_t bytes) const {
  switch (address.segment) {
    case Segment::globals: return member(pe).variables.find(address.offset, bytes);
    case Segment::relocated: return member(pe).relocated.find(address.offset, bytes);
    default: return pool_.find(address, bytes) ? mapped(pe, address) : nullptr;
  }
}

bool Node::grow_heaps(std::size_t bytes) { return pools_.grow_to(control_area::kBytes + bytes); }

}  // namespace shm
}  // namespace farside
