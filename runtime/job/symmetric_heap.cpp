#include "runtime/job/symmetric_heap.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "memheap/rdma_pool.hpp"
#include "runtime/job/job.hpp"
#include "transport/copy.hpp"

namespace farside {
namespace {

constexpr std::size_t kFirstExtentBytes = std::size_t{2} << 20;

}  // namespace

SymmetricHeap::SymmetricHeap(Job& job)
    : job_(job), everyone_(job.resources(), PeList(0, 1, job.size()), Job::kHeapTag) {}

std::size_t SymmetricHeap::capacity(const std::optional<std::size_t>& chosen,
                                    std::size_t node_pes) {
  return round_up(chosen.value_or(installed_memory() / node_pes), page_size());
}

void* SymmetricHeap::allocate(const char* routine, std::size_t bytes, std::size_t alignment,
                              Fill fill) {
  std::optional<std::size_t> offset;
  if (alignment <= Mpool::kHeapAlignment) {
    offset = allocator_.allocate(bytes, alignment);
    if (!offset && grow_to_hold(allocator_.capacity_to_fit(bytes, alignment))) {
      offset = allocator_.allocate(bytes, alignment);
    }
  }
  if (!offset) {
    report_exhaustion(routine, bytes);
    return nullptr;
  }
  std::byte* block = job_.pool().heap().base + *offset;
  if (fill == Fill::zeros && *offset < never_used_from_) {
    std::memset(block, 0, std::min(bytes, never_used_from_ - *offset));
  }
  note_use(*offset, bytes);
  return block;
}

void* SymmetricHeap::reallocate(const char* routine, void* block, std::size_t bytes) {
  const std::size_t offset = job_.pool().heap().offset_of(block);
  const std::size_t old_bytes = allocator_.size_of(offset).value();
  // The last block grows with the heap, and so never needs room for two copies.
  const bool is_last = allocator_.capacity_to_fit(0, 1) == offset + old_bytes;
  if (allocator_.resize(offset, bytes) ||
      (is_last && grow_to_hold(allocator_.capacity_to_fit(bytes - old_bytes, 1)) &&
       allocator_.resize(offset, bytes))) {
    note_use(offset, bytes);
    return block;
  }
  void* moved = allocate(routine, bytes, 1, Fill::none);
  if (moved) {
    copy_block(moved, block, old_bytes);
    release(block);
  }
  return moved;
}

bool SymmetricHeap::release(void* block) {
  const std::size_t offset = job_.pool().heap().offset_of(block);
  if (!allocator_.release(offset)) return false;
  if (job_.checks_fully()) blocks_.mark_freed(offset);
  return true;
}

void SymmetricHeap::note_use(std::size_t offset, std::size_t bytes) {
  never_used_from_ = std::max(never_used_from_, round_up(offset + bytes, Allocator::kGranule));
  if (job_.checks_fully()) blocks_.add(offset, bytes);
}

std::optional<std::size_t> SymmetricHeap::size_of(const void* block) const {
  return allocator_.size_of(job_.pool().heap().offset_of(block));
}

bool SymmetricHeap::is_in_use(const void* address) const {
  return allocator_.is_in_use(job_.pool().heap().offset_of(address));
}

bool SymmetricHeap::grow_to_hold(std::size_t needed) {
  const std::size_t room = everyone_.reduced(ReduceOp::min, room_on_node());
  if (needed > room) return false;

  // Extents double, but leave most of a scarce resource to the program.
  const std::size_t present = allocator_.capacity();
  const std::size_t step = std::min(std::max(present, kFirstExtentBytes), (room - present) / 4);
  const std::size_t least = round_up(needed, page_size());
  const std::size_t generous = std::max(least, round_down(present + step, page_size()));
  for (const std::size_t bytes : {generous, least}) {
    if (everyone_.reduced(ReduceOp::min, int{job_.grow_heap(bytes)}) == 0) continue;
    allocator_.extend_to(bytes);
    debug("heap", "it has grown to %s", describe_size(bytes).c_str());
    return true;
  }
  return false;
}

/// How large every heap on this node could be.
std::size_t SymmetricHeap::room_on_node() const {
  const Mpool& pool = job_.pool();
  std::size_t room = pool.heap_capacity();
  // A size that the user chose is granted, since a program may touch little of it.
  if (!job_.settings().symmetric_size) {
    room = std::min(room, pool.resident_bytes() + available_memory() / job_.machine_pes());
  }
  if (const auto left = address_space_left()) {
    room = std::min(room, pool.heap().bytes + *left / job_.node().pes().size());
  }
  return round_down(room, page_size());
}

void SymmetricHeap::report_exhaustion(const char* routine, std::size_t bytes) {
  if (job_.pe() != 0 || std::exchange(reported_, true)) return;
  const auto chosen = job_.settings().symmetric_size;
  std::string cure =
      chosen ? format("Raise SHMEM_SYMMETRIC_SIZE from %s, or unset it to let the heap grow.",
                      describe_size(*chosen).c_str())
             : "The node's memory, or a limit on the process, allows no more. Use fewer PEs on "
               "each node, or set SHMEM_SYMMETRIC_SIZE if most of the heap stays untouched.";
  if (const RdmaPool* pool = job_.rdma_pool(); pool && !pool->refusal().empty()) {
    cure = "That is because " + pool->refusal();
  }
  warn(routine,
       "the symmetric heap, with %s in use, has no room for %s, so the result is NULL.\n%s",
       describe_size(allocator_.used()).c_str(), describe_size(bytes).c_str(), cure.c_str());
}

}  // namespace farside
