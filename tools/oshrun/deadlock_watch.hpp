// Decides that a job can never go on.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "tools/oshrun/bulletin_reader.hpp"
#include "tools/oshrun/system.hpp"
#include "tools/oshrun/whereabouts.hpp"

namespace farside::oshrun {

/// A round ends when every thread, still in the same wait, has looked at its condition again, and
/// each of the library's own has been seen asleep. So a put or a message that was on its way has
/// been seen by then, however slow the machine is. A wait does not stay the same while its PE has
/// anything in a network.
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

  struct Standstill {
    Waiters waiters;
    std::set<pid_t> awake;  ///< Of the library's own threads.
  };

  /// Nothing unless every thread of the program waits, or joins another.
  static std::optional<Standstill> find_standstill(const RunningPes& running,
                                                   BulletinReader& bulletin);
  static bool has_other_process(const Waiters& waiters);

  Time next_look_ = Clock::now();
  Waiters at_start_of_round_;
  std::set<pid_t> awake_all_round_;
  int rounds_ = 0;
};

}  // namespace farside::oshrun
