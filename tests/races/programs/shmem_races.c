// OpenSHMEM's races, for three PEs.
#include <pthread.h>
#include <shmemx.h>
#include <sys/resource.h>

#include "cases.h"

long ghost[4];
static long x, y, flag, answer, lock, other_lock;
static long array[4096];
static uint64_t signal_word;

static void await(long* word, long value) { shmem_long_wait_until(word, SHMEM_CMP_GE, value); }

static void barrier_if_cured(void) {
  if (cured) shmem_barrier_all();
}

// ---- Nothing orders the two ----

static void put_and_load(void) {
  if (on(0)) shmem_long_p(&x, 1, 1);
  barrier_if_cured();
  if (on(1)) sink = x;
}

static void put_and_put(void) {
  if (on(0)) shmem_long_p(&x, 1, 1);
  barrier_if_cured();
  if (on(2)) shmem_long_p(&x, 2, 1);
}

static void put_and_get(void) {
  if (on(0)) shmem_long_p(&x, 1, 1);
  barrier_if_cured();
  if (on(2)) sink = shmem_long_g(&x, 1);
}

static void get_and_store(void) {
  if (on(0)) sink = shmem_long_g(&x, 1);
  barrier_if_cured();
  if (on(1)) x = 1;
}

static void get_and_memset(void) {
  if (on(0)) sink = shmem_long_g(&array[3000], 1);
  if (on(1)) memset(array, 1, (cured ? 3000 : 3001) * sizeof(long));
}

static void neighbouring_bytes(void) {
  if (on(0)) shmem_putmem((char*)&x, "ab", cured ? 1 : 2, 1);
  if (on(2)) shmem_putmem((char*)&x + 1, "c", 1, 1);
}

static void strides(void) {
  const long values[100] = {0};
  if (on(0)) shmem_long_iput(array, values, 2, 1, 100, 1);
  if (on(2)) shmem_long_iput(array + 1, values, cured ? 2 : 3, 1, 100, 1);
}

static void heap_block(void) {
  long* block = shmem_calloc(8, sizeof(long));
  if (on(0)) shmem_long_p(&block[5], 1, 1);
  if (on(1)) block[cured ? 4 : 5] = 2;
  shmem_free(block);
}

static void through_pointer(void) {
  long* theirs = shmem_ptr(&x, 1);
  if (on(0)) theirs ? (void)(*theirs = 1) : shmem_long_p(&x, 1, 1);
  barrier_if_cured();
  if (on(1)) sink = x;
}

static void team_block(void) {
  long* block = shmemx_team_malloc(SHMEM_TEAM_WORLD, 8 * sizeof(long));
  long* theirs = shmem_ptr(block, 1);
  if (on(0)) theirs ? (void)(theirs[5] = 1) : shmem_long_p(&block[5], 1, 1);
  if (on(1)) block[cured ? 4 : 5] = 2;
  shmemx_team_free(SHMEM_TEAM_WORLD, block);
}

static void registered_buffer(void) {
  long* memory = calloc(8, sizeof(long));
  long* buffer = memory + me;
  shmemx_register(SHMEM_TEAM_WORLD, buffer, 4 * sizeof(long));
  if (on(0)) shmem_long_p(&buffer[3], 1, 1);
  if (on(1)) buffer[cured ? 2 : 3] = 2;
  shmemx_unregister(SHMEM_TEAM_WORLD, buffer);
  free(memory);
}

static void meant_in_team_block(void) {
  long* block = shmemx_team_malloc(SHMEM_TEAM_WORLD, sizeof(long));
  if (cured && me == 0) shmemx_allow_races(block, sizeof(long));
  shmemx_register(SHMEM_TEAM_WORLD, block, sizeof(long));
  shmemx_unregister(SHMEM_TEAM_WORLD, block);
  if (me != 1 && on(me)) shmem_long_p(block, me, 1);
}

// ---- Atomics ----

static void atomic_and_put(void) {
  if (on(0)) shmem_long_atomic_add(&x, 1, 1);
  if (on(2)) cured ? shmem_long_atomic_set(&x, 5, 1) : shmem_long_p(&x, 5, 1);
}

