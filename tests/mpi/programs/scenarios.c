// Whole jobs, one for each name that the command line may give. A job that goes well is silent.
#include <mpi.h>
#include <shmem.h>
#include <shmemx.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../support/container.h"
#include "check.h"

enum { LONGS = 1 << 15, PAGE = 4096 };
static int me, pes, next, previous;

static void start_mpi(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &pes);
  next = (me + 1) % pes;
  previous = (me + pes - 1) % pes;
}

static void use_as_buffer(long* symmetric) {
  for (int i = 0; i < LONGS; i++) symmetric[i] = me + i;
  MPI_Sendrecv(symmetric, LONGS, MPI_LONG, next, 0, symmetric + LONGS, LONGS, MPI_LONG, previous, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < LONGS; i++) CHECK(symmetric[LONGS + i] == previous + i);
  shmem_barrier_all();
  CHECK(shmem_long_g(&symmetric[2 * LONGS - 1], next) == me + LONGS - 1);
}

static void use_as_window(long* symmetric) {
  MPI_Win win;
  long value = me;
  MPI_Win_create(symmetric, LONGS * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &win);
  MPI_Win_lock_all(0, win);
  MPI_Put(&value, 1, MPI_LONG, next, 5, 1, MPI_LONG, win);
  MPI_Win_flush(next, win);
  CHECK(shmem_long_atomic_fetch_add(&symmetric[5], 100, next) == me);
  MPI_Get(&value, 1, MPI_LONG, next, 5, 1, MPI_LONG, win);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  CHECK(value == me + 100 && shmem_long_g(&symmetric[5], next) == value);
}

static void symmetric_objects(void) {
  static long global[2 * LONGS];
  long* places[] = {global, shmem_malloc(sizeof global)};
  for (int i = 0; i < 2; i++) {
    use_as_buffer(places[i]);
    use_as_window(places[i]);
  }
}

// The message has gaps, so that neither end can move it without the other's help.
static void shmem_wait_drives_mpi(void) {
  static long done, data[2 * LONGS];
  MPI_Datatype halves;
  MPI_Type_vector(LONGS, 1, 2, MPI_LONG, &halves);
  MPI_Type_commit(&halves);
  for (int i = 0; i < LONGS; i++) data[2 * i] = me + i;
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (me == 0) MPI_Irecv(data, 1, halves, pes - 1, 0, MPI_COMM_WORLD, &requests[0]);
  if (me == pes - 1) MPI_Issend(data, 1, halves, 0, 0, MPI_COMM_WORLD, &requests[0]);
  long sum = 1;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &requests[1]);

  if (me != pes - 1) shmem_long_wait_until(&done, SHMEM_CMP_EQ, 1);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int pe = 0; me == pes - 1 && pe < me; pe++) shmem_long_p(&done, 1, pe);
  CHECK(sum == pes);
  for (int i = 0; me == 0 && i < LONGS; i++) CHECK(data[2 * i] == pes - 1 + i);
  MPI_Type_free(&halves);
}

// No quiet follows the put, and its sender then waits in MPI, as do the targets of the atomics.
static void mpi_wait_drives_shmem(void) {
  static long flag;
  static int counter;
  if (me == 0) shmem_long_p(&flag, 1, pes - 1);
  if (me == pes - 1) {
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    for (int pe = 0; pe < me; pe++) {
      CHECK(shmem_int_atomic_fetch_add(&counter, 7, pe) == 0);
      MPI_Send(NULL, 0, MPI_INT, pe, 0, MPI_COMM_WORLD);
    }
  } else {
    MPI_Recv(NULL, 0, MPI_INT, pes - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(counter == 7);
  }
}

/// The two have the same members in the same order, and both work.
static void check_alike(shmem_team_t team, MPI_Comm comm) {
  static int mine, through_team[64];
  int through_comm[64], rank = -1, size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  CHECK(rank == shmem_team_my_pe(team) && size == shmem_team_n_pes(team));
  mine = me;
  MPI_Allgather(&me, 1, MPI_INT, through_comm, 1, MPI_INT, comm);
  CHECK(shmem_int_fcollect(team, through_team, &mine, 1) == 0);
  for (int i = 0; i < size; i++) {
    CHECK(through_team[i] == through_comm[i]);
    CHECK(shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD) == through_comm[i]);
  }
  shmem_team_sync(team);
}

static void team_to_comm(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK(shmemx_team_to_comm(SHMEM_TEAM_WORLD, &comm) == 0);
  check_alike(SHMEM_TEAM_WORLD, comm);
  MPI_Comm_free(&comm);

  shmem_team_t team = SHMEM_TEAM_INVALID;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -2, (pes + 1) / 2, NULL, 0, &team);
  if (team == SHMEM_TEAM_INVALID) return;
  CHECK(shmemx_team_to_comm(team, &comm) == 0);
  check_alike(team, comm);
  shmem_team_destroy(team);
  MPI_Barrier(comm);
  MPI_Comm_free(&comm);
}

// With five PEs, one communicator holds 0, 3, 1 and 4, which no stride describes.
static void comm_to_team(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  shmem_team_t team = SHMEM_TEAM_INVALID;
  MPI_Comm_split(MPI_COMM_WORLD, me == 2, me % 3, &comm);
  CHECK(shmemx_comm_to_team(comm, &team) == 0);
  check_alike(team, comm);
  MPI_Comm_free(&comm);
  CHECK(shmem_team_sync(team) == 0);
  shmem_team_destroy(team);
}

