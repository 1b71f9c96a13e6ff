#include "shmem/memory.hpp"

#include <bit>
#include <cstring>
#include <optional>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "runtime/job/lifecycle.hpp"
#include "shmem/memory_call.hpp"
#include "shmem/race_events.hpp"

namespace farside::shmem {
namespace {

/// In place of a size or an alignment, makes the call give NULL on every PE.
constexpr std::size_t kRefused = SIZE_MAX;

/// Fresh memory is zero, and so would pass for a pSync that the program has initialised.
void spoil_if_like_p_sync(void* block, std::size_t bytes) {
  if (bytes == SHMEM_SYNC_SIZE * sizeof(long)) std::memset(block, 0xA5, bytes);
}

void* allocate_block(Routine routine, std::size_t bytes, std::size_t alignment, Fill fill) {
  Library& state = library(routine);
  if (bytes == 0) {
    state.everyone().has_empty_allocation = true;
    return nullptr;
  }
  abandon_call_if_cut_off();
  const MemoryCall meeting(
      state, state.everyone(),
      call_of(Kind::allocate, routine,
              alignment > 1 ? " with size %tu and alignment %tu" : " with size %tu", bytes,
              alignment));
  const std::size_t common_bytes = meeting.common(ReduceOp::max, bytes);
  const std::size_t common_alignment = meeting.common(ReduceOp::max, alignment);
  void* block = nullptr;
  const auto take_block = [&] {
    if (common_alignment == kRefused) return;
    block = state.job().heap().allocate(routine, common_bytes, common_alignment, fill);
  };
  if (fill == Fill::none && !state.job().checks_fully()) {
    // Only this PE's records change. A heap that grows has a meeting of its own.
    meeting.barrier_around(take_block);
    if (block) return block;
  } else {
    take_block();
    if (block && fill == Fill::none) spoil_if_like_p_sync(block, bytes);
    if (block && races::is_on()) note_allocated(routine, block);
  }
  // So that no PE's put is wiped by a slower PE's filling, and none ends the job over a NULL before
  // PE 0 has given the reason.
  meeting.barrier();
  return block;
}

/// Its offset in the heap, which unlike its address is the same on all PEs.
std::optional<std::size_t> find_live(Routine routine, const void* block) {
  Job& job = library(routine).job();
  if (job.heap().size_of(block)) return job.pool().heap().offset_of(block);
  const char* why = team_pages.find(block) ? "it is a team's, which shmemx_team_free frees"
                    : !job.pool().heap().contains(block) ? "it was never allocated there"
                    : job.heap().is_in_use(block)        ? "it points inside a block"
                                                         : "it has been freed already";
  report_wrong_pointer(
      routine,
      format("ptr %p is not a live block of the symmetric heap: %s.\n"
             "Pass a pointer that shmem_malloc or one of its family returned, and free it once.",
             block, why));
  return std::nullopt;
}

}  // namespace

void* allocate(Routine routine, std::size_t bytes, Fill fill) noexcept {
  return allocate_block(routine, bytes, 1, fill);
}

void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t bytes) noexcept {
  if (std::has_single_bit(alignment)) return allocate_block(routine, bytes, alignment, Fill::none);
  if (bytes > 0 && is_checked(library(routine))) {
    fatal(routine, "alignment %zu is not a power of two.\nUse 8, 16, 32 and so on.", alignment);
  }
  return allocate_block(routine, bytes, kRefused, Fill::none);
}

void* reallocate(Routine routine, void* block, std::size_t bytes) noexcept {
  if (!block) return allocate(routine, bytes, Fill::none);
  if (bytes == 0) {
    release(routine, block);
    return nullptr;
  }
  const auto offset = find_live(routine, block);
  abandon_call_if_cut_off();
  Library& state = library(routine);
  const MemoryCall meeting(
      state, state.everyone(),
      call_of(Kind::reallocate, routine, " with the block at offset %tu and size %tu",
              offset.value_or(0), bytes));
  meeting.barrier();
  const bool is_refused = meeting.common(ReduceOp::max, offset ? 0 : kRefused) == kRefused;
  if (races::is_on()) note_freed(routine, block, *state.job().heap().size_of(block));
  void* resized = is_refused ? nullptr
                             : state.job().heap().reallocate(routine, block,
                                                             meeting.common(ReduceOp::max, bytes));
  if (races::is_on()) note_allocated(routine, resized ? resized : block);
  meeting.barrier();
  return resized;
}

void release(Routine routine, void* block) noexcept {
  if (!block || is_too_late_to_free()) return;
  const auto offset = find_live(routine, block);
  Library& state = library(routine);
  const MemoryCall meeting(
      state, state.everyone(),
      call_of(Kind::release, routine, " with the block at offset %tu", offset.value_or(0)));
  const std::size_t bytes = races::is_on() ? *state.job().heap().size_of(block) : 0;
  // Only the records change, so the block is intact until all PEs have come.
  meeting.barrier_around([&] {
    if (offset) state.job().heap().release(block);
  });
  if (races::is_on()) note_freed(routine, block, bytes);
}

void* direct_pointer(Routine routine, shmem_team_t team, const void* address, int pe) noexcept {
  Library& state = library(routine);
  if (team == SHMEM_TEAM_INVALID) return nullptr;
  const PeList& pes = state.team(routine, team).group->pes();
  if (pe < 0 || pe >= pes.size() || !state.job().node().contains(pes[pe])) return nullptr;
  const auto found = find_object(state, address, 1, PeList(pes[pe], 1, 1));
  if (!found) return nullptr;
  std::byte* mapped = Target(state.job(), state.default_context(), pes[pe], *found).mapped();
  if (mapped && races::is_on()) note_mapped(routine, pes[pe], *found);
  return mapped;
}

int is_pe_accessible(Routine routine, int pe) noexcept {
  const Job& job = library(routine).job();
  return pe >= 0 && pe < job.size() && !job.runs_other_executable(pe);
}

int is_address_accessible(Routine routine, const void* address, int pe) noexcept {
  const Library& state = library(routine);
  return pe >= 0 && pe < state.job().size() && find_object(state, address, 1, PeList(pe, 1, 1));
}

}  // namespace farside::shmem
