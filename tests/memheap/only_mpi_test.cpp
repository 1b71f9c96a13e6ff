// The globals of a program that calls only MPI stay private, until OpenSHMEM comes after all.
#include <gtest/gtest.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

/// Each PE has read 32 MiB that it never wrote, and says how much memory that took.
void expect_no_cost(const Words& command) {
  const Outcome outcome = run_job(2, command);
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_EQ(lines_of(outcome.out).size(), 2U) << outcome;
  for (const std::string& kib : lines_of(outcome.out)) EXPECT_LT(std::stol(kib), 8192) << outcome;
}

TEST(OnlyMpi, ReadingUntouchedGlobalsTakesNoMemory) {
  if (SANITIZED) GTEST_SKIP() << "a sanitizer takes memory for what is read";
  expect_no_cost({ONLY_MPI});
  expect_no_cost({"--transport", UNRULY, ONLY_MPI});
}

TEST(OnlyMpi, ThatHoldsForTheArchiveToo) {
  if (SANITIZED) GTEST_SKIP() << "a sanitizer takes memory for what is read";
  const ScratchFolder folder;
  const std::string source = FARSIDE_SOURCE_DIR "/tests/memheap/programs/only_mpi.c";
  const Outcome built =
      run({tool("mpicc"), "-static-farside", source, "-ldl", "-o", folder.path("program")});
  ASSERT_EQ(built.status, 0) << built;
  expect_no_cost({folder.path("program")});
}

/// Later, a thread that has blocked SIGSEGV would die of the move.
TEST(OnlyMpi, AProgramThatCallsOpenShmemHasItsGlobalsMovedBeforeMain) {
  const ScratchFolder folder;
  const std::string source = folder.write("early.c", R"(
#include <shmem.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  if (argc > 1) shmem_init();
  return system("grep -q farside-globals /proc/$PPID/maps") != 0;
})");
  for (const char* option : {"-no-pie", "-fno-plt", "-static-farside"}) {
    const Outcome built = run({tool("oshcc"), option, source, "-o", folder.path("early")});
    ASSERT_EQ(built.status, 0) << built;
    EXPECT_EQ(run({folder.path("early")}).status, 0) << option;
  }
}

TEST(OnlyMpi, APlugInStartsOpenShmemAmidThreadsMessagesAndWindows) {
  for (Words command : {Words{},
                        {"--transport", UNRULY},
                        {"--transport", UNRULY, "-x", "UNRULY_LACKS_RDMA=1"},
                        {"--transport", std::string("shm,") + UNRULY, "--mca", "node_size", "2"}}) {
    command.insert(command.end(), {ONLY_MPI, PLUG_IN});
    const Outcome outcome = run_job(3, command);
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
}

}  // namespace
}  // namespace farside::test
