#include "shmem/contexts.hpp"

#include "base/diagnostics.hpp"
#include "shmem/ordering.hpp"

namespace farside::shmem {

/// Only the checks heed an option: any context may be some thread's own, so each gets a channel.
int create_context(Routine routine, shmem_team_t team, long options, shmem_ctx_t* ctx) noexcept {
  *ctx = SHMEM_CTX_INVALID;
  Library& state = library(routine);
  if (team == SHMEM_TEAM_INVALID) return kFailed;
  *ctx = state.add_context(routine, team);
  if (*ctx != SHMEM_CTX_INVALID) {
    ContextWatch* watch = (*ctx)->watch.get();
    if (watch && (options & SHMEM_CTX_PRIVATE) != 0) watch->owner = std::this_thread::get_id();
    return 0;
  }
  warn(routine,
       "this PE already has %zu contexts, which is the limit, so the call fails.\n"
       "Destroy contexts after their last use.",
       Library::kMostContexts);
  return kFailed;
}

void destroy_context(Routine routine, shmem_ctx_t ctx) noexcept {
  if (ctx == SHMEM_CTX_DEFAULT) {
    fatal(routine, "ctx is SHMEM_CTX_DEFAULT.\nDestroy only contexts that the program made.");
  }
  if (is_too_late_to_free()) return;
  Library& state = library(routine);
  farside_complete_stores();
  if (ctx != SHMEM_CTX_INVALID) state.remove_context(routine, state.context(routine, ctx));
}

int team_of_context(Routine routine, shmem_ctx_t ctx, shmem_team_t* team) noexcept {
  Library& state = library(routine);
  *team = ctx == SHMEM_CTX_INVALID ? SHMEM_TEAM_INVALID : state.context(routine, ctx).team;
  return ctx == SHMEM_CTX_INVALID ? kFailed : 0;
}

void start_session(Routine routine, shmem_ctx_t ctx, long options) noexcept {
  // Options add up until the session stops.
  if (channel_of(routine, ctx) && (options & SHMEM_CTX_SESSION_BATCH) != 0) {
    library(routine).context(routine, ctx).expect_batch(true);
  }
}

void stop_session(Routine routine, shmem_ctx_t ctx) noexcept {
  if (channel_of(routine, ctx)) library(routine).context(routine, ctx).expect_batch(false);
}

}  // namespace farside::shmem
