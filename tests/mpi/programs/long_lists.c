// Jobs that make one of the library's lists long, or a datatype deep, and then use all of it.
#include <malloc.h>
#include <shmem.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenario.h"

// After mpi.h.
#include <shmemx.h>

enum { COUNT = 20000 };

/// Each number below COUNT once, in no order that a list could favour.
static int scrambled(int i) { return (int)(i * 7919L % COUNT); }

// ---- Cancelled sends ----------------------------------------------------------------------------

enum { SENDS = COUNT / 4 };

static int survives(int i) { return i % 7 == 0; }

/// The first cancellations come amid the sends, some of which have yet to leave.
static void cancel_sends_to(int dest) {
  static MPI_Request requests[SENDS];
  static int values[SENDS];
  for (int i = 0; i < SENDS && me == 0; i++) {
    values[i] = i;
    MPI_Issend(&values[i], 1, MPI_INT, dest, 0, MPI_COMM_WORLD, &requests[i]);
    if (i % 100 == 99 && !survives(i - 50)) MPI_Cancel(&requests[i - 50]);
  }
  for (int turn = 0; turn < SENDS && me == 0; turn++) {
    const int i = scrambled(turn) % SENDS;
    if (!survives(i) && i % 100 != 49) MPI_Cancel(&requests[i]);
  }
  for (int i = 0; i < SENDS && me == 0; i++) {
    if (survives(i)) continue;
    MPI_Status status;
    int is_cancelled = 0;
    MPI_Wait(&requests[i], &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    CHECK(is_cancelled);
  }
  wait_for_rank_0();
  for (int i = 0, value = -1; i < SENDS && me == dest; i++) {
    if (!survives(i)) continue;
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(value == i);
  }
  if (me == 0) MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
  int is_any_left = 1;
  MPI_Iprobe(0, 0, MPI_COMM_WORLD, &is_any_left, MPI_STATUS_IGNORE);
  CHECK(!is_any_left);
}

static void cancelled_sends(void) {
  cancel_sends_to(1);
  cancel_sends_to(0);
}

// ---- Attributes and keys ------------------------------------------------------------------------

static int deleted[COUNT], deletions;

static int note_deletion(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)state;
  deleted[deletions++] = *(int*)value;
  return MPI_SUCCESS;
}

static void attributes(void) {
  static int keys[COUNT], values[COUNT];
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  for (int i = 0; i < COUNT; i++) {
    values[i] = i;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &keys[scrambled(i)], NULL);
  }
  for (int i = 0; i < COUNT; i++) MPI_Comm_set_attr(comm, keys[i], &values[i]);
  for (int i = 0; i < COUNT; i += 2) MPI_Comm_delete_attr(comm, keys[scrambled(i)]);
  for (int i = 0; i < COUNT; i++) {
    int *value = NULL, is_there = -1;
    MPI_Comm_get_attr(comm, keys[i], &value, &is_there);
    CHECK(is_there == i % 2 && (!is_there || *value == i));
    MPI_Comm_free_keyval(&keys[i]);
  }
  deletions = 0;
  MPI_Comm_free(&comm);
  CHECK(deletions == COUNT / 2);
  for (int i = 0; i < deletions; i++) CHECK(deleted[i] == COUNT - 1 - 2 * i);
}

static const char* key_for(int i) {
  static char key[16];
  snprintf(key, sizeof key, "%d", scrambled(i));
  return key;
}

static void expect_key(MPI_Info info, int place, int i) {
  char key[MPI_MAX_INFO_KEY];
  MPI_Info_get_nthkey(info, place, key);
  CHECK(strcmp(key, key_for(i)) == 0);
}

/// Keys go from before, at and after the one that has just been asked for.
static void info_keys(void) {
  MPI_Info info, twin;
  MPI_Info_create(&info);
  for (int i = 0; i < COUNT; i++) MPI_Info_set(info, key_for(i), "first");
  for (int i = COUNT - 1; i >= 0; i--) MPI_Info_set(info, key_for(i), key_for(i));
  for (int four = 0; four < COUNT / 4; four++) {
    expect_key(info, four + 1, 4 * four + 1);
    for (int i = 0; i < 3; i++) MPI_Info_delete(info, key_for(4 * four + (four + i) % 3));
    expect_key(info, four, 4 * four + 3);
  }
  MPI_Info_dup(info, &twin);
  for (int place = COUNT / 4 - 1; place >= 0; place--) {
    char value[16];
    int room = sizeof value, is_there = 0;
    expect_key(twin, place, 4 * place + 3);
    MPI_Info_get_string(twin, key_for(4 * place + 3), &room, value, &is_there);
    CHECK(is_there && strcmp(value, key_for(4 * place + 3)) == 0);
  }
  MPI_Info_free(&info);
  MPI_Info_free(&twin);
}

