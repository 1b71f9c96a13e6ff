// Fences, quiets and the barriers over all PEs.
#pragma once

#include <cstddef>

#include "runtime/collectives/checked_call.hpp"
#include "runtime/job/lifecycle.hpp"
#include "shmem/calls.hpp"
#include "shmem/library.hpp"
#include "transport/direct_map.hpp"

namespace farside::shmem {

/// Null if the context has none, or is the invalid one, on which these routines do nothing.
inline Channel* channel_of(Routine routine, shmem_ctx_t ctx) noexcept {
  Library& state = library(routine);
  return ctx == SHMEM_CTX_INVALID ? nullptr : state.context(routine, ctx).channel.get();
}

inline bool is_all_direct(shmem_ctx_t ctx) {
  return ctx == SHMEM_CTX_DEFAULT && direct_map.is_open(FARSIDE_DIRECT_ORDERING);
}

inline void fence(Routine routine, shmem_ctx_t ctx) noexcept {
  farside_order_stores();
  if (is_all_direct(ctx)) [[likely]] {
    return;
  }
  Library& state = library(routine);
  if (ctx != SHMEM_CTX_INVALID) state.context(routine, ctx).fence(routine);
}

inline void quiet(Routine routine, shmem_ctx_t ctx) noexcept {
  farside_complete_stores();
  if (is_all_direct(ctx)) [[likely]] {
    return;
  }
  Library& state = library(routine);
  if (ctx != SHMEM_CTX_INVALID) state.context(routine, ctx).flush(routine);
}

void quiet_some(Routine routine, shmem_ctx_t ctx, const int* target_pes, std::size_t npes) noexcept;

inline void synchronize(Routine routine, Group& members) noexcept {
  if (is_cut_off()) [[unlikely]] {
    return skip_barrier();
  }
  BlockingCall(members, call_of(Kind::sync, routine))->sync();
}

/// A quiet on the default context, and a meeting.
inline void barrier(Routine routine, Group& members) noexcept {
  library(routine).default_context().flush(routine);
  synchronize(routine, members);
  // For the PEs and threads that were not at the meeting. It costs least once the stores have left.
  farside_complete_stores();
}

inline void barrier_all(Routine routine) noexcept { barrier(routine, library(routine).everyone()); }

inline void sync_all(Routine routine) noexcept {
  synchronize(routine, library(routine).everyone());
}

}  // namespace farside::shmem
