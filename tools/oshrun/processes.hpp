// What /proc says of processes and their threads.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

namespace farside::oshrun {

/// A process or a thread.
struct Task {
  std::string name;
  char state;
  pid_t parent;

  bool has_exited() const { return state == 'Z' || state == 'X'; }
  bool is_stopped() const { return state == 'T' || state == 't'; }
  bool is_asleep() const { return state == 'S'; }
};

using Tasks = std::map<pid_t, Task>;

// These are empty where /proc is missing, or is another PID namespace's.
Tasks all_processes();
Tasks live_threads_of(pid_t process);

/// Whether the library has started `thread`, which is one of `threads`, for its own work.
bool is_background_thread(pid_t process, const Tasks& threads, pid_t thread);

}  // namespace farside::oshrun
