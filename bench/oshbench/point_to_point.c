// The rows for puts, gets and atomics. Most go from PE 0 to the next PE, which waits in a barrier.

#include <shmem.h>
#include <stdint.h>
#include <string.h>

#include "../common/row.h"

enum { STRIDED_WORDS = 1024, STRIDE = 2 };

static bool is_target(const Trial* trial) { return trial->previous == 0; }

static void run_p(Trial* trial, long begin, long end) {
  long* word = &trial->arena->word;
  const int pe = trial->next;
  for (long i = begin; i < end; i++) shmem_long_p(word, i + 1, pe);
  shmem_quiet();
}

// Puts with no fence between them may land in any order, so any of the values may remain.
static void check_p(Trial* trial) {
  const long word = trial->arena->word;
  if (is_target(trial)) trial->wrong += word < 1 || word > trial->iterations;
}

static void run_p_quiet(Trial* trial, long begin, long end) {
  long* word = &trial->arena->word;
  const int pe = trial->next;
  for (long i = begin; i < end; i++) {
    shmem_long_p(word, i + 1, pe);
    shmem_quiet();
  }
}

static void check_word_counted(Trial* trial) {
  if (is_target(trial)) trial->wrong += trial->arena->word != trial->iterations;
}

static void run_g(Trial* trial, long begin, long end) {
  const long* source = trial->arena->source;
  const int pe = trial->next;
  const long expected = pattern(pe, 0);
  long wrong = 0;
  for (long i = begin; i < end; i++) wrong += shmem_long_g(source, pe) != expected;
  trial->wrong += wrong;
}

static void run_fetch_add(Trial* trial, long begin, long end) {
  long* word = &trial->arena->word;
  const int pe = trial->next;
  long wrong = 0;
  for (long i = begin; i < end; i++) wrong += shmem_long_atomic_fetch_add(word, 1, pe) != i;
  trial->wrong += wrong;
}

static void run_random_add(Trial* trial, long begin, long end) {
  long* table = trial->arena->dest;
  const int pe = trial->next;
  uint64_t random = begin + pe;
  for (long i = begin; i < end; i++) {
    random = random * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator.
    shmem_long_atomic_add(&table[(random >> 40) % BLOCK_WORDS], 1, pe);
  }
  shmem_quiet();
}

static void check_random_add(Trial* trial) {
  long sum = 0;
  for (long i = 0; i < BLOCK_WORDS; i++) sum += trial->arena->dest[i];
  trial->wrong += sum != trial->iterations;
}

static void run_ping_pong(Trial* trial, long begin, long end) {
  long* word = &trial->arena->word;
  const int pe = trial->next;
  if (trial->me == 0) {
    for (long i = begin; i < end; i++) {
      shmem_long_p(word, i + 1, pe);
      shmem_long_wait_until(word, SHMEM_CMP_EQ, i + 1);
    }
  } else if (is_target(trial)) {
    for (long i = begin; i < end; i++) {
      shmem_long_wait_until(word, SHMEM_CMP_EQ, i + 1);
      shmem_long_p(word, i + 1, 0);
    }
  }
}

static void run_put(Trial* trial, long begin, long end) {
  for (long i = begin; i < end; i++) {
    shmem_long_put(trial->arena->dest, trial->arena->source, BLOCK_WORDS, trial->next);
    shmem_quiet();
  }
}

static void expect_block_of_pe_0(Trial* trial) {
  for (long i = 0; i < BLOCK_WORDS; i++) trial->wrong += trial->arena->dest[i] != pattern(0, i);
}

static void check_put(Trial* trial) {
  if (is_target(trial)) expect_block_of_pe_0(trial);
}

static void run_memcpy(Trial* trial, long begin, long end) {
  // Through a volatile pointer, so that the compiler neither inlines nor drops a copy.
  void* (*volatile copy)(void*, const void*, size_t) = memcpy;
  Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) copy(arena->dest, arena->source, sizeof arena->dest);
}

static void check_memcpy(Trial* trial) {
  if (trial->me == 0) expect_block_of_pe_0(trial);
}

static void run_iput(Trial* trial, long begin, long end) {
  Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    shmem_long_iput(arena->dest, arena->source, STRIDE, 1, STRIDED_WORDS, trial->next);
    shmem_quiet();
  }
}

static void check_iput(Trial* trial) {
  if (!is_target(trial)) return;
  for (long i = 0; i < BLOCK_WORDS; i++) {
    const bool written = i % STRIDE == 0 && i / STRIDE < STRIDED_WORDS;
    trial->wrong += trial->arena->dest[i] != (written ? pattern(0, i / STRIDE) : 0);
  }
}

const Row point_to_point_rows[] = {
    {"p", "p, streamed", run_p, check_p, .only_pe_0_runs = true, .also_on_globals = true},
    {"p_quiet", "p and quiet", run_p_quiet, check_word_counted, .only_pe_0_runs = true,
     .also_on_globals = true},
    {"g", "g", run_g, NULL, .only_pe_0_runs = true, .also_on_globals = true},
    {"fetch_add", "atomic fetch-add", run_fetch_add, check_word_counted, .only_pe_0_runs = true,
     .also_on_globals = true},
    {"random_add", "atomic add at random in 1 MiB, from every PE", run_random_add, check_random_add,
     .also_on_globals = true},
    {"ping_pong", "p and wait_until, one way", run_ping_pong, check_word_counted,
     .also_on_globals = true, .round_trip = true},
    {"put_1m", "put of 1 MiB and quiet", run_put, check_put, .only_pe_0_runs = true,
     .also_on_globals = true},
    {"memcpy_1m", "local memcpy of 1 MiB, the yardstick for the put", run_memcpy, check_memcpy,
     .only_pe_0_runs = true, .also_on_globals = true},
    {"iput_1k", "iput of 1,024 longs to every second word, and quiet", run_iput, check_iput,
     .only_pe_0_runs = true},
    {0},
};
