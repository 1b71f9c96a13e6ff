// The calls whose results no transport can change. They run once, on two ranks of one node.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using Counts = std::vector<MPI_Count>;
constexpr MPI_Count kBeyondInt = MPI_Count{1} << 33;

std::string value_of(MPI_Info info, const char* key) {
  char value[MPI_MAX_INFO_VAL + 1];
  int room = sizeof value;
  return ask(MPI_Info_get_string, info, key, &room, value) ? value : "(none)";
}

MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info = ask(MPI_Info_create);
  MPI_Info_set(info, key, value);
  return info;
}

/// Has one object of each kind that takes hints or an error handler.
class Objects : public testing::Test {
 protected:
  static constexpr int kMode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;

  const std::string path_ =
      std::filesystem::temp_directory_path() / ("farside-local-" + std::to_string(::getpid()));
  int* words_ = nullptr;
  const Comm comm_ = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  const Owned<MPI_Win, MPI_Win_free> window_ =
      ask(MPI_Win_allocate_shared_c, 8 * (me() + 1), 4 * (me() + 1), MPI_INFO_NULL, comm_, &words_);
  const Owned<MPI_File, MPI_File_close> file_ =
      ask(MPI_File_open, MPI_COMM_SELF, path_.c_str(), kMode, MPI_INFO_NULL);
  const Owned<MPI_Session, MPI_Session_finalize> session_ =
      ask(MPI_Session_init, Info(info_with("thread_level", "MPI_THREAD_MULTIPLE")),
          MPI_ERRORS_ARE_FATAL);
};

// ---- Handles, hints and attributes
// ---------------------------------------------------------------

template <class Handle>
void expect_conversions(int (*to_int)(Handle), Handle (*from_int)(int),
                        std::type_identity_t<Handle> made, Handle null) {
  EXPECT_EQ(from_int(to_int(made)), made);
  EXPECT_EQ(from_int(to_int(null)), null);
  // The ABI gives a predefined handle the number that it has as a pointer, and others none so low.
  EXPECT_EQ(to_int(null), reinterpret_cast<std::intptr_t>(null));
  EXPECT_GE(static_cast<unsigned>(to_int(made)), 4096U);
}

