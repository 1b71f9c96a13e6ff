// A token goes once round the PEs, and each adds its number to it.
//
//   oshcc ring.c -o ring && oshrun -n 4 ./ring

#include <shmem.h>
#include <stdio.h>

static long token;
static uint64_t has_arrived;

int main(void) {
  shmem_init();
  const int me = shmem_my_pe();
  const int next = (me + 1) % shmem_n_pes();

  if (me != 0) shmem_signal_wait_until(&has_arrived, SHMEM_CMP_EQ, 1);
  const long passed = token + me;
  shmem_long_put_signal(&token, &passed, 1, &has_arrived, 1, SHMEM_SIGNAL_SET, next);

  if (me == 0) {
    shmem_signal_wait_until(&has_arrived, SHMEM_CMP_EQ, 1);
    printf("The token is back, with %ld\n", token);
  }
  shmem_finalize();
  return 0;
}