// ---- Windows ------------------------------------------------------------------------------------

static void attachments(void) {
  int* words = calloc(COUNT, sizeof(int));
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  for (int i = 0; i < COUNT; i++) MPI_Win_attach(win, &words[scrambled(i)], sizeof(int));
  MPI_Aint first;
  MPI_Get_address(words, &first);
  MPI_Bcast(&first, 1, MPI_AINT, 1, MPI_COMM_WORLD);
  static int values[COUNT];
  for (int i = 0; i < COUNT; i++) values[i] = i + 1;
  MPI_Win_fence(0, win);
  if (me == 0) MPI_Put(values, COUNT, MPI_INT, 1, first, COUNT, MPI_INT, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  CHECK(me != 1 || memcmp(words, values, sizeof values) == 0);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  for (int i = 0; i < COUNT; i++) {
    CHECK(MPI_Win_detach(win, &words[scrambled(i)]) == MPI_SUCCESS);
    CHECK(i > 9 || MPI_Win_detach(win, &words[scrambled(i)]) == MPI_ERR_BASE);
  }
  MPI_Win_free(&win);
  free(words);
}

/// Each has a key of its own, which must outlast those of its neighbours.
static void window_keys(void) {
  enum { WINDOWS = 60, WORDS = 1024 };
  static MPI_Win windows[WINDOWS];
  static int values[WORDS];
  int(*words)[WORDS] = calloc(WINDOWS, sizeof *words);
  for (int i = 0; i < WINDOWS; i++) {
    MPI_Win_create(words[i], sizeof *words, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[i]);
  }
  for (int round = 0; round < 3; round++) {
    for (int turn = 0; turn < WINDOWS; turn++) {
      const int i = turn * 7 % WINDOWS;
      if (i % 3 < round) continue;
      values[0] = values[WORDS - 1] = 1 + round * WINDOWS + i;
      MPI_Win_fence(0, windows[i]);
      MPI_Put(values, WORDS, MPI_INT, 1 - me, 0, WORDS, MPI_INT, windows[i]);
      MPI_Win_fence(MPI_MODE_NOSUCCEED, windows[i]);
      CHECK(memcmp(words[i], values, sizeof values) == 0);
      if (i % 3 == round) MPI_Win_free(&windows[i]);
    }
  }
  free(words);
}

// ---- Tags ---------------------------------------------------------------------------------------

static size_t allocated_bytes(void) { return mallinfo2().uordblks; }

/// A message on each must not be taken for one on another.
static void make_four_with(MPI_Group group, int tag) {
  char text[16];
  snprintf(text, sizeof text, "%d", tag);
  MPI_Comm comms[4];
  for (int i = 0; i < 4; i += 2) {
    MPI_Comm_create_from_group(group, text, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[i]);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, tag, &comms[i + 1]);
  }
  static const int sent[4] = {0, 1, 2, 3};
  MPI_Request requests[4];
  for (int i = 0; i < 4; i++)
    MPI_Isend(&sent[i], 1, MPI_INT, (me + 1) % ranks, 0, comms[i], &requests[i]);
  for (int i = 3, got = -1; i >= 0; i--) {
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE);
    CHECK(got == i);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 4; i++) MPI_Comm_free(&comms[i]);
}

static void distinct_tags(void) {
  enum { WARMING = 300, TAGS = 1000 };
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  for (int tag = 0; tag < WARMING; tag++) make_four_with(group, tag);
  const size_t before = allocated_bytes();
  for (int tag = WARMING; tag < WARMING + TAGS; tag++) make_four_with(group, tag);
  CHECK(allocated_bytes() < before + (size_t)TAGS * 48);
  MPI_Group_free(&group);
}

