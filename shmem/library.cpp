#include "shmem/library.hpp"

#include <utility>

#include "base/diagnostics.hpp"
#include "runtime/lifecycle.hpp"

namespace farside::shmem {
namespace {

void retire(Context* context) {
  context->expect_batch(false);
  if (context->channel) context->channel->flush();
  HandlePool<Context>::instance().give_back(context);
}

void retire_contexts_of(Team& team) {
  for (Context* context : std::exchange(team.contexts, {})) retire(context);
}

Team predefined_team(Job& job, PeList pes, Job::Tag tag) {
  Team team;
  team.group.emplace(job, std::move(pes), tag);
  return team;
}

}  // namespace

constinit Library* current_library = nullptr;

bool is_too_late_to_free() noexcept { return is_cut_off() || (is_exiting() && !current_library); }

Library::Library(Job& job)
    : job_(job),
      default_context_{PeList(0, 1, job.size()), job.open_channel(false), SHMEM_TEAM_WORLD},
      world_(predefined_team(job, default_context_.pes, Job::kWorldTag)),
      shared_(predefined_team(job, PeList(job.node().pes()), Job::kNodeTag)),
      everyone_(world_.group->collectives()),
      active_sets_(job),
      lock_seats_(job) {}

Library::~Library() {
  while (!teams_.empty()) remove_team(**teams_.begin());
  retire_contexts_of(world_);
  retire_contexts_of(shared_);
  if (default_context_.channel) default_context_.channel->flush();
  everyone_.sync();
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
  team->group.emplace(job_, std::move(pes), id);
  team->config = config;
  const std::lock_guard lock(mutex_);
  teams_.insert(team);
  return team;
}

void Library::remove_team(Team& team) {
  retire_contexts_of(team);
  {
    const std::lock_guard lock(mutex_);
    teams_.erase(&team);
  }
  HandlePool<Team>::instance().give_back(&team);
}

shmem_ctx_t Library::add_context(Routine routine, shmem_team_t team, long options) {
  Team& owner = this->team(routine, team);
  Context* context = HandlePool<Context>::instance().take();
  *context = {owner.group->pes(), job_.open_channel((options & SHMEM_CTX_PRIVATE) != 0), team};
  const std::lock_guard lock(mutex_);
  owner.contexts.insert(context);
  return context;
}

void Library::remove_context(Routine routine, Context& context) {
  {
    const std::lock_guard lock(mutex_);
    team(routine, context.team).contexts.erase(&context);
  }
  retire(&context);
}

}  // namespace farside::shmem
