#include "world.h"

#include "../common/library.h"
#include "rows.h"

#if HAS_OPENSHMEM(1, 5)

bool prepare_world(long words) {
  (void)words;
  return true;
}

void world_broadcast(long* dest, const long* source, long count) {
  shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, count, 0);
}

void world_sum(long* dest, const long* source, long count) {
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, count);
}

void world_collect(long* dest, const long* source, long count) {
  shmem_long_collect(SHMEM_TEAM_WORLD, dest, source, count);
}

void world_fcollect(long* dest, const long* source, long count) {
  shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, count);
}

void world_alltoall(long* dest, const long* source, long count) {
  shmem_long_alltoall(SHMEM_TEAM_WORLD, dest, source, count);
}

void world_alltoalls(long* dest, const long* source, long count) {
  shmem_long_alltoalls(SHMEM_TEAM_WORLD, dest, source, STRIDE, 1, count);
}

static void world_max(long* dest, const long* source) {
  shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, source, 1);
}

#else

_Static_assert(sizeof(long) == 8, "the collectives on active sets move 64-bit words");

typedef struct {
  long *sync, *work;
} Scratch;

// On the heap, which some libraries reach much faster than globals.
static Scratch scratches[2];

bool prepare_world(long words) {
  const long work_words = words / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE;
  for (int turn = 0; turn < 2; turn++) {
    long* sync = shmem_malloc((SHMEM_SYNC_SIZE + work_words) * sizeof(long));
    if (!sync) return false;
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) sync[i] = SHMEM_SYNC_VALUE;
    scratches[turn] = (Scratch){sync, sync + SHMEM_SYNC_SIZE};
  }
  return true;
}

// They take turns, because another PE may still be in the collective before.
static const Scratch* next_scratch(void) {
  static int turn;
  turn = !turn;
  return &scratches[turn];
}

void world_broadcast(long* dest, const long* source, long count) {
  shmem_broadcast64(dest, source, count, 0, 0, 0, shmem_n_pes(), next_scratch()->sync);
}

void world_sum(long* dest, const long* source, long count) {
  const Scratch* scratch = next_scratch();
  shmem_long_sum_to_all(dest, source, (int)count, 0, 0, shmem_n_pes(), scratch->work,
                        scratch->sync);
}

void world_collect(long* dest, const long* source, long count) {
  shmem_collect64(dest, source, count, 0, 0, shmem_n_pes(), next_scratch()->sync);
}

void world_fcollect(long* dest, const long* source, long count) {
  shmem_fcollect64(dest, source, count, 0, 0, shmem_n_pes(), next_scratch()->sync);
}

void world_alltoall(long* dest, const long* source, long count) {
  shmem_alltoall64(dest, source, count, 0, 0, shmem_n_pes(), next_scratch()->sync);
}

void world_alltoalls(long* dest, const long* source, long count) {
  shmem_alltoalls64(dest, source, STRIDE, 1, count, 0, 0, shmem_n_pes(), next_scratch()->sync);
}

static void world_max(long* dest, const long* source) {
  const Scratch* scratch = next_scratch();
  shmem_long_max_to_all(dest, source, 1, 0, 0, shmem_n_pes(), scratch->work, scratch->sync);
}

#endif

long max_over_pes(long value) {
  static long mine, largest;
  mine = value;
  shmem_barrier_all();
  world_max(&largest, &mine);
  return largest;
}
