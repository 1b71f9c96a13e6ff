// Makes calls that a library might build from other public calls. It is also valid C++.
#include <mpi.h>

#include "check.h"

int main(int argc, char** argv) {
  int provided = 0, echo = 0, sum = 1, size = 0;
  MPI_Comm copy;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_size(copy, &size);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, copy);
  MPI_Sendrecv(&sum, 1, MPI_INT, 0, 0, &echo, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  CHECK(echo == size);
  MPI_Barrier(copy);
  MPI_Comm_free(&copy);
  MPI_Finalize();
  MPI_T_finalize();
  return 0;
}
