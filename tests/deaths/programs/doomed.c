// doomed PE PHASE MICROSECONDS
// Starts, works and finalizes for ever. That PE gets SIGKILL that long after the phase first
// begins.
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long lock;

static void begin(const char* phase, char** argv, const char* pe) {
  if (strcmp(argv[1], pe) != 0 || strcmp(argv[2], phase) != 0) return;
  struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  const struct itimerspec delay = {.it_value.tv_nsec = 1000 * strtol(argv[3], NULL, 10)};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &death, &timer) != 0) abort();
  if (timer_settime(timer, 0, &delay, NULL) != 0) abort();
}

// This runs before the library's constructor, and before getenv works.
static void begin_loading(int argc, char** argv, char** environment) {
  static const char kRank[] = "PMI_RANK=";
  for (; argc == 4 && *environment; ++environment) {
    if (strstr(*environment, kRank) == *environment) {
      begin("loading", argv, *environment + strlen(kRank));
    }
  }
}
__attribute__((used,
               section(".preinit_array"))) static void (*const loader)(int, char**,
                                                                       char**) = begin_loading;

int main(int argc, char** argv) {
  const char* pe = getenv("PMI_RANK");
  if (argc != 4 || !pe) return 2;
  for (long round = 0;;) {
    begin("init", argv, pe);
    shmem_init();
    begin("work", argv, pe);
    for (int step = 0; step < 4; ++step) {
      long* block = shmem_malloc((size_t)1 << (20 + step));  // The heap grows.
      shmem_set_lock(&lock);
      shmem_long_p(block, round, (shmem_my_pe() + 1) % shmem_n_pes());
      shmem_clear_lock(&lock);
      printf("%s %ld\n", pe, round++);
      shmem_free(block);
    }
    begin("finalize", argv, pe);
    shmem_finalize();
  }
}
