// The rows for collectives, allocation and locks. A size is what one PE gives to one other.

#include <stddef.h>

#include "rows.h"
#include "world.h"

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
  const Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    // Two words take turns, because a faster PE may begin the next sum before this one is read.
    const long turn = i % 2;
    arena->source[turn] = pattern(trial->me, i);
    world_sum(&arena->dest[turn], &arena->source[turn], 1);
    trial->wrong += arena->dest[turn] != sum_of_patterns(trial->pes, i);
  }
}

static void repeat(void (*collective)(long*, const long*, long), const Trial* trial, long times) {
  const Arena* arena = trial->arena;
  for (long i = 0; i < times; i++) collective(arena->dest, arena->source, trial->words);
}

static void run_sum(Trial* trial, long begin, long end) {
  if (trial->words == 1) {
    run_small_sum(trial, begin, end);
  } else {
    repeat(world_sum, trial, end - begin);
  }
}

static long span_of_sum(long words, int pes) {
  (void)pes;
  return words == 1 ? 2 : words;
}

static void run_broadcast(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    world_broadcast(trial->arena->dest, trial->arena->source, trial->words);
    shmem_barrier_all();
  }
}

static void run_collect(Trial* trial, long begin, long end) {
  repeat(world_collect, trial, end - begin);
}

static void run_fcollect(Trial* trial, long begin, long end) {
  repeat(world_fcollect, trial, end - begin);
}

static void run_alltoall(Trial* trial, long begin, long end) {
  repeat(world_alltoall, trial, end - begin);
}

static void run_alltoalls(Trial* trial, long begin, long end) {
  repeat(world_alltoalls, trial, end - begin);
}

static long span_of_alltoalls(long words, int pes) { return STRIDE * words * pes; }

static void check_alltoalls(Trial* trial) {
  const long words = trial->words;
  for (long i = 0; i < words * trial->pes; i++) {
    const long* found = &trial->arena->dest[STRIDE * i];
    trial->wrong += found[0] != pattern((int)(i / words), trial->me * words + i % words);
    trial->wrong += found[1] != 0;
  }
}

#if HAS_OPENSHMEM(1, 6)
static void run_scan(Trial* trial, long begin, long end) {
  const Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    shmem_long_sum_inscan(SHMEM_TEAM_WORLD, arena->dest, arena->source, trial->words);
  }
}
#define RUN_SCAN .run = run_scan
#else
#define RUN_SCAN .unavailable = "it needs OpenSHMEM 1.6"
#endif

static void run_malloc_free(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    void* block = shmem_malloc(64);
    trial->wrong += block == NULL;
    shmem_free(block);
  }
}

static void run_lock(Trial* trial, long begin, long end) {
  const Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    shmem_set_lock(arena->lock);
    shmem_long_p(arena->word, shmem_long_g(arena->word, 0) + 1, 0);
    shmem_clear_lock(arena->lock);
  }
}

static void check_lock_alone(Trial* trial) {
  if (trial->me == 0) trial->wrong += *trial->arena->word != trial->iterations;
}

const Row collective_rows[] = {
    {"init", "init, which runs once", .check = check_barrier, .times_start = true},
    {"barrier_all", "barrier_all", .run = run_barrier, .check = check_barrier},
    {"broadcast", "broadcast and barrier_all", run_broadcast, check_broadcast, .sizes = WIDE_SIZES,
     .also_on_globals = true},
    {"sum", "sum of longs", run_sum, check_sum, .sizes = WIDE_SIZES, .span = span_of_sum,
     .also_on_globals = true},
    {"scan", "inclusive scan of longs", RUN_SCAN, .check = check_scan, .sizes = WIDE_SIZES,
     .also_on_globals = true},
    {"collect", "collect", run_collect, check_gather, .sizes = SMALL_SIZES, .span = span_of_all_pes,
     .also_on_globals = true},
    {"fcollect", "fcollect", run_fcollect, check_gather, .sizes = SMALL_SIZES,
     .span = span_of_all_pes, .also_on_globals = true},
    {"alltoall", "alltoall", run_alltoall, check_alltoall, .sizes = SMALL_SIZES,
     .span = span_of_all_pes, .also_on_globals = true},
    {"alltoalls", "alltoalls to every second word", run_alltoalls, check_alltoalls,
     .sizes = SMALL_SIZES, .span = span_of_alltoalls, .also_on_globals = true},
    {"malloc_free", "malloc and free of 64 bytes", .run = run_malloc_free},
    {"lock", "set_lock, g, p and clear_lock, by every PE", run_lock, check_lock,
     .also_on_globals = true},
    {"lock_alone", "the same by PE 0 alone", run_lock, check_lock_alone, FROM_PE_0},
    {0},
};
