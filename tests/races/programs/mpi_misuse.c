// Mistakes with MPI's collectives, buffers, windows and threads, for three ranks.
#include <mpi.h>
#include <pthread.h>
#include <shmem.h>

#include "cases.h"

#define WORLD MPI_COMM_WORLD

static MPI_Comm backwards;
static MPI_Win win;
static int* cells;
static int value = 1, result, in[12], out[12], four[4];
static MPI_Request request;

static void fence(int assertions) { MPI_Win_fence(assertions, win); }
static void put(void) { MPI_Put(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win); }
static void wait_for_request(void) { MPI_Wait(&request, MPI_STATUS_IGNORE); }
static void broadcast(void* buffer, int count, MPI_Datatype type) {
  MPI_Bcast(buffer, count, type, 0, WORLD);
}
static MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

// ---- The order that collectives give. Rank 0 puts before one, and rank 1 reads after it. ----

#define ORDERED_BY(name, ...)                \
  static void name(void) {                   \
    MPI_Win_lock_all(0, win);                \
    if (on(0)) put(), MPI_Win_flush(1, win); \
    __VA_ARGS__;                             \
    if (on(1)) sink = cells[0];              \
    MPI_Win_unlock_all(win);                 \
  }

ORDERED_BY(broadcast_reach, MPI_Bcast(in, 1, MPI_INT, cured ? 0 : 2, WORLD))
ORDERED_BY(scatter_reach, MPI_Scatter(in, 1, MPI_INT, out, 1, MPI_INT, cured ? 0 : 1, WORLD))
ORDERED_BY(reduce_reach, MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, cured ? 1 : 0, WORLD))
ORDERED_BY(gather_reach,
           MPI_Igather(in, 1, MPI_INT, out, 1, MPI_INT, cured ? 1 : 2, WORLD, &request),
           wait_for_request())
ORDERED_BY(scan_reach, MPI_Scan(in, out, 1, MPI_INT, MPI_SUM, cured ? WORLD : backwards))
ORDERED_BY(duplication, MPI_Comm twin; MPI_Comm_idup(WORLD, &twin, &request);
           if (!cured && me == 1) sink = cells[0]; wait_for_request(); MPI_Comm_free(&twin))

static void put_after_start(void) {
  MPI_Win_lock_all(0, win);
  MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  wait_for_request();
  if (!cured) MPI_Start(&request);
  if (on(0)) put(), MPI_Win_flush(1, win);
  if (cured) MPI_Start(&request);
  wait_for_request();
  if (on(1)) sink = cells[0];
  MPI_Request_free(&request);
  MPI_Win_unlock_all(win);
}

// ---- Buffers as accesses ----

static void result_in_flight(void) {
  MPI_Iallreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD, &request);
  sink = cured ? in[0] : out[0];
  wait_for_request();
  sink = out[0];
}

static void source_of_second_run(void) {
  MPI_Bcast_init(in, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request);
  for (int run = 0; run < 2; run++) {
    in[0] = run;
    MPI_Start(&request);
    if (!cured && run == 1 && me == 0) in[0] = 7;
    wait_for_request();
  }
  MPI_Request_free(&request);
}

static void broadcast_into_window(void) {
  fence(0);
  if (on(0)) put();
  MPI_Bcast(cells + cured, 1, MPI_INT, 2, WORLD);
  fence(0);
}

static void file_from_window(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  fence(0);
  if (on(0)) put();
  if (on(1)) MPI_File_write(file, cells + cured, 1, MPI_INT, MPI_STATUS_IGNORE);
  fence(0);
  MPI_File_close(&file);
}

static void file_in_flight(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "/dev/zero", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_iread(file, out, 1, MPI_INT, &request);
  sink = out[cured];
  wait_for_request();
  MPI_File_close(&file);
}

// ---- Aliases ----

static void aliased_reduction(void) {
  MPI_Allreduce(cured ? MPI_IN_PLACE : in, in, 2, MPI_INT, MPI_SUM, WORLD);
  MPI_Reduce(in, me == 0 ? out : in, 2, MPI_INT, MPI_SUM, 0, WORLD);
}
static void aliased_gather(void) {
  MPI_Gather(out + 2 + cured, 1, MPI_INT, out, 1, MPI_INT, 0, WORLD);
}
static void aliased_locally(void) { MPI_Reduce_local(in, in + 1 + cured, 2, MPI_INT, MPI_SUM); }

static void aliased_packing(void) {
  int position = cured ? 8 : 4;
  MPI_Pack(in, 2, MPI_INT, in, sizeof in, &position, WORLD);
}

static void aliased_columns(void) {
  MPI_Datatype alternate;
  MPI_Type_vector(3, 1, 2, MPI_INT, &alternate);
  alternate = committed(alternate);
  MPI_Gather(in, 1, alternate, in + (cured ? 1 : 2), 1, alternate, 0, MPI_COMM_SELF);
  MPI_Type_free(&alternate);
}

static void aliased_fetch(void) {
  fence(0);
  MPI_Fetch_and_op(&value, &value, MPI_INT, 1, 0, cured ? MPI_NO_OP : MPI_SUM, win);
  MPI_Compare_and_swap(in, &result, &result, MPI_INT, 1, 1, win);
  fence(0);
}

