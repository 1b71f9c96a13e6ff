// The rows for messages and atomics. They go between ranks 0 and 1, while any others wait.

#include <mpi.h>

#include "../common/row.h"
#include "window.h"

enum { PAGE_WORDS = PAGE_BYTES / sizeof(long), BURST = 64 };

// The last word of each message is the iteration's number, which shows a stale or short one.
static void ping_pong(Trial* trial, long begin, long end, int words) {
  if (trial->me > 1) return;
  const int peer = 1 - trial->me;
  long *source = trial->arena->source, *dest = trial->arena->dest;
  for (long i = begin; i < end; i++) {
    source[words - 1] = i + 1;
    if (peer == 1) MPI_Send(source, words, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(dest, words, MPI_LONG, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (peer == 0) MPI_Send(source, words, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    trial->wrong += dest[words - 1] != i + 1;
  }
}

static void expect_peers_words(Trial* trial, int words) {
  if (trial->me > 1) return;
  for (long i = 0; i < words - 1; i++) {
    trial->wrong += trial->arena->dest[i] != pattern(1 - trial->me, i);
  }
}

static void run_word(Trial* trial, long begin, long end) { ping_pong(trial, begin, end, 1); }
static void run_page(Trial* trial, long begin, long end) {
  ping_pong(trial, begin, end, PAGE_WORDS);
}
static void run_block(Trial* trial, long begin, long end) {
  ping_pong(trial, begin, end, BLOCK_WORDS);
}
static void check_page(Trial* trial) { expect_peers_words(trial, PAGE_WORDS); }
static void check_block(Trial* trial) { expect_peers_words(trial, BLOCK_WORDS); }

// The receiver answers each burst, so that the sender cannot bury it in unexpected messages.
static void run_stream(Trial* trial, long begin, long end) {
  if (trial->me > 1) return;
  long words[BURST];
  MPI_Request requests[BURST];
  MPI_Status statuses[BURST];
  for (long first = begin; first < end; first += BURST) {
    const int count = end - first < BURST ? (int)(end - first) : BURST;
    if (trial->me == 0) {
      for (int i = 0; i < count; i++) {
        words[i] = first + i + 1;
        MPI_Isend(&words[i], 1, MPI_LONG, 1, 0, MPI_COMM_WORLD, &requests[i]);
      }
      MPI_Waitall(count, requests, statuses);
      MPI_Recv(words, 0, MPI_LONG, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      for (int i = 0; i < count; i++) {
        MPI_Irecv(&words[i], 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, &requests[i]);
      }
      MPI_Waitall(count, requests, statuses);
      MPI_Send(words, 0, MPI_LONG, 0, 0, MPI_COMM_WORLD);
      for (int i = 0; i < count; i++) trial->wrong += words[i] != first + i + 1;
    }
  }
}

static void run_fetch_and_op(Trial* trial, long begin, long end) {
  const long one = 1;
  for (long i = begin; i < end; i++) {
    long old = -1;
    MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, 0, MPI_SUM, counter_window);
    MPI_Win_flush(1, counter_window);
    trial->wrong += old != i;
  }
}

const Row point_to_point_rows[] = {
    {"one_way_8", "Send and Recv of 8 bytes, one way", .run = run_word, .round_trip = true},
    {"one_way_4k", "the same with 4 KiB", run_page, check_page, .round_trip = true},
    {"one_way_1m", "the same with 1 MiB", run_block, check_block, .round_trip = true},
    {"isend_8", "Isend of 8 bytes, streamed in bursts of 64", .run = run_stream},
    {"fetch_and_op", "Fetch_and_op and Win_flush, on an allocated window", .run = run_fetch_and_op,
     .only_pe_0_runs = true},
    {0},
};