static void atomic_and_load(void) {
  if (on(0)) shmem_long_atomic_inc(&x, 1);
  if (on(1)) sink = cured ? shmem_long_atomic_fetch(&x, 1) : x;
}

static void atomic_types(void) {
  if (on(0)) sink = shmem_long_atomic_fetch_add(&x, 1, 1);
  if (on(2))
    sink = cured ? shmem_long_atomic_fetch_inc(&x, 1) : shmem_int_atomic_fetch_inc((int*)&x, 1);
}

static void atomic_domains(void) {
  shmem_ctx_t ctx;
  shmem_team_create_ctx(cured ? SHMEM_TEAM_WORLD : SHMEM_TEAM_SHARED, 0, &ctx);
  if (on(0)) shmem_ctx_long_atomic_inc(ctx, &x, 0);
  if (on(2)) shmem_long_atomic_inc(&x, 0);
}

static void signal_operators(void) {
  if (on(0)) shmem_long_put_signal(&x, &answer, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, 1);
  const int op = cured ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
  if (on(2)) shmem_long_put_signal(&y, &answer, 1, &signal_word, 1, op, 1);
}

// ---- The buffers of unfinished operations ----

static void result_before_quiet(void) {
  long result = 0;
  if (!on(0)) return;
  shmem_long_get_nbi(&result, &x, 1, 1);
  cured ? shmem_quiet() : shmem_fence();
  sink = result;
  shmem_quiet();
}

static void source_before_quiet(void) {
  long* source = calloc(1, sizeof(long));
  if (on(0)) {
    shmem_long_put_nbi(&x, source, 1, 1);
    sink = *source;
    if (cured) shmem_quiet();
    *source = sink;
  }
  shmem_quiet();
  free(source);
}

static void result_sent_on(void) {
  long result = 0;
  if (!on(0)) return;
  shmem_long_atomic_fetch_nbi(&result, &x, 1);
  if (cured) shmem_quiet();
  shmem_long_put(&y, &result, 1, 2);
  shmem_quiet();
}

static void result_twice(void) {
  long results[2];
  for (int i = 0; i < 2 && on(0); i++) shmem_long_get_nbi(&results[cured ? i : 0], &x, 1, 1 + i);
  shmem_quiet();
}

// ---- Completion and its reach ----

static void sync_without_quiet(void) {
  const long edge = 7;
  if (on(0)) shmem_long_put(&ghost[2], &edge, 1, 1);
  if (cured) shmem_quiet();
  shmem_sync_all();
  if (on(1)) sink = ghost[2];
}

static void get_after_sync(void) {
  if (on(0)) shmem_long_p(&x, 1, 1);
  cured ? shmem_barrier_all() : shmem_sync_all();
  if (on(2)) sink = shmem_long_g(&x, 1);
}

static void two_puts(void) {
  if (!on(0)) return;
  shmem_long_p(&x, 1, 1);
  if (cured) shmem_fence();
  shmem_long_p(&x, 2, 1);
}

static void fence_before_get(void) {
  if (!on(0)) return;
  shmem_long_p(&x, 1, 1);
  cured ? shmem_quiet() : shmem_fence();
  sink = shmem_long_g(&x, 1);
}

static void fence_after_get(void) {
  long result = 0;
  if (!on(0)) return;
  shmem_long_get_nbi(&result, &x, 1, 1);
  cured ? shmem_quiet() : shmem_fence();
  shmem_long_p(&x, 1, 1);
  shmem_quiet();
}

static void quiet_of_other_context(void) {
  shmem_ctx_t ctx;
  shmem_ctx_create(0, &ctx);
  if (on(0)) shmem_ctx_long_p(ctx, &x, 1, 1);
  if (cured) shmem_ctx_quiet(ctx);
  shmem_barrier_all();
  if (on(2)) sink = shmem_long_g(&x, 1);
}

static void fence_of_other_context(void) {
  shmem_ctx_t ctx;
  shmem_ctx_create(0, &ctx);
  if (!on(0)) return;
  shmem_ctx_long_p(ctx, &x, 1, 1);
  shmem_ctx_fence(ctx);
  shmem_ctx_long_p(cured ? ctx : SHMEM_CTX_DEFAULT, &x, 2, 1);
}