static void convert_twice(void) {
  MPI_Comm first, second;
  shmemx_team_to_comm(SHMEM_TEAM_WORLD, &first);
  shmemx_team_to_comm(SHMEM_TEAM_WORLD, &second);
  int is_on_first = 1, got = -1;
  MPI_Request request;
  MPI_Isend(&me, 1, MPI_INT, 1 - me, 0, second, &request);
  MPI_Probe(1 - me, 0, second, MPI_STATUS_IGNORE);
  MPI_Iprobe(1 - me, 0, first, &is_on_first, MPI_STATUS_IGNORE);
  MPI_Recv(&got, 1, MPI_INT, 1 - me, 0, second, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(got == 1 - me && !is_on_first);
  MPI_Comm_free(&first);
  MPI_Comm_free(&second);
}

static void team_conversions(void) {
  enum { WARMING = 300, ROUNDS = 2000 };
  shmem_init();
  for (int i = 0; i < WARMING; i++) convert_twice();
  const size_t before = allocated_bytes();
  for (int i = 0; i < ROUNDS; i++) convert_twice();
  CHECK(allocated_bytes() < before + (size_t)ROUNDS * 32);
  shmem_finalize();
}

// ---- Collectives that wait ----------------------------------------------------------------------

/// More than there are boards for. Rank 0 polls them before the others come, in another order.
static void waiting_collectives(void) {
  enum { COMMS = 1000 };
  static MPI_Comm comms[COMMS];
  static MPI_Request requests[COMMS];
  static int sums[COMMS];
  for (int i = 0; i < COMMS; i++) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    MPI_Barrier(comms[i]);
    sums[i] = i;
  }
  if (me != 0) wait_for_rank_0();
  for (int turn = 0; turn < COMMS; turn++) {
    const int i = me == 0 ? turn : scrambled(turn) % COMMS;
    MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, comms[i], &requests[i]);
  }
  for (int poll = 0, is_done = 0; me == 0 && poll < 10; poll++) {
    MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);
    CHECK(!is_done);
  }
  if (me == 0) wait_for_rank_0();
  for (int i = 0; i < COMMS; i++) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    CHECK(sums[i] == i * ranks);
    MPI_Comm_free(&comms[i]);
  }
}

// ---- Sessions and representations ---------------------------------------------------------------

static MPI_Comm comm_of_new(MPI_Session* session) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
  MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "lists", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

/// A session's end waits for the sends that were freed in it, and for no others.
static void sessions_and_freed_sends(void) {
  static int values[SENDS];
  MPI_Session sender, other;
  MPI_Comm comm = comm_of_new(&sender);
  for (int i = 0; i < SENDS && me == 0; i++) {
    MPI_Request request;
    values[i] = i;
    MPI_Issend(&values[i], 1, MPI_INT, 1, 0, comm, &request);
    MPI_Request_free(&request);
  }
  for (int i = 0; i < SENDS; i++) {
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &other);
    MPI_Session_finalize(&other);
  }
  wait_for_rank_0();
  for (int i = 0, got = -1; i < SENDS && me == 1; i++) {
    MPI_Recv(&got, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    CHECK(got == i);
  }
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&sender);
  memset(values, 0, sizeof values);
}

static int extent_from_state(MPI_Datatype type, MPI_Aint* extent, void* state) {
  (void)type;
  *extent = *(MPI_Aint*)state;
  return MPI_SUCCESS;
}

static int no_conversion(void* buffer, MPI_Datatype type, int count, void* in_file, MPI_Offset at,
                         void* state) {
  (void)buffer, (void)type, (void)count, (void)in_file, (void)at, (void)state;
  return MPI_ERR_CONVERSION;
}

static void representations(void) {
  static MPI_Aint extents[COUNT];
  for (int i = 0; i < 2 * COUNT; i++) {
    extents[i % COUNT] = 1 + i % COUNT;
    const int code = MPI_Register_datarep(key_for(i % COUNT), no_conversion, no_conversion,
                                          extent_from_state, &extents[i % COUNT]);
    CHECK(code == (i < COUNT ? MPI_SUCCESS : MPI_ERR_DUP_DATAREP));
  }
  MPI_File file;
  CHECK(MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) ==
        MPI_SUCCESS);
  for (int i = 0; i < COUNT; i += 97) {
    MPI_Aint extent = 0;
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, key_for(i), MPI_INFO_NULL);
    MPI_File_get_type_extent(file, MPI_INT, &extent);
    CHECK(extent == 1 + i);
  }
  MPI_File_close(&file);
}

