// A mutex for paths on which the calls to the C library's would be a tenth of the work.
#pragma once

#include <atomic>
#include <cstdint>
#include <ext/atomicity.h>

#include "base/export.hpp"

namespace farside {

/// Drepper's, of "Futexes Are Tricky". Like the C library's, it takes no atomic operation while the
/// process has one thread, and a thread may be started while it is held.
class LightMutex {
 public:
  // Acquire pairs with the release in `unlock`.
  bool try_lock() {
    if (__gnu_cxx::__is_single_threaded()) {
      if (state_.load(std::memory_order_acquire) != State::unlocked) return false;
      state_.store(State::locked, std::memory_order_relaxed);
      return true;
    }
    State expected = State::unlocked;
    return state_.compare_exchange_strong(expected, State::locked, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }
  void lock() {
    if (!try_lock()) [[unlikely]] {
      sleep_until_locked();
    }
  }
  void unlock() {
    if (__gnu_cxx::__is_single_threaded()) {
      state_.store(State::unlocked, std::memory_order_release);
    } else if (state_.exchange(State::unlocked, std::memory_order_release) == State::contended) {
      wake_one();
    }
  }

 private:
  enum class State : std::uint32_t { unlocked, locked, contended };

  FARSIDE_CORE_API void sleep_until_locked() noexcept;
  FARSIDE_CORE_API void wake_one() noexcept;

  std::atomic<State> state_{State::unlocked};
};

}  // namespace farside