static void overlapping_blocks(void) {
  const int counts[] = {2, 2, 2};
  const int places[] = {0, 2, cured ? 4 : 3};
  MPI_Allgatherv(in, 2, MPI_INT, out, counts, places, MPI_INT, WORLD);
}

static void overlapping_type(void) {
  MPI_Datatype twice;
  MPI_Type_vector(2, 2, 1, MPI_INT, &twice);
  twice = committed(twice);
  me == 0 || !cured ? broadcast(in, 1, twice) : broadcast(in, 4, MPI_INT);
  MPI_Type_free(&twice);
}

// ---- Extents and C types ----

static void past_global(void) { broadcast(four + 1, cured ? 3 : 4, MPI_INT); }
static void past_last_block(void) {
  MPI_Allgather(in, 2, MPI_INT, cured ? out : four, 2, MPI_INT, WORLD);
}

static void past_stack(void) {
  int local[4] = {0};
  MPI_Send(local, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Sendrecv(in, 4, MPI_INT, me, 0, local, cured ? 4 : 5, MPI_INT, me, 0, WORLD,
               MPI_STATUS_IGNORE);
}

static void past_scalar(void) {
  int local = 0;
  MPI_Bcast(&local, cured ? 1 : 2, MPI_INT, 0, WORLD);
}

static void past_malloc(void) {
  int* block = malloc(3 * sizeof(int));
  if (cured) block = realloc(block, 4 * sizeof(int));
  broadcast(block + 2, 2, MPI_INT);
  free(block);
}

// When cured, the C library has made the block larger, which the linker does not see.
static void past_calloc(void) {
  char* block = calloc(4, 1);
  if (cured) {
    size_t room = 4;
    char line[] = "a longer line";
    FILE* stream = fmemopen(line, sizeof line, "r");
    if (getline(&block, &room, stream) < 0) abort();
    fclose(stream);
  }
  broadcast(block, 8, MPI_CHAR);
  free(block);
}

static void past_alloc_mem(void) {
  void* block = NULL;
  MPI_Win other;
  MPI_Alloc_mem(16, MPI_INFO_NULL, &block);
  MPI_Win_create(block, cured ? 16 : 17, 1, MPI_INFO_NULL, WORLD, &other);
  MPI_Win_free(&other);
  MPI_Free_mem(block);
}

static void past_symmetric(void) {
  shmem_init();
  void* block = shmem_malloc(12);
  broadcast(block, cured ? 3 : 4, MPI_INT);
  shmem_free(block);
  shmem_finalize();
}

// One element may span variables, by their addresses.
static void past_structs(void) {
  MPI_Datatype pair;
  const MPI_Aint places[] = {0, cured ? (MPI_Aint)&result - (MPI_Aint)four : 4};
  MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &pair);
  pair = committed(pair);
  broadcast(four, cured ? 1 : 3, pair);
  MPI_Type_free(&pair);
}

static void wrong_c_type(void) {
  double reals[2] = {0};
  unsigned naturals[2] = {0};
  MPI_Bcast(reals, 2, cured ? MPI_DOUBLE : MPI_INT, 0, WORLD);
  MPI_Bcast(reals, sizeof reals, MPI_BYTE, 0, WORLD);
  MPI_Bcast(naturals, 2, MPI_INT, 0, WORLD);
}

// ---- Windows ----

static void open_put(void) {
  fence(0);
  if (me == 0) put();
  if (cured) fence(0);
}

static void free_in_fence(void) { open_put(); }
static void lock_in_fence(void) {
  open_put();
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
  MPI_Win_unlock(1, win);
}
static void false_noprecede(void) {
  open_put();
  fence(MPI_MODE_NOPRECEDE);
}
static void lone_nosucceed(void) { fence(cured || me == 1 ? MPI_MODE_NOSUCCEED : 0); }
static void false_noput(void) {
  fence(me == (cured ? 2 : 1) ? MPI_MODE_NOPUT : 0);
  if (me == 0) put();
  fence(0);
}

static void finalize_in_epoch(void) {
  MPI_Win_lock_all(0, win);
  if (cured) MPI_Win_unlock_all(win);
  if (!cured) win = MPI_WIN_NULL;
}

static void request_in_fence(void) {
  cured ? (void)MPI_Win_lock_all(0, win) : fence(0);
  MPI_Rget(&result, 1, MPI_INT, 1, 0, 1, MPI_INT, win, &request);
  wait_for_request();
  cured ? (void)MPI_Win_unlock_all(win) : fence(0);
}

#define FENCED(name, ...)  \
  static void name(void) { \
    fence(0);              \
    __VA_ARGS__;           \
    fence(0);              \
  }

FENCED(target_type, MPI_Get(out, 2, MPI_INT, 1, 0, 2, cured ? MPI_INT : MPI_FLOAT, win))
FENCED(shorter_origin, MPI_Put(in, 1, MPI_INT, me, 0, 2, cured ? MPI_INT : MPI_FLOAT, win))
FENCED(accumulated_no_op,
       MPI_Accumulate(in, 1, MPI_INT, 1, 0, 1, MPI_INT, cured ? MPI_SUM : MPI_NO_OP, win))
