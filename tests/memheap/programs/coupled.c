// Built twice, with different values of PADDING. Even PEs run one of the two, and odd PEs the
// other. With an argument, it makes that use of a global across the two.
#include <mpi.h>
#include <shmem.h>
#include <string.h>

#include "check.h"

enum { kCount = 16384, kMostPes = 64 };

/// The padding puts the rest beyond the end of the other executable's variables.
static struct {
  char padding[PADDING];
  long word, lock, p_sync[SHMEM_BARRIER_SYNC_SIZE], from[kMostPes], source[kCount], dest[kCount];
  uint64_t signal;
} global;
static const long constants[kCount] = {PADDING};
static long* const table[] = {&global.word};
static int me, pes;

static void fill_source(void) {
  for (int i = 0; i < kCount; ++i) global.source[i] = me + i;
}

static void use_mpi(void) {
  const int next = (me + 1) % pes, previous = (me + pes - 1) % pes;
  fill_source();
  MPI_Sendrecv(global.source, kCount, MPI_LONG, next, 0, global.dest, kCount, MPI_LONG, previous, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(global.dest[kCount - 1] == previous + kCount - 1);
  MPI_Allreduce(global.source, global.dest, kCount, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  for (int i = 0; i < kCount; ++i) CHECK(global.dest[i] == pes - 1 + i);

  long padding = PADDING;
  MPI_Bcast(&padding, 1, MPI_LONG, 1, MPI_COMM_WORLD);
  MPI_Bcast(me == 1 ? (void*)constants : global.dest, kCount, MPI_LONG, 1, MPI_COMM_WORLD);
  CHECK(me == 1 || global.dest[0] == padding);

  MPI_Win window;
  MPI_Win_create(global.dest, sizeof global.dest, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  MPI_Win_fence(0, window);
  MPI_Put(global.source, 1, MPI_LONG, next, 5, 1, MPI_LONG, window);
  MPI_Win_fence(0, window);
  CHECK(global.dest[5] == previous);
  MPI_Win_free(&window);
}

static void use_heap(long* heap) {
  for (int pe = 0; pe < pes; ++pe) shmem_long_atomic_add(&heap[0], me, pe);
  shmem_set_lock(&heap[1]);
  shmem_long_p(&heap[2], shmem_long_g(&heap[2], 0) + 1, 0);
  shmem_clear_lock(&heap[1]);
  shmem_barrier_all();
  CHECK(heap[0] == pes * (pes - 1) / 2);
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &heap[3], &heap[2], 1);
  CHECK(heap[3] == pes);
}

static void use_globals_among_equals(const long* heap) {
  global.word = (long)&global.word;
  shmem_barrier_all();
  for (int pe = 0; pe < pes; ++pe) {
    const int is_equal = pe % 2 == me % 2;
    CHECK(shmem_pe_accessible(pe) == is_equal);
    CHECK(shmem_addr_accessible(heap, pe));
    const void* const objects[] = {&global.word, constants, table};
    for (int i = 0; i < 3; ++i) {
      CHECK(shmem_addr_accessible(objects[i], pe) == is_equal);
      CHECK((shmem_ptr(objects[i], pe) != NULL) == (is_equal && shmem_ptr(heap, pe)));
    }
    if (!is_equal) continue;
    CHECK(shmem_long_g((const long*)table, pe) == shmem_long_g(&global.word, pe));
    shmem_long_atomic_add(&global.from[me], me + 1, pe);
  }
  shmem_barrier_all();
  for (int pe = 0; pe < pes; ++pe) CHECK(global.from[pe] == (pe % 2 == me % 2 ? pe + 1 : 0));

  shmem_team_t pair, equals;
  CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &pair, NULL, 0, &equals) == 0);
  shmem_long_min_reduce(equals, global.dest, global.source, kCount);
  for (int i = 0; i < kCount; ++i) CHECK(global.dest[i] == me % 2 + i);
  shmem_barrier(me % 2, 1, shmem_team_n_pes(equals), global.p_sync);
}

static void misuse(const char* use, long* heap) {
  const int other = 1 - me % 2;
  if (!strcmp(use, "put")) shmem_long_p(&global.word, 1, other);
  if (!strcmp(use, "iget")) shmem_long_iget(heap, global.source, 1, 2, 2, other);
  if (!strcmp(use, "constant")) shmem_long_g(constants, other);
  if (!strcmp(use, "relocated")) shmem_getmem(heap, table, sizeof table, other);
  if (!strcmp(use, "atomic")) shmem_long_atomic_inc(&global.word, other);
  if (!strcmp(use, "signal")) shmem_signal_set(&global.signal, 1, other);
  if (!strcmp(use, "lock")) shmem_set_lock(&global.lock);
  if (!strcmp(use, "dest")) shmem_long_sum_reduce(SHMEM_TEAM_WORLD, global.dest, heap, 1);
  if (!strcmp(use, "source")) shmem_long_fcollect(SHMEM_TEAM_WORLD, heap, global.source, 1);
  if (!strcmp(use, "pSync")) shmem_barrier(0, 0, pes, global.p_sync);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &pes);
  use_mpi();
  shmem_init();
  long* heap = shmem_calloc(kMostPes, sizeof *heap);
  if (argc > 1) misuse(argv[1], heap);
  use_mpi();
  use_heap(heap);
  use_globals_among_equals(heap);
  shmem_finalize();
  MPI_Finalize();
  return 0;
}