static void send_to_a_missing_rank(void) {
  if (me == 0) MPI_Send(&me, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
}

static void receive_a_negative_count(void) {
  if (me == 0) MPI_Recv(&me, -3, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void abort_with_7(void) {
  if (me == pes - 1) MPI_Abort(MPI_COMM_WORLD, 7);
}

static MPI_T_cvar_handle control(const char* name) {
  int index = -1, count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  CHECK(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS);
  CHECK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS);
  return handle;
}

// It needs FARSIDE_EAGER_LIMIT=1k.
static void settings_before_start(void) {
  int provided = 0;
  unsigned long long room[1024];
  CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) == MPI_SUCCESS);
#define SETTING(name, ...)                                     \
  CHECK(MPI_T_cvar_read(control(#name), room) == MPI_SUCCESS); \
  CHECK(MPI_T_cvar_write(control(#name), room) == MPI_SUCCESS);
#include "base/settings.def"
#undef SETTING
  CHECK(MPI_T_cvar_write(control("transport"), "pigeon") != MPI_SUCCESS);
  CHECK(MPI_T_cvar_write(control("transport"), "shm") == MPI_SUCCESS);
  const unsigned long long heap_bytes = 4 << 20;
  CHECK(MPI_T_cvar_write(control("symmetric_size"), &heap_bytes) == MPI_SUCCESS);

  shmem_init();
  CHECK(MPI_T_cvar_write(control("transport"), "shm") == MPI_T_ERR_CVAR_SET_NOT_NOW);
  CHECK(shmem_malloc(heap_bytes / 2) != NULL && shmem_malloc(2 * heap_bytes) == NULL);
  start_mpi();
  MPI_Finalize();
  shmem_finalize();
  CHECK(MPI_T_cvar_read(control("eager_limit"), room) == MPI_SUCCESS && room[0] == 1024);
  CHECK(MPI_T_cvar_read(control("transport"), room) == MPI_SUCCESS);
  CHECK(strcmp((const char*)room, "shm") == 0);
  CHECK(MPI_T_finalize() == MPI_SUCCESS);
}

static void send_before_start(void) { MPI_Send(&me, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); }

/// Rank 1 may neither read nor write another's private memory, as in most containers.
static void long_messages_without_permission(void) {
  static const int counts[] = {LONGS, LONGS + 3};
  long* sent = malloc(2 * (LONGS + 3) * sizeof *sent);
  long* got = sent + LONGS + 3;
  if (me == 1) deny_cross_memory_attach();
  for (int round = 0; round < 4; round++) {
    const int count = counts[round / 2];
    for (int i = 0; i < count; i++) sent[i] = me + round + i;
    MPI_Sendrecv(sent, count, MPI_LONG, next, 0, got, count, MPI_LONG, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) CHECK(got[i] == previous + round + i);
    MPI_Allreduce(sent, got, count, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) CHECK(got[i] == pes - 1 + round + i);
  }
  free(sent);
}

static void unprotect(int signal, siginfo_t* fault, void* context) {
  (void)signal, (void)context;
  CHECK(mprotect((void*)((uintptr_t)fault->si_addr / PAGE * PAGE), PAGE, PROT_READ | PROT_WRITE) ==
        0);
}

/// As a program does that tracks its writes for a checkpoint.
static void receive_into_protected_pages(void) {
  long* sent = malloc(LONGS * sizeof *sent);
  long* got = mmap(NULL, LONGS * sizeof *got, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO}, NULL);
  for (int i = 0; i < LONGS; i++) sent[i] = me + i;
  MPI_Sendrecv(sent, LONGS, MPI_LONG, next, 0, got, LONGS, MPI_LONG, previous, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  for (int i = 0; i < LONGS; i++) CHECK(got[i] == previous + i);
  free(sent);
}

static int query_after_a_long_wait(void* state, MPI_Status* status) {
  (void)state, (void)status;
  if (me == 0) usleep(100 * 1000);
  return MPI_Barrier(MPI_COMM_WORLD);
}

static void wait_inside_waitall(void) {
  MPI_Request request;
  MPI_Grequest_start(query_after_a_long_wait, NULL, NULL, NULL, &request);
  MPI_Grequest_complete(request);
  MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
  CHECK(request == MPI_REQUEST_NULL);
}

int main(int argc, char** argv) {
#define NAMED(function) #function, function
  static const struct {
    const char* name;
    void (*run)(void);
    int in_running_job;
  } scenarios[] = {{NAMED(symmetric_objects), 1},
                   {NAMED(shmem_wait_drives_mpi), 1},
                   {NAMED(mpi_wait_drives_shmem), 1},
                   {NAMED(team_to_comm), 1},
                   {NAMED(comm_to_team), 1},
                   {NAMED(long_messages_without_permission), 1},
                   {NAMED(receive_into_protected_pages), 1},
                   {NAMED(wait_inside_waitall), 1},
                   {NAMED(send_to_a_missing_rank), 1},
                   {NAMED(receive_a_negative_count), 1},
                   {NAMED(abort_with_7), 1},
                   {NAMED(settings_before_start), 0},
                   {NAMED(send_before_start), 0}};
  size_t chosen = 0;
  CHECK(argc == 2);
  while (strcmp(argv[1], scenarios[chosen].name) != 0) {
    CHECK(++chosen < sizeof scenarios / sizeof scenarios[0]);
  }
  if (!scenarios[chosen].in_running_job) {
    scenarios[chosen].run();
    return 0;
  }
  start_mpi();
  shmem_init();
  scenarios[chosen].run();
  shmem_finalize();
  MPI_Finalize();
  return 0;
}
