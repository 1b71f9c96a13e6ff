// Fences, quiets and the barriers over all PEs.
#pragma once

#include <atomic>
#include <cstddef>

#include "runtime/lifecycle.hpp"
#include "runtime/meeting.hpp"
#include "shmem/calls.hpp"
#include "shmem/library.hpp"

namespace farside::shmem {

/// Null if the context has none, or is the invalid one, on which these routines do nothing.
inline Channel* channel_of(Routine routine, shmem_ctx_t ctx) noexcept {
  Library& state = library(routine);
  return ctx == SHMEM_CTX_INVALID ? nullptr : state.context(routine, ctx).channel.get();
}

inline void fence(Routine routine, shmem_ctx_t ctx) noexcept {
  // Pairs with the acquire in the target's wait, which sees a later store.
  std::atomic_thread_fence(std::memory_order_release);
  if (Channel* channel = channel_of(routine, ctx)) [[unlikely]] {
    channel->fence();
  }
}

/// Pairs with the same fence in another PE's quiet: of two PEs that each put, quiet and get, at
/// least one sees the other's put.
inline void complete_stores() noexcept {
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
  // The compiler's fence locks the word that holds the return address, and so delays the return.
  asm volatile("lock orl $0, -128(%%rsp)" ::: "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

inline void quiet(Routine routine, shmem_ctx_t ctx) noexcept {
  complete_stores();
  Library& state = library(routine);
  if (ctx != SHMEM_CTX_INVALID) state.context(routine, ctx).flush(routine);
}

void quiet_some(Routine routine, shmem_ctx_t ctx, const int* target_pes, std::size_t npes) noexcept;

inline void synchronize(Routine routine, Group& members) noexcept {
  if (is_cut_off()) [[unlikely]] {
    return skip_barrier();
  }
  Meeting(members, call_of(Kind::sync, routine))->sync();
}

/// A quiet on the default context, and a meeting.
inline void barrier(Routine routine, Group& members) noexcept {
  library(routine).default_context().flush(routine);
  synchronize(routine, members);
  // For the PEs and threads that were not at the meeting. It costs least once the stores have left.
  complete_stores();
}

inline void barrier_all(Routine routine) noexcept { barrier(routine, library(routine).everyone()); }

inline void sync_all(Routine routine) noexcept {
  synchronize(routine, library(routine).everyone());
}

}  // namespace farside::shmem
