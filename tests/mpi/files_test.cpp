#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

int class_of(int code) { return ask(MPI_Error_class, code); }

class Files : public testing::Test {
 protected:
  void SetUp() override {
    int id = ::getpid();
    MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
    path_ = std::filesystem::temp_directory_path() / ("farside-file-" + std::to_string(id));
  }
  void TearDown() override {
    if (file_ != MPI_FILE_NULL) {
      EXPECT_EQ(MPI_File_close(&file_), MPI_SUCCESS);
    }
    if (me() == 0) std::filesystem::remove(path_);
  }

  int try_open(int mode, const std::string& path) {
    const Info info = ask(MPI_Info_create);
    MPI_Info_set(info, "cb_buffer_size", "4096");
    return class_of(MPI_File_open(MPI_COMM_WORLD, path.c_str(), mode, info, &file_));
  }
  void open(int mode = MPI_MODE_CREATE | MPI_MODE_RDWR) {
    ASSERT_EQ(try_open(mode, path_), MPI_SUCCESS);
    MPI_File_set_errhandler(file_, MPI_ERRORS_ARE_FATAL);
  }
  void view(MPI_Offset start, MPI_Datatype element, MPI_Datatype pattern,
            const char* as = "native") {
    MPI_File_set_view(file_, start, element, pattern, as, MPI_INFO_NULL);
  }

  /// Collective. As POSIX reads it.
  Bytes contents() const {
    barrier();
    std::ifstream stream(path_, std::ios::binary);
    const Bytes bytes(std::istreambuf_iterator<char>(stream), {});
    barrier();
    return bytes;
  }

  std::string path_;
  MPI_File file_ = MPI_FILE_NULL;
  MPI_Status status_{};
};

// Pieces of random length belong to random ranks, or to none.
TEST_F(Files, EveryFormPutsEachByteWhereTheViewSaysAndLeavesTheGaps) {
  open();
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int size = 20000;
    Bytes expected(size, kUntouched);
    if (me() == 0) std::ofstream(path_) << std::string(size, static_cast<char>(kUntouched));
    Ints lengths, starts;
    Bytes own;
    for (int start = 0; start < size;) {
      const int length = std::min(random.between(1, seed % 2 ? 40 : 900), size - start);
      const int owner = random.between(seed % 4 ? -1 : 0, last());
      if (owner >= 0) std::copy_n(noise(owner) + start, length, &expected[start]);
      if (owner == me()) {
        lengths.push_back(length);
        starts.push_back(start);
        own.insert(own.end(), &expected[start], &expected[start] + length);
      }
      start += length;
    }
    const Datatype pattern = committed(ask(MPI_Type_indexed, static_cast<int>(starts.size()),
                                           lengths.data(), starts.data(), MPI_BYTE));
    view(0, MPI_BYTE, pattern);

    // In memory, it takes every byte or every second one.
    const int count = static_cast<int>(own.size()), stride = 1 + seed / 6;
    const Datatype spread = committed(ask(MPI_Type_create_resized, MPI_BYTE, 0, stride));
    Bytes sent(own.size() * stride + 1), got(sent.size());
    for (int i = 0; i < count; ++i) sent[i * stride] = own[i];
    if (seed % 3 == 0) {
      MPI_File_write_all(file_, sent.data(), count, spread, &status_);
    } else if (seed % 3 == 1) {
      MPI_File_write_at_all_begin(file_, 0, sent.data(), count, spread);
      MPI_File_write_at_all_end(file_, sent.data(), &status_);
    } else {
      status_ = wait(ask(MPI_File_iwrite_all, file_, sent.data(), count, spread));
    }
    EXPECT_EQ(envelope_of(status_).bytes, count);
    ASSERT_TRUE(contents() == expected);
    (seed % 2 ? MPI_File_read_at : MPI_File_read_at_all)(file_, 0, got.data(), count, spread,
                                                         &status_);
    EXPECT_TRUE(got == sent);
    barrier();
  }
}

TEST_F(Files, AReadStopsAtTheEndAndSaysHowMuchItGot) {
  open();
  const Ints numbers = sequence(0, 2 * ranks() + 1);
  if (me() == 0) MPI_File_write(file_, numbers.data(), 2 * ranks() + 1, MPI_INT, &status_);
  const Datatype column = committed(ask(MPI_Type_create_resized, MPI_INT, 0, 4 * ranks()));
  view(4 * me(), MPI_INT, column);
  const Ints own = sequence(me(), 2 * ranks() + 1, ranks());
  for (const auto read : {MPI_File_read, MPI_File_read_all}) {
    Ints got(5, -1), expected = own;
    expected.resize(5, -1);
    MPI_File_seek(file_, 0, MPI_SEEK_SET);
    read(file_, got.data(), 5, MPI_INT, &status_);
    EXPECT_EQ(got, expected);
    EXPECT_EQ(ask(MPI_Get_count, &status_, MPI_INT), std::ssize(own));
    EXPECT_EQ(ask(MPI_File_get_position, file_), std::ssize(own));
  }
  MPI_File_seek(file_, -1, MPI_SEEK_END);
  EXPECT_EQ(ask(MPI_File_get_byte_offset, file_, ask(MPI_File_get_position, file_)),
            4 * own.back());
}

