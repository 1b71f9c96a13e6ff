// Making, asking about and destroying contexts, and their hints.
#pragma once

#include "shmem/library.hpp"

namespace farside::shmem {

int create_context(Routine routine, shmem_team_t team, long options, shmem_ctx_t* ctx) noexcept;
void destroy_context(Routine routine, shmem_ctx_t ctx) noexcept;
int team_of_context(Routine routine, shmem_ctx_t ctx, shmem_team_t* team) noexcept;

void start_session(Routine routine, shmem_ctx_t ctx, long options) noexcept;
void stop_session(Routine routine, shmem_ctx_t ctx) noexcept;

}  // namespace farside::shmem
