// The rows in which every PE takes part: barriers, sums, allocation and a contended lock.

#include <shmem.h>
#include <stddef.h>

#include "../common/row.h"
#include "reduce.h"

static void run_barrier(Trial* trial, long begin, long end) {
  (void)trial;
  for (long i = begin; i < end; i++) shmem_barrier_all();
}

// A barrier that let a PE through early would show it a word that is not yet written.
static void check_barrier(Trial* trial) {
  for (long i = 0; i < 100; i++) {
    long* word = &trial->arena->dest[i];
    shmem_long_p(word, pattern(trial->me, i), trial->next);
    shmem_barrier_all();
    trial->wrong += *word != pattern(trial->previous, i);
  }
}

static void run_small_sum(Trial* trial, long begin, long end) {
  Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    // Two words take turns, because a faster PE may begin the next sum before this one is read.
    const long turn = i % 2;
    arena->source[turn] = pattern(trial->me, i);
    sum_to_all(&arena->dest[turn], &arena->source[turn], 1);
    trial->wrong += arena->dest[turn] != sum_of_patterns(trial->pes, i);
  }
}

static void run_large_sum(Trial* trial, long begin, long end) {
  Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) sum_to_all(arena->dest, arena->source, BLOCK_WORDS);
}

static void run_malloc_free(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    void* block = shmem_malloc(64);
    trial->wrong += block == NULL;
    shmem_free(block);
  }
}

static void run_lock(Trial* trial, long begin, long end) {
  Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    shmem_set_lock(&arena->lock);
    shmem_long_p(&arena->word, shmem_long_g(&arena->word, 0) + 1, 0);
    shmem_clear_lock(&arena->lock);
  }
}

static void check_lock(Trial* trial) {
  if (trial->me == 0) trial->wrong += trial->arena->word != trial->pes * trial->iterations;
}

const Row collective_rows[] = {
    {"barrier_all", "barrier_all", .run = run_barrier, .check = check_barrier},
    {"sum_8", "sum of one long", .run = run_small_sum},
    {"sum_1m", "sum of 1 MiB of longs", .run = run_large_sum, .check = check_large_sum},
    {"malloc_free", "malloc and free of 64 bytes", .run = run_malloc_free},
    {"lock", "set_lock, g, p and clear_lock, by every PE", .run = run_lock, .check = check_lock},
    {0},
};
