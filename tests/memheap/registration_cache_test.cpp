#include "memheap/registration_cache.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "base/counters.hpp"
#include "base/machine.hpp"

namespace farside {
namespace {

using Lease = RegistrationCache::Lease;
using Limits = RegistrationCache::Limits;

/// Whole pages of an address space that is never touched.
struct Pages {
  std::size_t first;
  std::size_t count;

  Span span() const {
    return {reinterpret_cast<std::byte*>((first + 16) * page_size()), count * page_size()};
  }
  bool covers(Pages other) const {
    return first <= other.first && other.first + other.count <= first + count;
  }
  bool overlaps(Pages other) const {
    return first < other.first + other.count && other.first < first + count;
  }
};

class FakeAdapter final : public Registrar, public MemoryWatch {
 public:
  MemoryKey register_memory(Span pages, Reach /*reach*/) override {
    errno = ENOMEM;
    if (live.size() >= capacity) return nullptr;
    auto* key = reinterpret_cast<MemoryKey>(++registrations);
    live[key] = pages;
    return key;
  }
  void deregister_memory(MemoryKey key) override { EXPECT_EQ(live.erase(key), 1U); }
  bool watch(Span /*pages*/) override { return can_watch; }
  bool take_losses(std::vector<Span>& taken) override {
    taken = std::exchange(losses, {});
    return is_calm;
  }

  std::map<MemoryKey, Span> live;
  std::uintptr_t registrations = 0;
  std::size_t capacity = SIZE_MAX;
  std::vector<Span> losses;
  bool can_watch = true;
  bool is_calm = true;
};

/// The cache's promises, on a list in order of last use.
struct Model {
  struct Entry {
    MemoryKey key;
    Pages pages;
    bool is_reusable;
    int users = 0;
  };

  bool fits(std::size_t pages, std::size_t regions, bool counts_idle) const {
    for (const Entry& entry : entries) {
      if (entry.users == 0 && !counts_idle) continue;
      pages += entry.pages.count;
      ++regions;
    }
    return (limits.bytes == 0 || pages * page_size() <= limits.bytes) &&
           (limits.regions == 0 || regions <= limits.regions);
  }
  bool evict() {
    const auto oldest = std::find_if(entries.begin(), entries.end(),
                                     [](const Entry& entry) { return entry.users == 0; });
    if (oldest == entries.end()) return false;
    entries.erase(oldest);
    return true;
  }
  void tidy() {
    entries.remove_if([&](const Entry& entry) {
      return entry.users == 0 && (!entry.is_reusable || !limits.leave_pinned);
    });
    while (!fits(0, 0, true) && evict()) continue;
  }
  auto find(MemoryKey key) {
    return std::find_if(entries.begin(), entries.end(),
                        [&](const Entry& entry) { return entry.key == key; });
  }

  Limits limits;
  std::list<Entry> entries = {};
};

class RandomCalls {
 public:
  explicit RandomCalls(unsigned seed) : random_(seed) { adapter_.capacity = 2 + below(10); }

