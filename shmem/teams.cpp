#include "shmem/teams.hpp"

#include <shmemx.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/hash.hpp"
#include "runtime/job/group_memory.hpp"
#include "runtime/job/lifecycle.hpp"
#include "shmem/ordering.hpp"

namespace farside::shmem {
namespace {

/// Null for SHMEM_TEAM_INVALID.
Team* find_team(Routine routine, shmem_team_t handle) {
  Library& state = library(routine);
  return handle == SHMEM_TEAM_INVALID ? nullptr : &state.team(routine, handle);
}

bool has_contexts_field(Routine routine, long mask, const shmem_team_config_t* config) {
  if ((mask & SHMEM_TEAM_NUM_CONTEXTS) == 0) return false;
  if (!config) {
    fatal(routine, "config is null, but config_mask is %ld.\nGive a configuration, or a mask of 0.",
          mask);
  }
  return true;
}

/// Whether every member of the parent has room for its `wanted` new teams.
bool is_within_limit(Routine routine, const BlockingCall& meeting, std::size_t wanted) {
  const bool is_full = library(routine).count_teams() + wanted > Library::kMostTeams;
  if (is_full) {
    warn(routine,
         "this PE would have more than %zu teams, which is the limit, so the split fails.\n"
         "Destroy teams after their last use.",
         Library::kMostTeams);
  }
  return meeting->reduced(ReduceOp::max, int{is_full}) == 0;
}

/// Every member of `parent` calls this equally often, so all work out the same id. One that is not
/// among `pes` may give any list that lacks it.
void make_child(Routine routine, Team& parent, PeList pes, TeamRequest request) {
  Library& state = library(routine);
  const std::uint64_t id = hash_of(parent.group->id(), ++parent.splits, pes[0]);
  if (!pes.rank_of(state.job().pe())) return;
  shmem_team_config_t config{};
  if (has_contexts_field(routine, request.mask, request.config)) config = *request.config;
  *request.handle = state.add_team(std::move(pes), id, config);
  (*request.handle)->is_from_shared_team = parent.is_from_shared_team;
}

}  // namespace

int split_strided(Routine routine, shmem_team_t parent, int start, int stride, int size,
                  TeamRequest request) noexcept {
  *request.handle = SHMEM_TEAM_INVALID;
  Team* team = find_team(routine, parent);
  if (!team) return kFailed;
  auto pes = team->group->pes().slice(start, stride, size);
  if (!pes) return kFailed;
  abandon_call_if_cut_off();
  const BlockingCall meeting(
      *team->group, call_of(Kind::split_strided, routine,
                            " with start %td, stride %td and size %td", start, stride, size));
  if (!is_within_limit(routine, meeting, pes->rank_of(library(routine).job().pe()) ? 1 : 0))
    return kFailed;
  make_child(routine, *team, std::move(*pes), request);
  return 0;
}

int split_2d(Routine routine, shmem_team_t parent, int xrange, TeamRequest row,
             TeamRequest column) noexcept {
  *row.handle = *column.handle = SHMEM_TEAM_INVALID;
  Team* team = find_team(routine, parent);
  if (!team || xrange < 1) return kFailed;

  Group& group = *team->group;
  abandon_call_if_cut_off();
  const BlockingCall meeting(group, call_of(Kind::split_2d, routine, " with xrange %td", xrange));
  if (!is_within_limit(routine, meeting, 2)) return kFailed;
  const int width = std::min(xrange, group.size());
  const int x = group.rank() % width;
  const int row_start = group.rank() - x;
  const int row_size = std::min(width, group.size() - row_start);
  const int column_size = (group.size() - x + width - 1) / width;
  make_child(routine, *team, group.pes().slice(row_start, 1, row_size).value(), row);
  make_child(routine, *team, group.pes().slice(x, width, column_size).value(), column);
  return 0;
}

int split_3d(Routine routine, shmem_team_t parent, std::array<int, 3> ranges,
             std::array<shmem_team_t*, 3> axes) noexcept {
  for (shmem_team_t* axis : axes) *axis = SHMEM_TEAM_INVALID;
  Team* team = find_team(routine, parent);
  if (!team) return kFailed;
  Group& group = *team->group;
  int volume = 1;
  for (const int range : ranges) {
    if (range < 1 || range > group.size() / volume) return kFailed;
    volume *= range;
  }

  abandon_call_if_cut_off();
  const BlockingCall meeting(
      group, call_of(Kind::split_3d, routine, " with xrange %td, yrange %td and zrange %td",
                     ranges[0], ranges[1], ranges[2]));
  const bool is_inside = group.rank() < volume;
  if (!is_within_limit(routine, meeting, is_inside ? axes.size() : 0)) return kFailed;
  int stride = 1;
  for (std::size_t axis = 0; axis < axes.size(); stride *= ranges[axis++]) {
    const int start = group.rank() - group.rank() / stride % ranges[axis] * stride;
    make_child(routine, *team,
               is_inside ? group.pes().slice(start, stride, ranges[axis]).value() : PeList(),
               {nullptr, 0, axes[axis]});
  }
  return 0;
}

int split_by_color(Routine routine, shmem_team_t parent, ColorAndKey choice,
                   shmem_team_t* child) noexcept {
  *child = SHMEM_TEAM_INVALID;
  Team* team = find_team(routine, parent);
  if (!team) return kFailed;
  const bool joins = choice.color != SHMEMX_COLOR_UNDEFINED;
  if (joins && choice.color < 0) {
    fatal(routine,
          "color %d is negative.\nUse 0 or more, or SHMEMX_COLOR_UNDEFINED to join no team.",
          choice.color);
  }

  Group& group = *team->group;
  abandon_call_if_cut_off();
  const BlockingCall meeting(group, call_of(Kind::split_color, routine));
  if (!is_within_limit(routine, meeting, joins ? 1 : 0)) return kFailed;
  const std::vector<ColorAndKey> choices = from_each_member(group, choice);
  make_child(routine, *team, joins ? group.pes().with_color(choices, choice.color) : PeList(),
             {nullptr, 0, child});
  return 0;
}

void create_strided(Routine routine, int start, int stride, int size, shmem_team_t* team) noexcept {
  *team = SHMEM_TEAM_INVALID;
  Library& state = library(routine);
  auto pes = state.everyone().pes().slice(start, stride, size);
  if (!pes) {
    fatal(routine,
          "PE_start %d, PE_stride %d and PE_size %d do not give distinct PEs of the job's %d.\n"
          "Keep PE_start + (PE_size - 1) * PE_stride in range, with PE_size at least 1.",
          start, stride, size, state.job().size());
  }
  if (!pes->rank_of(state.job().pe())) return;

  // The active set of the same PEs stands in for a parent, as the source of a fresh id.
  Group& set = state.active_sets().group(start, stride, size, {});
  abandon_call_if_cut_off();
  const BlockingCall meeting(set, call_of(Kind::split_strided, routine));
  if (!is_within_limit(routine, meeting, 1)) return;
  *team = state.add_team(std::move(*pes), set.make_twin()->id(), {});
}

void destroy_team(Routine routine, shmem_team_t team) noexcept {
  if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED) {
    fatal(routine, "team is %s, which is predefined.\nDestroy only teams that a split made.",
          team == SHMEM_TEAM_WORLD ? "SHMEM_TEAM_WORLD" : "SHMEM_TEAM_SHARED");
  }
  if (is_too_late_to_free()) return;
  if (Team* found = find_team(routine, team)) library(routine).remove_team(routine, *found);
}

