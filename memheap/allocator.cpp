#include "memheap/allocator.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace farside {
namespace {

std::size_t aligned_bytes(std::pair<std::size_t, std::size_t> hole, std::size_t alignment) {
  const auto [size, offset] = hole;
  return size - std::min(size, round_up(offset, alignment) - offset);
}

}  // namespace

void Allocator::extend_to(std::size_t capacity) {
  if (capacity <= capacity_) return;
  aligned_.clear();  // Until the space is scarce again, they would only slow each call.
  set_free(blocks_.emplace_hint(blocks_.end(), capacity_, Block{capacity - capacity_, false}));
  capacity_ = capacity;
}

std::optional<std::size_t> Allocator::allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > capacity_) return std::nullopt;
  bytes = round_up(bytes, kGranule);
  alignment = std::max(alignment, kGranule);

  // A block with room for the worst padding surely fits; a smaller one may, if it starts well.
  const auto roomy = free_.lower_bound({bytes + (alignment - kGranule), 0});
  const std::optional<Hole> found = roomy != free_.end() ? *roomy : find_tight(bytes, alignment);
  if (!found) return std::nullopt;

  auto block = blocks_.find(found->second);
  unlist(*found);
  block->second.live = true;
  if (const std::size_t padding = round_up(block->first, alignment) - block->first) {
    set_free(std::exchange(block, cut(block, padding)));
  }
  if (block->second.bytes > bytes) set_free(cut(block, bytes));
  used_ += bytes;
  return block->first;
}

std::optional<Allocator::Hole> Allocator::find_tight(std::size_t bytes, std::size_t alignment) {
  if (free_.empty() || free_.rbegin()->first < bytes) return std::nullopt;
  if (!aligned_.contains(alignment)) {
    AlignedHoles made;
    for (const Hole& hole : free_) {
      if (const std::size_t usable = aligned_bytes(hole, alignment)) made.emplace(usable, hole);
    }
    aligned_.emplace(alignment, std::move(made));
  }
  // One step for each usable size, of which there are fewer than the alignment has granules.
  const AlignedHoles& holes = aligned_.at(alignment);
  std::optional<Hole> least;
  for (auto next = holes.lower_bound({bytes, {}});
       next != holes.end() && (!least || next->first <= least->first);
       next = holes.lower_bound({next->first + 1, {}})) {
    if (!least || next->second < *least) least = next->second;
  }
  return least;
}

void Allocator::list(Hole hole) {
  if (spare_hole_) {
    spare_hole_.value() = hole;
    free_.insert(std::move(spare_hole_));
  } else {
    free_.insert(hole);
  }
  for (auto& [alignment, holes] : aligned_) {
    if (const std::size_t usable = aligned_bytes(hole, alignment)) holes.emplace(usable, hole);
  }
}

void Allocator::unlist(Hole hole) {
  spare_hole_ = free_.extract(hole);
  for (auto& [alignment, holes] : aligned_) holes.erase({aligned_bytes(hole, alignment), hole});
}

std::size_t Allocator::capacity_to_fit(std::size_t bytes, std::size_t alignment) const {
  const bool ends_free = !blocks_.empty() && !blocks_.rbegin()->second.live;
  const std::size_t start = round_up(ends_free ? blocks_.rbegin()->first : capacity_, alignment);
  return bytes > SIZE_MAX - kGranule - start ? SIZE_MAX : start + round_up(bytes, kGranule);
}

std::optional<std::size_t> Allocator::size_of(std::size_t offset) const {
  const auto block = blocks_.find(offset);
  if (block == blocks_.end() || !block->second.live) return std::nullopt;
  return block->second.bytes;
}

bool Allocator::resize(std::size_t offset, std::size_t bytes) {
  const auto block = blocks_.find(offset);
  const auto next = std::next(block);
  const std::size_t old_bytes = block->second.bytes;
  const std::size_t spare = next != blocks_.end() && !next->second.live ? next->second.bytes : 0;
  if (bytes > old_bytes + spare) return false;

  bytes = round_up(bytes, kGranule);
  absorb_next_if_free(block);
  if (block->second.bytes > bytes) set_free(cut(block, bytes));
  used_ += bytes - old_bytes;
  return true;
}

bool Allocator::release(std::size_t offset) {
  const auto block = blocks_.find(offset);
  if (block == blocks_.end() || !block->second.live) return false;
  used_ -= block->second.bytes;
  set_free(block);
  return true;
}

Allocator::Blocks::iterator Allocator::cut(Blocks::iterator block, std::size_t bytes) {
  const Block rest{block->second.bytes - bytes, block->second.live};
  block->second.bytes = bytes;
  if (!spare_block_) return blocks_.emplace_hint(std::next(block), block->first + bytes, rest);
  spare_block_.key() = block->first + bytes;
  spare_block_.mapped() = rest;
  return blocks_.insert(std::next(block), std::move(spare_block_));
}

void Allocator::absorb_next_if_free(Blocks::iterator block) {
  const auto next = std::next(block);
  if (next == blocks_.end() || next->second.live) return;
  unlist({next->second.bytes, next->first});
  block->second.bytes += next->second.bytes;
  drop(next);
}

void Allocator::set_free(Blocks::iterator block) {
  block->second.live = false;
  absorb_next_if_free(block);
  if (block != blocks_.begin()) {
    if (const auto previous = std::prev(block); !previous->second.live) {
      unlist({previous->second.bytes, previous->first});
      previous->second.bytes += block->second.bytes;
      drop(block);
      block = previous;
    }
  }
  list({block->second.bytes, block->first});
}

}  // namespace farside
