// PEs run under gdb, valgrind and the sanitizers, and those tools find the program's mistakes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Outcome run_under(Words tool, const std::string& mistake = "") {
  tool.insert(tool.end(), {DEBUGGED, mistake});
  // LeakSanitizer cannot work in a traced process. No symbols are to be downloaded.
  return run_job(2, tool,
                 {.environment = {"ASAN_OPTIONS=detect_leaks=0", "DEBUGINFOD_URLS="},
                  .limit = std::chrono::seconds(120)});
}

void expect_right_results(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("PE 0 has 11, 21 and 2\n"));
  EXPECT_THAT(outcome.out, HasSubstr("PE 1 has 10, 20 and 2\n"));
}

Outcome run_under_gdb(const Words& commands, const std::string& mistake = "") {
  Words gdb{"gdb", "-nx", "-batch", "-return-child-result"};
  for (const std::string& command : commands) gdb.insert(gdb.end(), {"-ex", command});
  gdb.emplace_back("--args");
  return run_under(gdb, mistake);
}

TEST(Gdb, StopsInEachPeShowsWhatAnotherHasPutAndGoesOn) {
  const Outcome outcome = run_under_gdb({"break main", "run", "break pshmem_long_sum_reduce",
                                         "continue", "print 'debugged.c'::global", "continue"});
  expect_right_results(outcome);
  EXPECT_THAT(outcome.out, HasSubstr("$1 = 10\n"));
  EXPECT_THAT(outcome.out, HasSubstr("$1 = 11\n"));
}

TEST(Gdb, GivesTheBacktraceOfACrashAndTheJobEnds) {
  const Outcome outcome = run_under_gdb({"run", "backtrace"}, "crash");
  EXPECT_EQ(outcome.status, 255) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("SIGSEGV"));
  EXPECT_THAT(outcome.out,
              ContainsRegex("#0 [^\n]*crash_here [^\n]*debugged.c:[0-9]+\n#1 .* main "));
  EXPECT_THAT(outcome.err, HasSubstr("oshrun: PE 1 exited with status 255.\n"));
}

class Valgrind : public testing::Test {
 protected:
  void SetUp() override {
    if (SANITIZED) GTEST_SKIP() << "valgrind cannot run a program that has a sanitizer";
  }

  const Words memcheck_{"valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full"};
};

TEST_F(Valgrind, FindsNothingInACorrectJob) {
  const Outcome outcome = run_under(memcheck_);
  expect_right_results(outcome);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Valgrind, FindsNothingInACorrectJobOnANetwork) {
  Words command{"--transport", UNRULY};
  command.insert(command.end(), memcheck_.begin(), memcheck_.end());
  const Outcome outcome = run_under(command);
  expect_right_results(outcome);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Valgrind, FindsAPutThatReadsPastItsSource) {
  const Outcome outcome = run_under(memcheck_, "overrun");
  EXPECT_EQ(outcome.status, 9) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("Invalid read of size 8.*put_past_a_block"));
}

/// The library is as it was built: only the program gets the sanitizer.
class Sanitizer : public testing::Test {
 protected:
  void SetUp() override {
    if (SANITIZED) GTEST_SKIP() << "the wrapper would add this build's own sanitizers";
  }

  std::string built_with(const std::string& sanitizers) const {
    const std::string source = FARSIDE_SOURCE_DIR "/tests/deaths/programs/debugged.c";
    const std::string program = folder_.path("debugged");
    const Outcome outcome =
        run({tool("oshcc"), "-g", "-fsanitize=" + sanitizers, "-o", program, source});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return program;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Sanitizer, NoneFindsAnythingInACorrectJob) {
  for (const char* sanitizers : {"address,undefined", "thread"}) {
    const Outcome outcome = run_job(2, {built_with(sanitizers)});
    expect_right_results(outcome);
    EXPECT_EQ(outcome.err, "") << sanitizers;
  }
}

TEST_F(Sanitizer, FindsAPutThatReadsPastItsSourceAndTheJobEnds) {
  const Outcome outcome = run_job(2, {built_with("address"), "overrun"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("heap-buffer-overflow.*put_past_a_block"));
  EXPECT_THAT(outcome.err, testing::EndsWith("oshrun: PE 1 exited with status 1.\n"));
}

}  // namespace
}  // namespace farside::test
