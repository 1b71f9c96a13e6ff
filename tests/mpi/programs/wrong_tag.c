// Each of 4 ranks waits for ever, beside a message that it does not ask for.
#include <mpi.h>

int main(int argc, char** argv) {
  static char large[1 << 20];
  int rank = 0;
  int word = 0;
  MPI_Request requests[2];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Isend(&rank, 1, MPI_INT, 1, 5, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, 2, 7, MPI_COMM_WORLD, &requests[1]);
    MPI_Sendrecv(large, sizeof large, MPI_CHAR, 3, 6, &word, 1, MPI_INT, 1, 7, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    MPI_Isend(large, 2, MPI_CHAR, 0, 8, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv(&word, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Probe(rank == 2 ? 1 : MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
