// Each PE leaves its number with the next PE in a ring, and says who greeted it.
//
//   oshcc hello.c -o hello && oshrun -n 4 ./hello

#include <shmem.h>
#include <stdio.h>

// A global variable is symmetric: every PE has its own, and any PE can reach them all.
static int greeter = -1;

int main(void) {
  shmem_init();
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();

  shmem_int_p(&greeter, me, (me + 1) % pes);
  shmem_barrier_all();
  printf("PE %d of %d was greeted by PE %d\n", me, pes, greeter);

  shmem_finalize();
  return 0;
}