int team_rank(Routine routine, shmem_team_t team) noexcept {
  const Team* found = find_team(routine, team);
  return found ? found->group->rank() : kFailed;
}

int team_size(Routine routine, shmem_team_t team) noexcept {
  const Team* found = find_team(routine, team);
  return found ? found->group->size() : kFailed;
}

int team_config(Routine routine, shmem_team_t team, long mask,
                shmem_team_config_t* config) noexcept {
  const Team* found = find_team(routine, team);
  if (!found) return kFailed;
  if (has_contexts_field(routine, mask, config)) *config = found->config;
  return 0;
}

int translate_pe(Routine routine, shmem_team_t from, int rank, shmem_team_t to) noexcept {
  const Team* source = find_team(routine, from);
  const Team* dest = find_team(routine, to);
  if (!source || !dest || rank < 0 || rank >= source->group->size()) return kFailed;
  return dest->group->pes().rank_of(source->group->pes()[rank]).value_or(kFailed);
}

std::pair<PeList, std::uint64_t> members_of_team(Routine routine, void* team) {
  Team& found = library(routine).team(routine, static_cast<shmem_team_t>(team));
  return {found.group->pes(), hash_of(found.group->id(), ++found.splits, -1)};
}

void* make_team(Routine routine, PeList pes, std::uint64_t id) {
  return library(routine).add_team(std::move(pes), id, {});
}

}  // namespace farside::shmem
