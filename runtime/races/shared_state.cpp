#include "runtime/races/shared_state.hpp"

#include <sys/mman.h>

#include <mutex>

namespace farside::races {
namespace {

constexpr std::size_t kRowsOffset = sizeof(SharedState::Fixed) + Batches::kBytes;

std::size_t clock_size(int pes) { return static_cast<std::size_t>(pes) + 1; }

std::size_t file_bytes(int pes) {
  return kRowsOffset + (3 + SharedState::kSlots) * clock_size(pes) * sizeof(Time);
}

}  // namespace

SharedFile SharedState::make_file(int pes) { return {"farside-races", file_bytes(pes)}; }

std::unique_ptr<SharedState> SharedState::map(int file, int pes) {
  void* memory = ::mmap(nullptr, file_bytes(pes), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) return nullptr;
  ::madvise(memory, file_bytes(pes), MADV_DONTDUMP);
  return std::make_unique<SharedState>(static_cast<std::byte*>(memory), pes);
}

SharedState::SharedState(std::byte* memory, int pes)
    : batches(memory + sizeof(Fixed), clock_size(pes)), memory_(memory), pes_(pes) {}

SharedState::~SharedState() { ::munmap(memory_, file_bytes(pes_)); }

Clock SharedState::row(std::size_t index) const {
  auto* rows = reinterpret_cast<Time*>(memory_ + kRowsOffset);
  return Clock({rows + index * clock_size(pes_), clock_size(pes_)});
}

bool SharedState::allow(Range memory) const {
  const SharedState& state = *this;
  const std::lock_guard lock(state->shadow);
  if (std::ranges::count(allowed(), memory) > 0) return true;
  if (state->allowed_count == state->allowed.size()) return false;
  state->allowed[state->allowed_count++] = memory;
  return true;
}

void SharedState::disallow(Range memory) const {
  const SharedState& state = *this;
  const std::lock_guard lock(state->shadow);
  const std::span<Range> ranges = allowed();
  const auto is_within = [&](Range range) { return memory.contains(range.first); };
  state->allowed_count -= static_cast<std::size_t>(
      ranges.end() - std::remove_if(ranges.begin(), ranges.end(), is_within));
}

bool SharedState::allows_any(const Piece& piece) const {
  return std::ranges::any_of(allowed(), [&](Range range) {
    return piece.bytes.overlaps(ByteSet::of(piece.block, range));
  });
}

ByteSet SharedState::without_allowed(std::uint64_t block, ByteSet bytes) const {
  for (const Range range : allowed()) bytes = bytes - ByteSet::of(block, range);
  return bytes;
}

}  // namespace farside::races
