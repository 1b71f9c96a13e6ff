// Jobs of 3 PEs whose calls and bytes are known. The first argument picks one.
#include <mpi.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long words[100], copies[100];
static uint64_t flag;
static int me, next;

static void transfers(void) {
  for (int i = 0; i < 5; i++) shmem_long_put(words, copies, 10, next);
  shmem_putmem(words, copies, 0, 99);
  shmem_long_ibget(copies, words, 4, 4, 2, 3, next);
  shmem_signal_add(&flag, 1, next);
  shmem_barrier_all();
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, words, words, 7);
}

// PE 2 is the first of this team.
static void backwards(void) {
  shmem_team_t team;
  shmem_ctx_t ctx;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 2, -1, 3, NULL, 0, &team);
  shmem_team_create_ctx(team, 0, &ctx);
  if (me == 1) shmem_ctx_long_p(ctx, words, 1, 0);
}

// PE i sends i + 1 bytes to each member. PEs 0 and 2 are the active set, and the team.
static void exchanges(void) {
  static long p_sync[SHMEM_ALLTOALL_SYNC_SIZE];
  size_t offsets[] = {0, 8, 16}, sent[] = {me + 1, me + 1, me + 1}, received[] = {99, 99, 99};
  shmem_team_t team, x, y, z;
  shmemx_team_split_3d(SHMEM_TEAM_WORLD, 3, 1, 1, &x, &y, &z);
  shmemx_team_split_color(SHMEM_TEAM_WORLD, me == 1 ? SHMEMX_COLOR_UNDEFINED : 0, 0, &team);
  if (me != 1) {
    shmemx_alltoallv(copies, offsets, received, words, offsets, sent, 0, 1, 2, p_sync);
    shmemx_team_alltoallv(copies, offsets, received, words, offsets, sent, team, NULL);
  }
  shmemx_alltoallv_packed(copies, 100, received, words, offsets, sent, 0, 0, 3, p_sync);
  shmemx_team_alltoallv_packed(copies, 100, received, words, offsets, sent, x, NULL);
}

static void requests(void) {
  shmemx_req_h open[5];
  shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, copies, words, 7, &open[0]);
  shmemx_broadcastmem_nb(SHMEM_TEAM_WORLD, copies + 10, words, 5, 0, &open[1]);
  shmemx_long_fcollect_nb(SHMEM_TEAM_WORLD, copies + 20, words, 2, &open[2]);
  shmemx_long_alltoall_nb(SHMEM_TEAM_WORLD, copies + 30, words, 3, &open[3]);
  shmemx_team_sync_nb(SHMEM_TEAM_WORLD, &open[4]);
  for (int i = 0; i < 5; i++) shmemx_req_wait(&open[i]);
  shmemx_req_test(&open[0]);
}

static void team_memory(void) {
  long own[4] = {0};
  long* block = shmemx_team_malloc(SHMEM_TEAM_WORLD, sizeof own);
  shmemx_register(SHMEM_TEAM_WORLD, own, sizeof own);
  shmem_long_put(block, words, 4, next);
  shmem_long_p(own, 1, next);
  shmemx_unregister(SHMEM_TEAM_WORLD, own);
  shmemx_team_free(SHMEM_TEAM_WORLD, block);
}

static void* fetch_often(void* unused) {
  for (int i = 0; i < 1000; i++) shmem_long_atomic_fetch_inc(words, 0);
  return unused;
}

static void threads(void) {
  for (int round = 0; round < 3; round++) {
    pthread_t workers[2];
    for (int i = 0; i < 2; i++) pthread_create(&workers[i], NULL, fetch_often, NULL);
    for (int i = 0; i < 2; i++) pthread_join(workers[i], NULL);
  }
  const pid_t child = fork();
  if (child == 0) exit(0);
  waitpid(child, NULL, 0);
}

static void control(void) {
  shmem_pcontrol(0);
  shmem_long_p(words, 1, next);
  shmem_pcontrol(1);
  shmem_long_g(words, next);
  shmem_pcontrol(2);
  shmem_barrier_all();
  raise(SIGKILL);
}

static void messages(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &reversed);
  MPI_Request request;
  if (me == 1) {
    MPI_Send_init(words, 3, MPI_LONG, 0, 0, reversed, &request);
  } else {
    MPI_Recv_init(copies, 100, MPI_LONG, me == 2 ? 1 : MPI_PROC_NULL, 0, reversed, &request);
  }
  for (int i = 0; i < 2; i++) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  MPI_Iallgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, words, 2, MPI_INT, reversed, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Win window;
  MPI_Win_create(words, sizeof words, 1, MPI_INFO_NULL, reversed, &window);
  MPI_Win_fence(0, window);
  if (me == 0) MPI_Put(copies, 5, MPI_INT, 0, 0, 5, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Comm_free(&reversed);
  MPI_Finalize();
}

static void queries(void) {
  int rank, size;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Type_size(MPI_LONG, &size);
  if (MPI_Wtime() > 0 && shmem_ptr(words, rank) && shmem_team_n_pes(SHMEM_TEAM_WORLD) == 3) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}

int main(int argc, char** argv) {
  const char* scenario = argc > 1 ? argv[1] : "";
  start_pes(0);
  me = shmem_my_pe();
  next = (me + 1) % shmem_n_pes();
  if (strcmp(scenario, "transfers") == 0) transfers();
  if (strcmp(scenario, "backwards") == 0) backwards();
  if (strcmp(scenario, "exchanges") == 0) exchanges();
  if (strcmp(scenario, "requests") == 0) requests();
  if (strcmp(scenario, "team_memory") == 0) team_memory();
  if (strcmp(scenario, "threads") == 0) threads();
  if (strcmp(scenario, "control") == 0) control();
  if (strcmp(scenario, "messages") == 0) messages();
  if (strcmp(scenario, "queries") == 0) queries();
  return 0;
}
