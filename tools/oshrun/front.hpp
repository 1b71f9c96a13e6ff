// Splits oshrun into the front, which the user started, and a supervisor that outlives it.
#pragma once

#include <array>
#include <csignal>
#include <vector>

#include "base/descriptor.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// Asks where the PEs are. Programs have no use for it, and by default it harms none.
inline constexpr int kWhereaboutsSignal = SIGURG;

/// Those that oshrun passes on or acts on, and SIGCHLD.
sigset_t handled_signals();

/// The supervisor's view of the front, which only relays signals and exits with the job's status.
/// So even SIGKILL leaves a process to end the PEs' children, and children that oshrun was given by
/// an exec, such as the tee of `> >(tee log)`, are not taken for the job's.
class Front {
 public:
  struct Signal {
    int number;
    bool from_keyboard;  ///< If so, the whole process group has had it.
  };

  /// Returns in the supervisor only, with the signals that it handles blocked.
  Front();

  /// What to wait for before `take_signals` has news, or a child has exited.
  std::array<pollfd, 2> interests() const;

  /// The signals that came to either process. One that came to both is given once.
  std::vector<Signal> take_signals();

  /// True once `take_signals` has found the front dead.
  bool is_gone() const { return !link_; }

  /// Lets the front exit while the supervisor goes on, as an ordinary process that signals kill.
  void dismiss(int status);

 private:
  using LastSeen = std::array<Time, NSIG>;

  Descriptor signals_;
  Descriptor link_;
  LastSeen direct_{};
  LastSeen relayed_{};
};

}  // namespace farside::oshrun
