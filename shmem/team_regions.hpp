// The memory that is symmetric among a team's members alone, and how an address finds it.
#pragma once

#include <shmem.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "runtime/job/group_memory.hpp"
#include "runtime/job/private_parts.hpp"
#include "shmem/page_table.hpp"
#include "transport/direct_map.hpp"

namespace farside::shmem {

/// A team's block, or a buffer that the team has registered.
struct TeamRegion : Pinned {
  TeamRegion(shmem_team_t its_team, const Group& group)
      : team(its_team),
        pes(group.pes()),
        teams_list(&group.pes()),
        is_one_node(group.is_one_node()) {}

  bool is_on_all(const PeList& some) const;
  /// Null unless `pe` is a member.
  const GroupMemory::Part* part_of(int pe) const {
    const auto rank = pes.rank_of(pe);
    return rank ? &memory->part(*rank) : nullptr;
  }
  /// For a message.
  std::string describe() const;

  Span own;
  /// Where a block is mapped from each PE from `first_mapped` on, or nulls. Full checks empty it.
  std::vector<std::byte*> mapped;
  int first_mapped = 0;

  bool is_block = false;
  shmem_team_t team;
  PeList pes;
  const PeList* teams_list;  ///< Only to know it by, since the team may end first.
  bool is_one_node;
  std::uint64_t number = 0;  ///< Among the team's, in the order of their making.
  std::uint64_t id = 0;
  std::optional<GroupMemory> memory;
  std::unique_ptr<PrivateParts> private_parts;  ///< Null for a block.
};

/// A block has its pages to itself.
extern constinit PageTable<const TeamRegion> team_pages;

/// What `DirectMap::find` is to the heap, for the blocks. It is the first step of the slow path.
[[gnu::always_inline]] inline std::byte* find_in_team_block(const void* address, int pe,
                                                            std::size_t bytes) {
  const TeamRegion* block = team_pages.find(address);
  if (!block) return nullptr;
  const auto place = static_cast<std::size_t>(pe - block->first_mapped);
  const bool is_found = place < block->mapped.size() && block->mapped[place] &&
                        block->own.contains(address, bytes) &&
                        direct_map.is_open(FARSIDE_DIRECT_COPY);
  return is_found ? block->mapped[place] + block->own.offset_of(address) : nullptr;
}

/// Every call is thread safe. Registered buffers may overlap each other, and blocks.
class TeamRegions : Pinned {
 public:
  void add(std::unique_ptr<TeamRegion> region);
  void remove(const TeamRegion& region);

  std::size_t blocks() const { return blocks_; }
  /// Relaxed: a thread learns of new objects from the program.
  bool is_empty() const {
    return blocks_.load(std::memory_order_relaxed) + buffers_.load(std::memory_order_relaxed) == 0;
  }

  /// One that holds all of `bytes` at `address`, and that all of `pes` have. They find the same:
  /// the oldest, but first one that spans nodes, whose atomics an adapter may be doing.
  const TeamRegion* find(const void* address, std::size_t bytes, const PeList& pes = {}) const;

  /// Those that share a byte with the range, or that start where it does.
  std::vector<TeamRegion*> overlapping(const void* address, std::size_t bytes) const;

 private:
  using ByAddress = std::multimap<std::uintptr_t, std::unique_ptr<TeamRegion>>;

  void for_each_overlapping(const void* address, std::size_t bytes,
                            FunctionRef<void(TeamRegion&)> visit) const;

  std::atomic<std::size_t> blocks_{0};
  std::atomic<std::size_t> buffers_{0};
  mutable std::shared_mutex mutex_;
  /// By a power of two above their size, which bounds how far before an address they can start.
  std::map<std::size_t, ByAddress> regions_;
};

}  // namespace farside::shmem
