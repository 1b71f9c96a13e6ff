// Decides that a job can never go on.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>

#include "tools/oshrun/bulletin_reader.hpp"
#include "tools/oshrun/system.hpp"
#include "tools/oshrun/whereabouts.hpp"

namespace farside::oshrun {

/// A round ends when every thread, still in the same wait, has looked at its condition again. So a
/// put or a message that was on its way has been seen by then, however slow the machine is.
class DeadlockWatch {
 public:
  /// When to call `finds_deadlock` next.
  Time next_look() const { return next_look_; }

  bool finds_deadlock(const RunningPes& running, BulletinReader& bulletin);

 private:
  struct Waiter {
    pid_t process;
    std::uint64_t id;
    std::uint64_t looks;
  };
  using Waiters = std::map<pid_t, Waiter>;  ///< By thread.

  /// Nothing unless every thread of the program waits.
  static std::optional<Waiters> find_waiters(const RunningPes& running, BulletinReader& bulletin);
  static bool has_other_process(const Waiters& waiters);

  Time next_look_ = Clock::now();
  Waiters at_start_of_round_;
  int rounds_ = 0;
};

}  // namespace farside::oshrun
