#include "shmem/setup.hpp"

#include <atomic>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>

#include "base/diagnostics.hpp"
#include "memheap/imports.hpp"
#include "runtime/job/lifecycle.hpp"
#include "shmem/ordering.hpp"
#include "shmem/race_events.hpp"
#include "shmem/teams.hpp"

namespace farside::shmem {
namespace {

constinit std::mutex setup_mutex;
unsigned open_inits = 0;
bool opened_by_start_pes = false;
std::uint64_t generations = 0;
/// Keeps the state reachable in a forked child, for leak checkers.
Library* volatile parents_library = nullptr;

void close_library(Routine routine) {
  current_library->close(routine);
  delete current_library;
  std::atomic_ref(current_library).store(nullptr, std::memory_order_relaxed);
  own_identity = {};
  open_inits = 0;
  opened_by_start_pes = false;
  set_process_hooks({});
  release_job();
}

void finalize_at_exit() { close_library("shmem_finalize (at exit)"); }

void forget_in_child() {
  if (current_library) parents_library = std::exchange(current_library, nullptr);
}

/// Before `main`, a process normally has one thread and has touched none of its variables, so this
/// is the safe and cheap time to move them, if it has any use for OpenSHMEM. Only such a use takes
/// this file from the archive. The profiler does not count, as it imports the names with a p.
[[gnu::constructor(102)]] void move_globals_early() noexcept {
  static constexpr std::string_view kCalls[] = {"shmem_", "shmemx_", "start_pes", "farside_f08_"};
  if (is_part_of_executable() || is_imported(kCalls)) Globals::of_process().move_to_file();
}

}  // namespace

constinit Identity own_identity;

void report_not_initialized(Routine routine) noexcept {
  if (is_forked_child()) {
    fatal(routine, "it was called in a forked child, which is no PE.\nCall it in the parent.");
  }
  if (generations > 0) {
    fatal(routine,
          "it was called after shmem_finalize.\nCall it earlier, or call shmem_init again.");
  }
  fatal(routine, "it was called before shmem_init.\nCall shmem_init, or start_pes, first.");
}

void initialize(Routine routine) noexcept {
  if (is_forked_child()) report_not_initialized(routine);
  const std::lock_guard lock(setup_mutex);
  if (open_inits++ > 0) return;

  activity.routine = routine;
  Job& job = acquire_job(routine);
  auto* state = new Library(job, generations);
  job.share_globals([&] { BlockingCall(state->everyone(), call_of(Kind::sync, routine))->sync(); });
  if (races::is_on()) note_started(routine, job);
  own_identity = {job.pe(), job.size()};
  ++generations;
  set_process_hooks({finalize_at_exit, forget_in_child, members_of_team, make_team});
  // Release pairs with the acquire in `is_initialized`, whose caller may then use all of the above.
  std::atomic_ref(current_library).store(state, std::memory_order_release);
}

int initialize_for_threads(Routine routine, int requested, int* provided) noexcept {
  if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
    fatal(routine,
          "requested %d is no thread level.\n"
          "Use SHMEM_THREAD_SINGLE, _FUNNELED, _SERIALIZED or _MULTIPLE.",
          requested);
  }
  initialize(routine);
  if (requested == SHMEM_THREAD_MULTIPLE) library(routine).job().messenger().expect_threads();
  if (provided) *provided = kThreadLevel;
  return 0;
}

void start_pes(Routine routine) noexcept {
  if (!std::exchange(opened_by_start_pes, true)) initialize(routine);
}

void finalize(Routine routine) noexcept {
  // Exit handlers finalize whatever has happened, so a call too many is no error.
  if (is_cut_off() || (generations > 0 && !current_library)) return;
  library(routine);
  if (postpone_until_status_is_known([] { finalize("shmem_finalize"); })) return;
  const std::lock_guard lock(setup_mutex);
  if (--open_inits > 0) return barrier_all(routine);
  close_library(routine);
}

void exit_all(int status) noexcept { global_exit(status); }

void get_version(int* major, int* minor) noexcept {
  *major = SHMEM_MAJOR_VERSION;
  *minor = SHMEM_MINOR_VERSION;
}

void get_name(char* name) noexcept {
  std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

}  // namespace farside::shmem
