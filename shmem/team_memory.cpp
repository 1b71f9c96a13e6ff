#include "shmem/team_memory.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "memheap/digest.hpp"
#include "memheap/rdma_pool.hpp"
#include "shmem/memory_call.hpp"
#include "shmem/race_events.hpp"

namespace farside::shmem {
namespace {

/// Each takes up to three of the 65,530 mappings that Linux gives a process, and malloc needs some.
constexpr std::size_t kMostBlocks = 1 << 14;

void drop(Routine routine, Library& state, TeamRegion& region) {
  if (races::is_on()) note_freed(routine, region);
  region.memory->forget_keys();
  state.regions().remove(region);
}

Team& team_for_call(Routine routine, shmem_team_t handle) {
  Team& team = library(routine).team(routine, handle);
  abandon_call_if_cut_off();
  return team;
}

/// A call that changes a team's memory.
class RegionCall : public MemoryCall {
 public:
  RegionCall(shmem_team_t handle, const Call& call)
      : RegionCall(handle, team_for_call(call.routine, handle), call) {}

  Job& job() const { return state_.job(); }
  Group& group() const { return *team_.group; }

  /// Null, after a warning, if some member lacks the room.
  std::unique_ptr<TeamRegion> share(const GroupMemory::Offer& offer) const {
    auto region = std::make_unique<TeamRegion>(handle_, group());
    region->number = ++team_.regions_made;
    region->id = hash_of(~group().id(), region->number, Kind::team_allocate);
    const GroupMemory& memory = region->memory.emplace(job(), group(), region->id, offer);
    region->own = {memory.part(group().rank()).mapped, offer.memory.bytes};
    if (const auto rank = memory.short_rank()) {
      return refuse(*rank, offer,
                    state_.regions().blocks() >= kMostBlocks
                        ? format("it has %zu blocks of teams, which is the limit.", kMostBlocks)
                        : "the node's memory, or a limit on the process, allows no more.");
    }
    for (int rank = 0; rank < group().size() && !group().is_one_node(); ++rank) {
      if (memory.part(rank).exposed || offer.memory.bytes == 0) continue;
      return refuse(rank, offer, job().rdma_pool()->pin_refusal());
    }
    return region;
  }

  void publish(std::unique_ptr<TeamRegion> region) const {
    if (races::is_on()) {
      note_allocated(routine_, *region);
      group().sync();
    }
    team_.regions.insert(region.get());
    state_.regions().add(std::move(region));
    farside_complete_stores();
  }

  /// Once every member has come.
  void release(const std::vector<TeamRegion*>& regions) const {
    // An operation that is still on its way, on any context, would meet a key that has gone.
    job().flush_channels();
    barrier();
    for (TeamRegion* region : regions) {
      team_.regions.erase(region);
      drop(routine_, state_, *region);
    }
  }

 private:
  RegionCall(shmem_team_t handle, Team& team, const Call& call)
      : MemoryCall(library(call.routine), *team.group, call),
        routine_(call.routine),
        handle_(handle),
        team_(team) {}

  /// The member that is the cause says so, the first time.
  std::nullptr_t refuse(int rank, const GroupMemory::Offer& offer, const std::string& why) const {
    if (rank == group().rank() && !std::exchange(team_.has_reported_refusal, true)) {
      warn(routine_,
           "this PE cannot share %s with the team, so the call fails.\nThat is because %s",
           describe_size(offer.memory.bytes).c_str(), why.c_str());
    }
    return nullptr;
  }

