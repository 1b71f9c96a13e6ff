/* The fast path: from a local symmetric address to the same object in a mapped peer's memory, with
 * no call, lock or thread-local look-up. The library uses it, and so does a program that is
 * compiled with FARSIDE_INLINE. That is why it is C. It is no part of the API. */
#ifndef FARSIDE_DIRECT_H
#define FARSIDE_DIRECT_H

#include <stddef.h>
#include <stdint.h>

/* Such a definition is used only for inlining, and is valid in every dialect. */
#define FARSIDE_INLINED \
  extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __artificial__))

/* Each is allowed separately. The processor's atomics are not atomic with an adapter's, and a fence
 * or a quiet needs no call only if no operation of the default context ever needs one. */
enum farside_direct_use {
  FARSIDE_DIRECT_COPY,
  FARSIDE_DIRECT_ATOMIC4,
  FARSIDE_DIRECT_ATOMIC8,
  FARSIDE_DIRECT_ORDERING,
  FARSIDE_DIRECT_USES
};

/* The heap and the globals are two windows, the lower one first. An address picks its window by one
 * comparison and no branch, so that both cost the same. */
struct farside_direct_map {
  uintptr_t base[2];
  size_t size[2];
  void* const* mapped;               /* For each PE, where its two windows are here, or nulls. */
  unsigned pes[FARSIDE_DIRECT_USES]; /* The job's number of PEs, or 0 if the use is not allowed. */
};

#ifdef __cplusplus
extern "C" {
#endif

/* The number changes with the layout or its meaning, so that no program that has the old one
 * inlined can load the library. */
extern __attribute__((__visibility__("default")))
const struct farside_direct_map* const farside_inline_layout_1;

#ifdef __cplusplus
}
#endif

/* Null unless all of `bytes` at `address` is symmetric and mapped from `pe`. With `bytes` of 0, the
 * object is one aligned scalar, which cannot cross the end of a window. */
FARSIDE_INLINED void* farside_direct_find(const struct farside_direct_map* map,
                                          enum farside_direct_use use, const void* address, int pe,
                                          size_t bytes) {
  const size_t window = (uintptr_t)address >= map->base[1];
  const size_t offset = (uintptr_t)address - map->base[window];
  /* Relaxed: a thread learns of new objects from the program. */
  const size_t size = __atomic_load_n(&map->size[window], __ATOMIC_RELAXED);
  char* found;
  if (__builtin_expect((unsigned)pe >= map->pes[use] || offset >= size || bytes > size - offset, 0))
    return NULL;
  found = (char*)map->mapped[2 * (size_t)(unsigned)pe + window];
  if (__builtin_expect(!found, 0)) return NULL;
  found += offset;
  if (!found) __builtin_unreachable(); /* Spares the caller a second test. */
  return found;
}

/* The same for an atomic on `width` bytes, which must also be aligned. */
FARSIDE_INLINED void* farside_direct_find_word(const struct farside_direct_map* map,
                                               const void* word, int pe, size_t width) {
  if (__builtin_expect((uintptr_t)word % width != 0, 0)) return NULL;
  return farside_direct_find(map, width == 8 ? FARSIDE_DIRECT_ATOMIC8 : FARSIDE_DIRECT_ATOMIC4,
                             word, pe, 0);
}

/* Keeps later accesses after a get's loads. Pairs with the release in the writer's fence. */
FARSIDE_INLINED void farside_complete_loads(void) { __atomic_thread_fence(__ATOMIC_ACQUIRE); }

/* Pairs with the acquire in the target's wait, which sees a later store. */
FARSIDE_INLINED void farside_order_stores(void) { __atomic_thread_fence(__ATOMIC_RELEASE); }

/* Pairs with the same fence in another PE's quiet: of two PEs that each put, quiet and get, at
 * least one sees the other's put. */
FARSIDE_INLINED void farside_complete_stores(void) {
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
  /* The compiler's fence locks the word that holds the return address, and so delays the return. */
  __asm__ __volatile__("lock orl $0, -128(%%rsp)" : : : "memory", "cc");
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

#endif
