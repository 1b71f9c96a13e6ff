// Starts and ends MPI, MPI_T and OpenSHMEM as its arguments say, and after each step uses all that
// are running. It prints the thread level that each began with.
#include <mpi.h>
#include <shmem.h>
#include <string.h>

#include "check.h"

enum { NOT_YET, RUNNING, ENDED };
static int mpi, shmem, tools;
static int mpi_level, shmem_level;

static void take_step(const char* step) {
  int provided = 0;
  if (strcmp(step, "MPI_Init") == 0) {
    MPI_Init(NULL, NULL);
  } else if (strcmp(step, "MPI_Init_thread") == 0) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  } else if (strcmp(step, "MPI_Finalize") == 0) {
    MPI_Finalize();
  } else if (strcmp(step, "MPI_T_init_thread") == 0) {
    CHECK(MPI_T_init_thread(MPI_THREAD_SERIALIZED, &provided) == MPI_SUCCESS);
  } else if (strcmp(step, "MPI_T_finalize") == 0) {
    CHECK(MPI_T_finalize() == MPI_SUCCESS);
  } else if (strcmp(step, "shmem_init") == 0) {
    shmem_init();
  } else if (strcmp(step, "shmem_init_thread") == 0) {
    CHECK(shmem_init_thread(SHMEM_THREAD_SINGLE, &provided) == 0);
  } else if (strcmp(step, "start_pes") == 0) {
    start_pes(0);
  } else {
    CHECK(strcmp(step, "shmem_finalize") == 0);
    shmem_finalize();
  }
}

static void note_step(const char* step) {
  int* state = strstr(step, "MPI_T") ? &tools : strstr(step, "MPI") ? &mpi : &shmem;
  if (++*state != RUNNING || state == &tools) return;
  if (state == &mpi) {
    MPI_Query_thread(&mpi_level);
    printf("MPI level %d\n", mpi_level);
  } else {
    shmem_query_thread(&shmem_level);
    printf("OpenSHMEM level %d\n", shmem_level);
  }
}

static void use_mpi(void) {
  int initialized = -1, finalized = -1;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  CHECK(initialized == (mpi != NOT_YET) && finalized == (mpi == ENDED));
  if (mpi != RUNNING) return;

  int level = -1, rank = -1, size = 0, sum = -1;
  MPI_Query_thread(&level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(level == mpi_level && sum == size * (size - 1) / 2);
  CHECK(shmem != RUNNING || (rank == shmem_my_pe() && size == shmem_n_pes()));
}

static void use_shmem(int round) {
  static int global;
  static int* on_heap;
  if (shmem != RUNNING) return;
  if (on_heap) CHECK(*on_heap == round - 1);
  if (!on_heap) on_heap = shmem_malloc(sizeof *on_heap);

  int level = -1;
  shmem_query_thread(&level);
  const int next = (shmem_my_pe() + 1) % shmem_n_pes();
  shmem_barrier_all();
  shmem_int_p(&global, round, next);
  shmem_int_p(on_heap, round, next);
  shmem_barrier_all();
  CHECK(level == shmem_level && global == round && *on_heap == round);
}

static void use_tools(void) {
  int count = 0;
  const int code = MPI_T_cvar_get_num(&count);
  CHECK(tools == RUNNING ? code == MPI_SUCCESS && count > 0 : code == MPI_T_ERR_NOT_INITIALIZED);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    take_step(argv[i]);
    note_step(argv[i]);
    use_mpi();
    use_shmem(i);
    use_tools();
  }
  return 0;
}
