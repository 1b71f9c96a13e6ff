// The last rank departs from the others in the way that the argument names.
#include <mpi.h>
#include <string.h>

static const char* wanted;

static int is(const char* name) { return strcmp(wanted, name) == 0; }

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                         &type);
  MPI_Type_commit(&type);
  return type;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  wanted = argv[1];
  MPI_Init(NULL, NULL);
  MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0;
  MPI_Comm_rank(world, &rank);
  const int odd = rank == 2;
  int in[16] = {0};
  int out[16] = {0};
  const int counts[] = {1, 2, 3};
  const int places[] = {0, 1, 3};

  if (is("roots")) MPI_Bcast(in, 1, MPI_INT, odd, world);
  if (is("counts")) MPI_Allreduce(in, out, 1 + odd, MPI_INT, MPI_SUM, world);
  if (is("operations")) MPI_Reduce(in, out, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, 0, world);
  if (is("types")) MPI_Allgather(in, 1, odd ? MPI_FLOAT : MPI_INT, out, 1, MPI_INT, world);
  if (is("order-of-types")) {
    MPI_Bcast(in, 2, odd ? pair_of(MPI_INT, MPI_FLOAT) : pair_of(MPI_FLOAT, MPI_INT), 0, world);
  }
  if (is("varying-counts")) {
    MPI_Gatherv(in, counts[rank] - odd, MPI_INT, out, counts, places, MPI_INT, 0, world);
  }
  if (is("non-blocking")) {
    MPI_Request request;
    MPI_Ibcast(in, 1, MPI_INT, odd, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (is("skipped-barrier") && !odd) MPI_Barrier(world);
  if (is("allowed-differences")) {
    MPI_Gatherv(in, counts[rank], MPI_INT, out, counts, places, MPI_INT, 0, world);
    MPI_Datatype pair = pair_of(MPI_INT, MPI_INT);
    MPI_Bcast(in, odd ? 3 : 6, odd ? pair : MPI_INT, 0, world);
    MPI_Type_free(&pair);
    MPI_Bcast(in, odd ? 8 : 2, odd ? MPI_PACKED : MPI_INT, 0, world);
    odd ? MPI_Bcast_c(in, 1, MPI_2INT, 0, world) : MPI_Bcast(in, 2, MPI_INT, 0, world);
  }
  return MPI_Finalize();
}
