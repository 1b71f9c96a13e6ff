// Counts the degrees of a random graph, with each model doing what it is good at. MPI deals out the
// edges and gathers the answer. OpenSHMEM adds to counters on whichever PE owns them, and the owner
// takes no part. The same symmetric array serves both.
//
//   mpicc hybrid.c -o hybrid && mpiexec -n 4 ./hybrid

#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

enum { VERTICES_PER_PE = 1000, ENDS_PER_PE = 2 * 5000, ROOT = 0 };

static int* allocate(int count) {
  int* block = calloc(count, sizeof *block);
  if (!block) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  return block;
}

/// Counts again, alone, and returns the number of vertices whose degree differs.
static int count_mistakes(const int* ends, const int* degrees, int pes) {
  int* expected = allocate(pes * VERTICES_PER_PE);
  for (int i = 0; i < pes * ENDS_PER_PE; i++) expected[ends[i]]++;
  int mistakes = 0;
  for (int i = 0; i < pes * VERTICES_PER_PE; i++) mistakes += degrees[i] != expected[i];
  free(expected);
  return mistakes;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  shmem_init();
  // A PE's number is also its rank in MPI_COMM_WORLD.
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  const int vertices = pes * VERTICES_PER_PE;

  // Each edge is two numbers in a row: the vertices at its ends.
  int* all_ends = me == ROOT ? allocate(pes * ENDS_PER_PE) : NULL;
  for (int i = 0; me == ROOT && i < pes * ENDS_PER_PE; i++) all_ends[i] = rand() % vertices;
  int* ends = allocate(ENDS_PER_PE);
  MPI_Scatter(all_ends, ENDS_PER_PE, MPI_INT, ends, ENDS_PER_PE, MPI_INT, ROOT, MPI_COMM_WORLD);

  int* degrees = shmem_calloc(VERTICES_PER_PE, sizeof *degrees);
  if (!degrees) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  for (int i = 0; i < ENDS_PER_PE; i++) {
    shmem_int_atomic_inc(&degrees[ends[i] % VERTICES_PER_PE], ends[i] / VERTICES_PER_PE);
  }
  // MPI_Barrier would not do: it does not complete OpenSHMEM's operations.
  shmem_barrier_all();

  int* all_degrees = me == ROOT ? allocate(vertices) : NULL;
  MPI_Gather(degrees, VERTICES_PER_PE, MPI_INT, all_degrees, VERTICES_PER_PE, MPI_INT, ROOT,
             MPI_COMM_WORLD);
  const int mistakes = me == ROOT ? count_mistakes(all_ends, all_degrees, pes) : 0;
  if (me == ROOT) printf("%d of %d degrees are right\n", vertices - mistakes, vertices);

  free(all_degrees);
  free(all_ends);
  free(ends);
  shmem_free(degrees);
  shmem_finalize();
  MPI_Finalize();
  return mistakes == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