TEST_F(Objects, EachKindOfHandleComesBackFromItsInteger) {
  expect_conversions(MPI_Win_toint, MPI_Win_fromint, window_, MPI_WIN_NULL);
  expect_conversions(MPI_File_toint, MPI_File_fromint, file_, MPI_FILE_NULL);
  expect_conversions(MPI_Session_toint, MPI_Session_fromint, session_, MPI_SESSION_NULL);
  expect_conversions(MPI_Group_toint, MPI_Group_fromint, Group(ask(MPI_Comm_group, comm_)),
                     MPI_GROUP_NULL);
  expect_conversions(MPI_Info_toint, MPI_Info_fromint, Info(ask(MPI_Info_create)), MPI_INFO_NULL);
  const Op op = ask(
      MPI_Op_create, [](void*, void*, int*, MPI_Datatype*) {}, true);
  expect_conversions(MPI_Op_toint, MPI_Op_fromint, op, MPI_OP_NULL);

  MPI_Request request = ask(MPI_Issend, nullptr, 0, MPI_INT, me(), 0, comm_);
  expect_conversions(MPI_Request_toint, MPI_Request_fromint, request, MPI_REQUEST_NULL);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(me(), 0, comm_, &message, MPI_STATUS_IGNORE);
  expect_conversions(MPI_Message_toint, MPI_Message_fromint, message, MPI_MESSAGE_NULL);
  MPI_Mrecv(nullptr, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
  wait(request);
}

template <class Handle>
std::vector<std::pair<Handle, int>> handled;

template <class Handle>
void expect_own_handler(std::type_identity_t<Handle> object, MPI_Errhandler initial,
                        int (*create)(void (*)(Handle*, int*, ...), MPI_Errhandler*), auto set,
                        auto get, auto call) {
  struct Handler {
    static void note(Handle* on, int* code, ...) { handled<Handle>.emplace_back(*on, *code); }
  };
  EXPECT_EQ(ask(get, object), initial);
  using Errhandler = Owned<MPI_Errhandler, MPI_Errhandler_free>;
  const Errhandler handler = ask(create, Handler::note);
  expect_conversions(MPI_Errhandler_toint, MPI_Errhandler_fromint, handler, MPI_ERRHANDLER_NULL);
  set(object, handler);
  EXPECT_EQ(MPI_Errhandler{Errhandler(ask(get, object))}, MPI_Errhandler{handler});
  EXPECT_EQ(call(object, MPI_ERR_OTHER), MPI_SUCCESS);
  EXPECT_TRUE((handled<Handle> == std::vector{std::pair{object, int{MPI_ERR_OTHER}}}));
  set(object, initial);
}

TEST_F(Objects, EachCallsTheErrorHandlerThatItWasGiven) {
  expect_own_handler(window_, MPI_ERRORS_ARE_FATAL, MPI_Win_create_errhandler,
                     MPI_Win_set_errhandler, MPI_Win_get_errhandler, MPI_Win_call_errhandler);
  expect_own_handler(file_, MPI_ERRORS_RETURN, MPI_File_create_errhandler, MPI_File_set_errhandler,
                     MPI_File_get_errhandler, MPI_File_call_errhandler);
  expect_own_handler(session_, MPI_ERRORS_ARE_FATAL, MPI_Session_create_errhandler,
                     MPI_Session_set_errhandler, MPI_Session_get_errhandler,
                     MPI_Session_call_errhandler);
}

TEST_F(Objects, AHintIsKeptUntilItIsSetAgain) {
  const auto expect_kept = [](const auto& object, auto set, auto get, const char* key,
                              const char* first, const char* second) {
    for (const char* value : {first, second}) {
      set(object, Info(info_with(key, value)));
      set(object, Info(ask(MPI_Info_create)));
      EXPECT_EQ(value_of(Info(ask(get, object)), key), value);
    }
  };
  expect_kept(comm_, MPI_Comm_set_info, MPI_Comm_get_info, "mpi_assert_no_any_tag", "true",
              "false");
  expect_kept(window_, MPI_Win_set_info, MPI_Win_get_info, "accumulate_ordering", "none", "rar");
  expect_kept(file_, MPI_File_set_info, MPI_File_get_info, "cb_buffer_size", "8192", "65536");
  EXPECT_EQ(value_of(Info(ask(MPI_Session_get_info, session_)), "thread_level"),
            "MPI_THREAD_MULTIPLE");
}

TEST(Infos, TheOldCallsGiveALengthAndCutAValueToIt) {
  const Info info = info_with("key", "value");
  int length = -1;
  char text[] = "#######";
  EXPECT_FALSE(ask(MPI_Info_get_valuelen, info, "other", &length));
  EXPECT_FALSE(ask(MPI_Info_get, info, "other", 7, text));
  EXPECT_EQ(length, -1);
  EXPECT_STREQ(text, "#######");
  EXPECT_TRUE(ask(MPI_Info_get_valuelen, info, "key", &length));
  EXPECT_EQ(length, 5);
  EXPECT_TRUE(ask(MPI_Info_get, info, "key", 3, text));
  EXPECT_EQ(std::string(text, 7), std::string("val\0###", 7));
  EXPECT_TRUE(ask(MPI_Info_get, info, "key", length, text));
  EXPECT_STREQ(text, "value");
}

TEST(Infos, ANewEnvironmentDescribesThisJob) {
  const Info made = ask(MPI_Info_create_env, 0, nullptr);
  EXPECT_EQ(value_of(made, "maxprocs"), std::to_string(ranks()));
  EXPECT_EQ(value_of(made, "thread_level"), "MPI_THREAD_MULTIPLE");
  EXPECT_EQ(value_of(made, "wdir"), std::filesystem::current_path());
  EXPECT_EQ(value_of(made, "command"), value_of(MPI_INFO_ENV, "command"));
}

/// Adds the attribute's value to the Ints that are the key's state.
template <class Handle>
int note_deletion(Handle /*object*/, int /*key*/, void* value, void* deleted) {
  static_cast<Ints*>(deleted)->push_back(*static_cast<int*>(value));
  return MPI_SUCCESS;
}

TEST_F(Objects, TheOldAttributeCallsCopyAndDeleteAsTheNewOnesDo) {
  Ints deleted;
  int key = MPI_KEYVAL_INVALID, values[] = {1, 2}, *found = nullptr;
  const auto copy_next = [](MPI_Comm, int, void*, void* value, void* copy, int* keep) -> int {
    *static_cast<int**>(copy) = static_cast<int*>(value) + 1;
    *keep = true;
    return MPI_SUCCESS;
  };
  MPI_Keyval_create(copy_next, note_deletion<MPI_Comm>, &key, &deleted);
  MPI_Attr_put(comm_, key, values);
  EXPECT_TRUE(ask(MPI_Attr_get, Comm(ask(MPI_Comm_dup, comm_)), key, &found));
  EXPECT_EQ(found, values + 1);
  MPI_Attr_delete(comm_, key);
  EXPECT_FALSE(ask(MPI_Attr_get, comm_, key, &found));
  EXPECT_EQ(deleted, (Ints{2, 1}));
  MPI_Keyval_free(&key);
  EXPECT_EQ(key, MPI_KEYVAL_INVALID);
}

// ---- Windows, files and sessions
// -----------------------------------------------------------------

TEST_F(Objects, AWindowHasANameAndLosesADeletedAttribute) {
  char name[MPI_MAX_OBJECT_NAME] = "#";
  EXPECT_EQ(ask(MPI_Win_get_name, window_, name), 0);
  EXPECT_STREQ(name, "");
  MPI_Win_set_name(window_, "halo");
  EXPECT_EQ(ask(MPI_Win_get_name, window_, name), 4);
  EXPECT_STREQ(name, "halo");

  Ints deleted;
  int key = MPI_KEYVAL_INVALID, value = 5, *found = nullptr;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion<MPI_Win>, &key, &deleted);
  MPI_Win_set_attr(window_, key, &value);
  MPI_Win_delete_attr(window_, key);
  EXPECT_EQ(deleted, Ints{5});
  EXPECT_FALSE(ask(MPI_Win_get_attr, window_, key, &found));
  MPI_Win_free_keyval(&key);
}

