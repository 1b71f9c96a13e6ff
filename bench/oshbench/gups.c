// Random updates: each PE xors values into a table that is spread over all PEs.

#include "../common/random.h"
#include "rows.h"

typedef struct {
  int pe;
  long index;
  unsigned long value;
} Update;

// A function of its number, so that any PE can work out another's updates.
static Update update_of(const Trial* trial, int origin, long number) {
  uint64_t random = next_random(pattern(origin, number));
  random = next_random(random ^ (random >> 32));
  const uint64_t high = random >> 32, low = (random ^ high) & UINT32_MAX;
  return (Update){(int)(high * trial->pes >> 32), (long)(low * trial->words >> 32), random};
}

static void run_gups(Trial* trial, long begin, long end) {
  unsigned long* table = (unsigned long*)trial->arena->dest;
  for (long i = begin; i < end; i++) {
    const Update update = update_of(trial, trial->me, i);
    shmem_ulong_atomic_xor(&table[update.index], update.value, update.pe);
  }
  shmem_quiet();
}

// Applying every update a second time leaves zero, unless one was lost or misplaced.
static void check_gups(Trial* trial) {
  unsigned long* table = (unsigned long*)trial->arena->dest;
  for (int origin = 0; origin < trial->pes; origin++) {
    for (long i = 0; i < trial->iterations; i++) {
      const Update update = update_of(trial, origin, i);
      if (update.pe == trial->me) table[update.index] ^= update.value;
    }
  }
  for (long i = 0; i < trial->words; i++) trial->wrong += table[i] != 0;
}

const Row gups_rows[] = {
    {"gups", "one random xor from every PE; the size is each PE's table", run_gups, check_gups,
     .sizes = "1m", .also_on_globals = true, .size_is_not_moved = true},
    {0},
};
