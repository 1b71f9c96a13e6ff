// Heat spreads along a rod, of which each PE has a piece. One end is held at 0 and the other at 1,
// so the temperature settles on a straight line.
//
//   oshcc -O2 halo.c -o halo -lm && oshrun -n 4 ./halo

#include <math.h>
#include <shmem.h>
#include <stdio.h>

enum { CELLS = 16, STEPS_PER_CHECK = 100 };

// How many edges have come from the left, and from the right.
static uint64_t from_left, from_right;
static double change, largest_change;

// Cells 1 to CELLS are this PE's. Cells 0 and CELLS + 1 are the halo: copies of its neighbours'.
static void exchange_halo(double* rod, uint64_t step) {
  const int left = shmem_my_pe() - 1, right = shmem_my_pe() + 1;
  const int has_left = left >= 0, has_right = right < shmem_n_pes();
  if (has_left) {
    shmem_double_put_signal(&rod[CELLS + 1], &rod[1], 1, &from_right, 1, SHMEM_SIGNAL_ADD, left);
  }
  if (has_right) {
    shmem_double_put_signal(&rod[0], &rod[CELLS], 1, &from_left, 1, SHMEM_SIGNAL_ADD, right);
  }
  if (has_left) shmem_signal_wait_until(&from_left, SHMEM_CMP_GE, step);
  if (has_right) shmem_signal_wait_until(&from_right, SHMEM_CMP_GE, step);
}

// Returns the largest change of a cell.
static double relax(double* next, const double* rod) {
  double largest = 0;
  for (int i = 1; i <= CELLS; i++) {
    next[i] = (rod[i - 1] + rod[i + 1]) / 2;
    largest = fmax(largest, fabs(next[i] - rod[i]));
  }
  return largest;
}

int main(void) {
  shmem_init();
  const int me = shmem_my_pe(), pes = shmem_n_pes();

  double* rods[2] = {shmem_calloc(CELLS + 2, sizeof(double)),
                     shmem_calloc(CELLS + 2, sizeof(double))};
  if (me == pes - 1) rods[0][CELLS + 1] = rods[1][CELLS + 1] = 1;

  uint64_t step = 0;
  do {
    for (int i = 0; i < STEPS_PER_CHECK; i++, step++) {
      exchange_halo(rods[step % 2], step + 1);
      change = relax(rods[(step + 1) % 2], rods[step % 2]);
    }
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &largest_change, &change, 1);
  } while (largest_change > 1e-10);

  const double found = rods[step % 2][CELLS];
  const double expected = (me + 1.0) * CELLS / (pes * CELLS + 1);
  printf("PE %d ends at %.4f after %lu steps\n", me, found, (unsigned long)step);

  shmem_free(rods[0]);
  shmem_free(rods[1]);
  shmem_finalize();
  return fabs(found - expected) < 1e-5 ? 0 : 1;
}
