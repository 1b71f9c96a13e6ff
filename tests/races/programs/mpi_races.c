// The races of MPI's windows, for three ranks.
#include <mpi.h>

#include "cases.h"

static MPI_Win win;
static long* cells;
static long value = 1, result;

static void put(int cell, int rank) { MPI_Put(&value, 1, MPI_LONG, rank, cell, 1, MPI_LONG, win); }
static void get(int cell, int rank) { MPI_Get(&result, 1, MPI_LONG, rank, cell, 1, MPI_LONG, win); }
static void accumulate(MPI_Op op, int cell) {
  MPI_Accumulate(&value, 1, MPI_LONG, 1, cell, 1, MPI_LONG, op, win);
}
static void fence(void) { MPI_Win_fence(0, win); }
static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static MPI_Group group = MPI_GROUP_NULL;

static MPI_Group group_of(int count, const int* ranks) {
  MPI_Group world;
  if (group != MPI_GROUP_NULL) MPI_Group_free(&group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, count, ranks, &group);
  MPI_Group_free(&world);
  return group;
}
#define GROUP(...) group_of(sizeof((int[]){__VA_ARGS__}) / sizeof(int), (int[]){__VA_ARGS__})

// A case between two fences, or under a shared lock of all ranks.
#define FENCED(name, ...)  \
  static void name(void) { \
    fence();               \
    __VA_ARGS__;           \
    fence();               \
  }
#define PASSIVE(name, ...)    \
  static void name(void) {    \
    MPI_Win_lock_all(0, win); \
    __VA_ARGS__;              \
    MPI_Win_unlock_all(win);  \
  }

// ---- Fences ----

FENCED(put_and_load, {
  if (on(0)) put(3, 1);
  if (cured) fence();
  if (on(1)) sink = cells[3];
})

FENCED(put_and_put, {
  if (on(0)) put(0, 1);
  if (on(2)) put(cured, 1);
})

FENCED(get_and_store, {
  if (on(0)) get(0, 1);
  if (on(1)) cured ? (void)(sink = cells[0]) : (void)(cells[0] = 1);
})

FENCED(barrier_in_epoch, {
  if (on(0)) put(0, 1);
  cured ? fence() : barrier();
  if (on(2)) get(0, 1);
})

FENCED(two_puts, {
  if (on(0)) cured ? accumulate(MPI_REPLACE, 0) : put(0, 1);
  if (on(0)) cured ? accumulate(MPI_SUM, 0) : put(0, 1);
})

FENCED(holes_of_datatype, {
  static const long values[4];
  MPI_Datatype every_other;
  MPI_Type_vector(4, 1, 2, MPI_LONG, &every_other);
  MPI_Type_commit(&every_other);
  if (on(0)) MPI_Put(values, 4, MPI_LONG, 1, 0, 1, every_other, win);
  if (on(1)) cells[cured ? 5 : 6] = 1;
  MPI_Type_free(&every_other);
})

// ---- Accumulates ----

FENCED(accumulate_and_get, {
  if (on(0)) accumulate(MPI_SUM, 0);
  if (on(2))
    cured ? (void)MPI_Fetch_and_op(NULL, &result, MPI_LONG, 1, 0, MPI_NO_OP, win) : get(0, 1);
})

FENCED(operations, {
  if (on(0)) accumulate(MPI_SUM, 0);
  if (on(2)) accumulate(cured ? MPI_SUM : MPI_MAX, 0);
})

FENCED(types, {
  static double real = 1;
  MPI_Datatype type = cured ? MPI_LONG : MPI_DOUBLE;
  if (on(0)) accumulate(MPI_SUM, 0);
  if (on(2)) MPI_Accumulate(cured ? (void*)&value : &real, 1, type, 1, 0, 1, type, MPI_SUM, win);
})

// ---- The origin's buffers ----

FENCED(result_before_fence, {
  if (on(0)) get(0, 1);
  if (cured) fence();
  if (on(0)) sink = result;
})

PASSIVE(source_before_flush, {
  if (on(0)) {
    put(0, 1);
    MPI_Win_flush_local(cured ? 1 : 2, win);
    value = 2;
  }
})

PASSIVE(result_is_compared, {
  if (on(0)) {
    MPI_Compare_and_swap(&value, &result, &result, MPI_LONG, 1, 0, win);
    if (cured) MPI_Win_flush_local_all(win);
    sink = result;
  }
})

PASSIVE(other_request, {
  long results[2];
  MPI_Request requests[2];
  for (int i = 0; i < 2; i++)
    MPI_Rget(&results[i], 1, MPI_LONG, 1, i, 1, MPI_LONG, win, &requests[i]);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  if (on(0)) sink = results[cured];
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
})

// ---- Flushes and locks ----

PASSIVE(local_flush, {
  if (on(0)) put(0, 1), cured ? MPI_Win_flush(1, win) : MPI_Win_flush_local(1, win);
  barrier();
  if (on(2)) get(0, 1);
})

