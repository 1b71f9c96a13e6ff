// The rows for messages. They go between ranks 0 and 1, while any others wait.
// The last word of each message is the iteration's number, which shows a stale or short one.

#include "rows.h"

static void run_one_way(Trial* trial, long begin, long end) {
  if (trial->me > 1) return;
  const int peer = 1 - trial->me, words = (int)trial->words;
  long *source = trial->arena->source, *dest = trial->arena->dest;
  for (long i = begin; i < end; i++) {
    source[words - 1] = i + 1;
    if (peer == 1) MPI_Send(source, words, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(dest, words, MPI_LONG, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (peer == 0) MPI_Send(source, words, MPI_LONG, peer, 0, MPI_COMM_WORLD);
    trial->wrong += dest[words - 1] != i + 1;
  }
}

static void check_one_way(Trial* trial) {
  if (trial->me <= 1) expect_source(trial, trial->arena->dest, trial->words - 1, 1 - trial->me, 0);
}

// The receiver answers each burst, so that the sender cannot bury it in unexpected messages.
static void run_isend(Trial* trial, long begin, long end) {
  if (trial->me > 1) return;
  const long words = trial->words, burst = burst_length(words);
  long *source = trial->arena->source, *dest = trial->arena->dest;
  MPI_Request requests[MAX_BURST];
  MPI_Status statuses[MAX_BURST];
  for (long first = begin; first < end; first += burst) {
    const int count = (int)(end - first < burst ? end - first : burst);
    if (trial->me == 0) {
      for (int i = 0; i < count; i++) {
        source[i * words + words - 1] = first + i + 1;
        MPI_Isend(&source[i * words], (int)words, MPI_LONG, 1, 0, MPI_COMM_WORLD, &requests[i]);
      }
      MPI_Waitall(count, requests, statuses);
      MPI_Recv(dest, 0, MPI_LONG, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      for (int i = 0; i < count; i++) {
        MPI_Irecv(&dest[i * words], (int)words, MPI_LONG, 0, 0, MPI_COMM_WORLD, &requests[i]);
      }
      MPI_Waitall(count, requests, statuses);
      MPI_Send(source, 0, MPI_LONG, 0, 0, MPI_COMM_WORLD);
      for (int i = 0; i < count; i++) trial->wrong += dest[i * words + words - 1] != first + i + 1;
    }
  }
}

static void check_isend(Trial* trial) {
  if (trial->me == 1) expect_source(trial, trial->arena->dest, trial->words - 1, 0, 0);
}

const Row point_to_point_rows[] = {
    {"one_way", "Send and Recv, one way", run_one_way, check_one_way, .sizes = WIDE_SIZES,
     .round_trip = true, .needs_two_pes = true},
    {"isend", "Isend, streamed in bursts of 64 or 1 MiB", run_isend, check_isend,
     .sizes = WIDE_SIZES, .span = span_of_burst, .needs_two_pes = true},
    {0},
};
