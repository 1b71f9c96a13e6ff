// The OpenSHMEM layer's state between the first init and the last finalize.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_set>

#include "base/activity.hpp"
#include "base/pinned.hpp"
#include "runtime/job/job.hpp"
#include "shmem/active_sets.hpp"
#include "shmem/handles.hpp"
#include "shmem/lock_seats.hpp"
#include "shmem/open_requests.hpp"
#include "shmem/team_regions.hpp"

namespace farside::shmem {

/// The name by which the program called the library, for messages.
using Routine = const char*;

/// What a routine that returns a status gives when it fails.
inline constexpr int kFailed = -1;

class Library : Pinned {
 public:
  /// Of each that a PE has made and not destroyed. More is surely a leak.
  static constexpr std::size_t kMostTeams = 1 << 17;
  static constexpr std::size_t kMostContexts = 1 << 17;

  /// Collective. `generation` counts those that this process has had before.
  Library(Job& job, std::uint64_t generation);

  /// Collective. Completes and destroys all teams and contexts.
  void close(Routine routine);

  Job& job() const { return job_; }
  Context& default_context() { return default_context_; }
  Group& everyone() { return *world_.group; }
  ActiveSets& active_sets() { return active_sets_; }
  LockSeats& lock_seats() { return lock_seats_; }
  OpenRequests& requests() { return requests_; }
  TeamRegions& regions() { return regions_; }
  const TeamRegions& regions() const { return regions_; }

  // These end the job unless the handle is valid.
  Team& team(Routine routine, shmem_team_t handle) {
    return handle == SHMEM_TEAM_WORLD ? world_ : other_team(routine, handle);
  }
  Context& context(Routine routine, shmem_ctx_t handle) {
    return handle == SHMEM_CTX_DEFAULT ? default_context_ : other_context(routine, handle);
  }

  shmem_team_t add_team(PeList pes, std::uint64_t id, shmem_team_config_t config);
  void remove_team(Routine routine, Team& team);
  std::size_t count_teams();

  /// SHMEM_CTX_INVALID at the limit.
  shmem_ctx_t add_context(Routine routine, shmem_team_t team);
  void remove_context(Routine routine, Context& context);

 private:
  Team& other_team(Routine routine, shmem_team_t handle);
  static Context& other_context(Routine routine, shmem_ctx_t handle);
  void retire(Routine routine, Team& team);
  void retire(Routine routine, Context& context);
  void retire_contexts_of(Routine routine, Team& team);

  Job& job_;
  Context default_context_;
  Team world_;
  Team shared_;
  ActiveSets active_sets_;
  LockSeats lock_seats_;
  OpenRequests requests_{job_};
  TeamRegions regions_;
  std::mutex mutex_;  ///< For `teams_`, and each team's contexts.
  std::unordered_set<Team*> teams_;
  std::atomic<std::size_t> contexts_{0};
};

/// Null outside init and finalize.
extern constinit Library* current_library;

[[noreturn, gnu::cold]] void report_not_initialized(Routine routine) noexcept;

/// Exit handlers and destructors free what they hold whatever has happened. True if that must do
/// nothing: in a forked child, in a failing PE, and at exit after the last finalize.
bool is_too_late_to_free() noexcept;

inline Library& library(Routine routine) noexcept {
  activity.routine = routine;
  if (!current_library) [[unlikely]] {
    report_not_initialized(routine);
  }
  return *current_library;
}

}  // namespace farside::shmem
