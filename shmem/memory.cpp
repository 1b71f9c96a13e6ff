#include "shmem/memory.hpp"

#include <bit>

#include "base/diagnostics.hpp"
#include "runtime/lifecycle.hpp"
#include "shmem/ordering.hpp"

namespace farside::shmem {
namespace {

void* allocate_block(Routine routine, std::size_t bytes, std::size_t alignment, Fill fill) {
  SymmetricHeap& heap = library(routine).job().heap();
  if (bytes == 0) return nullptr;
  abandon_call_if_cut_off();
  void* block = heap.allocate(routine, bytes, alignment, fill);
  // After the zeroing, so that no PE's put is wiped by a slower PE.
  barrier_all(routine);
  return block;
}

SymmetricHeap& heap_holding(Routine routine, const void* block) {
  SymmetricHeap& heap = library(routine).job().heap();
  if (!heap.size_of(block)) {
    fatal(routine,
          "ptr %p is not a live block of the symmetric heap.\n"
          "Pass a pointer that shmem_malloc or one of its family returned, and free it once.",
          block);
  }
  return heap;
}

}  // namespace

void* allocate(Routine routine, std::size_t bytes, Fill fill) noexcept {
  return allocate_block(routine, bytes, 1, fill);
}

void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t bytes) noexcept {
  if (bytes > 0 && !std::has_single_bit(alignment)) {
    fatal(routine, "alignment %zu is not a power of two.\nUse 8, 16, 32 and so on.", alignment);
  }
  return allocate_block(routine, bytes, alignment, Fill::none);
}

void* reallocate(Routine routine, void* block, std::size_t bytes) noexcept {
  if (!block) return allocate(routine, bytes, Fill::none);
  if (bytes == 0) {
    release(routine, block);
    return nullptr;
  }
  SymmetricHeap& heap = heap_holding(routine, block);
  abandon_call_if_cut_off();
  barrier_all(routine);
  void* resized = heap.reallocate(routine, block, bytes);
  barrier_all(routine);
  return resized;
}

void release(Routine routine, void* block) noexcept {
  if (!block || is_too_late_to_free()) return;
  // Only the records change, so the block is intact until all PEs have come.
  heap_holding(routine, block).release(block);
  barrier_all(routine);
}

void* direct_pointer(Routine routine, shmem_team_t team, const void* address, int pe) noexcept {
  Library& state = library(routine);
  if (team == SHMEM_TEAM_INVALID) return nullptr;
  const PeList& pes = state.team(routine, team).group->pes();
  const auto found = state.job().pool().locate(address, 1);
  const shm::Node& node = state.job().node();
  if (!found || pe < 0 || pe >= pes.size() || !node.contains(pes[pe])) return nullptr;
  return node.mapped(pes[pe], *found);
}

int is_pe_accessible(Routine routine, int pe) noexcept {
  const int size = library(routine).job().size();
  return pe >= 0 && pe < size;
}

int is_address_accessible(Routine routine, const void* address, int pe) noexcept {
  return is_pe_accessible(routine, pe) && library(routine).job().pool().locate(address, 1);
}

}  // namespace farside::shmem
