#include "measure.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "library.h"

enum { SAMPLES = 11, MAX_GROWTH = 8 };

long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long words_of(const Case* c) { return c->bytes / (long)sizeof(long); }

long span_of(const Case* c) {
  if (!c->bytes) return BLOCK_WORDS;
  return c->row->span ? c->row->span(words_of(c), library_pes()) : words_of(c);
}

static Trial start_trial(const Case* c, const Arena* arena, int threads) {
  const int me = library_my_pe(), pes = library_pes();
  Trial trial = {arena,
                 words_of(c),
                 span_of(c),
                 threads,
                 me,
                 pes,
                 .next = (me + 1) % pes,
                 .previous = (me + pes - 1) % pes};
  memset(arena->dest, 0, trial.span * sizeof(long));
  *arena->word = *arena->other_word = 0;
  for (long i = 0; i < trial.span; i++) arena->source[i] = pattern(me, i);

  touch_next_pe(&trial);  // A page fault would mislead the warm-up.
  if (c->row->prepare) c->row->prepare(&trial);
  return trial;
}

typedef enum { WHOLE, COUNTED } Part;

/// The nanoseconds that the slowest PE took for `count` iterations.
static long sample(const Row* row, Trial* trial, long count, Part part) {
  const long begin = trial->iterations;
  trial->iterations += count;
  library_barrier();
  if (row->only_pe_0_runs && trial->me != 0) return max_over_pes(0);
  trial->uncounted_ns = 0;
  const long start = now_ns();
  row->run(trial, begin, begin + count);
  return max_over_pes(now_ns() - start - (part == COUNTED ? trial->uncounted_ns : 0));
}

/// Returns the number of iterations that fill a sample.
static long warm_up(const Row* row, Trial* trial, long sample_ns) {
  for (long count = 1;; count *= MAX_GROWTH) {
    // The better of two, so that a page fault or a lost time slice does not end the search.
    const long first = sample(row, trial, count, WHOLE);
    const long second = sample(row, trial, count, WHOLE);
    const long elapsed = first < second ? first : second;
    if (elapsed * MAX_GROWTH >= sample_ns) return count * sample_ns / elapsed + 1;
  }
}

static int compare(const void* left, const void* right) {
  const double a = *(const double*)left, b = *(const double*)right;
  return (a > b) - (a < b);
}

static long operations_in_iteration(const Row* row) {
  if (row->burst) return row->burst;
  return row->round_trip ? 2 : 1;
}

static Result take_samples(const Row* row, Trial* trial, long sample_ns) {
  const long count = warm_up(row, trial, sample_ns);
  const double operations = (double)(count * operations_in_iteration(row));

  double times[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    times[i] = (double)sample(row, trial, count, COUNTED) / operations;
  }
  qsort(times, SAMPLES, sizeof times[0], compare);
  return (Result){.median = times[SAMPLES / 2], .least = times[0], .most = times[SAMPLES - 1]};
}

static Result single_sample(long ns) {
  const double slowest = (double)max_over_pes(ns);
  return (Result){.median = slowest, .least = slowest, .most = slowest};
}

Result measure(const Case* c, const Arena* arena, const Conditions* conditions) {
  const Row* row = c->row;
  Trial trial = start_trial(c, arena, conditions->threads);
  Result result = row->times_start ? single_sample(conditions->start_ns)
                                   : take_samples(row, &trial, conditions->sample_ns);
  if (row->check) row->check(&trial);
  result.wrong = max_over_pes(trial.wrong) != 0;
  return result;
}
