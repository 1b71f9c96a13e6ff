// The rows for memory that a team has allocated or registered.

#include <stdlib.h>

#include "rows.h"

#ifdef FARSIDE_VERSION_STRING
#include <shmemx.h>

enum { BLOCKS = 100 };
static long* blocks[BLOCKS];
static long* registered;

static void allocate_blocks(Trial* trial) {
  (void)trial;
  for (int i = 0; i < BLOCKS; i++) {
    blocks[i] = shmemx_team_malloc(SHMEM_TEAM_WORLD, sizeof(long));
    if (!blocks[i]) shmem_global_exit(1);
  }
}

static void run_p(Trial* trial, long begin, long end) {
  const int pe = trial->next;
  for (long i = begin; i < end; i++) {
    for (int block = 0; block < BLOCKS; block++) shmem_long_p(blocks[block], i + 1, pe);
  }
  shmem_quiet();
}

static void run_fetch_add(Trial* trial, long begin, long end) {
  const int pe = trial->next;
  long wrong = 0;
  for (long i = begin; i < end; i++) {
    for (int block = 0; block < BLOCKS; block++) {
      wrong += shmem_long_atomic_fetch_add(blocks[block], 1, pe) != i;
    }
  }
  trial->wrong += wrong;
}

static void check_blocks(Trial* trial) {
  shmem_barrier_all();
  for (int i = 0; i < BLOCKS; i++) {
    trial->wrong += is_target(trial) && *blocks[i] != trial->iterations;
    shmemx_team_free(SHMEM_TEAM_WORLD, blocks[i]);
  }
}

static void run_malloc(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    void* block = shmemx_team_malloc(SHMEM_TEAM_WORLD, sizeof(long));
    trial->wrong += block == NULL;
    shmemx_team_free(SHMEM_TEAM_WORLD, block);
  }
}

static void register_buffer(Trial* trial) {
  registered = calloc(trial->span, sizeof(long));
  if (shmemx_register(SHMEM_TEAM_WORLD, registered, trial->span * sizeof(long)) != 0) {
    shmem_global_exit(1);
  }
}

static void run_registered_put(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    shmem_long_put(registered, trial->arena->source, trial->words, trial->next);
    shmem_quiet();
  }
}

static void check_registered(Trial* trial) {
  shmemx_unregister(SHMEM_TEAM_WORLD, registered);
  if (is_target(trial)) expect_source(trial, registered, trial->words, 0, 0);
  free(registered);
}

#define RUN(...) __VA_ARGS__
#else
#define RUN(...) .unavailable = "it needs Farside's extensions"
#endif

const Row region_rows[] = {
    {"team_p", "p, streamed, to each of 100 team blocks in turn",
     RUN(run_p, check_blocks, allocate_blocks, .burst = BLOCKS), .only_pe_0_runs = true},
    {"team_fetch_add", "atomic fetch-add on each of 100 team blocks in turn",
     RUN(run_fetch_add, check_blocks, allocate_blocks, .burst = BLOCKS), .only_pe_0_runs = true},
    {"team_malloc", "team_malloc and team_free", RUN(.run = run_malloc)},
    {"registered_put", "put to a registered buffer, and quiet",
     RUN(run_registered_put, check_registered, register_buffer), .sizes = "8,4k,1m",
     .only_pe_0_runs = true},
    {0},
};
