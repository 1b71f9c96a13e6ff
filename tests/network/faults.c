// Jobs that end badly, or just in time. The first argument picks one.
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int word;
static long counter;

static void ask_for_ever(void) {
  for (;;) shmem_int_atomic_fetch_inc(&word, 1);
}

// Endpoints must live until every peer has drained, and work again after that.
static void rush_to_the_end(void) {
  for (int life = 1; life <= 2; ++life) {
    for (int i = 0; i < 300; ++i) shmem_long_atomic_inc(&counter, i % shmem_n_pes());
    const int pes = shmem_n_pes();
    shmem_finalize();
    if (counter != life * (300L / pes) * pes) printf("the counter is %ld\n", counter);
    shmem_init();
  }
}

static void wait_for_a_put(int comes) {
  if (comes && shmem_my_pe() == 0) {
    sleep(2);
    shmem_int_p(&word, 1, 1);
  } else {
    shmem_int_wait_until(&word, SHMEM_CMP_EQ, 1);
  }
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "";
  shmem_init();
  const int me = shmem_my_pe();
  shmem_barrier_all();
  if (strcmp(scenario, "rush") == 0) rush_to_the_end();
  if (strcmp(scenario, "large_heap") == 0 && !shmem_malloc(64 << 20) && shmem_malloc(64) &&
      me == 0) {
    puts("refused, and still usable");
  }
  if (strcmp(scenario, "late_put") == 0) wait_for_a_put(1);
  if (strcmp(scenario, "no_put") == 0) wait_for_a_put(0);
  if (strcmp(scenario, "killed") == 0) me == 1 ? (void)raise(SIGKILL) : ask_for_ever();
  if (strcmp(scenario, "stopped") == 0) me == 1 ? (void)raise(SIGSTOP) : ask_for_ever();
  if (strcmp(scenario, "stopped_while_awaited") == 0) {
    if (me == 0) shmem_int_wait_until(&word, SHMEM_CMP_EQ, 2);
    sleep(2);  // Until all that PE 0 has sent of its own accord is confirmed.
    shmem_int_atomic_fetch_inc(&word, 0);
    raise(SIGSTOP);
  }
  if (strcmp(scenario, "failing") == 0) me == 1 ? exit(3) : ask_for_ever();
  if (strcmp(scenario, "global_exit") == 0) me == 1 ? shmem_global_exit(0) : ask_for_ever();
  if (strcmp(scenario, "cut") == 0 && me == 0) {
    shmem_int_atomic_fetch_inc(&word, 1);
    if (system(argv[2]) != 0) return 2;
    ask_for_ever();
  }
  shmem_finalize();
  return 0;
}