// ---- Deep datatypes -----------------------------------------------------------------------------

enum { DEPTH = 20000, INTS = DEPTH / 4 + 2 };

/// The even ones of an array of ints. Each level is a new kind of type, and every fourth adds one.
static MPI_Datatype deep_type(void) {
  MPI_Datatype type;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  for (int level = 0; level < DEPTH; level++) {
    MPI_Datatype inner = type;
    const MPI_Aint end = (level / 4 + 2) * (MPI_Aint)sizeof(int[2]);
    if (level % 4 == 0) MPI_Type_contiguous(1, inner, &type);
    if (level % 4 == 1) MPI_Type_dup(inner, &type);
    if (level % 4 == 2) {
      MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, end},
                             (MPI_Datatype[]){inner, MPI_INT}, &type);
    }
    if (level % 4 == 3) MPI_Type_create_resized(inner, 0, end + (MPI_Aint)sizeof(int[2]), &type);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&type);
  return type;
}

static int spread[4 * INTS], packed[2 * INTS];

static void expect_packed(int count) {
  for (int i = 0; i < count; i++) CHECK(packed[i] == 2 * i);
  memset(packed, 0, sizeof packed);
}

static void send_with(MPI_Datatype type) {
  MPI_Sendrecv(spread, 2, type, 1 - me, 0, packed, 2 * INTS, MPI_INT, 1 - me, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  static int got[4 * INTS];
  MPI_Status status;
  int elements = 0;
  MPI_Sendrecv(packed, INTS + 1, MPI_INT, 1 - me, 0, got, 2, type, 1 - me, 0, MPI_COMM_WORLD,
               &status);
  for (int i = 0; i < 4 * INTS; i++) CHECK(got[i] == (i % 2 == 0 && i <= 2 * INTS ? i : 0));
  MPI_Get_elements(&status, type, &elements);
  CHECK(elements == INTS + 1);
  MPI_Status_set_elements(&status, type, 1);
  MPI_Get_count(&status, MPI_INT, &elements);
  CHECK(elements == 1);
  expect_packed(2 * INTS);
}

static void convert_with(MPI_Datatype type) {
  static char external[sizeof packed];
  MPI_Aint bytes = 0, written = 0, read = 0;
  MPI_Pack_external_size("external32", 2, type, &bytes);
  CHECK(bytes == sizeof external);
  MPI_Pack_external("external32", spread, 2, type, external, bytes, &written);
  MPI_Unpack_external("external32", external, written, &read, packed, 2 * INTS, MPI_INT);
  expect_packed(2 * INTS);
}

static void read_through(MPI_Datatype type) {
  char path[] = "/tmp/farside-deep-XXXXXX";
  CHECK(close(mkstemp(path)) == 0);
  MPI_File file;
  CHECK(MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                      &file) == MPI_SUCCESS);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
  MPI_File_write(file, spread, 4 * INTS, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_set_view(file, 0, MPI_INT, type, "external32", MPI_INFO_NULL);
  MPI_File_read(file, packed, 2 * INTS, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  expect_packed(2 * INTS);
}

static void deep_types(void) {
  const struct rlimit small_stack = {512 << 10, 512 << 10};
  CHECK(setrlimit(RLIMIT_STACK, &small_stack) == 0);
  for (int i = 0; i < 4 * INTS; i++) spread[i] = i;
  MPI_Datatype type = deep_type();
  send_with(type);
  convert_with(type);
  for (int level = 0; level < DEPTH; level++) {
    MPI_Datatype original = type;
    MPI_Type_dup(original, &type);
    MPI_Type_free(&original);
  }
  read_through(type);
  MPI_Type_free(&type);
}

int main(int argc, char** argv) {
  static const Scenario all[] = {
      SCENARIO(cancelled_sends),  SCENARIO(attributes),          SCENARIO(info_keys),
      SCENARIO(attachments),      SCENARIO(window_keys),         SCENARIO(distinct_tags),
      SCENARIO(team_conversions), SCENARIO(waiting_collectives), SCENARIO(sessions_and_freed_sends),
      SCENARIO(representations),  SCENARIO(deep_types),          {0}};
  return run_scenario(argc, argv, all);
}
