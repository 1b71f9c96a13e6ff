/* A program in the style of the Cray years, with data in each kind of section. It never finalizes.
 * Each PE prints what the one before it wrote. */
#include <mpp/shmem.h>
#include <stdio.h>

/* Above the size at which -mcmodel=medium gives an array a section of its own. */
#define LARGE 20000

long small_zeros[1];
long small_values[1] = {1};
long large_zeros[LARGE];
long large_values[LARGE] = {1};
static const long large_constants[LARGE] = {0, 42};

long pSync[2][_SHMEM_REDUCE_SYNC_SIZE];
long pWrk[2][_SHMEM_REDUCE_MIN_WRKDATA_SIZE];
long lock, term, sum;

int main(void) {
  long *heap, me, total = 0;
  int next, i;

  for (i = 0; i < _SHMEM_REDUCE_SYNC_SIZE; ++i) pSync[0][i] = pSync[1][i] = _SHMEM_SYNC_VALUE;
  start_pes(0);
  me = _my_pe();
  next = (int)(me + 1) % _num_pes();
  heap = (long*)shmalloc(sizeof(long));

  shmem_set_lock(&lock);
  shmem_long_p(heap, me + 10, next);
  shmem_clear_lock(&lock);
  shmem_long_add(small_zeros, me + 20, next);
  shmem_long_add(small_values, me + 29, next);
  shmem_long_add(&large_zeros[LARGE - 1], me + 40, next);
  shmem_long_add(large_values, me + 49, next);
  shmem_barrier_all();
  shmem_udcflush();

  /* Two work arrays in turn need no barrier in between. */
  for (i = 0; i < 100; ++i) {
    term = me + i;
    shmem_long_sum_to_all(&sum, &term, 1, 0, 0, _num_pes(), pWrk[i % 2], pSync[i % 2]);
    total += sum;
  }

  printf("%ld: %ld %ld %ld %ld %ld %ld %ld\n", me, *heap, small_zeros[0], small_values[0],
         large_zeros[LARGE - 1], large_values[0], shmem_long_g(&large_constants[1], next), total);
  shfree(heap);
  return 0;
}
