#include "memheap/allocator.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <tuple>

namespace farside {
namespace {

constexpr std::size_t kGranule = Allocator::kGranule;

/// Knows only the live blocks, and finds the gaps by looking.
struct Model {
  std::map<std::size_t, std::size_t> live;
  std::size_t capacity = 0;

  bool is_free(std::size_t offset, std::size_t bytes) const {
    for (const auto& [start, size] : live) {
      if (start < offset + bytes && offset < start + size) return false;
    }
    return offset + bytes <= capacity;
  }
  /// In the least gap that has room for the worst padding, or else in the least that fits.
  std::optional<std::size_t> place_for(std::size_t bytes, std::size_t alignment) const {
    alignment = std::max(alignment, kGranule);
    std::set<std::tuple<bool, std::size_t, std::size_t>> gaps;
    std::size_t first = 0;
    const auto note_gap_before = [&](std::size_t end) {
      if (round_up(first, alignment) + bytes > end) return;
      gaps.emplace(end - first < bytes + alignment - kGranule, end - first, first);
    };
    for (const auto& [start, size] : live) {
      note_gap_before(start);
      first = start + size;
    }
    note_gap_before(capacity);
    if (gaps.empty()) return std::nullopt;
    return round_up(std::get<2>(*gaps.begin()), alignment);
  }
  std::size_t used() const {
    std::size_t total = 0;
    for (const auto& [start, size] : live) total += size;
    return total;
  }
};

Allocator allocator_of(std::size_t granules) {
  Allocator allocator;
  allocator.extend_to(granules * kGranule);
  return allocator;
}

TEST(Allocator, AgreesWithAModelOverRandomCalls) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Allocator allocator;
    Model model;
    for (int step = 0; step < 1000; ++step) {
      const std::size_t bytes = 1 + random() % (std::size_t{16} << random() % 9);
      const std::size_t rounded = round_up(bytes, kGranule);
      const auto action = random() % 4;
      if (model.live.empty() || action < 2) {
        const std::size_t alignment = std::size_t{1} << random() % 12;
        auto offset = allocator.allocate(bytes, alignment);
        ASSERT_EQ(offset, model.place_for(rounded, alignment));
        if (!offset) {
          if (random() % 8 != 0) continue;
          model.capacity = allocator.capacity_to_fit(bytes, alignment);
          allocator.extend_to(model.capacity);
          offset = allocator.allocate(bytes, alignment);
          ASSERT_TRUE(offset);
          ASSERT_EQ(*offset + rounded, model.capacity) << "it grew by more than it needed";
        }
        ASSERT_EQ(*offset % std::max(alignment, kGranule), 0U);
        ASSERT_TRUE(model.is_free(*offset, rounded));
        model.live[*offset] = rounded;
      } else {
        const auto index = static_cast<std::ptrdiff_t>(random() % model.live.size());
        const auto [offset, size] = *std::next(model.live.begin(), index);
        ASSERT_EQ(allocator.size_of(offset), size);
        model.live.erase(offset);
        if (action == 2) {
          ASSERT_TRUE(allocator.release(offset));
        } else {
          const bool fits = model.is_free(offset, rounded);
          ASSERT_EQ(allocator.resize(offset, bytes), fits);
          model.live[offset] = fits ? rounded : size;
        }
      }
      ASSERT_EQ(allocator.used(), model.used());
      ASSERT_EQ(allocator.capacity(), model.capacity);
    }
    for (const auto& [offset, size] : model.live) ASSERT_TRUE(allocator.release(offset));
    EXPECT_EQ(allocator.allocate(model.capacity), 0U) << "the free blocks were not joined";
  }
}

TEST(Allocator, TakesTheSmallestHoleThatFits) {
  Allocator allocator = allocator_of(100);
  std::vector<std::size_t> holes;
  for (const std::size_t granules : {5U, 2U, 3U}) {
    holes.push_back(allocator.allocate(granules * kGranule).value());
    allocator.allocate(1);
  }
  for (const std::size_t hole : holes) allocator.release(hole);
  EXPECT_EQ(allocator.allocate(3 * kGranule), holes[2]);
  EXPECT_EQ(allocator.allocate(1), holes[1]);
}

TEST(Allocator, FindsTheAlignedOnesAmongManySmallHoles) {
  constexpr std::size_t kGranules = 60000;
  Allocator allocator = allocator_of(kGranules);
  for (std::size_t i = 0; i < kGranules; ++i) allocator.allocate(1);
  for (std::size_t i = 0; i < kGranules; i += 2) allocator.release(i * kGranule);
  for (std::size_t i = 0; i < kGranules; i += 4) {
    ASSERT_EQ(allocator.allocate(1, 4 * kGranule), i * kGranule);
  }
  EXPECT_EQ(allocator.allocate(1, 4 * kGranule), std::nullopt);
}

TEST(Allocator, KnowsOnlyTheStartsOfLiveBlocks) {
  Allocator allocator = allocator_of(4);
  const std::size_t block = allocator.allocate(2 * kGranule).value();
  EXPECT_EQ(allocator.size_of(block + kGranule), std::nullopt);
  EXPECT_FALSE(allocator.release(block + kGranule));
  EXPECT_TRUE(allocator.release(block));
  EXPECT_EQ(allocator.size_of(block), std::nullopt);
  EXPECT_FALSE(allocator.release(block));
}

TEST(Allocator, HugeRequestsFailWithoutWrappingRound) {
  Allocator allocator = allocator_of(4);
  const std::size_t block = allocator.allocate(1).value();
  constexpr std::size_t kHalf = SIZE_MAX / 2 + 1;
  EXPECT_EQ(allocator.allocate(SIZE_MAX), std::nullopt);
  EXPECT_EQ(allocator.allocate(1, kHalf), std::nullopt);
  EXPECT_FALSE(allocator.resize(block, SIZE_MAX));
  EXPECT_EQ(allocator.capacity_to_fit(SIZE_MAX - 1, kGranule), SIZE_MAX);
  EXPECT_EQ(allocator.capacity_to_fit(kHalf, kHalf), SIZE_MAX);
  EXPECT_EQ(allocator.used(), kGranule);
}

}  // namespace
}  // namespace farside
