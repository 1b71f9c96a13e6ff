// The shared-memory transport: the mapped memory of this node's PEs, with their inboxes and pipes.
#pragma once

#include <vector>

#include "memheap/mpool.hpp"
#include "transport/direct_map.hpp"
#include "transport/shm/handshake.hpp"
#include "transport/shm/inbox.hpp"

namespace farside::shm {

class Node : Pinned {
 public:
  /// Maps the neighbours' pools, and fills in `direct_map`.
  Node(int own_pe, int job_size, const std::vector<Neighbour>& neighbours, const Mpool& pool);
  ~Node();

  /// Maps the neighbours' globals too. `direct_map` gets those of this PE's executable.
  void map_globals();

  /// In order, this PE included.
  const std::vector<int>& pes() const { return pes_; }
  bool contains(int pe) const {
    // One of the two is its heap.
    const std::size_t first = DirectMap::kWindows * static_cast<std::size_t>(pe);
    return windows_[first] != nullptr || windows_[first + 1] != nullptr;
  }

  // In these, `pe` is on this node. An address in the globals is one in that PE's executable.

  std::uint64_t executable_of(int pe) const { return member(pe).executable.fingerprint; }

  std::byte* mapped(int pe, SymmetricAddress address) const {
    std::byte* base = window(pe, address.segment);
    if (address.segment > Segment::control || !base) [[unlikely]] {
      return mapped_outside_windows(pe, address);
    }
    return base + address.offset - (address.segment == Segment::control ? control_area::kBytes : 0);
  }

  /// For an address from another PE. Null unless all of `bytes` there are mapped.
  std::byte* find(int pe, SymmetricAddress address, std::size_t bytes) const;

  /// Makes room for every neighbour's heap to have `bytes`. False if address space has run out.
  bool grow_heaps(std::size_t bytes);

  Inbox& inbox_of(int pe) const {
    return *reinterpret_cast<Inbox*>(control_of(pe) + control_area::kInbox.offset);
  }
  PipeRack& pipes_of(int pe) const {
    return *reinterpret_cast<PipeRack*>(control_of(pe) + control_area::kPipes.offset);
  }

 private:
  struct Member {
    Executable::Summary executable;
    Span relocated;  ///< Empty until `map_globals`, like `variables`.
    Span variables;
  };

  const Member& member(int pe) const;
  std::byte* mapped_outside_windows(int pe, SymmetricAddress address) const;
  std::byte* control_of(int pe) const { return window(pe, Segment::heap) - control_area::kBytes; }
  std::byte* window(int pe, Segment segment) const {
    return static_cast<std::byte*>(windows_[direct_map.index_of(pe, segment)]);
  }

  const Mpool& pool_;
  const int own_pe_;
  std::vector<int> pes_;
  std::vector<Member> members_;  ///< As `pes_`.
  std::vector<void*> windows_;   ///< For every PE of the job.
  MappingSet pools_;
  MappingSet globals_;
};

}  // namespace farside::shm
