// Times each operation by itself, as perftest does, and prints the median and the mean in
// microseconds. compare-latencies runs it on two PEs.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef CALLS
#define CALLS 1500
#endif

static long* word;

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void* left, const void* right) {
  const double difference = *(const double*)left - *(const double*)right;
  return (difference > 0) - (difference < 0);
}

static void ping_pong(long turn) {
  const int me = shmem_my_pe();
  if (me == 0) shmem_long_p(word, turn, 1);
  shmem_long_wait_until(word, SHMEM_CMP_EQ, turn);
  if (me == 1) shmem_long_p(word, turn, 0);
}

static void get(long turn) {
  (void)turn;
  if (shmem_my_pe() == 0) shmem_long_g(word, 1);
}

static void measure(const char* name, void (*call)(long), int operations) {
  double times[CALLS];
  double sum = 0;
  shmem_barrier_all();
  for (int turn = 0; turn < CALLS; ++turn) {
    const double start = microseconds();
    call(turn + 1);
    times[turn] = (microseconds() - start) / operations;
    sum += times[turn];
  }
  qsort(times, CALLS, sizeof *times, compare);
  if (shmem_my_pe() == 0) printf("%s %.1f %.1f\n", name, times[CALLS / 2], sum / CALLS);
}

int main(void) {
  shmem_init();
  word = shmem_calloc(1, sizeof *word);
  measure("ping-pong", ping_pong, 2);
  measure("g", get, 1);
  shmem_finalize();
  return 0;
}
