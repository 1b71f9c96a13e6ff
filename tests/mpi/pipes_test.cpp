// MPI_MODE_SEQUENTIAL on a named pipe, with a thread of rank 0 at its other end.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

/// More than a pipe holds, so that writes without an order would mix.
constexpr int kLong = 100'000;

std::string part_of(int rank) { return std::string(kLong + rank, static_cast<char>('a' + rank)); }

class Pipe : public testing::Test {
 protected:
  Pipe() {
    int id = ::getpid();
    MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
    path_ = std::filesystem::temp_directory_path() / ("farside-pipe-" + std::to_string(id));
    if (me() == 0) ::mkfifo(path_.c_str(), 0600);
  }
  ~Pipe() override {
    if (me() == 0) std::filesystem::remove(path_);
  }

  void open(int mode, const std::function<void()>& other_end) {
    if (me() == 0) other_end_ = std::async(std::launch::async, other_end);
    file_ = ask(MPI_File_open, MPI_COMM_WORLD, path_.c_str(), mode | MPI_MODE_SEQUENTIAL,
                MPI_INFO_NULL);
  }
  void open_for_writing() {
    open(MPI_MODE_WRONLY, [this] {
      std::ifstream stream(path_);
      drained_.assign(std::istreambuf_iterator<char>(stream), {});
    });
  }
  void open_for_reading(const std::string& text) {
    open(MPI_MODE_RDONLY, [this, text] { std::ofstream(path_) << text; });
  }
  void close() {
    EXPECT_EQ(MPI_File_close(&file_), MPI_SUCCESS);
    barrier();
    if (me() == 0) other_end_.get();
  }
  int view(MPI_Offset start, MPI_Datatype pattern, const char* as = "native") {
    return MPI_File_set_view(file_, start, MPI_INT, pattern, as, MPI_INFO_NULL);
  }

  std::string path_;
  MPI_File file_ = MPI_FILE_NULL;
  std::future<void> other_end_;
  std::string drained_;
};

TEST_F(Pipe, OrderedWritesComeOutInRankOrderAcrossViews) {
  open_for_writing();
  const std::string own = part_of(me());
  ask(MPI_File_write_ordered, file_, own.data(), kLong + me(), MPI_CHAR);
  EXPECT_EQ(view(MPI_DISPLACEMENT_CURRENT, MPI_INT, "external32"), MPI_SUCCESS);
  const int number = 0x30313230 + me();
  ask(MPI_File_write_ordered, file_, &number, me() == 1 ? 0 : 1, MPI_INT);
  close();
  std::string expected;
  for (int rank = 0; rank < ranks(); ++rank) expected += part_of(rank);
  for (int rank = 0; rank < ranks(); ++rank)
    expected += rank == 1 ? "" : "012" + std::to_string(rank);
  EXPECT_TRUE(me() != 0 || drained_ == expected);
}

TEST_F(Pipe, SharedWritesStayWhole) {
  open_for_writing();
  MPI_File_set_atomicity(file_, 1);
  ask(MPI_File_write_shared, file_, part_of(me()).data(), kLong + me(), MPI_CHAR);
  close();
  for (int rank = 0; me() == 0 && rank < ranks(); ++rank)
    EXPECT_NE(drained_.find(part_of(rank)), std::string::npos);
}

TEST_F(Pipe, ReadsTakeTheirTurnsAndMeetTheEnd) {
  std::string text;
  for (int rank = 0; rank < ranks(); ++rank) text += part_of(rank);
  open_for_reading(text + "end");
  std::string own(kLong + me(), ' ');
  ask(MPI_File_read_ordered, file_, own.data(), kLong + me(), MPI_CHAR);
  EXPECT_TRUE(own == part_of(me()));
  EXPECT_EQ(envelope_of(ask(MPI_File_read_ordered, file_, own.data(), 8, MPI_CHAR)).bytes,
            me() == 0 ? 3 : 0);
  close();
}

TEST_F(Pipe, IsReadAfterItsWriterHasGone) {
  open_for_reading("short");
  char text[9] = {};
  if (me() == last()) {
    ask(MPI_File_read_shared, file_, text, 8, MPI_CHAR);
    EXPECT_STREQ(text, "short");
  }
  close();
}

TEST_F(Pipe, WithoutAReaderAWriteIsAnErrorAndNoSignal) {
  std::ifstream reader;
  open(MPI_MODE_WRONLY, [&] { reader.open(path_); });
  if (me() == 0) other_end_.wait();
  reader.close();
  EXPECT_EQ(MPI_File_write_ordered(file_, "lost", 4, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_IO);
  close();
}

TEST_F(Pipe, RefusesAViewThatSkipsBytes) {
  open_for_writing();
  const Datatype gapped = committed(ask(MPI_Type_create_resized, MPI_INT, 0, 8));
  EXPECT_EQ(view(MPI_DISPLACEMENT_CURRENT, gapped), MPI_ERR_UNSUPPORTED_OPERATION);
  EXPECT_EQ(view(4, MPI_INT), MPI_ERR_UNSUPPORTED_OPERATION);
  close();
}

}  // namespace
}  // namespace farside::test
