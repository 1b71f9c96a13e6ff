// Supervises the processes of a job from start to end, and decides its exit status.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <deque>
#include <optional>
#include <string>

#include "tools/oshrun/bulletin_reader.hpp"
#include "tools/oshrun/deadlock_watch.hpp"
#include "tools/oshrun/forwarder.hpp"
#include "tools/oshrun/front.hpp"
#include "tools/oshrun/placement.hpp"
#include "tools/oshrun/pmi_listener.hpp"
#include "tools/oshrun/pmi_server.hpp"
#include "tools/oshrun/spawner.hpp"
#include "tools/oshrun/whereabouts.hpp"

namespace farside::oshrun {

class Job {
 public:
  struct Rules {
    std::string tag;
    std::optional<Seconds> timeout;
    bool watches_for_deadlock;
  };

  Job(Front& front, std::size_t pes, const Rules& rules);

  /// Returns when the PEs, and all that they started, are gone.
  void run(Spawner& spawner, const Placement& placement);

  /// Passes on the rest of the output, and gives the job's status.
  int finish();

 private:
  enum class Phase { kRunning, kLeaving, kTerminating, kKilling };

  void start(Spawner& spawner, const Placement& placement);
  void wait_and_serve();
  void pass_signals_on(bool starting);
  void end_if_stuck();
  Time next_duty() const;
  std::string whereabouts();
  bool reap();
  void judge_exit(std::size_t pe, int wait_status);
  void end(int status, const std::string& message);
  void kill_now();
  void escalate();
  void signal_everything(int signal) const;
  void wait_for_readers();

  Front& front_;
  std::size_t pes_;
  PmiServer pmi_;
  PmiListener listener_;
  std::deque<Forwarder> outputs_;  ///< Standard output first and standard error last; maybe one.
  RunningPes running_;
  BulletinReader bulletin_;
  std::optional<DeadlockWatch> deadlock_watch_;
  Seconds timeout_{};
  Time timeout_at_ = kNever;

  Phase phase_ = Phase::kRunning;
  Time next_step_ = kNever;
  Time give_up_ = kNever;
  int interruptions_ = 0;
  bool cut_short_ = false;
  int status_ = 0;
  std::string message_;
};

}  // namespace farside::oshrun
