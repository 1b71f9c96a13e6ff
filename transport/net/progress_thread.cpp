#include "transport/net/progress_thread.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/background_thread.hpp"
#include "base/diagnostics.hpp"

namespace farside::net {

using namespace std::chrono_literals;

namespace {

/// The thread rests while the program polls, since waking would only delay it. But a program may
/// poll, as in a quiet, and then spin on its own memory, so that each rest stalls it. That shows
/// when it polls again just after the thread has served what arrived during a rest. Each time in a
/// row, the thread then goes for longer without a rest.
class Rests {
 public:
  bool try_begin() {
    const auto now = Clock::now();
    if (const auto served = std::exchange(served_after_rest_, std::nullopt)) {
      pause_ = now - *served < 200us ? std::min(4 * pause_ + 1ms, 32ms) : 0ms;
      next_ = now + pause_;
    }
    return has_rested_ = now >= next_;
  }
  bool are_paused() const { return pause_ > 0ms && Clock::now() < next_; }

  void note_look(bool has_served) {
    if (!std::exchange(has_rested_, false)) return;
    if (has_served) served_after_rest_ = Clock::now();
    if (!has_served) pause_ = 0ms;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool has_rested_ = false;
  std::optional<Clock::time_point> served_after_rest_;
  std::chrono::milliseconds pause_{0};
  Clock::time_point next_;
};

}  // namespace

ProgressThread::ProgressThread()
    : alarm_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  if (!alarm_) fatal_errno("network", "make a timer");
}

void ProgressThread::start(Duties& duties, int arrivals, const Pulse& polls) {
  thread_ =
      start_background_thread("farside-network", [&, arrivals] { run(duties, arrivals, polls); });
}

void ProgressThread::stop() {
  if (!thread_.joinable()) return;
  is_stopping_ = true;
  set_alarm(1ns);
  thread_.join();
}

void ProgressThread::remind() {
  // Pairs with the exchange in `run`. A load could pass the caller's relaxed note of the work.
  if (!is_alarm_set_.exchange(true)) set_alarm(500us);
}

void ProgressThread::take_over(const Pulse& polls) {
  polls_at_take_over_.store(polls.count(), std::memory_order_relaxed);
  is_alarm_set_.exchange(true);
  // Not at once, or the thread might take the core from its caller.
  set_alarm(20us);
}

void ProgressThread::set_alarm(std::chrono::nanoseconds delay) const {
  const itimerspec once{{}, {0, delay.count()}};
  ::timerfd_settime(alarm_.get(), 0, &once, nullptr);
}

void ProgressThread::run(Duties& duties, int arrivals, const Pulse& polls) {
  // For a device without events, and for tasks, which may wait for a completion or for the node.
  // One operation is seldom alone.
  constexpr auto kShortestInterval = 8us;
  constexpr auto kLongestInterval = 1000us;
  // A waiting program may be in one long send, or have lost its core to this thread.
  constexpr auto kLongestPoll = 500us;
  auto interval = kLongestInterval;
  std::chrono::steady_clock::time_point absent_from;
  Rests rests;
  for (std::uint64_t polls_seen = 0; !is_stopping_;) {
    const std::uint64_t handed_over_at = polls_at_take_over_.load(std::memory_order_relaxed);
    polls_seen = std::max(polls_seen, handed_over_at);
    const bool has_polled = polls.has_beaten_since(polls_seen);
    const bool is_resting = has_polled && rests.try_begin();
    const bool has_tasks = duties.has_tasks();
    if (has_polled) absent_from = std::chrono::steady_clock::now() + kLongestPoll;
    const bool owns_tasks = has_tasks && (polls_seen == handed_over_at ||
                                          std::chrono::steady_clock::now() >= absent_from);
    const bool has_advanced = owns_tasks && duties.advance_tasks();
    const bool is_armed = !is_resting && !has_advanced && duties.serve_and_arm();
    const bool must_look = arrivals < 0 || owns_tasks;
    if (!is_resting) rests.note_look(!is_armed);
    interval = is_armed ? std::min(2 * interval, kLongestInterval) : kShortestInterval;
    // Under a stream of arrivals it only looks at the alarm. An arrival that the program takes
    // first wakes it without ending the call, so a pause in the rests needs a time limit.
    const std::chrono::nanoseconds time = is_resting  ? 1ms
                                          : !is_armed ? 0ms
                                          : must_look ? interval
                                          : has_tasks ? 1ms
                                                      : 10ms;
    const bool is_limited = !is_armed || arrivals < 0 || has_tasks || rests.are_paused();
    const timespec limit{0, time.count()};
    std::array<pollfd, 2> sources{{{alarm_.get(), POLLIN, 0}, {arrivals, POLLIN, 0}}};
    ::ppoll(sources.data(), is_armed ? 2 : 1, is_limited ? &limit : nullptr, nullptr);

    std::uint64_t rings = 0;
    if (sources[0].revents != 0 && ::read(alarm_.get(), &rings, sizeof rings) > 0) {
      // Cleared first: work that is added during the chores sets the alarm again.
      is_alarm_set_.exchange(false);
      duties.do_chores();
    }
  }
}

}  // namespace farside::net
