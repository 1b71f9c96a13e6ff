// The lock that each operation and each poll takes. std::mutex spends some 55 instructions in the C
// library when nobody else wants it, and this spends a few.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace farside::net {

class Mutex {
 public:
  // Each acquire pairs with the release in `unlock`.
  bool try_lock() {
    int expected = kFree;
    return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }
  void lock() {
    if (!try_lock()) sleep_for_turn();
  }
  void unlock() {
    if (state_.exchange(kFree, std::memory_order_release) == kWanted) wake_one();
  }

 private:
  static constexpr int kFree = 0;
  static constexpr int kHeld = 1;
  static constexpr int kWanted = 2;  ///< Held, and another thread may be asleep.

  [[gnu::noinline]] void sleep_for_turn() {
    while (state_.exchange(kWanted, std::memory_order_acquire) != kFree) {
      ::syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kWanted, nullptr);
    }
  }
  [[gnu::noinline]] void wake_one() { ::syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1); }

  std::atomic<int> state_{kFree};
};

}  // namespace farside::net