TEST_F(Files, TheSharedPointerGivesEachWriteAPlaceOfItsOwn) {
  open();
  const Bytes own(me() + 1, static_cast<Byte>(me()));
  MPI_File_write_ordered(file_, own.data(), me() + 1, MPI_BYTE, &status_);
  Bytes expected;
  for (int rank = 0; rank < ranks(); ++rank) expected.insert(expected.end(), rank + 1, rank);
  EXPECT_EQ(contents(), expected);

  for (int turn = 0; turn < 10; ++turn)
    MPI_File_write_shared(file_, own.data(), 1, MPI_BYTE, &status_);
  const Bytes all = contents();
  EXPECT_EQ(std::count(all.begin(), all.end(), me()), me() + 11);
  EXPECT_EQ(ask(MPI_File_get_position_shared, file_), std::ssize(expected) + 10 * ranks());
  MPI_File_close(&file_);
  open(MPI_MODE_WRONLY | MPI_MODE_APPEND);
  EXPECT_EQ(ask(MPI_File_get_position_shared, file_), std::ssize(all));
}

TEST_F(Files, InAtomicModeNoReadSeesHalfAWrite) {
  open();
  MPI_File_set_atomicity(file_, 1);
  const Datatype sparse = committed(ask(MPI_Type_create_resized, MPI_INT, 0, 8));
  view(0, MPI_INT, sparse);
  for (int turn = 0; turn < 10; ++turn) {
    Ints values(100, turn * ranks() + me());
    MPI_File_write_at(file_, 0, values.data(), 100, MPI_INT, &status_);
    MPI_File_read_at(file_, 0, values.data(), 100, MPI_INT, &status_);
    EXPECT_EQ(values, Ints(100, values[0]));
  }
}

TEST_F(Files, External32IsBigEndianWithItsOwnSizes) {
  open();
  const Datatype column = committed(ask(MPI_Type_vector, 1500, 1, ranks(), MPI_LONG));
  view(4 * me(), MPI_LONG, column, "external32");
  EXPECT_EQ(ask(MPI_File_get_type_extent, file_, column), 4 * (1499 * ranks() + 1));
  std::vector<long> sent(1500, -2 - me()), got(1500);
  MPI_File_write_all(file_, sent.data(), 1500, MPI_LONG, &status_);
  const Bytes all = contents();
  ASSERT_EQ(all.size(), 6000U * ranks());
  EXPECT_EQ(Bytes(all.end() - 4, all.end()),
            (Bytes{255, 255, 255, static_cast<Byte>(254 - last())}));
  MPI_File_read_at_all(file_, 0, got.data(), 1500, MPI_LONG, &status_);
  EXPECT_EQ(got, sent);
  EXPECT_EQ(ask(MPI_Get_count, &status_, MPI_LONG), 1500);
}

TEST_F(Files, TheProgramsOwnRepresentationConvertsInBatches) {
  const auto read = [](void* user, MPI_Datatype, int count, void* file, MPI_Offset first, void*) {
    std::copy_n(static_cast<Byte*>(file), count, static_cast<int*>(user) + first);
    return MPI_SUCCESS;
  };
  const auto write = [](void* user, MPI_Datatype, int count, void* file, MPI_Offset first, void*) {
    std::copy_n(static_cast<int*>(user) + first, count, static_cast<Byte*>(file));
    return MPI_SUCCESS;
  };
  const auto extent = [](MPI_Datatype, MPI_Aint* bytes, void*) { return *bytes = 1, MPI_SUCCESS; };
  EXPECT_EQ(MPI_Register_datarep("narrow", read, write, extent, nullptr), MPI_SUCCESS);
  EXPECT_EQ(MPI_Register_datarep("narrow", read, write, extent, nullptr), MPI_ERR_DUP_DATAREP);
  open();
  view(3000 * me(), MPI_INT, MPI_INT, "narrow");
  Ints sent(noise(me()), noise(me()) + 3000), got(3000);
  MPI_File_write(file_, sent.data(), 3000, MPI_INT, &status_);
  EXPECT_TRUE(same_bytes(&contents().at(3000 * me()), noise(me()), 3000));
  MPI_File_read_at(file_, 0, got.data(), 3000, MPI_INT, &status_);
  EXPECT_EQ(got, sent);
}

