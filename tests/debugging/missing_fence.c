/* PE 0 sends a value and then a flag. With an argument, it has the fence between them. */
#include <shmem.h>
#include <stdio.h>

enum { ROUNDS = 300 };

static long value;
static long flag;
static long stale;

int main(int argc, char** argv) {
  (void)argv;
  shmem_init();
  for (long round = 1; round <= ROUNDS; ++round) {
    if (shmem_my_pe() == 0) {
      shmem_long_p(&value, round, 1);
      if (argc > 1) shmem_fence();
      shmem_long_p(&flag, round, 1);
    } else {
      shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
      stale += value != round;
    }
    shmem_barrier_all();
  }
  if (shmem_my_pe() == 1) puts(stale > 0 ? "wrong" : "right");
  shmem_finalize();
  return 0;
}
