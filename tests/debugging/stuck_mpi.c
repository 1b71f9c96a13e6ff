/* Each rank receives before it sends. The window may give the library a thread of its own. */
#include <mpi.h>

int main(void) {
  int rank, value = 0;
  MPI_Win window;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Recv(&value, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD);
  return MPI_Finalize();
}
