// From an address to the object that owns its page, in three loads and with no lock.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "memheap/segments.hpp"

namespace farside::shmem {

/// One thread at a time changes it. Its nodes are never freed, so that any thread may look at any
/// time. The kernel hands out no address beyond its reach unless it is asked to.
template <class Owner>
class PageTable {
 public:
  /// The acquires pair with the releases in `set`.
  [[gnu::always_inline]] Owner* find(const void* address) const {
    const std::uintptr_t page = Span{}.offset_of(address) >> kPageBits;
    const Middle* middle = root_[index(page, 2)].load(std::memory_order_acquire);
    if (!middle) return nullptr;
    const Leaf* leaf = (*middle)[index(page, 1)].load(std::memory_order_acquire);
    return leaf ? (*leaf)[index(page, 0)].load(std::memory_order_acquire) : nullptr;
  }

  /// `memory` is not empty.
  void set(Span memory, Owner* owner) {
    const std::uintptr_t first = Span{}.offset_of(memory.base);
    for (auto page = first >> kPageBits; page <= (first + memory.bytes - 1) >> kPageBits; ++page) {
      Leaf& leaf = child(child(root_[index(page, 2)])[index(page, 1)]);
      leaf[index(page, 0)].store(owner, std::memory_order_release);
    }
  }

 private:
  static constexpr unsigned kPageBits = 12;
  static constexpr unsigned kLevelBits = 12;

  template <class Child>
  using Level = std::array<std::atomic<Child*>, 1 << kLevelBits>;
  using Leaf = Level<Owner>;
  using Middle = Level<Leaf>;

  static std::size_t index(std::uintptr_t page, unsigned level) {
    return (page >> (level * kLevelBits)) % (1 << kLevelBits);
  }

  template <class Child>
  static Child& child(std::atomic<Child*>& slot) {
    if (!slot.load(std::memory_order_relaxed)) slot.store(new Child{}, std::memory_order_release);
    return *slot.load(std::memory_order_relaxed);
  }

  Level<Middle> root_{};
};

}  // namespace farside::shmem
