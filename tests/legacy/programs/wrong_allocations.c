/* Gives allocations wrong arguments, on all PEs or on the last, and then shows that the heaps are
 * still alike. With an argument, it passes wrong pointers too. */
#include <shmem.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static long global;
  (void)argv;
  shmem_init();
  const int is_last = shmem_my_pe() == shmem_n_pes() - 1;
  long* kept = shmem_calloc(1, sizeof *kept);

  int nulls = !shmem_align(63, 100) + !shmem_align(0, 100);
  nulls += !shmemalign(is_last ? 24 : 32, 100);
  const uintptr_t aligned = (uintptr_t)shmem_align(is_last ? 4096 : 64, 100);
  if (argc > 1) {
    nulls += !shmem_realloc(is_last ? &global : kept, 100);
    shmem_free(kept + 1);
  }

  long* count = shmem_calloc(1, sizeof *count);
  shmem_long_atomic_inc(count, 0);
  shmem_long_atomic_inc(kept, 0);
  shmem_barrier_all();
  printf("%d nulls, remainder %d, counts %ld %ld\n", nulls, (int)(aligned % 4096),
         shmem_long_g(count, 0), shmem_long_g(kept, 0));
  shmem_finalize();
  return 0;
}
