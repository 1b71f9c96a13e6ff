// A program that defines an MPI function, and calls it directly and through a pointer.
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  calls++;
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int main(void) {
  int (*broadcast)(void*, int, MPI_Datatype, int, MPI_Comm) = MPI_Bcast;
  MPI_Init(NULL, NULL);
  MPI_Bcast((int[]){1, 2}, 2, MPI_INT, 0, MPI_COMM_WORLD);
  broadcast(&calls, 1, MPI_INT, 0, MPI_COMM_WORLD);
  printf("%d calls\n", calls);
  MPI_Finalize();
  return 0;
}