  void step() {
    const std::size_t choice = below(20);
    if (choice < 9) {
      acquire();
    } else if (choice < 18) {
      release();
    } else if (choice < 19) {
      unmap();
    } else {
      model_.limits = {below(2) * below(24) * page_size(), below(8), below(6) != 0};
      cache_.set_limits(model_.limits);
      model_.tidy();
    }
    std::set<MemoryKey> expected;
    std::set<MemoryKey> actual;
    for (const Model::Entry& entry : model_.entries) expected.insert(entry.key);
    for (const auto& entry : adapter_.live) actual.insert(entry.first);
    ASSERT_EQ(actual, expected);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  Pages random_pages() { return {below(24), 1 + below(8)}; }

  void acquire() {
    Pages wanted = random_pages();
    const std::size_t lead = below(page_size() / 2);
    const Span buffer{wanted.span().base + lead,
                      wanted.span().bytes - lead - below(page_size() / 2)};
    if (model_.limits.bytes > 0) {
      wanted.count = std::min(wanted.count, model_.limits.bytes / page_size());
    }
    adapter_.can_watch = below(8) != 0;
    adapter_.is_calm = below(16) != 0;
    const std::uintptr_t before = adapter_.registrations;
    Lease lease = cache_.acquire(buffer);

    const auto serves = [&](const Model::Entry& entry) {
      return adapter_.is_calm && entry.is_reusable && entry.pages.covers(wanted);
    };
    if (std::any_of(model_.entries.begin(), model_.entries.end(), serves)) {
      ASSERT_TRUE(lease);
      ASSERT_EQ(adapter_.registrations, before);
      ASSERT_TRUE(serves(*model_.find(lease->key)));
    } else {
      ASSERT_EQ(lease != nullptr, make_room_for(wanted));
      if (!lease) return;
      ASSERT_EQ(lease->memory.base, wanted.span().base);
      ASSERT_EQ(lease->memory.bytes, wanted.span().bytes);
      model_.entries.push_back(
          {lease->key, wanted,
           adapter_.can_watch && adapter_.is_calm && model_.limits.leave_pinned});
    }
    ++model_.find(lease->key)->users;
    leases_.push_back(std::move(lease));
  }

  bool make_room_for(Pages wanted) {
    if (!model_.fits(wanted.count, 1, false)) return false;
    while (!model_.fits(wanted.count, 1, true)) model_.evict();
    return model_.entries.size() < adapter_.capacity || model_.evict();
  }

  void release() {
    if (leases_.empty()) return;
    std::swap(leases_[below(leases_.size())], leases_.back());
    const auto entry = model_.find(leases_.back()->key);
    leases_.pop_back();
    if (--entry->users > 0) return;
    model_.entries.splice(model_.entries.end(), model_.entries, entry);
    model_.tidy();
  }

  void unmap() {
    const Pages lost = random_pages();
    adapter_.losses.push_back(lost.span());
    cache_.sweep();
    adapter_.losses.clear();
    for (Model::Entry& entry : model_.entries) entry.is_reusable &= !entry.pages.overlaps(lost);
    model_.tidy();
  }

  std::minstd_rand random_;
  FakeAdapter adapter_;
  Model model_{};
  RegistrationCache cache_{adapter_, adapter_, model_.limits};
  std::vector<Lease> leases_;
};

TEST(RegistrationCache, AgreesWithAModelOverRandomCalls) {
  for (unsigned seed = 1; seed <= 60; ++seed) {
    RandomCalls calls(seed);
    for (int step = 0; step < 400; ++step) {
      calls.step();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
  }
  EXPECT_EQ(value_of(Counter::rcache_bytes), 0U);
  EXPECT_EQ(value_of(Counter::rcache_regions), 0U);
}

TEST(RegistrationCache, LooksForLossesBeforeEveryHit) {
  FakeAdapter adapter;
  RegistrationCache cache(adapter, adapter, {});
  const Span buffer = Pages{0, 4}.span();
  MemoryKey first = cache.acquire(buffer)->key;
  EXPECT_EQ(cache.acquire(buffer)->key, first);
  adapter.losses = {Pages{3, 1}.span()};
  EXPECT_NE(cache.acquire(buffer)->key, first);
  EXPECT_EQ(adapter.live.size(), 1U);
}

// The adapter has no lock of its own, so the cache's must cover every call of it.
TEST(RegistrationCache, ServesThreadsThatAcquireEvictAndSweepAtOnce) {
  FakeAdapter adapter;
  {
    RegistrationCache cache(adapter, adapter, {.regions = 6});
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= 3; ++seed) {
      threads.emplace_back([&cache, seed] {
        std::minstd_rand random(seed);
        for (int step = 0; step < 2000; ++step) {
          const Span buffer = Pages{random() % 32, 1 + random() % 4}.span();
          const Lease lease = cache.acquire(buffer);
          if (step % 7 == 0) cache.evict_one();
          if (step % 11 == 0) cache.sweep();
          ASSERT_TRUE(lease && lease->memory.contains(buffer.base, buffer.bytes));
        }
      });
    }
  }
  EXPECT_GT(adapter.registrations, 6U);
  EXPECT_EQ(adapter.live.size(), 0U);
}

TEST(RegistrationCache, ALimitBelowOnePageRegistersNothing) {
  FakeAdapter adapter;
  RegistrationCache cache(adapter, adapter, {.bytes = 1});
  EXPECT_FALSE(cache.acquire(Pages{0, 4}.span()));
  EXPECT_EQ(adapter.registrations, 0U);
}

}  // namespace
}  // namespace farside
