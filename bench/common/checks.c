#include "checks.h"

void expect_source(Trial* trial, const long* found, long count, int pe, long first) {
  for (long i = 0; i < count; i++) trial->wrong += found[i] != pattern(pe, first + i);
}

void expect_sums(Trial* trial, int pes, long first) {
  for (long i = 0; i < trial->words; i++) {
    trial->wrong += trial->arena->dest[i] != sum_of_patterns(pes, first + i);
  }
}

void check_word_counted(Trial* trial) {
  if (is_target(trial)) trial->wrong += *trial->arena->word != trial->iterations;
}

// Puts with no fence between them may land in any order, so any of the values may remain.
void check_streamed_word(Trial* trial) {
  const long word = *trial->arena->word;
  if (is_target(trial)) trial->wrong += word < 1 || word > trial->iterations;
}

void check_random_add(Trial* trial) {
  long sum = 0;
  for (long i = 0; i < BLOCK_WORDS; i++) sum += trial->arena->dest[i];
  trial->wrong += sum != trial->iterations;
}

void check_lock(Trial* trial) {
  if (trial->me == 0) trial->wrong += *trial->arena->word != trial->pes * trial->iterations;
}

void check_put(Trial* trial) {
  if (is_target(trial)) expect_source(trial, trial->arena->dest, trial->words, 0, 0);
}

void check_get(Trial* trial) {
  if (trial->me == 0) expect_source(trial, trial->arena->dest, trial->words, trial->next, 0);
}

// Libraries differ on whether the root gets a copy.
void check_broadcast(Trial* trial) {
  if (trial->me != 0) expect_source(trial, trial->arena->dest, trial->words, 0, 0);
}

// A sum of one word changes its source, and is checked as it runs.
void check_sum(Trial* trial) {
  if (trial->words > 1) expect_sums(trial, trial->pes, 0);
}

void check_scan(Trial* trial) { expect_sums(trial, trial->me + 1, 0); }

static void expect_part_of_each(Trial* trial, long first) {
  for (int pe = 0; pe < trial->pes; pe++) {
    expect_source(trial, &trial->arena->dest[pe * trial->words], trial->words, pe, first);
  }
}

void check_gather(Trial* trial) { expect_part_of_each(trial, 0); }
void check_alltoall(Trial* trial) { expect_part_of_each(trial, trial->me * trial->words); }