PASSIVE(request_is_local, {
  MPI_Request request = MPI_REQUEST_NULL;
  if (on(0)) MPI_Rput(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  value = 2;
  if (cured) MPI_Win_flush_all(win);
  barrier();
  if (on(1)) sink = cells[0];
})

PASSIVE(flag_by_accumulate, {
  if (on(0)) {
    put(0, 1);
    if (cured) MPI_Win_flush(1, win);
    accumulate(MPI_SUM, 1);
  }
  while (on(1) && result == 0) {
    MPI_Fetch_and_op(NULL, &result, MPI_LONG, 1, 1, MPI_NO_OP, win);
    MPI_Win_flush(1, win);
  }
  if (on(1)) sink = cells[0];
})

PASSIVE(volatile_flag, {
  if (on(0)) {
    if (cured) put(0, 1), MPI_Win_flush(1, win);
    put(1, 1);
    MPI_Win_flush(1, win);
    if (!cured) put(0, 1);
  }
  if (on(1)) {
    while (((volatile long*)cells)[1] == 0) MPI_Win_sync(win);
    sink = cells[0];
  }
})

static void locked_put(int type) {
  MPI_Win_lock(type, 1, 0, win);
  put(0, 1);
  MPI_Win_unlock(1, win);
}

static void shared_locks(void) {
  if (on(0)) locked_put(MPI_LOCK_SHARED);
  if (on(2)) locked_put(cured ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED);
}

static void outside_lock(void) {
  if (on(0)) locked_put(MPI_LOCK_EXCLUSIVE);
  if (!on(1)) return;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  if (cured) sink = cells[0];
  MPI_Win_unlock(1, win);
  if (!cured) sink = cells[0];
}

// ---- Post, start, complete and wait ----

static void put_in_access_epoch(void) {
  MPI_Win_start(GROUP(1), 0, win);
  put(0, 1);
  MPI_Win_complete(win);
  value = 2;
}

static void load_before_wait(void) {
  if (on(0)) put_in_access_epoch();
  if (on(1)) cells[0] = 5, MPI_Win_post(GROUP(0), 0, win);
  barrier();
  if (!on(1)) return;
  if (!cured) sink = cells[0];
  MPI_Win_wait(win);
  sink = cells[0];
}

static void two_origins(void) {
  if (me != 1 && on(me)) put_in_access_epoch();
  if (!on(1)) return;
  MPI_Win_post(cured ? GROUP(0) : GROUP(0, 2), 0, win);
  MPI_Win_wait(win);
  if (cured) MPI_Win_post(GROUP(2), 0, win), MPI_Win_wait(win);
}

// ---- Other kinds of window ----

static void shared_window(void) {
  MPI_Win shared;
  long* own;
  long* theirs;
  MPI_Aint bytes;
  int unit;
  MPI_Win_allocate_shared(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &shared);
  MPI_Win_shared_query(shared, 1, &bytes, &unit, &theirs);
  if (on(0)) *theirs = 1;
  if (on(2)) *own = 1;
  if (cured) barrier();
  if (on(1)) sink = *own;
  MPI_Win_free(&shared);
}

static void dynamic_window(void) {
  MPI_Win dynamic;
  long local = 0;
  MPI_Aint address;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &dynamic);
  MPI_Win_attach(dynamic, &local, sizeof local);
  MPI_Get_address(&local, &address);
  MPI_Bcast(&address, 1, MPI_AINT, 1, MPI_COMM_WORLD);
  MPI_Win_fence(0, dynamic);
  if (on(0)) MPI_Put(&value, 1, MPI_LONG, 1, address, 1, MPI_LONG, dynamic);
  if (on(1) && !cured) sink = local;
  MPI_Win_fence(0, dynamic);
  sink = local;
  MPI_Win_detach(dynamic, &local);
  MPI_Win_free(&dynamic);
}

static void meant(void) {
  static long table[2];
  MPI_Info info;
  MPI_Win racy;
  MPI_Info_create(&info);
  MPI_Info_set(info, "farside_allow_races", cured ? "true" : "false");
  MPI_Win_create(table, sizeof table, 8, info, MPI_COMM_WORLD, &racy);
  MPI_Info_free(&info);
  MPI_Win_fence(0, racy);
  MPI_Put(&value, 1, MPI_LONG, 1, 1, 1, MPI_LONG, racy);
  MPI_Win_fence(0, racy);
  MPI_Win_free(&racy);
}

int main(int count, char** arguments) {
  static const Case cases[] = {CASE(put_and_load),
                               CASE(put_and_put),
                               CASE(get_and_store),
                               CASE(barrier_in_epoch),
                               CASE(two_puts),
                               CASE(holes_of_datatype),
                               CASE(accumulate_and_get),
                               CASE(operations),
                               CASE(types),
                               CASE(result_before_fence),
                               CASE(source_before_flush),
                               CASE(result_is_compared),
                               CASE(other_request),
                               CASE(local_flush),
                               CASE(request_is_local),
                               CASE(flag_by_accumulate),
                               CASE(volatile_flag),
                               CASE(shared_locks),
                               CASE(outside_lock),
                               CASE(load_before_wait),
                               CASE(two_origins),
                               CASE(shared_window),
                               CASE(dynamic_window),
                               CASE(meant),
                               {NULL, NULL}};
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Win_allocate(8 * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
  memset(cells, 0, 8 * sizeof(long));
  barrier();
  if (count == 4) run_case(cases, arguments);
  MPI_Win_free(&win);
  if (group != MPI_GROUP_NULL) MPI_Group_free(&group);
  MPI_Finalize();
  return 0;
}