static void quiet_of_other_pe(void) {
  const int quieted = cured ? 1 : 2;
  if (on(0)) shmem_long_p(&x, 1, 1);
  shmem_pe_quiet(&quieted, 1);
  shmem_sync_all();
  if (on(1)) sink = x;
}

// ---- Flags and signals ----

static void put_then_flag(int reader, void (*between)(void)) {
  if (!on(0)) return;
  shmem_long_p(&x, 1, 1);
  if (between) between();
  shmem_long_p(&flag, 1, reader);
}

static void flag_without_fence(void) {
  put_then_flag(1, cured ? shmem_fence : NULL);
  if (on(1)) await(&flag, 1), sink = x;
}

static void volatile_flag(void) {
  put_then_flag(1, cured ? shmem_fence : NULL);
  if (!on(1)) return;
  while (*(volatile long*)&flag == 0) continue;
  sink = shmem_long_g(&x, 1);
}

static void fence_to_third_pe(void) {
  put_then_flag(2, cured ? shmem_quiet : shmem_fence);
  if (on(2)) await(&flag, 1), sink = shmem_long_g(&x, 1);
}

static void flag_passed_on(void) {
  put_then_flag(1, cured ? shmem_fence : NULL);
  if (on(1)) await(&flag, 1), shmem_long_atomic_set(&flag, 1, 2);
  if (on(2)) await(&flag, 1), sink = shmem_long_g(&x, 1);
}

static void store_after_flag(void) {
  if (on(0)) {
    if (cured) x = 1;
    shmem_long_atomic_inc(&flag, 1);
    if (!cured) x = 1;
  }
  if (on(1)) await(&flag, 1), sink = shmem_long_g(&x, 0);
}

static void flag_fetched(void) {
  if (on(0)) {
    shmem_long_p(&x, 1, 1);
    if (cured) shmem_fence();
    shmem_long_atomic_inc(&flag, 1);
  }
  if (!on(2)) return;
  while (shmem_long_atomic_fetch(&flag, 1) == 0) continue;
  sink = shmem_long_g(&x, 1);
}

static void one_of_two_flags(void) {
  if (me != 1 && on(me)) {
    shmem_long_p(&array[me], 1, 1);
    shmem_fence();
    shmem_long_atomic_set(&ghost[me], 1, 1);
  }
  if (!on(1)) return;
  const int excluded[3] = {0, 1, !cured};
  shmem_long_wait_until_all(ghost, 3, excluded, SHMEM_CMP_EQ, 1);
  sink = array[0] + array[2];
}

static void signal_covers_own_data(void) {
  if (on(0)) {
    shmem_long_p(&y, 1, 1);
    if (cured) shmem_fence();
    shmem_long_put_signal_nbi(&x, &answer, 1, &signal_word, 1, SHMEM_SIGNAL_SET, 1);
  }
  if (on(1)) shmem_signal_wait_until(&signal_word, SHMEM_CMP_EQ, 1), sink = x + y;
}

static void answer_before_load(void) {
  for (long round = 1; round <= 3; round++) {
    if (on(0)) {
      shmem_long_put_signal(&x, &round, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, 1);
      await(&answer, round);
    }
    if (on(1)) {
      shmem_signal_wait_until(&signal_word, SHMEM_CMP_GE, (uint64_t)round);
      if (cured) sink = x;
      shmem_long_atomic_set(&answer, round, 0);
      if (!cured) sink = x;
    }
  }
}

// Nothing but the other's answer shows that a put has arrived. Past all that the detector keeps.
static void ping_pong(void) {
  for (long round = 1; round <= (cured ? 10000 : 2) && me < 2; round++) {
    if (me == 0) shmem_long_p(&flag, round, 1);
    while (cured && *(volatile long*)&flag < round) sched_yield();
    if (me == 1 && cured) shmem_long_p(&flag, round, 0);
  }
}

