// Jobs of 3 ranks that use sessions. The argument picks one.
#include <mpi.h>
#include <string.h>

#include "tests/mpi/programs/check.h"

static MPI_Session start(void) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  return session;
}

// Rank 0 is one side, and the others the other.
static void use(MPI_Session session) {
  MPI_Group world, sides[2];
  CHECK(MPI_Group_from_session_pset(session, "mpi://nowhere", &world) == MPI_ERR_ARG);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  int me = -1, first = 0, sum = 0;
  MPI_Group_rank(world, &me);
  MPI_Group_incl(world, 1, &first, &sides[0]);
  MPI_Group_excl(world, 1, &first, &sides[1]);

  MPI_Comm between;
  MPI_Intercomm_create_from_groups(sides[me != 0], 0, sides[me == 0], 0, "tag", MPI_INFO_NULL,
                                   MPI_ERRORS_ARE_FATAL, &between);
  const int given = me + 1;
  MPI_Allreduce(&given, &sum, 1, MPI_INT, MPI_SUM, between);
  CHECK(sum == (me == 0 ? 5 : 1));

  MPI_Comm side;
  MPI_Comm_create_from_group(sides[me != 0], "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &side);
  const int rank = me == 2;
  CHECK(MPI_Bsend(&given, 1, MPI_INT, rank, 0, side) == MPI_ERR_BUFFER);
  MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
  CHECK(MPI_Bsend(&given, 1, MPI_INT, rank, 0, side) == MPI_SUCCESS);
  MPI_Recv(&sum, 1, MPI_INT, rank, 0, side, MPI_STATUS_IGNORE);
  CHECK(sum == given);

  MPI_Comm_free(&side);
  MPI_Comm_free(&between);
  MPI_Session_finalize(&session);
  CHECK(session == MPI_SESSION_NULL);
}

// Its end must not wait for a send that is none of its business.
static void on_one_rank(void) {
  MPI_Init(NULL, NULL);
  int me = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  if (me == 0) {
    MPI_Request request;
    MPI_Issend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Session session = start();
    MPI_Session_finalize(&session);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (me == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (strcmp(argv[1], "on_one_rank") == 0) {
    on_one_rank();
    return 0;
  }
  MPI_Session first = start();
  int has_world = 1;
  MPI_Initialized(&has_world);
  CHECK(!has_world);
  if (strcmp(argv[1], "around_world") == 0) {
    MPI_Init(NULL, NULL);
    MPI_Finalize();
  }
  use(first);
  use(start());
  return 0;
}
