#include "shmem/team_regions.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <tuple>

#include "base/text.hpp"

namespace farside::shmem {
namespace {

std::uintptr_t first_of(Span memory) { return Span{}.offset_of(memory.base); }

std::size_t reach_of(const TeamRegion& region) { return std::bit_ceil(region.own.bytes); }

std::string name_of(shmem_team_t team, const PeList& pes) {
  if (team == SHMEM_TEAM_WORLD) return "SHMEM_TEAM_WORLD";
  constexpr int kMostListed = 8;
  std::string members;
  for (int rank = 0; rank < std::min(pes.size(), kMostListed); ++rank) {
    members += format(rank == 0 ? "%d" : ", %d", pes[rank]);
  }
  if (pes.size() > kMostListed) members += format(" and %d more", pes.size() - kMostListed);
  return format("%s (PE%s %s)",
                team == SHMEM_TEAM_SHARED ? "SHMEM_TEAM_SHARED"
                                          : format("team %p", static_cast<void*>(team)).c_str(),
                pes.size() == 1 ? "" : "s", members.c_str());
}

}  // namespace

constinit PageTable<const TeamRegion> team_pages;

bool TeamRegion::is_on_all(const PeList& some) const {
  for (int rank = 0; &some != teams_list && rank < some.size(); ++rank) {
    if (!pes.rank_of(some[rank])) return false;
  }
  return true;
}

std::string TeamRegion::describe() const {
  return format("a %s of %zu bytes of %s", is_block ? "block" : "registered buffer", own.bytes,
                name_of(team, pes).c_str());
}

void TeamRegions::add(std::unique_ptr<TeamRegion> region) {
  const std::lock_guard lock(mutex_);
  if (region->is_block) team_pages.set(region->own, region.get());
  ++(region->is_block ? blocks_ : buffers_);
  ByAddress& peers = regions_[reach_of(*region)];
  const std::uintptr_t first = first_of(region->own);
  peers.emplace(first, std::move(region));
}

void TeamRegions::remove(const TeamRegion& region) {
  ByAddress::node_type removed;  // It ends after the lock, since that may join a thread.
  const std::lock_guard lock(mutex_);
  if (region.is_block) team_pages.set(region.own, nullptr);
  --(region.is_block ? blocks_ : buffers_);
  ByAddress& peers = regions_[reach_of(region)];
  auto entry = peers.lower_bound(first_of(region.own));
  while (entry->second.get() != &region) ++entry;
  removed = peers.extract(entry);
}

void TeamRegions::for_each_overlapping(const void* address, std::size_t bytes,
                                       FunctionRef<void(TeamRegion&)> visit) const {
  const std::uintptr_t first = Span{}.offset_of(address);
  const std::shared_lock lock(mutex_);
  for (const auto& [reach, peers] : regions_) {
    for (auto entry = peers.lower_bound(first - std::min(first, reach));
         entry != peers.end() && entry->first < first + std::max<std::size_t>(bytes, 1); ++entry) {
      if (entry->first >= first || entry->second->own.contains(address)) visit(*entry->second);
    }
  }
}

const TeamRegion* TeamRegions::find(const void* address, std::size_t bytes,
                                    const PeList& pes) const {
  const auto suits = [&](const TeamRegion& region) {
    return region.own.contains(address, bytes) && region.is_on_all(pes);
  };
  const TeamRegion* found = team_pages.find(address);
  if (found && !suits(*found)) found = nullptr;
  // A block is older than what has been registered in it.
  if (found && (!found->is_one_node || buffers_.load(std::memory_order_relaxed) == 0)) return found;
  const auto order = [](const TeamRegion& region) {
    return std::tuple(region.is_one_node, !region.is_block, region.number, region.id);
  };
  for_each_overlapping(address, 1, [&](const TeamRegion& region) {
    if ((!found || order(region) < order(*found)) && suits(region)) found = &region;
  });
  return found;
}

std::vector<TeamRegion*> TeamRegions::overlapping(const void* address, std::size_t bytes) const {
  std::vector<TeamRegion*> found;
  for_each_overlapping(address, bytes, [&](TeamRegion& region) { found.push_back(&region); });
  return found;
}

}  // namespace farside::shmem
