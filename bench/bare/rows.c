// oshbench's rows of the same names, as plain loads and stores. A full fence stands for quiet.
// The words are volatile, so that the compiler merges no accesses.

#include <string.h>

#include "../common/checks.h"
#include "../common/library.h"
#include "../common/random.h"
#include "processes.h"

static void quiet(void) { atomic_thread_fence(memory_order_seq_cst); }

static void run_p(Trial* trial, long begin, long end) {
  volatile long* word = address_on(trial->next, trial->arena->word);
  for (long i = begin; i < end; i++) *word = i + 1;
  quiet();
}

static void run_p_quiet(Trial* trial, long begin, long end) {
  volatile long* word = address_on(trial->next, trial->arena->word);
  for (long i = begin; i < end; i++) {
    *word = i + 1;
    quiet();
  }
}

static void run_g(Trial* trial, long begin, long end) {
  const volatile long* source = address_on(trial->next, trial->arena->source);
  const long expected = pattern(trial->next, 0);
  long wrong = 0;
  for (long i = begin; i < end; i++) wrong += *source != expected;
  trial->wrong += wrong;
}

static void run_fetch_add(Trial* trial, long begin, long end) {
  volatile atomic_long* word = address_on(trial->next, trial->arena->word);
  long wrong = 0;
  for (long i = begin; i < end; i++) {
    wrong += atomic_fetch_add_explicit(word, 1, memory_order_relaxed) != i;
  }
  trial->wrong += wrong;
}

static void run_random_add(Trial* trial, long begin, long end) {
  volatile atomic_long* table = address_on(trial->next, trial->arena->dest);
  uint64_t random = begin + trial->next;
  for (long i = begin; i < end; i++) {
    random = next_random(random);
    atomic_fetch_add_explicit(&table[(random >> 40) % BLOCK_WORDS], 1, memory_order_relaxed);
  }
  quiet();
}

// Each release pairs with the acquire in the other process's wait.
static void run_ping_pong(Trial* trial, long begin, long end) {
  if (trial->me > 1) return;
  const bool serves = trial->me == 0;
  const atomic_long* mine = address_on(trial->me, trial->arena->word);
  atomic_long* theirs = address_on(serves ? trial->next : 0, trial->arena->word);
  for (long i = begin; i < end; i++) {
    if (serves) atomic_store_explicit(theirs, i + 1, memory_order_release);
    wait_for_at_least(mine, i + 1);
    if (!serves) atomic_store_explicit(theirs, i + 1, memory_order_release);
  }
}

static void run_put(Trial* trial, long begin, long end) {
  long* dest = address_on(trial->next, trial->arena->dest);
  for (long i = begin; i < end; i++) {
    memcpy(dest, trial->arena->source, trial->words * sizeof(long));
    quiet();
  }
}

static void run_barrier(Trial* trial, long begin, long end) {
  (void)trial;
  for (long i = begin; i < end; i++) library_barrier();
}

// A barrier that let a process through early would show it a word that is not yet written.
static void check_barrier(Trial* trial) {
  long* theirs = address_on(trial->next, trial->arena->dest);
  for (long i = 0; i < 100; i++) {
    theirs[i] = pattern(trial->me, i);
    library_barrier();
    trial->wrong += trial->arena->dest[i] != pattern(trial->previous, i);
  }
}

/// A process's place in the queue of a lock. The lock is the number of the last one, from 1 up.
typedef struct {
  atomic_long successor, granted;
} Seat;

static Seat* seat_of(const Trial* trial, long number) {
  return address_on((int)number - 1, trial->arena->other_word);
}

// Mellor-Crummey and Scott's lock. Each release pairs with the acquire in another process's wait.
static void run_lock(Trial* trial, long begin, long end) {
  atomic_long* tail = address_on(0, trial->arena->lock);
  volatile long* word = address_on(0, trial->arena->word);
  const long own = trial->me + 1;
  Seat* seat = seat_of(trial, own);
  for (long i = begin; i < end; i++) {
    atomic_store_explicit(&seat->successor, 0, memory_order_relaxed);
    atomic_store_explicit(&seat->granted, 0, memory_order_relaxed);
    const long predecessor = atomic_exchange(tail, own);
    if (predecessor != 0) {
      atomic_store_explicit(&seat_of(trial, predecessor)->successor, own, memory_order_release);
      wait_for_at_least(&seat->granted, 1);
    }
    *word = *word + 1;
    quiet();
    long last = own;
    if (seat->successor == 0 && atomic_compare_exchange_strong(tail, &last, 0)) continue;
    wait_for_at_least(&seat->successor, 1);
    atomic_store_explicit(&seat_of(trial, seat->successor)->granted, 1, memory_order_release);
  }
}

const Row bare_rows[] = {
    {"p", "a store, streamed", run_p, check_streamed_word, .only_pe_0_runs = true},
    {"p_quiet", "a store and a full fence", run_p_quiet, check_word_counted,
     .only_pe_0_runs = true},
    {"g", "a load", run_g, NULL, .only_pe_0_runs = true},
    {"fetch_add", "atomic fetch-add", run_fetch_add, check_word_counted, .only_pe_0_runs = true},
    {"random_add", "atomic add at random in 1 MiB, from every process", run_random_add,
     .check = check_random_add},
    {"ping_pong", "a store and a spin, one way", run_ping_pong, check_word_counted,
     .round_trip = true},
    {"put", "memcpy and a full fence", run_put, check_put, .sizes = WIDE_SIZES,
     .only_pe_0_runs = true},
    {"barrier_all", "each process raises a flag, and waits for the others'", run_barrier,
     .check = check_barrier},
    {"lock", "a queue lock around an increment, from every process", run_lock, .check = check_lock},
    {0},
};
