// A halo exchange: a stencil on a grid that is cut into strips, one for each PE in the ring.

#include <string.h>

#include "rows.h"

/// Lines 1 to LINES of a strip are its own. The two around them are copies of its neighbours'.
enum { LINES = 8 };

static long span_of_strip(long words, int pes) {
  (void)pes;
  return (LINES + 2) * words;
}

// The two arrays take turns, so a neighbour that is a step ahead writes to the other's halo.
static long* strip_at(const Trial* trial, long step) {
  return step % 2 ? trial->arena->dest : trial->arena->source;
}

static long stencil(long above, long here, long below) {
  return (long)((unsigned long)above + below - here);
}

static void exchange_halos(const Trial* trial, long step) {
  const long width = trial->words;
  long* strip = strip_at(trial, step);
  long *from_above = trial->arena->word, *from_below = trial->arena->other_word;
  shmem_long_put(strip, &strip[LINES * width], width, trial->next);
  shmem_long_put(&strip[(LINES + 1) * width], &strip[width], width, trial->previous);
  shmem_fence();
  shmem_long_atomic_set(from_above, step + 1, trial->next);
  shmem_long_atomic_set(from_below, step + 1, trial->previous);
  shmem_long_wait_until(from_above, SHMEM_CMP_GT, step);
  shmem_long_wait_until(from_below, SHMEM_CMP_GT, step);
}

static void run_halo(Trial* trial, long begin, long end) {
  const long width = trial->words;
  for (long step = begin; step < end; step++) {
    exchange_halos(trial, step);
    const long* before = strip_at(trial, step);
    long* after = strip_at(trial, step + 1);
    for (long i = width; i < (LINES + 1) * width; i++) {
      after[i] = stencil(before[i - width], before[i], before[i + width]);
    }
  }
}

// Each column starts as the one before it plus 1, and the stencil keeps that so. One column of the
// whole grid, worked out here without the library, therefore gives every cell.
static void check_halo(Trial* trial) {
  const long width = trial->words;
  const int height = LINES * trial->pes;
  long column[height], before[height];
  for (int y = 0; y < height; y++) column[y] = pattern(y / LINES, (y % LINES + 1) * width);
  for (long step = 0; step < trial->iterations; step++) {
    memcpy(before, column, sizeof column);
    for (int y = 0; y < height; y++) {
      column[y] = stencil(before[(y + height - 1) % height], before[y], before[(y + 1) % height]);
    }
  }
  const long* own = strip_at(trial, trial->iterations) + width;
  for (long i = 0; i < LINES * width; i++) {
    const unsigned long first = column[trial->me * LINES + i / width];
    trial->wrong += (unsigned long)own[i] != first + i % width;
  }
}

const Row halo_rows[] = {
    {"halo", "one step of a stencil on 8 lines for each PE; the size is a line", run_halo,
     check_halo, .sizes = "512,32k", .span = span_of_strip, .also_on_globals = true,
     .size_is_not_moved = true},
    {0},
};
