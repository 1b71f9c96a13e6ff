#include "runtime/job/lifecycle.hpp"

#include <cxxabi.h>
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
#include "base/exhaustion.hpp"
#include "base/long_wait.hpp"
#include "base/misspelt_settings.hpp"
#include "runtime/job/call_stack.hpp"

/// Null unless the program has gfortran's run time. A null `unit` means all of them.
extern "C" [[gnu::weak]] void _gfortran_flush_i4(int* unit);

namespace farside {
namespace {

using namespace std::chrono_literals;

/// Many times the longest sleep of a wait.
constexpr auto kTimeToNotice = 20ms;
constexpr auto kTimeForHandlers = 500ms;

/// Why this PE leaves without finalizing. It has no padding, which would upset a compare-and-swap.
struct alignas(8) Ending {
  enum class Cause : std::uint16_t { none, failure, own_global_exit, peers_global_exit };

  pid_t thread = 0;  ///< The one that ends the process.
  Cause cause = Cause::none;
  std::uint16_t status = 0;
};

/// Nothing here has a destructor, because the program's own destructors may still call the library.
struct Process {
  std::mutex mutex;
  ProcessManager* manager = nullptr;  ///< Kept to the end: Hydra allows no second connection.
  Job* job = nullptr;
  unsigned references = 0;
  unsigned generations = 0;
  ProcessHooks hooks{};
  void (*at_clean_exit)() = nullptr;
  pid_t id = 0;
  bool is_child = false;
  pid_t initializing_thread = 0;
  std::atomic<bool> is_exiting{false};
  std::atomic<Ending> ending{};
  std::once_flag farewell;
};
constinit Process process;

void tell_launcher_to_end_job(int status) {
  if (!is_forked_child()) process.manager->abort(status);
}

/// Only the first cause counts. Returns whether this is it.
bool claim_ending(Ending::Cause cause, int status) {
  Ending none;
  const bool is_first = process.ending.compare_exchange_strong(
      none, {::gettid(), cause, static_cast<std::uint8_t>(status)});
  cut_off = true;
  return is_first;
}

void tell_launcher_of_ending() {
  const Ending ending = process.ending;
  if (ending.cause == Ending::Cause::failure) return process.manager->report_failure(ending.status);
  if (ending.cause == Ending::Cause::own_global_exit) return process.manager->abort(ending.status);
  // Anything else would make the launcher end the job while the caller's exit handlers still run.
  process.manager->finalize();
}

/// The launcher may kill the process as soon as it is told, so the files come first.
void flush_and_tell_launcher() {
  if (_gfortran_flush_i4) _gfortran_flush_i4(nullptr);
  // This is exit's own flush. fflush(nullptr) would wait for a thread that reads standard input.
  ::fcloseall();
  if (process.id == ::getpid()) std::call_once(process.farewell, tell_launcher_of_ending);
}

[[noreturn]] void end_process() {
  flush_and_tell_launcher();
  std::_Exit(process.ending.load().status);
}

bool is_ending_thread() { return process.ending.load().thread == ::gettid(); }

/// A failing PE waits for nobody, not even in its exit handlers.
void note_exit(int status, void* /*unused*/) {
  process.is_exiting = true;
  if ((status & 0xff) == 0 || !process.job || is_forked_child()) return;
  claim_ending(Ending::Cause::failure, status);
  process.job->messenger().note_exit(status & 0xff);
}

/// `exit` destroys the thread's objects first, so a handler registered then precedes the program's.
struct EarlyExitWatch : Pinned {
  ~EarlyExitWatch() { ::on_exit(note_exit, nullptr); }
};

void detach_child() {
  process.is_child = true;
  cut_off = true;
  if (process.job) process.job->disown();
  if (process.hooks.forget_in_child) process.hooks.forget_in_child();
}

/// UCX and PMIx start threads with the default stack, which `ulimit -s` may make too large to map.
/// No such thread can start then, so a smaller default takes nothing from the program.
void make_default_stack_mappable() {
  constexpr std::size_t kUsualBytes = std::size_t{8} << 20;
  pthread_attr_t attributes;
  if (::pthread_getattr_default_np(&attributes) != 0) return;
  std::size_t bytes = 0;
  ::pthread_attr_getstacksize(&attributes, &bytes);
  if (bytes > kUsualBytes && !can_map(bytes)) {
    ::pthread_attr_setstacksize(&attributes, kUsualBytes);
    ::pthread_setattr_default_np(&attributes);
  }
  ::pthread_attr_destroy(&attributes);
}

void connect_to_launcher(const char* routine) {
  make_default_stack_mappable();
  process.manager = ProcessManager::connect().release();
  process.id = ::getpid();
  process.initializing_thread = ::gettid();
  identify_pe(process.manager->rank());
  on_fatal_error(tell_launcher_to_end_job);
  ::on_exit(note_exit, nullptr);  // For an exit from another thread.
  thread_local const EarlyExitWatch watch;
  ::pthread_atfork(nullptr, nullptr, detach_child);
  if (process.manager->rank() == 0) warn_of_unknown_variables(routine);
}

void print_greeting(const Settings& settings) {
  if (settings.print_version || settings.print_info) {
    std::puts("Farside " FARSIDE_VERSION ", OpenSHMEM 1.6");
  }
  if (settings.print_info) std::printf("Settings:\n%s", describe_settings().c_str());
}

[[gnu::constructor(101)]] void prepare_process() noexcept {
  Globals::of_process();  // Its fork handlers must come before the program's.
  // The launcher's pipe would make stdio hold lines back, and lose them if the job were ended.
  if (ProcessManager::is_present()) std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

/// A destructor runs after the program's exit handlers and static destructors, and before those of
/// the libraries that the transports have loaded. The priority puts it last in a static link.
[[gnu::destructor(101)]] void finish_process() noexcept {
  // The process id also gives away a child made without the fork handlers.
  if (process.id != ::getpid()) return;
  process.is_exiting = true;
  const bool is_failing = is_cut_off();
  if (!is_failing && process.job && process.hooks.finalize) process.hooks.finalize();
  if (!is_failing && process.at_clean_exit) process.at_clean_exit();
  if (process.job) process.job->halt();
  if (is_failing) {
    // A handler that is registered now runs after the other libraries' destructors.
    ::on_exit([](int /*status*/, void* /*unused*/) { flush_and_tell_launcher(); }, nullptr);
    return;
  }
  // Leaving without this is what tells the launcher that the PE has failed.
  if (!process.job) process.manager->finalize();
}

}  // namespace

constinit std::atomic<bool> cut_off{false};

Job& acquire_job(const char* routine) {
  const std::lock_guard lock(process.mutex);
  if (!process.manager) connect_to_launcher(routine);
  if (process.references++ == 0) {
    process.job = new Job(routine, *process.manager, process.generations++);
    if (process.job->pe() == 0 && process.generations == 1) print_greeting(process.job->settings());
    allow_deadlock_verdict(process.job->checks_fully());
  }
  return *process.job;
}

void release_job() {
  const std::lock_guard lock(process.mutex);
  if (--process.references > 0) return;
  allow_deadlock_verdict(false);
  delete std::exchange(process.job, nullptr);
}

void set_process_hooks(const ProcessHooks& hooks) { process.hooks = hooks; }

const ProcessHooks& process_hooks() { return process.hooks; }

void at_clean_exit(void (*call)()) { process.at_clean_exit = call; }

void with_job(const std::function<void(Job*)>& work) {
  const std::lock_guard lock(process.mutex);
  work(process.job);
}

bool is_forked_child() { return process.is_child; }

bool is_exiting() { return process.is_exiting; }

bool postpone_until_status_is_known(void (*call)()) {
  if (is_exiting() || ::gettid() == process.initializing_thread || !is_called_by_exit()) {
    return false;
  }
  // The handler that is registered last runs first.
  return std::atexit(call) == 0 && ::on_exit(note_exit, nullptr) == 0;
}

void global_exit(int status) {
  // Before the announcement, which this PE's other threads hear too.
  claim_ending(Ending::Cause::own_global_exit, status);
  if (process.job && !is_forked_child())
    process.job->messenger().announce_exit(process.ending.load().status);
  abandon_call();
}

void leave_ending_job(int status) {
  // Handlers may join the other threads, so only the initializing one runs them, if it comes.
  const bool may_run_handlers = ::gettid() == process.initializing_thread;
  if (!may_run_handlers) std::this_thread::sleep_for(kTimeToNotice);
  if (claim_ending(Ending::Cause::peers_global_exit, status) && !may_run_handlers) end_process();
  abandon_call();
}

void abandon_call() {
  if (!is_ending_thread()) {
    // Not for ever, since a handler may be joining this thread.
    std::this_thread::sleep_for(kTimeForHandlers);
  } else if (is_exiting()) {
    // Runs the remaining handlers. From a destructor, a second `exit` would skip `finish_process`.
    abi::__cxa_finalize(nullptr);
  } else {
    std::exit(process.ending.load().status);
  }
  end_process();
}

void skip_barrier() {
  if (!is_ending_thread()) abandon_call();
}

}  // namespace farside
