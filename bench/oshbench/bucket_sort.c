// A bucket sort of the numbers below `pes * words`, shuffled anew in each iteration.
// Each PE starts with `words` of them, and ends with the `words` that its bucket covers.

#include <string.h>

#include "rows.h"

// Multiplying by a prime shuffles the numbers below any count that it does not divide.
static long key_of(const Trial* trial, long index, long iteration) {
  const unsigned long prime = 2654435761, position = trial->me * trial->words + index;
  return (long)((position * prime + iteration) % (trial->pes * trial->words));
}

/// Groups this PE's keys in `source`, and sets where each PE's group ends.
static void group_keys(const Trial* trial, long iteration, long* ends) {
  const long words = trial->words;
  long counts[trial->pes];
  memset(counts, 0, sizeof counts);
  for (long i = 0; i < words; i++) counts[key_of(trial, i, iteration) / words]++;
  for (int pe = 0; pe < trial->pes; pe++) ends[pe] = pe ? ends[pe - 1] + counts[pe - 1] : 0;
  for (long i = 0; i < words; i++) {
    const long key = key_of(trial, i, iteration);
    trial->arena->source[ends[key / words]++] = key;
  }
}

static void send_keys(Trial* trial, const long* ends) {
  const Arena* arena = trial->arena;
  for (int turn = 0; turn < trial->pes; turn++) {
    const int pe = (trial->me + turn) % trial->pes;
    const long first = pe ? ends[pe - 1] : 0, count = ends[pe] - first;
    if (count == 0) continue;
    const long place = shmem_long_atomic_fetch_add(arena->word, count, pe);
    if (place < 0 || place + count > trial->words) {
      trial->wrong++;
    } else {
      shmem_long_put(&arena->dest[place], &arena->source[first], count, pe);
    }
  }
}

/// A counting sort of `dest`. It leaves out keys that belong to another PE, and returns the rest.
static long sort_bucket(const Trial* trial) {
  const long words = trial->words, least = trial->me * words;
  long *keys = trial->arena->dest, *counts = trial->arena->source;
  memset(counts, 0, words * sizeof(long));
  for (long i = 0; i < words; i++) {
    if (keys[i] >= least && keys[i] < least + words) counts[keys[i] - least]++;
  }
  long sorted = 0;
  for (long i = 0; i < words; i++) {
    for (long copy = 0; copy < counts[i]; copy++) keys[sorted++] = least + i;
  }
  return sorted;
}

static void run_bucket_sort(Trial* trial, long begin, long end) {
  long* keys = trial->arena->dest;
  long ends[trial->pes];
  for (long iteration = begin; iteration < end; iteration++) {
    group_keys(trial, iteration, ends);
    send_keys(trial, ends);
    shmem_barrier_all();

    trial->wrong += sort_bucket(trial) != trial->words;
    for (long i = 0; i < trial->words; i++) {
      trial->wrong += keys[i] != trial->me * trial->words + i;
      keys[i] = -1;  // So that an old key cannot stand in for one that is lost.
    }
    *trial->arena->word = 0;
    shmem_barrier_all();
  }
}

const Row bucket_sort_rows[] = {
    {"bucket_sort", "a whole sort and its check; the size is each PE's keys", run_bucket_sort,
     .sizes = "4k,256k", .also_on_globals = true},
    {0},
};
