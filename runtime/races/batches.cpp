#include "runtime/races/batches.hpp"

#include <bit>

namespace farside::races {
namespace {

/// A long run touches all of them, so they are few.
constexpr std::size_t kMostBatches = 8192;

}  // namespace

Batches::Batches(std::byte* memory, std::size_t clock_size)
    : memory_(memory),
      clock_size_(clock_size),
      stride_(sizeof(Batch) + clock_size * sizeof(Time)),
      mask_(std::min(kMostBatches, std::bit_floor(kBytes / stride_)) - 1) {}

bool Batches::is_complete(BatchNumber number, Clock at) const {
  if (slot(number).completed.precede(at)) return true;
  // Pairs with the fence in `open`: stamps that it has cleared belong to another number by then.
  std::atomic_thread_fence(std::memory_order_acquire);
  return !find(number);
}

bool Batches::are_buffers_free(BatchNumber number, Clock at) const {
  return slot(number).buffers_freed.precede(at) || is_complete(number, at);
}

void Batches::open(BatchNumber number, Kind kind, BatchNumber earlier, BatchNumber fenced,
                   Clock clock) {
  Batch& batch = slot(number);
  poke(batch.number, number);
  std::atomic_thread_fence(std::memory_order_release);
  poke(batch.earlier, earlier);
  poke(batch.fenced, fenced);
  poke(batch.kind_word, static_cast<std::uint64_t>(kind));
  poke(batch.passed_by, kNoSite);
  batch.completed.clear();
  batch.buffers_freed.clear();
  // Clocks only grow, so a PE that reads a mixture gets no less than the old batch had.
  clock_of(batch).assign(clock);
}

}  // namespace farside::races