// More signals than the detector keeps, before the first wait.
static void many_signals(void) {
  enum { COUNT = 4000 };
  for (long i = 0; i < COUNT && me == 0; i++) {
    shmem_long_put_signal(&array[i], &i, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, 1);
  }
  if (!on(1)) return;
  if (cured) shmem_signal_wait_until(&signal_word, SHMEM_CMP_EQ, COUNT);
  for (long i = 0; i < COUNT; i++) sink = array[i];
}

// ---- Locks ----

static void increment(long* its_lock) {
  shmem_set_lock(its_lock);
  shmem_long_p(&x, shmem_long_g(&x, 1) + 1, 1);
  shmem_clear_lock(its_lock);
}

static void different_locks(void) {
  if (on(0)) increment(&lock);
  if (on(2)) increment(cured ? &lock : &other_lock);
}

static void outside_lock(void) {
  if (on(0)) increment(&lock);
  if (!on(1)) return;
  shmem_set_lock(&lock);
  if (cured) sink = x;
  shmem_clear_lock(&lock);
  if (!cured) sink = x;
}

// What was read under the lock shows who came first.
static void published_under_lock(void) {
  if (on(0)) {
    if (cured) y = 1;
    increment(&lock);
    if (!cured) y = 1;
  }
  for (long seen = 0; on(1) && seen == 0;) {
    shmem_set_lock(&lock);
    seen = x;
    shmem_clear_lock(&lock);
  }
  if (on(1)) sink = shmem_long_g(&y, 0);
}

// Of several locks, only those that are still held offer their earlier holders' past.
static void one_of_several_locks(void) {
  enum { LOCKS = 16, GUARD = 2 };
  static long locks[LOCKS];
  for (int i = 0; i < LOCKS && on(0); i++) {
    shmem_set_lock(&locks[i]);
    if (i == GUARD) shmem_long_p(&x, 1, 1);
    shmem_clear_lock(&locks[i]);
  }
  for (int i = 0; i < LOCKS && on(1); i++) shmem_set_lock(&locks[i]);
  for (int i = GUARD + cured; i < LOCKS && on(1); i++) shmem_clear_lock(&locks[i]);
  if (on(1)) sink = x;
  for (int i = 0; i < GUARD + cured && on(1); i++) shmem_clear_lock(&locks[i]);
}

static void lock_held_across_barrier(void) {
  if (on(0)) shmem_set_lock(&lock);
  barrier_if_cured();
  if (on(0)) x = 1, shmem_clear_lock(&lock);
  if (on(1)) shmem_set_lock(&lock), shmem_clear_lock(&lock), sink = shmem_long_g(&x, 0);
}

// ---- Teams and collectives ----

static void team_without_reader(void) {
  shmem_team_t team;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, cured ? 1 : 2, 2, NULL, 0, &team);
  if (on(0)) shmem_long_p(&x, 1, 1);
  shmem_quiet();
  if (team != SHMEM_TEAM_INVALID) shmem_team_sync(team);
  if (on(1)) sink = x;
}

static void broadcast_from_reader(void) {
  if (on(0)) x = 1;
  shmem_long_broadcast(SHMEM_TEAM_WORLD, &answer, &y, 1, cured ? 0 : 1);
  if (on(1)) sink = shmem_long_g(&x, 0);
}

static void scan_downwards(void) {
  const int writer = cured ? 0 : 2;
  if (on(writer)) x = 1;
  shmem_long_sum_inscan(SHMEM_TEAM_WORLD, &answer, &y, 1);
  if (on(1)) sink = shmem_long_g(&x, writer);
}

static void reduction_without_quiet(void) {
  if (on(0)) shmem_long_p(&x, 1, 1);
  if (cured) shmem_quiet();
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &answer, &y, 1);
  if (on(1)) sink = x;
}

static void result_of_reduction(void) {
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &x, &y, 1);
  barrier_if_cured();
  if (on(0)) sink = shmem_long_g(&x, 1);
}

static void result_before_wait(void) {
  shmemx_req_h request;
  shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &x, &y, 1, &request);
  while (cured && shmemx_req_test(&request) != 0) continue;
  if (on(1)) sink = x;
  shmemx_req_wait(&request);
}

