// Making memory symmetric among a team's members: blocks, and the program's own buffers.
#pragma once

#include <cstddef>

#include "shmem/library.hpp"

namespace farside::shmem {

void* allocate_in_team(Routine routine, shmem_team_t team, std::size_t bytes) noexcept;
void release_in_team(Routine routine, shmem_team_t team, void* block) noexcept;

int register_buffer(Routine routine, shmem_team_t team, void* buffer, std::size_t bytes) noexcept;
int unregister_buffer(Routine routine, shmem_team_t team, void* buffer) noexcept;

/// For a team that is being destroyed. Collective, if it has any.
void release_regions_of(Routine routine, Team& team);
/// After the last meeting of all PEs.
void drop_all_regions(Routine routine, Library& state);

}  // namespace farside::shmem
