// Defines some of the names that MPI 3.0 removed, in each way that a program may. It is both C and
// C++.
#define MPI_Errhandler_get(comm, handler) 1
#include <mpi.h>

#include "check.h"

#define MPI_Type_hvector(count, length, stride, old, made) 2
#ifndef MPI_UB
#define MPI_UB 3
#endif
#define MPI_COMBINER_STRUCT_INTEGER 4
#define MPI_Handler_function int

static int MPI_Address(void* location, MPI_Aint* address) { return location == address ? 5 : 0; }
static inline int MPI_Type_lb(MPI_Datatype type, MPI_Aint* lower) { return type && lower ? 6 : 0; }
static int MPI_Type_hindexed(int twice) { return 2 * twice; }

#ifdef __cplusplus
extern "C" {
#endif
int MPI_Type_extent(MPI_Datatype type, int* extent) { return type && extent ? 7 : 0; }
int MPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler handler) { return comm && handler ? 8 : 0; }
int PMPI_Type_lb(MPI_Datatype type, MPI_Aint* lower) { return type && lower ? 9 : 0; }
#ifdef __cplusplus
}
#endif

int main(int argc, char** argv) {
  MPI_Handler_function narrow = 0;
  MPI_Aint wide = 0;
  MPI_Init(&argc, &argv);
  CHECK(MPI_Errhandler_get(0, 0) == 1 && MPI_Type_hvector(0, 0, 0, 0, 0) == 2);
  CHECK(MPI_UB == 3 && MPI_COMBINER_STRUCT_INTEGER == 4);
  CHECK(MPI_Address(&wide, &wide) == 5 && MPI_Type_lb(MPI_INT, &wide) == 6);
  CHECK(MPI_Type_hindexed(21) == 42 && MPI_Type_extent(MPI_INT, &narrow) == 7);
  CHECK(MPI_Errhandler_set(MPI_COMM_WORLD, MPI_ERRORS_RETURN) == 8);
  CHECK(PMPI_Type_lb(MPI_INT, &wide) == 9);
  // One that it leaves to the library.
  CHECK(MPI_Type_ub(MPI_DOUBLE, &wide) == MPI_SUCCESS && wide == 8);
  return MPI_Finalize();
}