TEST_F(Objects, ASharedWindowShowsTheNeighboursPart) {
  words_[1] = 40 + me();
  MPI_Win_fence(0, window_);
  MPI_Aint bytes = 0, unit = 0;
  int* theirs = nullptr;
  MPI_Win_shared_query_c(window_, next(), &bytes, &unit, &theirs);
  EXPECT_EQ((Counts{bytes, unit, theirs[1]}),
            (Counts{8 * (next() + 1), 4 * (next() + 1), 40 + next()}));
}

TEST_F(Objects, AFileTellsHowItWasOpenedAndItsView) {
  EXPECT_EQ(ask(MPI_File_get_amode, file_), kMode);
  EXPECT_EQ(members(Group(ask(MPI_File_get_group, file_))), Ints{me()});
  EXPECT_FALSE(ask(MPI_File_get_atomicity, file_));
  MPI_File_set_atomicity(file_, true);
  EXPECT_TRUE(ask(MPI_File_get_atomicity, file_));

  MPI_Offset start = -1;
  MPI_Datatype element, pattern;
  char representation[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file_, &start, &element, &pattern, representation);
  EXPECT_TRUE(start == 0 && element == MPI_BYTE && pattern == MPI_BYTE);
  EXPECT_STREQ(representation, "native");

  const Datatype column = committed(ask(MPI_Type_vector, 3, 1, 2, MPI_SHORT));
  MPI_File_set_view(file_, kBeyondInt, MPI_SHORT, column, "external32", MPI_INFO_NULL);
  MPI_File_get_view(file_, &start, &element, &pattern, representation);
  const Datatype new_handle = pattern;
  EXPECT_TRUE(start == kBeyondInt && element == MPI_SHORT);
  EXPECT_EQ(ask(MPI_Type_size, new_handle), 6);
  EXPECT_STREQ(representation, "external32");
  const Datatype longs = ask(MPI_Type_contiguous_c, kBeyondInt, MPI_LONG);
  EXPECT_EQ(ask(MPI_File_get_type_extent_c, file_, longs), 4 * kBeyondInt);
}

