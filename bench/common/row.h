// What a row of the benchmark is, and the memory that it works on.
#pragma once

#include <stdbool.h>

enum { BLOCK_WORDS = (1 << 20) / sizeof(long), PAGE_BYTES = 4096, LINE_PAIR_BYTES = 128 };

/// One on the heap and one among the globals, laid out and aligned alike.
/// A trial starts with `source` filled by `pattern`, and zero in the rest.
typedef struct {
  _Alignas(PAGE_BYTES) long source[BLOCK_WORDS];
  _Alignas(PAGE_BYTES) long dest[BLOCK_WORDS];
  // Processors fetch cache lines in pairs.
  _Alignas(LINE_PAIR_BYTES) long word;
  _Alignas(LINE_PAIR_BYTES) long lock;
} Arena;

/// Never zero, and different for each PE and index.
static inline long pattern(int pe, long index) { return (long)pe * BLOCK_WORDS + index + 1; }

static inline long sum_of_patterns(int pes, long index) {
  return pes * (pattern(0, index) + pattern(pes - 1, index)) / 2;
}

/// One row's measurement, as one PE sees it.
typedef struct {
  Arena* arena;
  int me, pes;
  int next, previous;  ///< This PE's neighbours in a ring.
  long iterations;     ///< How many have run so far, the warm-up included.
  long wrong;          ///< How many wrong values this PE has seen.
} Trial;

/// Expects the sum of every PE's `source` in `dest`.
static inline void check_large_sum(Trial* trial) {
  for (long i = 0; i < BLOCK_WORDS; i++) {
    trial->wrong += trial->arena->dest[i] != sum_of_patterns(trial->pes, i);
  }
}

typedef struct {
  const char* name;
  const char* summary;
  /// Runs the iterations from `begin` up to `end`. Their numbers go on from call to call.
  void (*run)(Trial* trial, long begin, long end);
  /// Called on every PE after the last run. NULL if `run` checks all that there is to check.
  void (*check)(Trial* trial);
  bool only_pe_0_runs;
  bool also_on_globals;
  bool round_trip;  ///< Report half of an iteration.
} Row;

/// Each list ends with a row that has no name.
extern const Row point_to_point_rows[];
extern const Row collective_rows[];