// Requests may share a source, and one may work in place.
static void result_of_two_requests(void) {
  shmemx_req_h requests[3];
  shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &x, &y, 1, &requests[0]);
  shmemx_long_max_reduce_nb(SHMEM_TEAM_WORLD, cured ? &answer : &x, &y, 1, &requests[1]);
  shmemx_long_max_reduce_nb(SHMEM_TEAM_WORLD, array, array, 100, &requests[2]);
  for (int i = 0; i < 3; i++) shmemx_req_wait(&requests[i]);
}

static void put_to_source_in_flight(void) {
  shmemx_req_h request;
  shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &x, &y, 1, &request);
  shmemx_req_wait(&request);
  barrier_if_cured();
  if (on(0)) shmem_long_p(&y, 0, 1);
}

static void put_after_start(void) {
  shmemx_req_h request;
  if (cured && on(0)) shmem_long_p(&x, 1, 1), shmem_quiet();
  shmemx_team_sync_nb(SHMEM_TEAM_WORLD, &request);
  if (!cured && on(0)) shmem_long_p(&x, 1, 1), shmem_quiet();
  shmemx_req_wait(&request);
  if (on(2)) sink = shmem_long_g(&x, 1);
}

static void get_before_wait(void) {
  shmemx_req_h request;
  if (on(0)) shmem_long_p(&x, 1, 1), shmem_quiet();
  shmemx_team_sync_nb(SHMEM_TEAM_WORLD, &request);
  if (cured) shmemx_req_wait(&request);
  if (on(2)) sink = shmem_long_g(&x, 1);
  shmemx_req_wait(&request);
}

// ---- Meant races, and threads ----

static void meant(void) {
  shmemx_allow_races(array, (cured ? 64 : 63) * sizeof(long));
  for (int i = 0; i < 64; i++) shmem_long_p(&array[i], shmem_long_g(&array[i], 1) ^ me, 1);
}

// A PE that is done frees the table while the others still update it.
static void meant_until_freed(void) {
  for (int round = 0; round < 2; round++) {
    long* table = shmem_calloc(1, sizeof(long));
    if (cured || round == 0) shmemx_allow_races(table, sizeof(long));
    if (me != 1 && on(me)) shmem_long_p(table, me, 1);
    shmem_free(table);
  }
}

static void meant_flag(void) {
  long seen = 0;
  shmemx_allow_races(&flag, sizeof flag);
  shmem_barrier_all();
  put_then_flag(1, cured ? shmem_fence : NULL);
  while (on(2) && seen == 0) shmem_long_get_nbi(&seen, &flag, 1, 1), shmem_quiet();
  if (on(2)) sink = shmem_long_g(&x, 1);
}

static void flag_stored_through_pointer(void) {
  volatile long* theirs = shmem_ptr(&flag, 1);
  if (on(0)) {
    shmem_long_p(&x, 1, 1);
    if (cured) shmem_fence();
    theirs ? (void)(*theirs = 1) : shmem_long_p(&flag, 1, 1);
  }
  if (on(1)) await(&flag, 1), sink = x;
}

static void* store_in_thread(void* word) {
  *(long*)word = 1;
  return NULL;
}

static void store_by_thread(void) {
  pthread_t thread;
  if (on(1)) pthread_create(&thread, NULL, store_in_thread, &x), pthread_join(thread, NULL);
  barrier_if_cured();
  if (on(0)) sink = shmem_long_g(&x, 1);
}

static void* put_on_context(void* ctx) {
  shmem_ctx_long_p(ctx, &x, 1, me);
  return NULL;
}

static void private_context(void) {
  shmem_ctx_t ctx;
  pthread_t thread;
  shmem_ctx_create(cured ? SHMEM_CTX_SERIALIZED : SHMEM_CTX_PRIVATE, &ctx);
  pthread_create(&thread, NULL, put_on_context, ctx);
  pthread_join(thread, NULL);
  shmem_ctx_destroy(ctx);
}

static void* sync_team(void* team) {
  shmem_team_sync(team);
  return NULL;
}