TEST_F(Objects, ALargeCountRepresentationConvertsBothWays) {
  const auto read = [](void* user, MPI_Datatype, MPI_Count count, void* file, MPI_Offset first,
                       void*) -> int {
    std::copy_n(static_cast<char*>(file), count, static_cast<int*>(user) + first);
    return MPI_SUCCESS;
  };
  const auto write = [](void* user, MPI_Datatype, MPI_Count count, void* file, MPI_Offset first,
                        void*) -> int {
    std::copy_n(static_cast<int*>(user) + first, count, static_cast<char*>(file));
    return MPI_SUCCESS;
  };
  const auto extent = [](MPI_Datatype, MPI_Aint* bytes, void*) { return *bytes = 1, MPI_SUCCESS; };
  ASSERT_EQ(MPI_Register_datarep_c("letters", read, write, extent, nullptr), MPI_SUCCESS);
  MPI_File_set_view(file_, 0, MPI_INT, MPI_INT, "letters", MPI_INFO_NULL);
  const Ints sent{'f', 'a', 'r'};
  Ints got(3);
  MPI_File_write(file_, sent.data(), 3, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_read_at(file_, 0, got.data(), 3, MPI_INT, MPI_STATUS_IGNORE);
  EXPECT_EQ(got, sent);
  std::string stored;
  std::ifstream(path_) >> stored;
  EXPECT_EQ(stored, "far");
}

TEST_F(Objects, ASessionListsItsProcessSetsAndTheirSizes) {
  std::vector<std::string> sets;
  for (int i = 0; i < ask(MPI_Session_get_num_psets, session_, MPI_INFO_NULL); ++i) {
    char name[MPI_MAX_PSET_NAME_LEN] = "#";
    int room = 0;
    MPI_Session_get_nth_pset(session_, MPI_INFO_NULL, i, &room, name);
    EXPECT_STREQ(name, "#");
    MPI_Session_get_nth_pset(session_, MPI_INFO_NULL, i, &room, name);
    EXPECT_EQ(room, static_cast<int>(std::strlen(name)) + 1);
    const Info info = ask(MPI_Session_get_pset_info, session_, name);
    sets.push_back(name + (" of " + value_of(info, "mpi_size")));
  }
  EXPECT_EQ(sets, (std::vector<std::string>{"mpi://WORLD of " + std::to_string(ranks()),
                                            "mpi://SELF of 1"}));
}

// ---- Buffered sends
// ------------------------------------------------------------------------------

/// `owner` is the handle that the calls take first, if any. `comm` sends through its buffer.
template <class Size>
void expect_buffering(MPI_Comm comm, auto attach, auto flush, auto start_flush, auto detach,
                      const auto&... owner) {
  // So long a message stays in the buffer until it is received.
  constexpr int kCount = 100000;
  Bytes buffer(kCount * sizeof(int) + MPI_BSEND_OVERHEAD);
  attach(owner..., buffer.data(), static_cast<Size>(buffer.size()));
  for (const bool blocking : {false, true}) {
    Ints data = sequence(0, kCount);
    MPI_Bsend(data.data(), kCount, MPI_INT, rank_in(comm), 0, comm);
    data.assign(kCount, -1);
    MPI_Request flushing = blocking ? MPI_REQUEST_NULL : ask(start_flush, owner...);
    int done = false;
    MPI_Test(&flushing, &done, MPI_STATUS_IGNORE);
    EXPECT_EQ(done != 0, blocking);
    MPI_Request receiving = ask(MPI_Irecv, data.data(), kCount, MPI_INT, rank_in(comm), 0, comm);
    EXPECT_EQ(blocking ? flush(owner...) : MPI_Wait(&flushing, MPI_STATUS_IGNORE), MPI_SUCCESS);
    // After a flush, the message no longer needs the buffer.
    std::fill(buffer.begin(), buffer.end(), kUntouched);
    wait(receiving);
    EXPECT_TRUE(data == sequence(0, kCount));
  }
  void* address = nullptr;
  Size size = 0;
  detach(owner..., &address, &size);
  EXPECT_EQ(address, buffer.data());
  EXPECT_EQ(size, static_cast<Size>(buffer.size()));
}

TEST_F(Objects, EachKindOfBufferHoldsAMessageUntilItIsFlushed) {
  expect_buffering<MPI_Count>(comm_, MPI_Buffer_attach_c, MPI_Buffer_flush, MPI_Buffer_iflush,
                              MPI_Buffer_detach_c);
  expect_buffering<MPI_Count>(comm_, MPI_Comm_attach_buffer_c, MPI_Comm_flush_buffer,
                              MPI_Comm_iflush_buffer, MPI_Comm_detach_buffer_c, comm_);
  const Group self = ask(MPI_Group_from_session_pset, session_, "mpi://SELF");
  const Comm comm =
      ask(MPI_Comm_create_from_group, self, "buffers", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL);
  expect_buffering<int>(comm, MPI_Session_attach_buffer, MPI_Session_flush_buffer,
                        MPI_Session_iflush_buffer, MPI_Session_detach_buffer, session_);
  expect_buffering<MPI_Count>(comm, MPI_Session_attach_buffer_c, MPI_Session_flush_buffer,
                              MPI_Session_iflush_buffer, MPI_Session_detach_buffer_c, session_);
}

// ---- Datatypes and statuses
// ----------------------------------------------------------------------

TEST(LargeCounts, SizesAndBoundsGoBeyondAnInt) {
  const MPI_Count place = 3;
  const Datatype ints = ask(MPI_Type_create_indexed_block_c, 1, kBeyondInt, &place, MPI_INT);
  const Datatype type =
      committed(ask(MPI_Type_create_resized_c, ints, -kBeyondInt, 9 * kBeyondInt));
  const auto bounds = [&](auto get) {
    Counts both(2);
    get(type, &both[0], &both[1]);
    return both;
  };
  for (const auto get : {MPI_Type_get_extent_c, MPI_Type_get_extent_x}) {
    EXPECT_EQ(bounds(get), (Counts{-kBeyondInt, 9 * kBeyondInt}));
  }
  for (const auto get : {MPI_Type_get_true_extent_c, MPI_Type_get_true_extent_x}) {
    EXPECT_EQ(bounds(get), (Counts{12, 4 * kBeyondInt}));
  }
  EXPECT_EQ(ask(MPI_Type_size_x, type), 4 * kBeyondInt);
  EXPECT_EQ(ask(MPI_Pack_size_c, 2, type, MPI_COMM_WORLD), 8 * kBeyondInt);
  EXPECT_EQ(ask(MPI_Pack_external_size_c, "external32", kBeyondInt, MPI_LONG), 4 * kBeyondInt);

  MPI_Status status{};
  MPI_Status_set_elements_x(&status, type, kBeyondInt + 1);
  EXPECT_EQ(ask(MPI_Get_elements_c, &status, type), kBeyondInt + 1);
  EXPECT_EQ(ask(MPI_Get_elements_x, &status, type), kBeyondInt + 1);
  EXPECT_EQ(ask(MPI_Get_elements, &status, type), MPI_UNDEFINED);
}

TEST(LargeCounts, PackingAdvancesThePositionAndUnpackingUndoesIt) {
  const short values[] = {0x0102, -2};
  Bytes packed(10, kUntouched);
  MPI_Count position = 1;
  MPI_Pack_external_c("external32", values, 2, MPI_SHORT, packed.data(), 10, &position);
  EXPECT_EQ(Bytes(packed.begin(), packed.begin() + 6),
            (Bytes{kUntouched, 1, 2, 255, 254, kUntouched}));
  MPI_Pack_c(values, 2, MPI_SHORT, packed.data(), 10, &position, MPI_COMM_WORLD);
  EXPECT_EQ(position, 9);

  short got[4] = {};
  position = 1;
  MPI_Unpack_external_c("external32", packed.data(), 10, &position, got, 2, MPI_SHORT);
  MPI_Unpack_c(packed.data(), 10, &position, got + 2, 2, MPI_SHORT, MPI_COMM_WORLD);
  EXPECT_EQ(position, 9);
  MPI_Reduce_local_c(values, got, 1, MPI_SHORT, MPI_SUM);
  EXPECT_EQ(Ints(got, got + 4), (Ints{0x0204, -2, 0x0102, -2}));
}

TEST(Statuses, TheirFieldsHaveAccessors) {
  MPI_Status status{};
  status.MPI_SOURCE = 3;
  status.MPI_TAG = 4;
  MPI_Status_set_error(&status, MPI_ERR_TAG);
  EXPECT_EQ((Ints{ask(MPI_Status_get_source, &status), ask(MPI_Status_get_tag, &status),
                  ask(MPI_Status_get_error, &status), status.MPI_ERROR}),
            (Ints{3, 4, MPI_ERR_TAG, MPI_ERR_TAG}));
}

TEST(Fortran, AStatusSurvivesEveryConversion) {
  const MPI_Status first =
      ask(MPI_Sendrecv_replace, Ints(2).data(), 2, MPI_INT, 0, 9, 0, 9, MPI_COMM_SELF);
  MPI_Fint old[2][MPI_F_STATUS_SIZE] = {};
  MPI_F08_status modern[2] = {};
  MPI_Status back[2] = {};
  MPI_Status_c2f(&first, old[0]);
  MPI_Status_f2f08(old[0], &modern[0]);
  MPI_Status_f082c(&modern[0], &back[0]);
  MPI_Status_c2f08(&back[0], &modern[1]);
  MPI_Status_f082f(&modern[1], old[1]);
  MPI_Status_f2c(old[1], &back[1]);
  EXPECT_EQ(old[1][MPI_F_TAG], 9);
  EXPECT_EQ(envelope_of(back[1]), (Envelope{0, 9, 8}));
}

TEST(Fortran, ARealIsTheSmallestWithThatPrecisionAndRange) {
  const auto bytes = [](int digits, int range) {
    return ask(MPI_Type_size, ask(MPI_Type_create_f90_real, digits, range));
  };
  EXPECT_EQ((Ints{bytes(6, 37), bytes(7, MPI_UNDEFINED), bytes(MPI_UNDEFINED, 38), bytes(15, 307),
                  bytes(16, 1)}),
            (Ints{4, 8, 8, 8, 16}));
}

TEST(Fortran, ItsTypesAreKnownAndCannotBeSetAgain) {
  const NotedErrors errors;
  const Info info = ask(MPI_Abi_get_fortran_info);
  EXPECT_EQ(value_of(info, "mpi_integer_size"), std::to_string(ask(MPI_Type_size, MPI_INTEGER)));
  EXPECT_EQ(value_of(info, "mpi_double_precision_size"), "8");
  int yes = -1, no = -1;
  EXPECT_TRUE(ask(MPI_Abi_get_fortran_booleans, 4, &yes, &no));
  EXPECT_EQ((Ints{yes, no}), (Ints{1, 0}));
  EXPECT_RAISES(MPI_ERR_ABI, MPI_Abi_set_fortran_booleans(4, &yes, &no));
  EXPECT_RAISES(MPI_ERR_ABI, MPI_Abi_set_fortran_info(info));
}

// ---- The rest
// ------------------------------------------------------------------------------------

TEST(Topologies, AMapKeepsTheRanksThatFit) {
  for (const int size : {1, 2}) {
    const int periodic = false, ends[] = {1, 2}, edges[] = {size - 1, 0};
    const int expected = me() < size ? me() : MPI_UNDEFINED;
    EXPECT_EQ(ask(MPI_Cart_map, MPI_COMM_WORLD, 1, &size, &periodic), expected);
    EXPECT_EQ(ask(MPI_Graph_map, MPI_COMM_WORLD, size, ends, edges), expected);
  }
}

TEST(Library, NamesItselfAndTakesAnyLevelOfProfiling) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  const int length = ask(MPI_Get_library_version, version);
  EXPECT_EQ(length, static_cast<int>(std::strlen(version)));
  EXPECT_TRUE(std::string(version).starts_with("Farside " FARSIDE_VERSION)) << version;
  EXPECT_EQ(MPI_Pcontrol(2, "more"), MPI_SUCCESS);
}

