// The kernel's reports of lost pages. These run in the lab, whose kernel allows userfaultfd.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "memheap/unmap_watcher.hpp"

namespace farside {
namespace {

constexpr std::size_t kBytes = 1 << 16;

Span map(int flags = MAP_PRIVATE | MAP_ANONYMOUS, void* place = nullptr, int file = -1) {
  void* base = mmap(place, kBytes, PROT_READ | PROT_WRITE, flags, file, 0);
  return {base == MAP_FAILED ? nullptr : static_cast<std::byte*>(base), kBytes};
}

class Watcher : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(watcher_.watch(pages_)); }

  bool has_lost(const std::byte* page) {
    std::vector<Span> losses;
    const bool is_calm = watcher_.take_losses(losses);
    return !is_calm || std::any_of(losses.begin(), losses.end(),
                                   [&](Span lost) { return lost.contains(page); });
  }

  UnmapWatcher watcher_{[] {}};
  Span pages_ = map();
};

TEST_F(Watcher, ReportsNothingForOrdinaryUse) {
  std::fill_n(pages_.base, kBytes, std::byte{1});
  EXPECT_FALSE(has_lost(pages_.base));
}

TEST_F(Watcher, ReportsEveryWayOfLosingPages) {
  madvise(pages_.base, kBytes, MADV_DONTNEED);
  EXPECT_TRUE(has_lost(pages_.base));
  map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, pages_.base);
  EXPECT_TRUE(has_lost(pages_.base));

  ASSERT_TRUE(watcher_.watch({pages_.base, kBytes / 2}));
  const Span target = map();
  ASSERT_EQ(mremap(pages_.base, kBytes, kBytes, MREMAP_MAYMOVE | MREMAP_FIXED, target.base),
            target.base)
      << "watching a part must not split the mapping";
  EXPECT_TRUE(has_lost(pages_.base));

  ASSERT_TRUE(watcher_.watch(target));
  munmap(target.base, kBytes);
  EXPECT_TRUE(has_lost(target.base));
}

TEST_F(Watcher, LosesNoReportWhenManyPileUp) {
  madvise(pages_.base, kBytes / 2, MADV_DONTNEED);
  for (int i = 0; i < 200; ++i) madvise(pages_.base + kBytes / 2, kBytes / 2, MADV_DONTNEED);
  EXPECT_TRUE(has_lost(pages_.base));
}

TEST_F(Watcher, RefusesMemoryThatAFileCanTakeAway) {
  const int file = memfd_create("test", 0);
  ASSERT_EQ(ftruncate(file, kBytes), 0);
  EXPECT_FALSE(watcher_.watch(map(MAP_SHARED, nullptr, file)));
  EXPECT_FALSE(watcher_.watch(map(MAP_PRIVATE, nullptr, file)));
  EXPECT_FALSE(watcher_.watch(map(MAP_SHARED | MAP_ANONYMOUS)));
}

TEST_F(Watcher, KnowsOfAnUnmapAsSoonAsAnotherThreadCanReuseTheAddress) {
  for (int round = 0; round < 200; ++round) {
    std::thread unmapper([&] { munmap(pages_.base, kBytes); });
    while (!map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, pages_.base).base) sched_yield();
    const bool is_known = has_lost(pages_.base);
    unmapper.join();
    ASSERT_TRUE(is_known) << "round " << round;
    has_lost(pages_.base);
    ASSERT_TRUE(watcher_.watch(pages_));
  }
}

}  // namespace
}  // namespace farside
