// What the bare rows need from the processes that run them.
#pragma once

#include <sched.h>
#include <stdatomic.h>

#include "../common/row.h"

extern const Row bare_rows[];

/// Whether there are more processes than CPUs.
extern bool crowded;

/// Where process `pe` keeps what this one keeps at `mine`.
void* address_on(int pe, void* mine);

/// The acquire pairs with the release of whoever stores the value.
static inline void wait_for_at_least(const atomic_long* word, long value) {
  while (atomic_load_explicit(word, memory_order_acquire) < value) {
    if (crowded) sched_yield();
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  }
}
