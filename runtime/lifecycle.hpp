// The process's one job, shared by every API that uses it, and what happens to it at exit and fork.
#pragma once

#include "runtime/job.hpp"

namespace farside {

/// Collective. The first call starts the job; later ones count references to it.
Job& acquire_job(const char* routine);

/// Collective, after a barrier. The last call ends the job, and it can then be started again.
void release_job();

/// What an API does about a process that exits, or forks, while it holds the job.
struct ProcessHooks {
  /// Runs after the program's own exit handlers and destructors, if the status is 0.
  void (*finalize)();
  void (*forget_in_child)();
};
void set_process_hooks(const ProcessHooks& hooks);

bool is_forked_child();

/// True in a forked child, and during a global or failing exit. No collective can complete then.
bool is_cut_off();

/// True while the program's exit handlers and destructors run.
bool is_exiting();

/// Exits as `exit` does, and ends the whole job with `status`.
[[noreturn]] void global_exit(int status);

/// For a thread that waits in the library when the job is ending.
[[noreturn]] void leave_ending_job(int status);

}  // namespace farside
