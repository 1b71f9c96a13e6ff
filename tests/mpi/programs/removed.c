// Calls all that MPI 3.0 removed, as a program of 1995 would. It is both C and C++.
#include <mpi.h>

#include "check.h"

struct particle {
  char kind;
  double place[2];
  int unsent[3];
};

static MPI_Datatype bounded_int[] = {MPI_LB, MPI_INT, MPI_UB};
static int handled;

static void handler(MPI_Comm* comm, int* code, ...) {
  CHECK(*comm == MPI_COMM_WORLD);
  handled = *code;
}

static int has_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper) {
  MPI_Aint found[4];
  MPI_Type_lb(type, &found[0]);
  MPI_Type_ub(type, &found[1]);
  MPI_Type_extent(type, &found[2]);
  PMPI_Type_extent(type, &found[3]);
  return found[0] == lower && found[1] == upper && found[2] == upper - lower &&
         found[3] == found[2];
}

static void send_particles(void) {
  struct particle sent[2] = {{'a', {1, 2}, {7}}, {'b', {3, 4}, {7}}};
  struct particle received[2] = {{0, {0}, {0}}, {0, {0}, {0}}};
  int lengths[] = {1, 2, 1};
  MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE, MPI_UB};
  MPI_Datatype type;
  MPI_Aint places[3];
  int i;
  MPI_Address(&sent[0].kind, &places[0]);
  MPI_Address(sent[0].place, &places[1]);
  MPI_Address(&sent[1], &places[2]);
  for (i = 2; i >= 0; --i) places[i] -= places[0];
  MPI_Type_struct(3, lengths, places, types, &type);
  MPI_Type_commit(&type);
  CHECK(has_bounds(type, 0, sizeof sent[0]));
  MPI_Sendrecv(sent, 2, type, 0, 0, received, 2, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  CHECK(received[1].kind == 'b' && received[1].place[1] == 4 && received[0].unsent[0] == 0);
}

static void make_types(void) {
  int lengths[] = {1, 1, 1};
  int backwards = -16;
  MPI_Aint places[] = {-3, 0, 6};
  MPI_Datatype type;
  MPI_Type_struct(3, lengths, places, bounded_int, &type);
  CHECK(has_bounds(type, -3, 6));
  MPI_Type_hvector(3, 1, backwards, MPI_INT, &type);
  CHECK(has_bounds(type, -32, 4));
  MPI_Type_hindexed(3, lengths, places, MPI_CHAR, &type);
  CHECK(has_bounds(type, -3, 7));
}

static void handle_errors(void) {
  MPI_Handler_function* function = handler;
  MPI_Errhandler made;
  MPI_Errhandler found;
  MPI_Errhandler_create(function, &made);
  MPI_Errhandler_set(MPI_COMM_WORLD, made);
  MPI_Errhandler_get(MPI_COMM_WORLD, &found);
  CHECK(found == made);
  CHECK(MPI_Send(&handled, 1, MPI_INT, 99, 0, MPI_COMM_WORLD) == MPI_ERR_RANK);
  CHECK(handled == MPI_ERR_RANK);
}

/// The labels must be constants, and differ.
static int is_from_fortran(int combiner) {
  switch (combiner) {
    case MPI_COMBINER_HVECTOR_INTEGER:
    case MPI_COMBINER_HINDEXED_INTEGER:
    case MPI_COMBINER_STRUCT_INTEGER: return 1;
    case MPI_COMBINER_HVECTOR:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT: return 0;
    default: return -1;
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  send_particles();
  make_types();
  handle_errors();
  CHECK(!is_from_fortran(MPI_COMBINER_STRUCT));
  return MPI_Finalize();
}
