#include "base/waiting.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <thread>

#include "base/activity.hpp"
#include "base/long_wait.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;

/// Most waits end within these.
constexpr unsigned kUntimedYields = 16;
constexpr std::chrono::nanoseconds kYieldingTime = 2ms;
/// A put wakes nobody, so a sleep must end by itself.
constexpr std::chrono::nanoseconds kLongestSleep = 1ms;
/// Longer than a peer is kept from its core on a busy node.
constexpr std::chrono::nanoseconds kLongWait = 20ms;

/// Beside a program that computes, a yield gives away a whole time slice, while a thread that
/// sleeps gets the core back when it wakes. So after several slow yields a thread takes naps for a
/// while.
class Yielder {
 public:
  void yield(Progress& progress) {
    if (naps_left_ > 0) {
      --naps_left_;
      return progress.doze(kNap);
    }
    const auto start = std::chrono::steady_clock::now();
    ::sched_yield();
    const bool was_slow = std::chrono::steady_clock::now() - start > kSlowYield;
    slow_ones_ = static_cast<std::uint8_t>(slow_ones_ << 1 | was_slow);
    if (was_slow && std::popcount(slow_ones_) > 1) naps_left_ = kNaps;
  }

 private:
  static constexpr std::chrono::nanoseconds kSlowYield = 1ms;
  static constexpr std::chrono::nanoseconds kNap = 5us;
  static constexpr unsigned kNaps = 256;

  std::uint8_t slow_ones_ = 0;  ///< A bit for each of the last yields.
  unsigned naps_left_ = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Yielder yielder;

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local Activity activity;

void Progress::doze(std::chrono::nanoseconds time) noexcept { std::this_thread::sleep_for(time); }

void Backoff::give_up_processor() noexcept {
  if (yields_ < kUntimedYields) {
    if (++yields_ == kUntimedYields) idle_since_ = std::chrono::steady_clock::now();
  } else if (const auto idle = std::chrono::steady_clock::now() - idle_since_;
             idle > kYieldingTime) {
    if (idle > kLongWait) {
      post_long_wait(*this, idle_since_, idle_since_ + idle);
      if (activity.awaited) activity.awaited->linger();
    }
    // Oversleeping costs a small share of the time already spent.
    progress_.doze(std::min(idle / 32, kLongestSleep));
    return;
  }
  yielder.yield(progress_);
}

void Backoff::end_long_wait() const noexcept { withdraw_long_wait(*this); }

void offer_processor(Progress& progress) noexcept {
  if (!progress.poll() && progress.crowded()) yielder.yield(progress);
}

}  // namespace farside
