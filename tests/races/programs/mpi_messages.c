// The mistakes of MPI's messages, and the order that messages carry, for two ranks.
#include <mpi.h>

#include "cases.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static MPI_Win win;
static int* cells;
static int words[8], others[8];
static MPI_Request request, second;

static void send_words(int count) { MPI_Send(words, count, MPI_INT, 1 - me, 0, WORLD); }
static void receive_words(int count) { MPI_Recv(words, count, MPI_INT, 1 - me, 0, WORLD, IGNORE); }
static void start_send(int count) { MPI_Isend(words, count, MPI_INT, 1 - me, 0, WORLD, &request); }
static void start_receive(int count) {
  MPI_Irecv(words, count, MPI_INT, 1 - me, 0, WORLD, &request);
}
static void finish(void) { MPI_Wait(&request, IGNORE); }

// ---- Order. Rank 0 puts into rank 1's window, and rank 1 loads from it. ----

static void put(void) {
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
  MPI_Put(others, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
  MPI_Win_unlock(1, win);
}
static void load(void) { sink = cells[0]; }

// The put belongs before the first step, and the load after the second.
#define ORDERED(name, sending, receiving) \
  static void name(void) {                \
    if (on(0)) {                          \
      if (cured) put();                   \
      sending;                            \
      if (!cured) put();                  \
    }                                     \
    if (on(1)) {                          \
      receiving;                          \
      load();                             \
    }                                     \
  }

static void run_persistent(void) {
  MPI_Start(&request);
  if (me == 0) MPI_Pready(0, request);
  finish();
  MPI_Request_free(&request);
}
static void swap(void) {
  MPI_Sendrecv_replace(words, 1, MPI_INT, 1 - me, 0, 1 - me, 0, WORLD, IGNORE);
}
static void send_buffered(void) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Bsend(words, 1, MPI_INT, 1, 0, WORLD);
}
static void receive_matched(void) {
  MPI_Message message;
  MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
  MPI_Mrecv(words, 1, MPI_INT, &message, IGNORE);
}

ORDERED(put_after_send, send_words(0), receive_words(0))
ORDERED(put_after_bsend, send_buffered(), receive_matched())
ORDERED(put_after_sendrecv, swap(), swap())
ORDERED(put_after_partitions,
        (MPI_Psend_init(words, 1, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request),
         run_persistent()),
        (MPI_Precv_init(words, 1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request),
         run_persistent()))

static void load_before_wait(void) {
  if (on(0)) put(), send_words(1);
  if (on(1)) {
    if (cured) MPI_Probe(0, 0, WORLD, IGNORE);
    start_receive(1);
    load();
    finish();
  }
}

static void standard_send_tells_nothing(void) {
  if (on(0)) put(), receive_words(1);
  if (on(1)) {
    (cured ? MPI_Ssend : MPI_Send)(words, 1, MPI_INT, 0, 0, WORLD);
    load();
  }
}

static void put_after_posting(void) {
  if (on(0)) {
    if (cured) put();
    start_receive(1);
    if (!cured) put();
    finish();
  }
  if (on(1)) MPI_Ssend(words, 1, MPI_INT, 0, 0, WORLD), load();
}

// ---- Buffers ----

static void changed_source(void) {
  if (on(0)) {
    start_send(2);
    words[cured ? 2 : 1] = 1;
    finish();
  }
  if (on(1)) receive_words(2);
}

