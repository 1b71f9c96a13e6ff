// Starting and ending the OpenSHMEM part of a program, and what it can ask about itself.
#pragma once

#include <atomic>

#include "shmem/library.hpp"

namespace farside::shmem {

void initialize(Routine routine) noexcept;
int initialize_for_threads(Routine routine, int requested, int* provided) noexcept;

/// As `initialize`, but only the first call counts.
void start_pes(Routine routine) noexcept;

void finalize(Routine routine) noexcept;
[[noreturn]] void exit_all(int status) noexcept;

/// Every thread level costs the same, so the library always gives the highest.
inline constexpr int kThreadLevel = SHMEM_THREAD_MULTIPLE;

/// Kept apart from the library's state, because a forked child may still ask.
struct Identity {
  int pe = -1;
  int pes = -1;
};
extern constinit Identity own_identity;

inline const Identity& identity(Routine routine) noexcept {
  if (own_identity.pe < 0) [[unlikely]] {
    report_not_initialized(routine);
  }
  return own_identity;
}

/// Any thread may ask at any time. Acquire pairs with the release in `initialize`.
inline int is_initialized() noexcept {
  return std::atomic_ref(current_library).load(std::memory_order_acquire) != nullptr;
}

void get_version(int* major, int* minor) noexcept;
void get_name(char* name) noexcept;

}  // namespace farside::shmem
