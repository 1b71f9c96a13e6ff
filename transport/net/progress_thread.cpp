#include "transport/net/progress_thread.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <array>
#include <utility>

#include "base/background_thread.hpp"
#include "base/diagnostics.hpp"

namespace farside::net {

using namespace std::chrono_literals;

ProgressThread::ProgressThread()
    : alarm_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  if (!alarm_) fatal_errno("network", "make a timer");
}

void ProgressThread::start(Duties& duties, int arrivals) {
  thread_ = start_background_thread("farside-network", [&, arrivals] { run(duties, arrivals); });
}

void ProgressThread::stop() {
  if (!thread_.joinable()) return;
  is_stopping_ = true;
  set_alarm(1ns);
  thread_.join();
}

void ProgressThread::remind() {
  if (!is_alarm_set_ && !is_alarm_set_.exchange(true)) set_alarm(500us);
}

void ProgressThread::set_alarm(std::chrono::nanoseconds delay) const {
  const itimerspec once{{}, {0, delay.count()}};
  ::timerfd_settime(alarm_.get(), 0, &once, nullptr);
}

void ProgressThread::run(Duties& duties, int arrivals) {
  for (std::uint64_t polls_seen = 0; !is_stopping_;) {
    const std::uint64_t polls = polls_.load(std::memory_order_relaxed);
    const bool program_polls = std::exchange(polls_seen, polls) != polls;
    // Under a stream of arrivals it only looks at the alarm.
    const int milliseconds = program_polls ? 1 : duties.serve_and_arm() ? -1 : 0;
    std::array<pollfd, 2> sources{{{alarm_.get(), POLLIN, 0}, {arrivals, POLLIN, 0}}};
    ::poll(sources.data(), program_polls ? 1 : 2, milliseconds);

    std::uint64_t rings = 0;
    if (sources[0].revents != 0 && ::read(alarm_.get(), &rings, sizeof rings) > 0) {
      // Cleared first: work that is added during the chores sets the alarm again.
      is_alarm_set_ = false;
      duties.do_chores();
    }
  }
}

}  // namespace farside::net