  Routine routine_;
  shmem_team_t handle_;
  Team& team_;
};

void list_mappings(TeamRegion& block) {
  std::vector<std::pair<int, std::byte*>> neighbours;
  for (int rank = 0; rank < block.pes.size(); ++rank) {
    std::byte* mapped = block.memory->part(rank).mapped;
    if (mapped) neighbours.emplace_back(block.pes[rank], mapped);
  }
  std::ranges::sort(neighbours);
  block.first_mapped = neighbours.front().first;
  for (const auto& [pe, mapped] : neighbours) {
    block.mapped.resize(static_cast<std::size_t>(pe - block.first_mapped));
    block.mapped.push_back(mapped);
  }
}

/// Where each member's buffer starts.
struct Start {
  std::uint64_t address;
  SymmetricAddress symmetric;
  std::uint64_t is_symmetric;
};

/// An address that is symmetric already has its twins, and cannot be given others.
bool keeps_twins(const Library& state, const PeList& pes, const std::vector<Start>& starts,
                 Span buffer) {
  const Job& job = state.job();
  const auto symmetric = job.pool().locate(buffer.base, 1);
  const auto others = state.regions().overlapping(buffer.base, buffer.bytes);
  for (int rank = 0; const Start& start : starts) {
    const int pe = pes[rank++];
    if (symmetric && (start.is_symmetric == 0 ||
                      std::bit_cast<std::uint64_t>(start.symmetric) !=
                          std::bit_cast<std::uint64_t>(*symmetric) ||
                      (symmetric->segment != Segment::heap && job.runs_other_executable(pe)))) {
      return false;
    }
    for (const TeamRegion* other : others) {
      const GroupMemory::Part* part = other->part_of(pe);
      if (part && part->address + other->own.offset_of(buffer.base) != start.address) return false;
    }
  }
  return true;
}

/// Whether every member's buffer can be registered. Those whose cannot say why.
bool are_all_fit(Routine routine, Group& group, Span buffer) {
  const Library& state = library(routine);
  const Mpool& pool = state.job().pool();
  const auto symmetric = pool.locate(buffer.base, 1);
  const std::vector<Start> starts = from_each_member(
      group, Start{Span{}.offset_of(buffer.base), symmetric.value_or(SymmetricAddress{{}, 0}),
                   symmetric.has_value()});
  const char* fault = nullptr;
  if (buffer.bytes > 0 &&
      (buffer.bytes > SIZE_MAX / 2 || !MappedPages().hold(buffer.base, buffer.bytes) ||
       (symmetric && !pool.locate(buffer.base, buffer.bytes)))) {
    fault = "is not all memory of one object.\nCheck its allocation, and the number of bytes.";
  } else if (buffer.bytes > 0 && !keeps_twins(state, group.pes(), starts, buffer)) {
    fault =
        "is symmetric already, and stands for other addresses than the other members gave.\n"
        "Give the same place in the same object on all members, or a private buffer on each.";
  }
  if (fault) {
    warn(routine, "the call fails, because ptr %p, of %zu bytes, %s",
         static_cast<void*>(buffer.base), buffer.bytes, fault);
  }
  return group.reduced(ReduceOp::min, int{fault == nullptr}) != 0;
}

/// The latest of the team's that starts at `address`.
TeamRegion* find_live(Routine routine, shmem_team_t team, const void* address, bool is_block) {
  Library& state = library(routine);
  state.team(routine, team);
  TeamRegion* found = nullptr;
  const auto others = state.regions().overlapping(address, 1);
  for (TeamRegion* region : others) {
    if (region->team != team || region->is_block != is_block || region->own.base != address)
      continue;
    if (!found || found->number < region->number) found = region;
  }
  if (found) return found;
  const std::string whereabouts =
      !others.empty() ? format("it is at offset %zu of %s", others[0]->own.offset_of(address),
                               others[0]->describe().c_str())
      : state.job().pool().heap().contains(address) ? "it lies in the symmetric heap"
                                                    : "it never was, or has been released already";
  report_wrong_pointer(
      routine,
      format("ptr %p is not a %s of this team: %s.\nPass the team and the pointer of one %s, once.",
             address, is_block ? "block" : "registered buffer", whereabouts.c_str(),
             is_block ? "shmemx_team_malloc" : "shmemx_register"));
  return nullptr;
}

int release_region(Routine routine, shmem_team_t team, const void* address, Kind kind) {
  if (is_too_late_to_free()) return 0;
  TeamRegion* region = find_live(routine, team, address, kind == Kind::team_release);
  const std::uint64_t number = region ? region->number : 0;
  const RegionCall call(team, call_of(kind, routine, " with the team's object number %tu", number));
  if (call.common(ReduceOp::min, number) != call.common(ReduceOp::max, number) || !region) {
    return kFailed;
  }
  call.release({region});
  return 0;
}

}  // namespace

void* allocate_in_team(Routine routine, shmem_team_t team, std::size_t bytes) noexcept {
  Library& state = library(routine);
  if (team == SHMEM_TEAM_INVALID) return nullptr;
  if (bytes == 0) {
    state.team(routine, team).group->has_empty_allocation = true;
    return nullptr;
  }
  const RegionCall call(team, call_of(Kind::team_allocate, routine, " with size %tu", bytes));
  bytes = call.common(ReduceOp::max, bytes);
  const auto neighbours =
      static_cast<std::size_t>(std::ranges::count_if(state.job().node().pes(), [&](int pe) {
        return call.group().pes().rank_of(pe).has_value();
      }));
  const bool has_room =
      state.regions().blocks() < kMostBlocks && fits_in_memory(bytes_of(bytes, neighbours));
  auto block = call.share({{nullptr, bytes}, has_room, page_size()});
  if (!block) return nullptr;
  block->is_block = true;
  if (!state.job().checks_fully()) list_mappings(*block);
  void* own = block->own.base;
  call.publish(std::move(block));
  return own;
}

void release_in_team(Routine routine, shmem_team_t team, void* block) noexcept {
  if (block) release_region(routine, team, block, Kind::team_release);
}

int register_buffer(Routine routine, shmem_team_t team, void* buffer, std::size_t bytes) noexcept {
  Job& job = library(routine).job();
  if (team == SHMEM_TEAM_INVALID) return kFailed;
  const RegionCall call(team, call_of(Kind::registration, routine, " with size %tu", bytes));
  Span memory{static_cast<std::byte*>(buffer), call.common(ReduceOp::min, bytes)};
  if (!are_all_fit(routine, call.group(), memory)) return kFailed;
  // The heap and the globals need nothing more.
  if (job.pool().locate(buffer, 1)) memory.bytes = 0;
  auto region = call.share({memory});
  if (!region) return kFailed;
  if (memory.bytes > 0) {
    region->private_parts = std::make_unique<PrivateParts>(job, call.group(), region->id, memory);
  }
  call.publish(std::move(region));
  return 0;
}

int unregister_buffer(Routine routine, shmem_team_t team, void* buffer) noexcept {
  if (team == SHMEM_TEAM_INVALID) return kFailed;
  return release_region(routine, team, buffer, Kind::unregistration);
}

void drop_all_regions(Routine routine, Library& state) {
  for (TeamRegion* region : state.regions().overlapping(nullptr, SIZE_MAX)) {
    drop(routine, state, *region);
  }
}

void release_regions_of(Routine routine, Team& team) {
  if (team.regions.empty()) return;
  const RegionCall call(&team, call_of(Kind::team_release, routine));
  call.release(std::vector(team.regions.begin(), team.regions.end()));
}

}  // namespace farside::shmem
