#include "reduce.h"

#include <shmem.h>

#include "../common/library.h"

#if SHMEM_MAJOR_VERSION > 1 || SHMEM_MINOR_VERSION >= 5

void prepare_reductions(void) {}

void sum_to_all(long* dest, const long* source, int count) {
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count);
}

static void max_to_all(long* dest, const long* source) {
  shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, source, 1);
}

#else

typedef struct {
  long sync[SHMEM_REDUCE_SYNC_SIZE];
  long work[BLOCK_WORDS / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
} Scratch;

// On the heap, which some libraries reach much faster than globals.
static Scratch* scratches;

void prepare_reductions(void) {
  scratches = shmem_malloc(2 * sizeof(Scratch));
  if (!scratches) shmem_global_exit(1);
  for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) {
    scratches[0].sync[i] = scratches[1].sync[i] = SHMEM_SYNC_VALUE;
  }
}

// They take turns, because another PE may still be in the reduction before.
static Scratch* next_scratch(void) {
  static int turn;
  turn = !turn;
  return &scratches[turn];
}

void sum_to_all(long* dest, const long* source, int count) {
  Scratch* scratch = next_scratch();
  shmem_long_sum_to_all(dest, source, count, 0, 0, shmem_n_pes(), scratch->work, scratch->sync);
}

static void max_to_all(long* dest, const long* source) {
  Scratch* scratch = next_scratch();
  shmem_long_max_to_all(dest, source, 1, 0, 0, shmem_n_pes(), scratch->work, scratch->sync);
}

#endif

long max_over_pes(long value) {
  static long mine, largest;
  mine = value;
  shmem_barrier_all();
  max_to_all(&largest, &mine);
  return largest;
}