enum class Pointer { none, own, shared, ordered };

/// One of the calls that read or write, with its completion. Only Pointer::none takes the offset.
using Transfer = std::function<MPI_Status(MPI_File, MPI_Offset, int* data, int count)>;

struct FileForm {
  const char* name;
  Pointer pointer;
  Transfer write, read;
};

// Each gives the body of a Transfer.
#define BLOCKING(call, c, ...) return ask(MPI_File_##call##c, file, __VA_ARGS__)
#define IMMEDIATE(call, c, ...) return wait(ask(MPI_File_i##call##c, file, __VA_ARGS__))
#define SPLIT(call, c, ...)                      \
  MPI_File_##call##_begin##c(file, __VA_ARGS__); \
  return ask(MPI_File_##call##_end, file, data)

#define TRANSFER(how, call, c, ...)                                             \
  [](MPI_File file, [[maybe_unused]] MPI_Offset offset, int* data, int count) { \
    how(call, c, __VA_ARGS__ data, count, MPI_INT);                             \
  }
#define FORM(how, suffix, c, pointer, ...)                                           \
  FileForm {                                                                         \
#how #suffix #c, Pointer::pointer, TRANSFER(how, write##suffix, c, __VA_ARGS__), \
        TRANSFER(how, read##suffix, c, __VA_ARGS__)                                  \
  }
#define FORMS(c)                                                                            \
  FORM(BLOCKING, _at, c, none, offset, ), FORM(BLOCKING, _at_all, c, none, offset, ),       \
      FORM(IMMEDIATE, _at, c, none, offset, ), FORM(IMMEDIATE, _at_all, c, none, offset, ), \
      FORM(SPLIT, _at_all, c, none, offset, ), FORM(BLOCKING, , c, own, ),                  \
      FORM(BLOCKING, _all, c, own, ), FORM(IMMEDIATE, , c, own, ),                          \
      FORM(IMMEDIATE, _all, c, own, ), FORM(SPLIT, _all, c, own, ),                         \
      FORM(BLOCKING, _shared, c, shared, ), FORM(IMMEDIATE, _shared, c, shared, ),          \
      FORM(BLOCKING, _ordered, c, ordered, ), FORM(SPLIT, _ordered, c, ordered, )

// Each form writes and reads a stretch of its own, in which each int holds its offset plus 1.
TEST_F(Files, EveryCallMovesItsDataAndOnlyItsOwnPointer) {
  constexpr int kCount = 3;
  open();
  view(0, MPI_INT, MPI_INT);
  int start = 0;
  for (const FileForm& form : {FORMS(), FORMS(_c)}) {
    SCOPED_TRACE(form.name);
    const int own = start + kCount * me(), end = start + kCount * ranks();
    const int shared_start = form.pointer >= Pointer::shared ? start : 0;
    const auto transfer = [&](const Transfer& call, Ints data) {
      MPI_File_seek(file_, form.pointer == Pointer::own ? own : 1, MPI_SEEK_SET);
      MPI_File_seek_shared(file_, shared_start, MPI_SEEK_SET);
      const bool takes_turns = form.pointer == Pointer::shared;
      for (int turn = 0; takes_turns && turn < me(); ++turn) barrier();
      status_ = call(file_, own, data.data(), kCount);
      for (int turn = me(); takes_turns && turn < last(); ++turn) barrier();
      barrier();
      EXPECT_EQ(ask(MPI_Get_count, &status_, MPI_INT), kCount);
      EXPECT_EQ(ask(MPI_File_get_position, file_), form.pointer == Pointer::own ? own + kCount : 1);
      EXPECT_EQ(ask(MPI_File_get_position_shared, file_),
                form.pointer >= Pointer::shared ? end : 0);
      barrier();
      return data;
    };
    const Ints values = sequence(own + 1, own + 1 + kCount);
    transfer(form.write, values);
    EXPECT_EQ(transfer(form.read, Ints(kCount)), values);
    start = end;
  }
  const Bytes all = contents();
  ASSERT_EQ(all.size(), start * sizeof(int));
  EXPECT_TRUE(same_bytes(all.data(), sequence(1, start + 1).data(), all.size()));

  MPI_File_seek_shared(file_, -5, MPI_SEEK_END);
  MPI_File_seek_shared(file_, 2, MPI_SEEK_CUR);
  EXPECT_EQ(ask(MPI_File_get_position_shared, file_), start - 3);
}

TEST_F(Files, SizesAreSetAndTheFileIsDeletedOnRequest) {
  open(MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
  MPI_File_preallocate(file_, 100);
  MPI_File_preallocate(file_, 50);
  EXPECT_EQ(ask(MPI_File_get_size, file_), 100);
  MPI_File_set_size(file_, 7);
  MPI_File_sync(file_);
  EXPECT_EQ(contents().size(), 7U);
  MPI_File_close(&file_);
  EXPECT_EQ(class_of(MPI_File_delete(path_.c_str(), MPI_INFO_NULL)), MPI_ERR_NO_SUCH_FILE);
}

TEST_F(Files, WhatCannotBeOpenedFailsOnAllRanksWithItsClass) {
  EXPECT_EQ(try_open(MPI_MODE_RDONLY, path_), MPI_ERR_NO_SUCH_FILE);
  EXPECT_EQ(try_open(MPI_MODE_RDONLY, "/"), MPI_ERR_BAD_FILE);
  EXPECT_EQ(try_open(MPI_MODE_RDONLY | MPI_MODE_CREATE, path_), MPI_ERR_AMODE);
  EXPECT_EQ(try_open(MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL, "/dev/null"),
            MPI_ERR_FILE_EXISTS);
  // Not even root may write it.
  const int denied = try_open(MPI_MODE_WRONLY, "/proc/sys/kernel/osrelease");
  EXPECT_TRUE(denied == MPI_ERR_ACCESS || denied == MPI_ERR_READ_ONLY) << denied;
  if (ranks() > 1) {
    EXPECT_EQ(try_open(me() == 0 ? MPI_MODE_RDWR : MPI_MODE_RDONLY, path_), MPI_ERR_NOT_SAME);
  }
  EXPECT_EQ(file_, MPI_FILE_NULL);
}

TEST_F(Files, ASplitCallThatOneRankHasNotEndedFailsTheNextOnAll) {
  ASSERT_EQ(try_open(MPI_MODE_CREATE | MPI_MODE_RDWR, path_), MPI_SUCCESS);
  const int value = 0;
  const auto begin = [&] {
    return MPI_File_write_at_all_begin(file_, 4 * me(), &value, 1, MPI_INT);
  };
  const auto end = [&] {
    EXPECT_EQ(MPI_File_write_at_all_end(file_, &value, &status_), MPI_SUCCESS);
  };
  ASSERT_EQ(begin(), MPI_SUCCESS);
  if (me() > 0) end();
  EXPECT_EQ(class_of(begin()), MPI_ERR_OTHER);
  if (me() == 0) end();
}

TEST_F(Files, AFullDiskIsAnErrorForEveryRankWhoseDataIsLost) {
  ASSERT_EQ(try_open(MPI_MODE_WRONLY, "/dev/full"), MPI_SUCCESS);
  const int value = 0;
  EXPECT_EQ(MPI_File_write_at(file_, 0, &value, 1, MPI_INT, &status_), MPI_ERR_NO_SPACE);
  EXPECT_EQ(MPI_File_write_at_all(file_, 4 * me(), &value, 1, MPI_INT, &status_), MPI_ERR_NO_SPACE);
}

TEST_F(Files, AShortWriteIsNoSuccess) {
  ASSERT_EQ(try_open(MPI_MODE_CREATE | MPI_MODE_WRONLY, path_), MPI_SUCCESS);
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &tight);
  const int code = MPI_File_write(file_, noise(0), 101, MPI_BYTE, &status_);
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(code, MPI_ERR_IO);
}

TEST_F(Files, OneRanksMistakeInACollectiveLeavesNobodyWaiting) {
  ASSERT_EQ(try_open(MPI_MODE_CREATE | MPI_MODE_WRONLY, path_), MPI_SUCCESS);
  int value = 0;
  EXPECT_EQ(MPI_File_write_at_all(file_, me() == last() ? -1 : 0, &value, 1, MPI_INT, &status_),
            MPI_ERR_ARG);
  EXPECT_EQ(MPI_File_read(file_, &value, 1, MPI_INT, &status_), MPI_ERR_ACCESS);
  const Ints starts{1, 0};
  const Datatype backwards =
      committed(ask(MPI_Type_create_indexed_block, 2, 1, starts.data(), MPI_INT));
  EXPECT_EQ(MPI_File_set_view(file_, 0, MPI_INT, me() == 0 ? MPI_Datatype{backwards} : MPI_INT,
                              "native", MPI_INFO_NULL),
            MPI_ERR_IO);
  EXPECT_EQ(contents(), Bytes{});
}

}  // namespace
}  // namespace farside::test
