// A correct job, unless the argument names a mistake for PE 1 to make.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long global = -1;
static long counter;
static int* volatile nowhere = (int*)8;

static void crash_here(void) { *nowhere = 1; }

static void put_past_a_block(long* dest) {
  long* block = calloc(15, sizeof *block);
  shmem_long_put(dest, block, 16, 0);
  free(block);
}

int main(int argc, char** argv) {
  const char* mistake = argc > 1 ? argv[1] : "";
  shmem_init();
  const int me = shmem_my_pe();
  const int next = (me + 1) % shmem_n_pes();
  enum { kWords = 1 << 19 };  // Enough to make the heap grow twice.
  long* sum = shmem_calloc(2, sizeof *sum);
  long* heap = shmem_malloc(kWords * sizeof *heap);

  shmem_long_p(&global, 10 + me, next);
  shmem_long_p(&heap[kWords - 1], 20 + me, next);
  shmem_long_atomic_inc(&counter, next);
  shmem_barrier_all();
  if (me == 1 && strcmp(mistake, "crash") == 0) crash_here();
  if (me == 1 && strcmp(mistake, "overrun") == 0) put_past_a_block(heap);
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sum, &counter, 1);
  printf("PE %d has %ld, %ld and %ld\n", me, global, heap[kWords - 1], *sum);

  shmem_free(heap);
  shmem_free(sum);
  shmem_finalize();
  return 0;
}
