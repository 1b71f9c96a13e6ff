#include "base/waiting.hpp"

#include <sched.h>

#include <algorithm>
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
/// sleeps gets the core back when it wakes. So slow yields are followed by naps. The slowness may
/// have been the job's own, so the naps last for only a share of the time that it has recently
/// cost.
class Yielder {
 public:
  void yield(Progress& progress) {
    const auto start = std::chrono::steady_clock::now();
    if (start < naps_until_) return progress.doze(progress.crowding() * kNap);
    ::sched_yield();
    const auto end = std::chrono::steady_clock::now();
    if (end - start < kSlowYield + progress.crowding() * kTurn) {
      lost_ -= lost_ / 16;
      return;
    }
    if (lost_ > kTolerated) naps_until_ = end + lost_ / 2;
    lost_ = std::min(lost_ + std::min<std::chrono::nanoseconds>(end - start, kSlice), kMostLost);
  }

 private:
  static constexpr std::chrono::nanoseconds kSlowYield = 500us;
  static constexpr std::chrono::nanoseconds kSlice = 4ms;
  static constexpr std::chrono::nanoseconds kTolerated = 20ms;
  static constexpr std::chrono::nanoseconds kMostLost = 200ms;
  // For each PE on the core.
  static constexpr std::chrono::nanoseconds kTurn = 200us;
  static constexpr std::chrono::nanoseconds kNap = 10us;

  std::chrono::nanoseconds lost_{0};
  std::chrono::steady_clock::time_point naps_until_;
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
