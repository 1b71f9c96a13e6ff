#include "shmem/library.hpp"

#include <utility>

#include "base/diagnostics.hpp"
#include "runtime/collectives/checked_call.hpp"
#include "runtime/job/lifecycle.hpp"
#include "shmem/calls.hpp"
#include "shmem/team_memory.hpp"

namespace farside::shmem {
namespace {

Context make_context(Job& job, PeList pes, shmem_team_t team, bool is_created) {
  Context context{std::move(pes), job.open_channel(is_created), team};
  if (job.checks_fully()) context.watch = std::make_unique<ContextWatch>();
  return context;
}

Team predefined_team(Job& job, PeList pes, std::uint64_t id) {
  Team team;
  team.group = std::make_unique<Group>(job.resources(), std::move(pes), id);
  return team;
}

}  // namespace

constinit Library* current_library = nullptr;

bool is_too_late_to_free() noexcept { return is_cut_off() || (is_exiting() && !current_library); }

/// MPI may keep the job between two generations, and with it claims about the earlier one's groups.
Library::Library(Job& job, std::uint64_t generation)
    : job_(job),
      default_context_(make_context(job, PeList(0, 1, job.size()), SHMEM_TEAM_WORLD, false)),
      world_(predefined_team(job, default_context_.pes, hash_of(Job::kWorldTag, generation))),
      shared_(predefined_team(job, PeList(job.node().pes()), hash_of(Job::kNodeTag, generation))),
      active_sets_(job, hash_of(Job::kActiveSetTag, generation)),
      lock_seats_(job) {
  shared_.is_from_shared_team = true;
}

void Library::close(Routine routine) {
  activity.routine = routine;
  requests_.close(routine);
  // The teams' memory outlasts the last meeting, and so needs none of its own.
  while (!teams_.empty()) retire(routine, **teams_.begin());
  retire_contexts_of(routine, world_);
  retire_contexts_of(routine, shared_);
  default_context_.flush(routine);
  BlockingCall(everyone(), call_of(Kind::finalize, routine))->sync();
  drop_all_regions(routine, *this);
}

void Library::retire(Routine routine, Context& context) {
  context.expect_batch(false);
  if (context.watch) context.watch->owner.reset();
  context.flush(routine);
  HandlePool<Context>::instance().give_back(&context);
  --contexts_;
}

void Library::retire_contexts_of(Routine routine, Team& team) {
  for (Context* context : std::exchange(team.contexts, {})) retire(routine, *context);
}

Team& Library::other_team(Routine routine, shmem_team_t handle) {
  if (handle == SHMEM_TEAM_SHARED) return shared_;
  if (handle == SHMEM_TEAM_INVALID) {
    fatal(routine,
          "team is SHMEM_TEAM_INVALID.\nOnly the members of a team may call this: compare the "
          "handle with SHMEM_TEAM_INVALID first.");
  }
  if (!handle->group) {
    fatal(routine, "team %p has been destroyed.\nDestroy a team after its last use.",
          static_cast<void*>(handle));
  }
  return *handle;
}

Context& Library::other_context(Routine routine, shmem_ctx_t handle) {
  if (handle == SHMEM_CTX_INVALID) {
    fatal(routine,
          "ctx is SHMEM_CTX_INVALID.\nCheck the result of the call that made it, and use "
          "SHMEM_CTX_DEFAULT if that failed.");
  }
  if (handle->team == SHMEM_TEAM_INVALID) {
    fatal(routine,
          "ctx %p has been destroyed.\nDestroy a context, and its team, after its last use.",
          static_cast<void*>(handle));
  }
  return *handle;
}

shmem_team_t Library::add_team(PeList pes, std::uint64_t id, shmem_team_config_t config) {
  Team* team = HandlePool<Team>::instance().take();
  team->group = std::make_unique<Group>(job_.resources(), std::move(pes), id);
  team->config = config;
  const std::lock_guard lock(mutex_);
  teams_.insert(team);
  return team;
}

void Library::remove_team(Routine routine, Team& team) {
  requests_.finish_those_on(*team.group);
  retire_contexts_of(routine, team);
  release_regions_of(routine, team);
  retire(routine, team);
}

void Library::retire(Routine routine, Team& team) {
  retire_contexts_of(routine, team);
  {
    const std::lock_guard lock(mutex_);
    teams_.erase(&team);
  }
  HandlePool<Team>::instance().give_back(&team);
}

std::size_t Library::count_teams() {
  const std::lock_guard lock(mutex_);
  return teams_.size();
}

shmem_ctx_t Library::add_context(Routine routine, shmem_team_t team) {
  Team& owner = this->team(routine, team);
  if (++contexts_ > kMostContexts) {
    --contexts_;
    return SHMEM_CTX_INVALID;
  }
  Context* context = HandlePool<Context>::instance().take();
  *context = make_context(job_, owner.group->pes(), team, true);
  if (context->watch) context->watch->is_from_shared_team = owner.is_from_shared_team;
  const std::lock_guard lock(mutex_);
  owner.contexts.insert(context);
  return context;
}

void Library::remove_context(Routine routine, Context& context) {
  {
    const std::lock_guard lock(mutex_);
    team(routine, context.team).contexts.erase(&context);
  }
  retire(routine, context);
}

}  // namespace farside::shmem