FENCED(swapped_real, MPI_Compare_and_swap((void*)in, (void*)four, (void*)out,
                                          cured ? MPI_INT : MPI_FLOAT, 1, 0, win))

static void with_dynamic_window(int second_attached, int reached) {
  MPI_Win dynamic;
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &dynamic);
  MPI_Win_attach(dynamic, in, 2 * sizeof(int));
  MPI_Win_attach(dynamic, in + second_attached, sizeof(int));
  MPI_Win_lock_all(0, dynamic);
  MPI_Get(&result, 1, MPI_INT, me, (MPI_Aint)(in + reached), 1, MPI_INT, dynamic);
  MPI_Win_unlock_all(dynamic);
  MPI_Win_free(&dynamic);
}
static void attached_twice(void) { with_dynamic_window(cured ? 2 : 1, 0); }
static void not_attached(void) { with_dynamic_window(2, cured ? 2 : 3); }

// ---- Threads, calls and handles ----

static void* exchange(void* word) {
  MPI_Sendrecv_replace(word, 1, MPI_INT, me, 0, me, 0, WORLD, MPI_STATUS_IGNORE);
  return NULL;
}

static void funneled(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, exchange, &value);
  pthread_join(thread, NULL);
}

static void* receive_or_send(void* receives) {
  int word = 0;
  receives ? MPI_Recv(&word, 1, MPI_INT, me, 0, WORLD, MPI_STATUS_IGNORE)
           : MPI_Ssend(&word, 1, MPI_INT, me, 0, WORLD);
  return NULL;
}

static void serialized(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive_or_send, &value);
  receive_or_send(NULL);
  pthread_join(thread, NULL);
}

static int level_for(const char* name, int is_cured) {
  if (strcmp(name, "funneled") == 0) return is_cured ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED;
  if (strcmp(name, "serialized") == 0)
    return is_cured ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  return MPI_THREAD_SINGLE;
}

static void lone_duplicate(void) {
  MPI_Comm twin;
  if (cured || me == 0) MPI_Comm_dup(WORLD, &twin), MPI_Comm_free(&twin);
  MPI_Barrier(WORLD);
}

static void leaks(void) {
  MPI_Datatype types[2];
  MPI_Group group;
  MPI_Type_create_f90_integer(4, types);
  if (me == 0) return;
  for (int i = 0; i < 2; i++) MPI_Type_contiguous(2, MPI_INT, &types[i]);
  MPI_Comm_group(WORLD, &group);
  if (cured) MPI_Type_free(&types[0]), MPI_Type_free(&types[1]), MPI_Group_free(&group);
}

int main(int count, char** arguments) {
  static const Case cases[] = {CASE(broadcast_reach),
                               CASE(scatter_reach),
                               CASE(reduce_reach),
                               CASE(gather_reach),
                               CASE(scan_reach),
                               CASE(duplication),
                               CASE(put_after_start),
                               CASE(result_in_flight),
                               CASE(source_of_second_run),
                               CASE(broadcast_into_window),
                               CASE(file_from_window),
                               CASE(file_in_flight),
                               CASE(aliased_reduction),
                               CASE(aliased_gather),
                               CASE(aliased_locally),
                               CASE(aliased_packing),
                               CASE(aliased_columns),
                               CASE(aliased_fetch),
                               CASE(overlapping_blocks),
                               CASE(overlapping_type),
                               CASE(past_global),
                               CASE(past_last_block),
                               CASE(past_stack),
                               CASE(past_scalar),
                               CASE(past_malloc),
                               CASE(past_calloc),
                               CASE(past_alloc_mem),
                               CASE(past_symmetric),
                               CASE(past_structs),
                               CASE(wrong_c_type),
                               CASE(free_in_fence),
                               CASE(lock_in_fence),
                               CASE(false_noprecede),
                               CASE(lone_nosucceed),
                               CASE(false_noput),
                               CASE(finalize_in_epoch),
                               CASE(request_in_fence),
                               CASE(target_type),
                               CASE(shorter_origin),
                               CASE(accumulated_no_op),
                               CASE(swapped_real),
                               CASE(attached_twice),
                               CASE(not_attached),
                               CASE(funneled),
                               CASE(serialized),
                               CASE(lone_duplicate),
                               CASE(leaks),
                               {NULL, NULL}};
  if (count != 4) return 2;
  int level = level_for(arguments[1], strcmp(arguments[2], "cured") == 0);
  MPI_Init_thread(NULL, NULL, level, &level);
  MPI_Comm_rank(WORLD, &me);
  MPI_Comm_split(WORLD, 0, -me, &backwards);
  MPI_Win_allocate(8 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
  memset(cells, 0, 8 * sizeof(int));
  MPI_Barrier(WORLD);
  run_case(cases, arguments);
  if (win != MPI_WIN_NULL) MPI_Win_free(&win);
  MPI_Comm_free(&backwards);
  MPI_Finalize();
  return 0;
}