// The other PEs stay away, so the first thread is still in its call when the second comes.
static void threads_in_collective(void) {
  shmem_team_t team;
  pthread_t thread;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 3, NULL, 0, &team);
  if (me != 0 && !cured) pause();
  pthread_create(&thread, NULL, sync_team, team);
  shmem_team_sync(cured ? SHMEM_TEAM_WORLD : team);
  pthread_join(thread, NULL);
}

static void overrun_of_global(void) {
  if (on(0)) shmem_long_put(&ghost[1], array, cured ? 3 : 4, 1);
}

static void two_races(void) {
  for (int round = 0; round < 5; round++) {
    put_and_put();
    get_and_memset();
    shmem_barrier_all();
  }
  if (on(0)) puts("went on");
}

static long resident_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Prints how much the memory has grown in the last two thirds. The first fills the tables.
static void long_run(void) {
  enum { ROUNDS = 9000 };
  long early = 0;
  for (long round = 0; round < ROUNDS; round++) {
    if (round == ROUNDS / 3) early = resident_kib();
    long* block = shmem_malloc(sizeof(long));
    shmem_long_put_signal_nbi(block, &round, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, (me + 1) % 3);
    shmem_signal_wait_until(&signal_word, SHMEM_CMP_GT, (uint64_t)round);
    array[round % 1024] = *block + shmem_long_atomic_fetch_inc(&y, 0);
    increment(&lock);
    shmem_free(block);
  }
  printf("%ld\n", resident_kib() - early);
}

int main(int count, char** arguments) {
  static const Case cases[] = {CASE(put_and_load),
                               CASE(put_and_put),
                               CASE(put_and_get),
                               CASE(get_and_store),
                               CASE(get_and_memset),
                               CASE(neighbouring_bytes),
                               CASE(strides),
                               CASE(heap_block),
                               CASE(through_pointer),
                               CASE(team_block),
                               CASE(registered_buffer),
                               CASE(meant_in_team_block),
                               CASE(atomic_and_put),
                               CASE(atomic_and_load),
                               CASE(atomic_types),
                               CASE(atomic_domains),
                               CASE(signal_operators),
                               CASE(result_before_quiet),
                               CASE(source_before_quiet),
                               CASE(result_sent_on),
                               CASE(result_twice),
                               CASE(sync_without_quiet),
                               CASE(get_after_sync),
                               CASE(two_puts),
                               CASE(fence_before_get),
                               CASE(fence_after_get),
                               CASE(quiet_of_other_context),
                               CASE(fence_of_other_context),
                               CASE(quiet_of_other_pe),
                               CASE(flag_without_fence),
                               CASE(volatile_flag),
                               CASE(fence_to_third_pe),
                               CASE(flag_passed_on),
                               CASE(store_after_flag),
                               CASE(flag_fetched),
                               CASE(one_of_two_flags),
                               CASE(signal_covers_own_data),
                               CASE(answer_before_load),
                               CASE(ping_pong),
                               CASE(many_signals),
                               CASE(different_locks),
                               CASE(outside_lock),
                               CASE(published_under_lock),
                               CASE(one_of_several_locks),
                               CASE(lock_held_across_barrier),
                               CASE(team_without_reader),
                               CASE(broadcast_from_reader),
                               CASE(scan_downwards),
                               CASE(reduction_without_quiet),
                               CASE(result_of_reduction),
                               CASE(result_before_wait),
                               CASE(result_of_two_requests),
                               CASE(put_to_source_in_flight),
                               CASE(put_after_start),
                               CASE(get_before_wait),
                               CASE(meant),
                               CASE(store_by_thread),
                               CASE(private_context),
                               CASE(threads_in_collective),
                               CASE(overrun_of_global),
                               CASE(meant_until_freed),
                               CASE(meant_flag),
                               CASE(flag_stored_through_pointer),
                               CASE(two_races),
                               CASE(long_run),
                               {NULL, NULL}};
  int provided;
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
  me = shmem_my_pe();
  if (count == 4) run_case(cases, arguments);
  shmem_finalize();
  return 0;
}
