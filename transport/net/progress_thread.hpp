// Serves peers while the program computes, and sleeps while the program polls for itself.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

#include "base/background_thread.hpp"
#include "base/descriptor.hpp"
#include "base/pinned.hpp"

namespace farside::net {

/// A count that only tells whether something has happened since the last look. It is relaxed, since
/// it orders nothing, and a lost beat does no harm.
class Pulse {
 public:
  void beat() {
    count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  std::uint64_t count() const { return count_.load(std::memory_order_relaxed); }
  bool has_beaten_since(std::uint64_t& seen) const {
    const std::uint64_t now = count();
    return std::exchange(seen, now) != now;
  }

 private:
  std::atomic<std::uint64_t> count_{0};
};

class ProgressThread : Pinned {
 public:
  class Duties {
   public:
    /// Handles arrivals. Returns true if there were none, and the next will wake `arrivals`.
    virtual bool serve_and_arm() = 0;
    /// What `remind` has asked for.
    virtual void do_chores() = 0;
    // As a `Receiver`'s.
    virtual bool has_tasks() const = 0;
    virtual bool advance_tasks() = 0;

   protected:
    ~Duties() = default;
  };

  ProgressThread();
  ~ProgressThread() { stop(); }

  /// `polls` beats when the program's threads poll. Without `arrivals`, it looks at intervals.
  void start(Duties& duties, int arrivals, const Pulse& polls);
  void stop();

  /// Has the chores done within a millisecond. It neither waits nor allocates.
  void remind();
  /// The same within microseconds. Only later polls count as a reason to rest.
  void take_over(const Pulse& polls);

 private:
  void run(Duties& duties, int arrivals, const Pulse& polls);
  void set_alarm(std::chrono::nanoseconds delay) const;

  Descriptor alarm_;
  std::atomic<bool> is_alarm_set_{false};
  std::atomic<bool> is_stopping_{false};
  std::atomic<std::uint64_t> polls_at_take_over_{0};  ///< Relaxed, as a pulse is.
  BackgroundThread thread_;
};

}  // namespace farside::net
