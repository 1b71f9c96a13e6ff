#include "base/waiting.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "base/activity.hpp"
#include "base/long_wait.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;

/// Most waits end within these, and never read the clock.
constexpr unsigned kUntimedYields = 16;
constexpr std::chrono::nanoseconds kYieldingTime = 2ms;
/// A put wakes nobody, so a sleep must end by itself.
constexpr std::chrono::nanoseconds kLongestSleep = 1ms;
/// Longer than a peer is kept from its core on a busy node.
constexpr std::chrono::nanoseconds kLongWait = 20ms;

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
  ::sched_yield();
}

void Backoff::end_long_wait() const noexcept { withdraw_long_wait(*this); }

void offer_processor(Progress& progress) noexcept {
  if (!progress.poll() && progress.crowded()) ::sched_yield();
}

}  // namespace farside
