// Jobs of 3 ranks, whose last makes another collective call than the others.
#include "scenario.h"

static long in[2], out[2];

static void shorter_broadcast(void) { MPI_Bcast(in, me == 2 ? 1 : 2, MPI_LONG, 0, MPI_COMM_WORLD); }

static void skipped_sum(void) {
  if (me != 2) MPI_Allreduce(in, out, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
}

static void barrier_for_sum(void) {
  skipped_sum();
  if (me == 2) MPI_Barrier(MPI_COMM_WORLD);
}

// The root need not wait, and makes no further call on the communicator, not even to free it.
static void shorter_broadcast_in_a_pair(void) {
  static MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, me == 0, 0, &pair);
  if (me != 0) MPI_Bcast(in, me == 2 ? 1 : 2, MPI_LONG, 0, pair);
}

static void other_parts(void) {
  long all[4];
  const int counts[2][3] = {{1, 1, 2}, {2, 1, 1}}, places[2][3] = {{0, 1, 2}, {0, 2, 3}};
  const int own = me == 2;
  MPI_Allgatherv(in, counts[own][me], MPI_LONG, all, counts[own], places[own], MPI_LONG,
                 MPI_COMM_WORLD);
}

static void only_tested(void) {
  MPI_Request request;
  MPI_Iallreduce(in, out, me == 2 ? 1 : 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void skipped_open_sum(void) {
  if (me == 2) return;
  MPI_Request request;
  MPI_Iallreduce(in, out, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_persistent_operation(void) {
  MPI_Request request;
  MPI_Allreduce_init(in, out, 1, MPI_LONG, me == 2 ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD,
                     MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(!"a result");
}

// Between nodes, no root waits for anybody.
static void every_rank_is_the_root(void) {
  MPI_Request request;
  MPI_Ibcast(in, 1, MPI_LONG, me, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// No mismatch: making it must leave the seal of the open barrier alone.
static void intercomm_beside_a_barrier(void) {
  MPI_Comm side, inter;
  MPI_Request request;
  MPI_Comm_split(MPI_COMM_WORLD, me == 2, 0, &side);
  MPI_Ibarrier(side, &request);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, me == 2 ? 0 : 2, 5, &inter);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  in[0] = me + 1;
  MPI_Allreduce(in, out, 1, MPI_LONG, MPI_SUM, inter);
  CHECK(out[0] == 3);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

// No mismatch, though MPI forbids it: mpi4py's tests do it, and other libraries let it pass.
static void barrier_across_an_open_sum(void) {
  MPI_Request request;
  in[0] = me + 1;
  if (me == 2) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iallreduce(in, out, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
  if (me != 2) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(out[0] == 6);
}

// No mismatch: a call that all ranks refuse counts on none.
static void refused_by_all(void) {
  long all[3] = {0};
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK(MPI_Gather(in, -1, MPI_LONG, all, 1, MPI_LONG, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
  CHECK(MPI_Scatter(all, 1, MPI_LONG, out, -1, MPI_LONG, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
  in[0] = me + 1;
  CHECK(MPI_Allreduce(in, out, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS);
  CHECK(out[0] == 6);
}

int main(int argc, char** argv) {
  static const Scenario all[] = {SCENARIO(shorter_broadcast),
                                 SCENARIO(skipped_sum),
                                 SCENARIO(barrier_for_sum),
                                 SCENARIO(shorter_broadcast_in_a_pair),
                                 SCENARIO(other_parts),
                                 SCENARIO(only_tested),
                                 SCENARIO(skipped_open_sum),
                                 SCENARIO(other_persistent_operation),
                                 SCENARIO(every_rank_is_the_root),
                                 SCENARIO(intercomm_beside_a_barrier),
                                 SCENARIO(refused_by_all),
                                 SCENARIO(barrier_across_an_open_sum),
                                 {0}};
  return run_scenario(argc, argv, all);
}
