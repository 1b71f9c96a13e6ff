// Built twice, as `ocean` and `air`. Each rank says what it knows of its part of the job.
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>

// The two programs' variables differ in size and place.
long ballast[sizeof NAME * 1000] = {1};

static void print_keys(char** keys) {
  for (; *keys; ++keys) {
    char value[MPI_MAX_INFO_VAL + 1] = "none";
    int room = sizeof value, found = 0;
    MPI_Info_get_string(MPI_INFO_ENV, *keys, &room, value, &found);
    printf(" %s=%s", *keys, value);
  }
}

// Each PE gets the number of the one before it.
static int pass_through_the_heap(void) {
  shmem_init();
  int* box = shmem_malloc(sizeof *box);
  shmem_int_p(box, shmem_my_pe(), (shmem_my_pe() + 1) % shmem_n_pes());
  shmem_barrier_all();
  const int got = *box;
  shmem_finalize();
  return got;
}

// The arguments are keys of MPI_INFO_ENV.
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, found = 0, sum = 0, *number = NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &found);
  MPI_Allreduce(number, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const int got = pass_through_the_heap();
  printf("%d %s appnum=%d sum=%d got=%d", rank, NAME, *number, sum, got);
  print_keys(argv + 1);
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  puts(handler == MPI_ERRORS_RETURN ? " returns" : "");
  return MPI_Finalize();
}
