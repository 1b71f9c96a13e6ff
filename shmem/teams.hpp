// Making, asking about and destroying teams.
#pragma once

#include <array>
#include <utility>

#include "shmem/library.hpp"

namespace farside::shmem {

/// What a program asks of a new team, and where the handle goes.
struct TeamRequest {
  const shmem_team_config_t* config;
  long mask;
  shmem_team_t* handle;
};

int split_strided(Routine routine, shmem_team_t parent, int start, int stride, int size,
                  TeamRequest request) noexcept;
int split_2d(Routine routine, shmem_team_t parent, int xrange, TeamRequest row,
             TeamRequest column) noexcept;
/// `ranges` and `axes` are in the order x, y, z. Neighbours in the parent differ in x.
int split_3d(Routine routine, shmem_team_t parent, std::array<int, 3> ranges,
             std::array<shmem_team_t*, 3> axes) noexcept;
int split_by_color(Routine routine, shmem_team_t parent, ColorAndKey choice,
                   shmem_team_t* child) noexcept;
/// Cray's, which has no parent and is collective over the new team alone.
void create_strided(Routine routine, int start, int stride, int size, shmem_team_t* team) noexcept;
void destroy_team(Routine routine, shmem_team_t team) noexcept;

int team_rank(Routine routine, shmem_team_t team) noexcept;
int team_size(Routine routine, shmem_team_t team) noexcept;
int team_config(Routine routine, shmem_team_t team, long mask,
                shmem_team_config_t* config) noexcept;
int translate_pe(Routine routine, shmem_team_t from, int rank, shmem_team_t to) noexcept;

// For the conversions to and from MPI's communicators; see `ProcessHooks`.
std::pair<PeList, std::uint64_t> members_of_team(Routine routine, void* team);
void* make_team(Routine routine, PeList pes, std::uint64_t id);

}  // namespace farside::shmem
