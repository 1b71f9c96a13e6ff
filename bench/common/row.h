// What a row of the benchmark is, and the memory that it works on.
#pragma once

#include <stdbool.h>

enum { BLOCK_WORDS = (1 << 20) / sizeof(long), PAGE_BYTES = 4096 };
// Processors fetch cache lines in pairs.
enum { LINE_PAIR_BYTES = 128, LINE_PAIR_WORDS = LINE_PAIR_BYTES / sizeof(long) };
enum { MAX_BURST = 64, MAX_THREADS = 64 };

/// Laid out and aligned alike in each kind of memory.
/// A trial starts with `source` filled by `pattern`, and zero in the rest.
typedef struct {
  long *source, *dest;
  long *word, *other_word, *lock;  ///< Each in a pair of cache lines of its own.
} Arena;

/// `words` is the length of `source` and of `dest`, in whole pages.
#define ARENA_BYTES(words) (2 * (words) * sizeof(long) + PAGE_BYTES)

static inline Arena arena_in(long* memory, long words) {
  long* flags = memory + 2 * words;
  return (Arena){memory, memory + words, flags, flags + LINE_PAIR_WORDS,
                 flags + 2 * LINE_PAIR_WORDS};
}

/// Never zero, and different for each PE and index.
static inline long pattern(int pe, long index) { return ((long)pe << 32) + index + 1; }

static inline long sum_of_patterns(int pes, long index) {
  return pes * (pattern(0, index) + pattern(pes - 1, index)) / 2;
}

/// One row's measurement, as one PE sees it.
typedef struct {
  const Arena* arena;
  long words;  ///< The size that is being measured.
  long span;   ///< How many words of `source` and `dest` are ready for use.
  int threads;
  int me, pes;
  int next, previous;  ///< This PE's neighbours in a ring.
  long iterations;     ///< How many have run so far, the warm-up included.
  long uncounted_ns;   ///< The part of a run that its row leaves out of the result.
  long wrong;          ///< How many wrong values this PE has seen.
} Trial;

/// Whether this is the PE that PE 0 sends to.
static inline bool is_target(const Trial* trial) { return trial->previous == 0; }

typedef struct {
  const char* name;
  const char* summary;
  /// Runs the iterations from `begin` up to `end`. Their numbers go on from call to call.
  void (*run)(Trial* trial, long begin, long end);
  /// Called on every PE after the last run. NULL if `run` checks all that there is to check.
  void (*check)(Trial* trial);
  /// Called on every PE before the first run, unless it is NULL.
  void (*prepare)(Trial* trial);
  /// The default sizes, as --sizes takes them. NULL if the row has no size, and spans a block.
  const char* sizes;
  /// How many words of `source` and `dest` a size needs. NULL if just that size.
  long (*span)(long words, int pes);
  /// How many operations an iteration has, if it is a burst of a fixed length. Else zero.
  long burst;
  const char* unavailable;  ///< Why this library cannot offer the row, or NULL.
  bool only_pe_0_runs;
  bool also_on_globals;
  bool round_trip;         ///< Report half of an iteration.
  bool size_is_not_moved;  ///< So there is no bandwidth to report.
  bool needs_two_pes;
  bool needs_threads;
  bool times_start;  ///< Report how long the library took to start, and run nothing.
} Row;

#define WIDE_SIZES "8,64,512,4k,32k,256k,1m"
/// For rows that go word by word, or whose memory grows with the number of PEs.
#define SMALL_SIZES "8,512,8k,32k"

static inline long span_of_all_pes(long words, int pes) { return words * pes; }

/// How many transfers are in flight at once, each with a place of its own in the arena.
static inline long burst_length(long words) {
  if (words >= BLOCK_WORDS) return 1;
  return BLOCK_WORDS / words < MAX_BURST ? BLOCK_WORDS / words : MAX_BURST;
}

static inline long span_of_burst(long words, int pes) {
  (void)pes;
  return words * burst_length(words);
}
