// The rows for non-blocking collectives. Each is to be set against the blocking row of its name.

#include <stddef.h>
#include <time.h>

#include "../common/library.h"
#include "../common/measure.h"
#include "rows.h"
#include "world.h"

#ifdef FARSIDE_VERSION_STRING
#include <shmemx.h>
#endif

#ifdef SHMEMX_REQ_INVALID

typedef int Start(shmem_team_t, long*, const long*, size_t, shmemx_req_h*);

static void start_and_wait(Start* start, const Trial* trial, long times) {
  const Arena* arena = trial->arena;
  for (long i = 0; i < times; i++) {
    shmemx_req_h request;
    start(SHMEM_TEAM_WORLD, arena->dest, arena->source, trial->words, &request);
    shmemx_req_wait(&request);
  }
}

static void run_sum(Trial* trial, long begin, long end) {
  start_and_wait(shmemx_long_sum_reduce_nb, trial, end - begin);
}

static void run_fcollect(Trial* trial, long begin, long end) {
  start_and_wait(shmemx_long_fcollect_nb, trial, end - begin);
}

static void run_alltoall(Trial* trial, long begin, long end) {
  start_and_wait(shmemx_long_alltoall_nb, trial, end - begin);
}

static void run_broadcast(Trial* trial, long begin, long end) {
  const Arena* arena = trial->arena;
  for (long i = begin; i < end; i++) {
    shmemx_req_h request;
    shmemx_long_broadcast_nb(SHMEM_TEAM_WORLD, arena->dest, arena->source, trial->words, 0,
                             &request);
    shmemx_req_wait(&request);
    shmem_barrier_all();
  }
}

static long blocking_sum_ns;

// The least of a few rounds, so that a lost time slice does not lengthen the sleep.
static void time_blocking_sum(Trial* trial) {
  enum { ROUNDS = 5, SUMS = 8 };
  for (int round = 0; round < ROUNDS; round++) {
    const long start = now_ns();
    for (int i = 0; i < SUMS; i++)
      world_sum(trial->arena->dest, trial->arena->source, trial->words);
    const long each = max_over_pes(now_ns() - start) / SUMS;
    if (round == 0 || each < blocking_sum_ns) blocking_sum_ns = each;
  }
  for (long i = 0; i < trial->words; i++) trial->arena->dest[i] = 0;
}

static void run_exposed_sum(Trial* trial, long begin, long end) {
  const Arena* arena = trial->arena;
  const struct timespec time = {blocking_sum_ns / 1000000000, blocking_sum_ns % 1000000000};
  for (long i = begin; i < end; i++) {
    shmemx_req_h request;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, arena->dest, arena->source, trial->words, &request);
    const long start = now_ns();
    nanosleep(&time, NULL);
    trial->uncounted_ns += now_ns() - start;
    shmemx_req_wait(&request);
  }
}

#define RUN(function) .run = (function)
#define RUN_EXPOSED_SUM .run = run_exposed_sum, .prepare = time_blocking_sum
#else
#define RUN(function) .unavailable = "it needs non-blocking collectives"
#define RUN_EXPOSED_SUM RUN(run_exposed_sum)
#endif

static void check_every_sum(Trial* trial) { expect_sums(trial, trial->pes, 0); }

const Row nonblocking_rows[] = {
    {"broadcast_nb", "broadcast_nb, req_wait and barrier_all", RUN(run_broadcast),
     .check = check_broadcast, .sizes = "8,64k,1m"},
    {"sum_nb", "sum_reduce_nb of longs, and req_wait", RUN(run_sum), .check = check_every_sum,
     .sizes = "8,64k,1m"},
    {"fcollect_nb", "fcollect_nb and req_wait", RUN(run_fcollect), .check = check_gather,
     .sizes = "8,32k", .span = span_of_all_pes},
    {"alltoall_nb", "alltoall_nb and req_wait", RUN(run_alltoall), .check = check_alltoall,
     .sizes = "8,32k", .span = span_of_all_pes},
    {"sum_exposed", "what sum_nb still takes around a sleep as long as a blocking sum",
     RUN_EXPOSED_SUM, .check = check_every_sum, .sizes = "1m", .size_is_not_moved = true},
    {0},
};
