// Prints the seconds that a barrier takes, and then a PE's memory in bytes: what malloc has handed
// out, its private pages, its share of the shared segments, and its page tables. The first is the
// least of any PE, since UCX's buffers come and go. The others are means.

#include <malloc.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kBarriers = 100 };
enum { kPrivate, kShared, kPageTables, kKinds };

static double allocated;
static double memory[kKinds];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double bytes_in(const char* path, const char* label) {
  FILE* file = fopen(path, "r");
  char line[256];
  while (file && fgets(line, sizeof line, file)) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    fclose(file);
    return 1024 * strtod(line + strlen(label), NULL);
  }
  fprintf(stderr, "scale: %s has no %s\n", path, label);
  exit(1);
}

int main(void) {
  shmem_init();
  shmem_barrier_all();
  const double start = now();
  for (int i = 0; i < kBarriers; ++i) shmem_barrier_all();
  const double barrier = (now() - start) / kBarriers;

  const struct mallinfo2 heap = mallinfo2();
  allocated = (double)(heap.uordblks + heap.hblkhd);
  memory[kPrivate] = bytes_in("/proc/self/smaps_rollup", "Pss_Anon:");
  memory[kShared] = bytes_in("/proc/self/smaps_rollup", "Pss_Shmem:");
  memory[kPageTables] = bytes_in("/proc/self/status", "VmPTE:");
  // The reductions make new connections, which no PE should count.
  shmem_barrier_all();
  shmem_double_min_reduce(SHMEM_TEAM_WORLD, &allocated, &allocated, 1);
  shmem_double_sum_reduce(SHMEM_TEAM_WORLD, memory, memory, kKinds);

  if (shmem_my_pe() == 0) {
    printf("%g %.0f", barrier, allocated);
    for (int kind = 0; kind < kKinds; ++kind) printf(" %.0f", memory[kind] / shmem_n_pes());
    printf("\n");
  }
  shmem_finalize();
  return 0;
}
