// Jobs that show what a launcher has made of them. The first argument picks one.
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long sum;
static int word;

// Every PE reaches every other, so each needs all the keys that the others have published.
static void meet(void) {
  sum = 0;
  shmem_barrier_all();
  for (int pe = 0; pe < shmem_n_pes(); ++pe) shmem_long_atomic_add(&sum, shmem_my_pe() + 1, pe);
  shmem_barrier_all();
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  printf("%d of %d on %s has %ld\n", shmem_my_pe(), shmem_n_pes(), host, sum);
}

static void ask_for_ever(int pe) {
  for (;;) shmem_int_atomic_fetch_inc(&word, pe);
}

static void leave(const char* way, int status) {
  printf("last words\n");
  if (strcmp(way, "exit") == 0) exit(status);
  if (strcmp(way, "global_exit") == 0) shmem_global_exit(status);
  raise(SIGKILL);
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "meet";
  const char* argument = argc > 2 ? argv[2] : "0";
  const int status = (int)strtol(argument, NULL, 10);
  shmem_init();
  const int me = shmem_my_pe();
  const int last = shmem_n_pes() - 1;

  if (strcmp(scenario, "meet") == 0) {
    meet();
  } else if (strcmp(scenario, "twice") == 0) {
    meet();
    shmem_finalize();
    shmem_init();
    meet();
  } else if (strcmp(scenario, "early_result") == 0) {
    int result = 0;
    meet();
    if (me == last) shmem_int_get_nbi(&result, &word, 1, 0);
    shmem_int_put(&word, &result, 1, 0);
    shmem_quiet();
  } else if (strcmp(scenario, "return") == 0) {
    shmem_finalize();
    return me == last ? status : 0;
  } else if (strcmp(scenario, "system") == 0) {
    if (me == 0 && system(argument) != 0) return 1;
  } else if (strcmp(scenario, "system_then_ask") == 0) {
    shmem_barrier_all();
    shmem_int_atomic_fetch_inc(&word, last);
    shmem_barrier_all();
    if (me == 0 && system(argument) == 0) ask_for_ever(last);
    pause();
  } else {
    shmem_barrier_all();
    me == last ? leave(scenario, status) : ask_for_ever(last);
  }
  shmem_finalize();
  return 0;
}
