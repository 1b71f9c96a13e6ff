// Distributed locks: Mellor-Crummey and Scott's queue, so they are granted in order of arrival and
// each waiter polls only its own memory.
#pragma once

#include "shmem/library.hpp"

namespace farside::shmem {

void set_lock(Routine routine, void* lock) noexcept;
/// Returns 0 if it took the lock.
int test_lock(Routine routine, void* lock) noexcept;
void clear_lock(Routine routine, void* lock) noexcept;

}  // namespace farside::shmem
