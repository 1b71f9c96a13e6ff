#include "runtime/lifecycle.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "base/diagnostics.hpp"

/// Null unless the program has gfortran's run time. A null `unit` means all of them.
extern "C" [[gnu::weak]] void _gfortran_flush_i4(int* unit);

namespace farside {
namespace {

enum class Phase : std::uint8_t { running, exit_handlers, last_destructor };

/// Nothing here has a destructor, because the program's own destructors may still call the library.
struct Process {
  std::mutex mutex;
  ProcessManager* manager = nullptr;  ///< Kept to the end: Hydra allows no second connection.
  Job* job = nullptr;
  unsigned references = 0;
  unsigned generations = 0;
  ProcessHooks hooks{};
  pid_t id = 0;
  bool is_child = false;
  int exit_status = 0;
  std::atomic<Phase> phase{Phase::running};
  std::atomic<pid_t> ending_thread{0};  ///< The thread whose exit ends the whole job.
  std::atomic<bool> is_global_exit{false};
};
constinit Process process;

void tell_launcher_to_end_job(int status) {
  if (!is_forked_child()) process.manager->abort(status);
}

/// A failing PE waits for nobody, not even in its exit handlers.
void note_exit(int status, void* /*unused*/) {
  process.phase = Phase::exit_handlers;
  process.exit_status = status & 0xff;
  if (process.exit_status == 0 || !process.job || is_forked_child()) return;
  pid_t nobody = 0;
  process.ending_thread.compare_exchange_strong(nobody, ::gettid());
  process.job->stop_waiting(process.exit_status);
}

/// `exit` destroys the thread's objects first, so a handler registered then precedes the program's.
struct EarlyExitWatch : Pinned {
  ~EarlyExitWatch() { ::on_exit(note_exit, nullptr); }
};

void detach_child() {
  process.is_child = true;
  if (process.job) process.job->disown();
  if (process.hooks.forget_in_child) process.hooks.forget_in_child();
}

void connect_to_launcher() {
  process.manager = ProcessManager::connect().release();
  process.id = ::getpid();
  identify_pe(process.manager->rank());
  on_fatal_error(tell_launcher_to_end_job);
  ::on_exit(note_exit, nullptr);  // For an exit from another thread.
  thread_local const EarlyExitWatch watch;
  ::pthread_atfork(nullptr, nullptr, detach_child);
}

/// Before `main`, a process normally has one thread and has touched none of its variables, so this
/// is the safe and cheap time to move them. It also puts the fork handlers before the program's.
[[gnu::constructor(101)]] void prepare_process() {
  Globals::share();
  // The launcher's pipe would make stdio hold lines back, and lose them if the job were ended.
  if (ProcessManager::is_present()) std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

/// A destructor runs after the program's exit handlers and static destructors, and before those of
/// the libraries that the transports have loaded. The priority puts it last in a static link.
[[gnu::destructor(101)]] void finish_process() {
  // The process id also gives away a child made without the fork handlers.
  if (process.id != ::getpid()) return;
  process.phase = Phase::last_destructor;
  if (process.is_global_exit) {
    std::fflush(stdout);
    return tell_launcher_to_end_job(process.exit_status);
  }
  if (process.job && process.exit_status == 0) process.hooks.finalize();
  // Leaving without this is what tells the launcher that the PE has failed.
  if (!process.job) process.manager->finalize();
}

}  // namespace

Job& acquire_job(const char* routine) {
  const std::lock_guard lock(process.mutex);
  if (!process.manager) connect_to_launcher();
  if (process.references++ == 0) {
    process.job = new Job(routine, *process.manager, process.generations++);
  }
  return *process.job;
}

void release_job() {
  const std::lock_guard lock(process.mutex);
  if (--process.references == 0) delete std::exchange(process.job, nullptr);
}

void set_process_hooks(const ProcessHooks& hooks) { process.hooks = hooks; }

bool is_forked_child() { return process.is_child; }

bool is_cut_off() { return process.ending_thread != 0 || is_forked_child(); }

bool is_exiting() { return process.phase != Phase::running; }

void global_exit(int status) {
  if (process.job && !is_forked_child()) process.job->announce_exit(status);
  leave_ending_job(status);
}

void leave_ending_job(int status) {
  pid_t first = 0;
  if (process.ending_thread.compare_exchange_strong(first, ::gettid())) {
    process.is_global_exit = true;
    process.exit_status = status;
    // Inside a destructor, a second `exit` would skip the rest of it and all later ones.
    if (process.phase != Phase::last_destructor) std::exit(status);
  } else if (first != ::gettid()) {
    // An exit handler is waiting for PEs that will never come, perhaps by joining this thread.
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  std::fflush(nullptr);
  if (_gfortran_flush_i4) _gfortran_flush_i4(nullptr);
  if (process.manager && process.is_global_exit) tell_launcher_to_end_job(status);
  std::_Exit(status);
}

}  // namespace farside