TEST(Unsupported, DynamicProcessesSaySo) {
  constexpr int kMissing = MPI_ERR_UNSUPPORTED_OPERATION;
  const NotedErrors errors;
  MPI_Comm other;
  MPI_Info none = MPI_INFO_NULL;
  char port[MPI_MAX_PORT_NAME] = "port", command[] = "true", *commands[] = {command};
  const int one = 1;
  EXPECT_EQ(ask(MPI_Comm_get_parent), MPI_COMM_NULL);
  EXPECT_RAISES(kMissing, MPI_Comm_spawn(command, MPI_ARGV_NULL, 1, none, 0, MPI_COMM_WORLD, &other,
                                         MPI_ERRCODES_IGNORE));
  EXPECT_RAISES(kMissing, MPI_Comm_spawn_multiple(1, commands, MPI_ARGVS_NULL, &one, &none, 0,
                                                  MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE));
  EXPECT_RAISES(kMissing, MPI_Open_port(none, port));
  EXPECT_RAISES(kMissing, MPI_Close_port(port));
  EXPECT_RAISES(kMissing, MPI_Comm_accept(port, none, 0, MPI_COMM_WORLD, &other));
  EXPECT_RAISES(kMissing, MPI_Comm_connect(port, none, 0, MPI_COMM_WORLD, &other));
  EXPECT_RAISES(kMissing, MPI_Comm_join(-1, &other));
  EXPECT_RAISES(kMissing, MPI_Publish_name("service", none, port));
  EXPECT_RAISES(kMissing, MPI_Lookup_name("service", none, port));
  EXPECT_RAISES(kMissing, MPI_Unpublish_name("service", none, port));
}

