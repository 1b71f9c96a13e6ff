// Jobs that run out of memory, or that have an odd limit on their stacks.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <deque>
#include <future>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::chrono::seconds kLimit{20};
constexpr const char* kSanitizersNeedRoom = "a sanitizer's own mappings cannot bear this limit";

void expect_memory_message(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("farside: .*memory ran out[^\n]*ulimit -v"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("signal")));
}

/// Starves `command` from each `step`th allocation on, until it needs no more than it gets.
void fail_in_turn(const Words& command, int step) {
  constexpr std::size_t kSideBySide =
      SANITIZED ? 4 : 16;     // A job that is being ended mostly sleeps.
  if (SANITIZED) step += 12;  // Its jobs are that much slower to start.
  std::deque<std::future<Outcome>> jobs;
  for (int first = 0, next = 0; !testing::Test::HasFailure(); first += step) {
    for (; jobs.size() < kSideBySide; next += step) {
      const RunOptions options{.environment = {"FAIL_FROM=" + std::to_string(next)},
                               .limit = kLimit};
      jobs.push_back(std::async(std::launch::async, run, command, options));
    }
    SCOPED_TRACE(testing::PrintToString(command) + " with FAIL_FROM=" + std::to_string(first));
    const Outcome outcome = jobs.front().get();
    jobs.pop_front();
    if (outcome.out.empty()) {
      EXPECT_EQ(outcome.status, 0) << outcome;
      EXPECT_GT(first, 0);
      return;
    }
    expect_memory_message(outcome);
  }
}

Words starving(int pe, const Words& job) {
  Words command{"STARVED_PE=" + std::to_string(pe), tool("oshrun"), "-n", "2"};
  command.insert(command.end(), job.begin(), job.end());
  return command;
}

TEST(EachAllocation, BeforeMainMayFail) { fail_in_turn({HUNGRY, "load"}, 1); }

TEST(EachAllocation, OfOpenShmemMayFail) { fail_in_turn(starving(0, {HUNGRY, "shmem"}), 1); }

TEST(EachAllocation, OfMpiMayFail) { fail_in_turn(starving(1, {HUNGRY, "mpi"}), 1); }

TEST(Allocations, MayFailInTheArchives) {
  fail_in_turn(starving(1, {HUNGRY_ARCHIVE, "shmem"}), 19);
  fail_in_turn(starving(0, {HUNGRY_ARCHIVE, "mpi"}), 19);
}

TEST(Allocations, MayFailOnANetwork) {
  fail_in_turn(starving(0, {"--transport", UNRULY, HUNGRY, "shmem"}), 19);
}

TEST(Allocations, MayFailOnTheLibrarysThreads) {
  expect_memory_message(run_job(2, {"--transport", UNRULY, HUNGRY, "threads"}, {.limit = kLimit}));
}

TEST(Allocations, OfTheProgramFailAsTheyWouldWithoutTheLibrary) {
  for (const char* program : {HUNGRY, HUNGRY_ARCHIVE}) {
    const Outcome outcome = run({program, "own"});
    EXPECT_EQ(outcome.status, 7) << outcome;  // From its terminate handler.
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(AddressSpace, RunsOutWithARefusalOnAllPesOrAMessage) {
  if (SANITIZED) GTEST_SKIP() << kSanitizersNeedRoom;
  for (const char* way :
       {"blocks", "contexts", "teams", "team-blocks", "communicators", "messages"}) {
    SCOPED_TRACE(way);
    const Outcome outcome = run_job(2, {HUNGRY, way}, {.limit = kLimit});
    if (outcome.status == 0) {
      EXPECT_EQ(outcome.out, "refused\nrefused\n");
    } else {
      expect_memory_message(outcome);
      EXPECT_THAT(outcome.err, ContainsRegex("address space \\(ulimit -v\\) is [0-9]+ KiB"));
    }
  }
}

TEST(AddressSpace, MayLackRoomForTheFirstMappings) {
  if (SANITIZED) GTEST_SKIP() << kSanitizersNeedRoom;
  expect_memory_message(run_job(2, {HUNGRY, "start-without-room"}, {.limit = kLimit}));
}

TEST(AddressSpace, MayLackRoomForAThread) {
  if (SANITIZED) GTEST_SKIP() << kSanitizersNeedRoom;
  const Outcome outcome = run_job(2, {HUNGRY, "window-without-room"}, {.limit = kLimit});
  expect_memory_message(outcome);
  EXPECT_THAT(outcome.err, StartsWith("farside: PE "));
}

void run_with_stacks_of(rlim_t kibibytes) {
  if (SANITIZED) GTEST_SKIP() << kSanitizersNeedRoom;
  rlimit stack{};
  ::getrlimit(RLIMIT_STACK, &stack);
  if (stack.rlim_max >> 10 < kibibytes) GTEST_SKIP() << "ulimit -Hs is lower";
  const std::string limit = std::to_string(kibibytes);
  const auto run_limited = [&](const Words& job) {
    Words command{"sh", "-c", "ulimit -s " + limit + R"( && exec "$@")", "sh", tool("oshrun")};
    command.insert(command.end(), job.begin(), job.end());
    const Outcome outcome = run(command, {.limit = kLimit});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  };
  EXPECT_EQ(run_limited({"-n", "1", "sh", "-c", "ulimit -s"}), limit + "\n");
  run_limited({"-n", "2", HUNGRY, "window"});
  run_limited({"-n", "2", "--transport", UNRULY, HUNGRY, "shmem"});
  run_limited({"-n", "2", "--transport", UNRULY, HUNGRY, "mpi"});
}

TEST(Stacks, MayBeTiny) { run_with_stacks_of(64); }

TEST(Stacks, MayExceedTheMachinesMemory) { run_with_stacks_of(rlim_t{4} << 30); }

}  // namespace
}  // namespace farside::test
