// Memory of which each member of a group has a part, and how this PE reaches the others'. It is
// what an MPI window, a team's block and a registered buffer have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/job/node_block.hpp"

namespace farside {

class ServiceThread;

class FARSIDE_CORE_API GroupMemory : Pinned {
 public:
  /// What one member brings. They agree on the last two.
  struct Offer {
    Span memory;  ///< Only its size counts if the parts are allocated.
    bool has_room = true;
    /// Unless it is 0, the parts are allocated: in rank order, at multiples of this, as zeros.
    std::size_t alignment = 0;
    std::size_t header_bytes = 0;  ///< Zeros for each member, which its whole node maps.
  };

  struct Part {
    std::uintptr_t address = 0;  ///< As its owner sees it.
    std::size_t bytes = 0;
    bool is_on_node = false;
    std::byte* mapped = nullptr;  ///< Null on another node, and for a neighbour's private memory.
    std::byte* header = nullptr;
    /// Where a channel reaches it. Only a group that spans nodes asks the device, which may refuse.
    std::optional<SymmetricAddress> exposed = {};
  };

  /// Collective, within a blocking call on `group`. `id` is as a new group's.
  GroupMemory(Job& job, Group& group, std::uint64_t id, const Offer& offer);
  ~GroupMemory();

  /// The first member that had no room, which is the same on all. Then nothing else is valid.
  std::optional<int> short_rank() const { return short_rank_; }

  const Part& part(int rank) const { return parts_[static_cast<std::size_t>(rank)]; }

  /// From now on this PE answers its neighbours' active messages while the program computes. That
  /// is so from the start if they cannot map its part.
  void serve();

  /// Once all operations on it are complete.
  void forget_keys();

  /// Lets go of the job. What is mapped stays so.
  void close();

 private:
  struct Notice;

  void map_parts(const std::vector<Notice>& notices, const Offer& offer, std::uint64_t id);
  void exchange_addresses(Group& group);

  Job& job_;
  const PeList pes_;
  std::vector<Part> parts_;
  std::optional<int> short_rank_;
  bool has_neighbours_ = false;
  std::optional<NodeBlock> block_;
  std::unique_ptr<Exposure> exposure_;
  std::shared_ptr<ServiceThread> service_thread_;
};

/// Whether the node could fill so much more now.
FARSIDE_CORE_API bool fits_in_memory(std::size_t bytes);

/// An all-gather, within a blocking call.
template <class Value>
std::vector<Value> from_each_member(Group& group, const Value& own) {
  std::vector<Value> all(static_cast<std::size_t>(group.size()));
  group.run(&Group::all_gather, all.data(), bytes_of(own).data(), Parts(sizeof own));
  return all;
}

}  // namespace farside