class Tools : public testing::Test {
 protected:
  Tools() { ask(MPI_T_init_thread, MPI_THREAD_SINGLE); }
  ~Tools() override { MPI_T_finalize(); }
};

TEST_F(Tools, CategoriesNeverChangeAndHoldNoOthersAndNoEvents) {
  const int stamp = ask(MPI_T_category_changed), categories = ask(MPI_T_category_get_num);
  ASSERT_GT(categories, 0);
  for (int i = 0; i <= categories; ++i) {
    const int code = i < categories ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX;
    int index = -1, events = -1;
    EXPECT_EQ(
        (Ints{MPI_T_category_get_categories(i, 1, &index), MPI_T_category_get_events(i, 1, &index),
              MPI_T_category_get_num_events(i, &events)}),
        Ints(3, code));
    EXPECT_EQ((Ints{index, events}), (Ints{-1, i < categories ? 0 : -1}));
  }
  EXPECT_EQ(ask(MPI_T_category_changed), stamp);
}

TEST_F(Tools, WithoutEventsNoIndexOrHandleOfOneIsValid) {
  EXPECT_EQ((Ints{ask(MPI_T_event_get_num), ask(MPI_T_source_get_num)}), (Ints{0, 0}));
  int number = 0;
  MPI_Count time = 0;
  MPI_Info info = MPI_INFO_NULL;
  MPI_T_event_registration registration{};
  MPI_T_event_instance event{};
  const MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_NONE;
  EXPECT_EQ(MPI_T_event_get_index("send", &number), MPI_T_ERR_INVALID_NAME);
  EXPECT_EQ((Ints{MPI_T_event_get_info(0, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}),
                  MPI_T_event_handle_alloc(0, nullptr, info, &registration),
                  MPI_T_source_get_info(0, {}, {}, {}, {}, {}, {}, {}, {}),
                  MPI_T_source_get_timestamp(0, &time)}),
            Ints(4, MPI_T_ERR_INVALID_INDEX));
  EXPECT_EQ((Ints{MPI_T_event_copy(event, &time), MPI_T_event_read(event, 0, &time),
                  MPI_T_event_get_source(event, &number), MPI_T_event_get_timestamp(event, &time),
                  MPI_T_event_handle_get_info(registration, &info),
                  MPI_T_event_handle_set_info(registration, info),
                  MPI_T_event_callback_get_info(registration, safety, &info),
                  MPI_T_event_callback_set_info(registration, safety, info),
                  MPI_T_event_register_callback(registration, safety, info, nullptr, nullptr),
                  MPI_T_event_set_dropped_handler(registration, nullptr),
                  MPI_T_event_handle_free(registration, nullptr, nullptr)}),
            Ints(11, MPI_T_ERR_INVALID_HANDLE));
}

}  // namespace
}  // namespace farside::test
