#include "base/waiting.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace farside {
namespace {

using namespace std::chrono_literals;

/// Most waits end within these, and never read the clock.
constexpr unsigned kUntimedYields = 16;
constexpr std::chrono::nanoseconds kYieldingTime = 2ms;
/// A put wakes nobody, so a sleep must end by itself.
constexpr std::chrono::nanoseconds kLongestSleep = 1ms;

}  // namespace

void Progress::doze(std::chrono::nanoseconds time) noexcept { std::this_thread::sleep_for(time); }

void Backoff::give_up_processor() noexcept {
  if (yields_ < kUntimedYields) {
    if (++yields_ == kUntimedYields) idle_since_ = std::chrono::steady_clock::now();
  } else if (const auto idle = std::chrono::steady_clock::now() - idle_since_;
             idle > kYieldingTime) {
    // Oversleeping costs a small share of the time already spent.
    progress_.doze(std::min(idle / 32, kLongestSleep));
    return;
  }
  ::sched_yield();
}

void offer_processor(Progress& progress) noexcept {
  if (!progress.poll() && progress.crowded()) ::sched_yield();
}

}  // namespace farside
