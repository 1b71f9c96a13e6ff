// The rows in which every rank takes part.

#include <mpi.h>

#include "../common/row.h"

static void run_barrier(Trial* trial, long begin, long end) {
  (void)trial;
  for (long i = begin; i < end; i++) MPI_Barrier(MPI_COMM_WORLD);
}

static void run_small_sum(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    const long mine = pattern(trial->me, i);
    long sum = 0;
    MPI_Allreduce(&mine, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    trial->wrong += sum != sum_of_patterns(trial->pes, i);
  }
}

static void run_large_sum(Trial* trial, long begin, long end) {
  Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    MPI_Allreduce(arena->source, arena->dest, BLOCK_WORDS, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  }
}

const Row collective_rows[] = {
    {"barrier", "Barrier", .run = run_barrier},
    {"allreduce_8", "Allreduce of one long", .run = run_small_sum},
    {"allreduce_1m", "Allreduce of 1 MiB of longs", .run = run_large_sum, .check = check_large_sum},
    {0},
};