static void changed_scattered_source(void) {
  MPI_Datatype every_other;
  MPI_Type_vector(4, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_Send_init(words, 1, every_other, 1, 0, WORLD, &request);
  for (int round = 0; round < 2; ++round) {
    words[0] = round;
    if (on(0)) {
      MPI_Start(&request);
      words[cured ? 5 : 6] = round;
      finish();
    }
    if (on(1)) receive_words(4);
  }
  MPI_Request_free(&request);
  MPI_Type_free(&every_other);
}

static void changed_partition(void) {
  if (on(0)) {
    MPI_Psend_init(words, 2, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Pready(0, request);
    words[cured] = 1;
    MPI_Pready(1, request);
  }
  if (on(1)) {
    MPI_Precv_init(words, 2, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    for (int is_there = 0; !is_there;) MPI_Parrived(request, 1, &is_there);
    sink = words[1];
  }
  finish();
  MPI_Request_free(&request);
}

static void result_before_wait(void) {
  if (on(0)) send_words(1);
  if (on(1)) {
    start_receive(1);
    for (int is_done = !cured; !is_done;) MPI_Request_get_status(request, &is_done, IGNORE);
    sink = words[0];
    finish();
  }
}

static void result_of_exchange(void) {
  MPI_Isendrecv(others, 1, MPI_INT, 1 - me, 0, words, 1, MPI_INT, 1 - me, 0, WORLD, &request);
  if (on(1)) sink = cured ? others[0] : words[0];
  finish();
}

static void two_receives(void) {
  if (on(0)) send_words(2), send_words(2);
  if (on(1)) {
    MPI_Irecv(words + (cured ? 2 : 1), 2, MPI_INT, 0, 0, WORLD, &second);
    receive_words(2);
    MPI_Wait(&second, IGNORE);
  }
}

static void receive_into_target(void) {
  MPI_Win_fence(0, win);
  if (on(0)) MPI_Put(others, 1, MPI_INT, 1, 0, 1, MPI_INT, win), send_words(1);
  if (on(1)) MPI_Recv(cells + cured, 1, MPI_INT, 0, 0, WORLD, IGNORE);
  MPI_Win_fence(0, win);
}

static void reuse_after_cancel_and_free(void) {
  start_receive(1);
  MPI_Cancel(&request);
  if (cured) finish();
  MPI_Barrier(WORLD);
  if (on(0))
    start_send(1), MPI_Request_free(&request), MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
  if (on(1)) receive_words(1), send_words(0);
  words[0] = 1;
}

static void aliased_buffers(void) {
  MPI_Sendrecv(words, 2, MPI_INT, 1 - me, 0, words + (cured ? 2 : 1), 2, MPI_INT, 1 - me, 0, WORLD,
               IGNORE);
}

// ---- Types and modes ----

static void pass(int count, MPI_Datatype sent, int room, MPI_Datatype received) {
  if (on(0)) MPI_Send(words, count, sent, 1, 0, WORLD);
  if (on(1)) MPI_Recv(words, room, received, 0, 0, WORLD, IGNORE);
}

static void types_of_one_size(void) { pass(2, MPI_INT, 4, cured ? MPI_INT : MPI_UNSIGNED); }
static void bytes_for_numbers(void) { pass(2, MPI_INT, 8, cured ? MPI_PACKED : MPI_BYTE); }

static void part_of_a_struct(void) {
  const int lengths[] = {2, 1};
  const MPI_Aint places[] = {0, 2 * sizeof(int)};
  const MPI_Datatype types[] = {MPI_INT, MPI_FLOAT};
  MPI_Datatype record;
  MPI_Type_create_struct(2, lengths, places, types, &record);
  MPI_Type_commit(&record);
  pass(cured ? 2 : 3, MPI_INT, 2, record);
  MPI_Type_free(&record);
}

static void types_of_partitions(void) {
  if (on(0)) MPI_Psend_init(words, 1, 2, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
  static float floats[2];
  if (on(1)) {
    MPI_Precv_init(cured ? (void*)words : floats, 2, 1, cured ? MPI_INT : MPI_FLOAT, 0, 0, WORLD,
                   MPI_INFO_NULL, &request);
  }
  run_persistent();
}

static void ready_too_soon(void) {
  if (on(0)) {
    if (cured) receive_words(0);
    MPI_Irsend(words, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
  }
  if (on(1)) {
    if (cured) start_receive(1), send_words(0);
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, IGNORE);
    if (!cured) start_receive(1);
  }
  finish();
}

static void both_send_first(void) {
  cured ? start_send(1) : send_words(1);
  MPI_Recv(others, 1, MPI_INT, 1 - me, 0, WORLD, IGNORE);
  if (cured) finish();
}

// ---- What is left at the end ----

static void overwritten_request(void) {
  if (on(0)) {
    MPI_Isend(words, 1, MPI_INT, 1, 0, WORLD, cured ? &second : &request);
    start_send(1);
    finish();
    if (cured) MPI_Wait(&second, IGNORE);
  }
  if (on(1)) receive_words(1), receive_words(1);
}

static void unfinished_collective(void) {
  MPI_Ibarrier(WORLD, &request);
  if (cured || on(0)) finish();
}

static void lost_send(void) {
  if (on(0)) send_words(1);
  if (on(1) && cured) receive_words(1);
}

static void lost_buffered_send(void) {
  if (on(0)) send_buffered();
  if (on(1) && cured) receive_words(1);
}

static void lost_freed_send(void) {
  if (!on(0)) return;
  start_send(1);
  usleep(3000);
  if (cured) MPI_Cancel(&request);
  MPI_Request_free(&request);
}

static void lost_awaited_send(void) {
  if (on(0)) start_send(1), finish();
  if (on(1) && cured) receive_words(1);
}

static void unfreed_request(void) {
  MPI_Recv_init(words, 1, MPI_INT, 1 - me, 0, WORLD, &request);
  if (cured) MPI_Request_free(&request);
}

static void lost_match(void) {
  MPI_Message message;
  if (on(0)) send_words(1);
  if (on(1)) cured ? receive_matched() : (void)MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
}

int main(int count, char** arguments) {
  static const Case cases[] = {CASE(put_after_send),
                               CASE(put_after_bsend),
                               CASE(put_after_sendrecv),
                               CASE(put_after_partitions),
                               CASE(load_before_wait),
                               CASE(standard_send_tells_nothing),
                               CASE(put_after_posting),
                               CASE(changed_source),
                               CASE(changed_scattered_source),
                               CASE(changed_partition),
                               CASE(result_before_wait),
                               CASE(result_of_exchange),
                               CASE(two_receives),
                               CASE(receive_into_target),
                               CASE(reuse_after_cancel_and_free),
                               CASE(aliased_buffers),
                               CASE(types_of_one_size),
                               CASE(bytes_for_numbers),
                               CASE(part_of_a_struct),
                               CASE(types_of_partitions),
                               CASE(ready_too_soon),
                               CASE(both_send_first),
                               CASE(overwritten_request),
                               CASE(unfinished_collective),
                               CASE(lost_send),
                               CASE(lost_buffered_send),
                               CASE(lost_freed_send),
                               CASE(lost_awaited_send),
                               CASE(unfreed_request),
                               CASE(lost_match),
                               {NULL, NULL}};
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &me);
  MPI_Win_allocate(2 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
  cells[0] = 0;
  MPI_Barrier(WORLD);
  if (count == 4) run_case(cases, arguments);
  // A rank that waits for a lost message to be received never gets here.
  if (count != 4 || strncmp(arguments[1], "lost", 4) != 0 || cured) MPI_Win_free(&win);
  return MPI_Finalize();
}
