// What whole jobs print and return: start, exit, settings, fork, containers and mistakes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr long kKiB = 1024;
constexpr long kMiB = 1024 * kKiB;

Outcome run_scenario(int pes, Words arguments, const Words& environment = {}) {
  arguments.insert(arguments.begin(), SCENARIOS);
  return run_job(pes, arguments, {.environment = environment});
}

Words sorted_lines(const std::string& text) {
  Words lines = lines_of(text);
  std::sort(lines.begin(), lines.end());
  return lines;
}

int occurrences(const std::string& text, const std::string& word) {
  int count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

/// The job printed these lines, in any order, and nothing else.
void expect_outcome(const Outcome& outcome, int status, const Words& sorted) {
  EXPECT_EQ(outcome.status, status) << outcome;
  EXPECT_EQ(sorted_lines(outcome.out), sorted) << outcome;
  if (status == 0) {
    EXPECT_EQ(outcome.err, "");
  }
}

void expect_hello(const Outcome& outcome, int pes) {
  Words lines;
  for (int pe = 0; pe < pes; ++pe) {
    lines.push_back("PE " + std::to_string(pe) + " of " + std::to_string(pes));
  }
  expect_outcome(outcome, 0, lines);
}

TEST(Suite, AFailureOnOnePeEndsTheJobAndNamesThePe) {
  const Outcome outcome =
      run_job(3, {SUITE, "--gtest_also_run_disabled_tests", "--gtest_filter=Harness.*"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("PE 2 of 3: Harness.DISABLED_FailsOnTheLastPeOnly failed"));
}

TEST(Start, AProgramWithoutALauncherIsAJobOfOnePe) {
  expect_hello(run({SCENARIOS, "hello"}), 1);
  expect_outcome(run({SCENARIOS, "init_again"}), 0, {});
}

TEST(Start, TheLibraryStartsAgainAfterFinalize) {
  expect_outcome(run_scenario(3, {"init_again"}), 0, {});
}

TEST(Start, ExtraMappingsOnOnePeChangeNothing) {
  expect_hello(run_scenario(3, {"extra_mappings"}), 3);
}

TEST(Start, AThreadThatAlreadyWritesGlobalsLosesNoWrite) {
  for (const int pes : {1, 2}) expect_outcome(run_scenario(pes, {"thread_before_init"}), 0, {});
}

TEST(Start, AnIdlePeHoldsUnder8MiBHoweverLargeItsUntouchedGlobals) {
  if (SANITIZED) GTEST_SKIP() << "a sanitizer's own memory is more than that";
  for (const char* program : {SCENARIOS, LARGE_SCENARIOS}) {
    const Outcome outcome = run_job(4, {program, "idle"});
    ASSERT_EQ(outcome.status, 0) << outcome;
    ASSERT_EQ(lines_of(outcome.out).size(), 4U) << outcome;
    for (const std::string& kib : lines_of(outcome.out)) {
      EXPECT_GT(std::stol(kib), 0);
      EXPECT_LT(std::stol(kib) * kKiB, 8 * kMiB) << program;
    }
  }
}

TEST(Exit, AProgramThatIsOnlyStartPesEndsInSilence) {
  expect_outcome(run_scenario(3, {"only_start_pes"}), 0, {});
}

TEST(Exit, FinalizeCompletesPutsAndAFailureAfterItCutsOffNoOutput) {
  expect_outcome(run_scenario(3, {"fail_after_finalize"}), 1,
                 {"PE 0 has 12", "PE 1 has 10", "PE 2 has 11"});
}

TEST(Exit, HeavyTrafficStraightBeforeFinalizeAllArrives) {
  expect_outcome(run_scenario(8, {"flood_then_finalize"}), 0, {});
}

TEST(Exit, AGlobalExitEndsPesWhereverTheyAre) {
  for (const char* place : {"barrier", "lock", "wait", "finalize", "computation"}) {
    SCOPED_TRACE(place);
    expect_outcome(run_scenario(3, {"global_exit", place, "0"}), 0, {"unflushed words"});
  }
}

TEST(Exit, AGlobalExitGivesTheJobItsStatus) {
  expect_outcome(run_scenario(3, {"global_exit", "barrier", "42"}), 42, {"unflushed words"});
  expect_outcome(run({SCENARIOS, "global_exit", "barrier", "42"}), 42, {"unflushed words"});
  const Outcome from_all = run_scenario(3, {"global_exit", "exit", "42"});
  EXPECT_EQ(from_all.status, 42) << from_all;
}

/// `size` fits, far more does not, and the heap still works after that.
void expect_heap_size(const Words& environment, long size) {
  SCOPED_TRACE(environment[0]);
  const std::string fits = std::to_string(size);
  const std::string too_much = std::to_string(2 * size + 8 * kMiB);
  const Outcome outcome = run_scenario(2, {"allocate", fits, too_much, fits}, environment);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(occurrences(outcome.out, fits + ": got\n"), 4) << outcome;
  EXPECT_EQ(occurrences(outcome.out, too_much + ": NULL\n"), 2) << outcome;
  EXPECT_EQ(occurrences(outcome.err, "farside: "), 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("SHMEM_SYMMETRIC_SIZE"));
}

TEST(Settings, TheHeapHasTheSizeThatIsAskedFor) {
  expect_heap_size({"SHMEM_SYMMETRIC_SIZE=1.5g"}, 1536 * kMiB);
  expect_heap_size({"SHMEM_SYMMETRIC_SIZE=.5m"}, 512 * kKiB);
  expect_heap_size({"SHMEM_SYMMETRIC_SIZE=20kk"}, 20 * kKiB);
  expect_heap_size({"SHMEM_SYMMETRIC_SIZE=3.1M"}, 3250586);
  expect_heap_size({"SHMEM_SYMMETRIC_SIZE=100001"}, 100001);
}

TEST(Settings, TheOldNameOfTheSizeCountsUnlessTheNewOneIsSet) {
  expect_heap_size({"SMA_SYMMETRIC_SIZE=2m"}, 2 * kMiB);
  expect_heap_size({"SHMEM_SYMMETRIC_SIZE=2m", "SMA_SYMMETRIC_SIZE=1g"}, 2 * kMiB);
}

TEST(Settings, WithoutASizeTheHeapGrowsAsFarAsTheNodeAllows) {
  const std::string large = std::to_string(600 * kMiB);
  const std::string absurd = std::to_string(kMiB * kMiB * 64);
  const Outcome outcome = run_scenario(2, {"allocate", absurd, large});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(occurrences(outcome.out, absurd + ": NULL\n"), 2) << outcome;
  EXPECT_EQ(occurrences(outcome.out, large + ": got\n"), 2) << outcome;
  EXPECT_EQ(occurrences(outcome.err, "farside: "), 1) << outcome;
}

/// What the variable makes a job of three PEs print, which must be what a job of one PE prints.
std::string printed_once(const std::string& variable) {
  const Outcome outcome = run_job(3, {"--tag-output", SCENARIOS, "only_start_pes"}, {{variable}});
  const Outcome alone = run_job(1, {"--tag-output", SCENARIOS, "only_start_pes"}, {{variable}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.out, alone.out);
  return outcome.out;
}

TEST(Settings, Pe0PrintsTheVersionOnceForAnyValue) {
  for (const char* variable : {"SHMEM_VERSION=1", "SHMEM_VERSION=whatever", "SMA_VERSION=1"}) {
    EXPECT_THAT(printed_once(variable), ContainsRegex("Farside.*1\\.6")) << variable;
  }
}

TEST(Settings, Pe0PrintsHelpOnTheStandardVariablesOnce) {
  const std::string help = printed_once("SHMEM_INFO=1");
  for (const char* name : {"SHMEM_VERSION", "SHMEM_INFO", "SHMEM_SYMMETRIC_SIZE", "SHMEM_DEBUG"}) {
    EXPECT_THAT(help, HasSubstr(name));
  }
}

TEST(Settings, DebugMessagesGoToStandardErrorOnly) {
  const Outcome outcome = run_scenario(2, {"hello"}, {"SHMEM_DEBUG=1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(sorted_lines(outcome.out), (Words{"PE 0 of 2", "PE 1 of 2"}));
  EXPECT_THAT(outcome.err, HasSubstr("farside: PE 0 "));
  EXPECT_THAT(outcome.err, HasSubstr("farside: PE 1 "));
}

TEST(Container, ALowLimitOnAddressSpaceChangesNoResult) {
  if (SANITIZED) GTEST_SKIP() << "a sanitizer needs terabytes of address space";
  for (const int pes : {1, 4, 8}) {
    expect_hello(
        run({"sh", "-c", R"(ulimit -v 400000 && exec "$@")", "sh", tool("oshrun"), "-n",
             std::to_string(pes), SCENARIOS, "share_address_space", std::to_string(10 * kMiB)}),
        pes);
  }
}

TEST(Container, NeitherDevShmNorCrossMemoryAttachIsNeeded) {
  expect_hello(run_scenario(3, {"in_container"}), 3);
}

TEST(Fork, AChildHasItsOwnCopyOfTheGlobals) {
  for (const int pes : {1, 3}) expect_hello(run_scenario(pes, {"fork_child"}), pes);
}

TEST(Fork, SystemAndPopenWorkAndAChildsExitLeavesTheJobAlone) {
  expect_hello(run_scenario(3, {"run_commands"}), 3);
}

/// The job ended with status 1 and a message with `text`, followed by an indented line with `cure`.
void expect_message(const Outcome& outcome, const std::string& text, const std::string& cure) {
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("farside: [^\n]*" + text + "[^\n]*\n  [^\n]*" + cure));
}

Outcome make_mistake(const std::string& name) { return run_scenario(3, {"mistake", name}); }

TEST(Mistakes, APeOutOfRangeIsNamed) {
  const auto expect = [](const std::string& mistake, const std::string& text) {
    expect_message(make_mistake(mistake), "PE 2 on [^ ]+: " + text + " is out of range", "[a-z]");
  };
  expect("p-to-pe-7", "shmem_long_p: pe 7");
  expect("get-from-pe-minus-1", "shmem_getmem: pe -1");
  expect("add-one-pe-too-far", "shmem_long_atomic_add: pe 3");
  expect("pe-outside-team", "shmem_ctx_long_p: pe 1");
}

TEST(Mistakes, AnAddressThatIsNotSymmetricIsNamedWithItsPlace) {
  const auto expect = [](const std::string& mistake, const std::string& argument,
                         const std::string& place) {
    const Outcome outcome = make_mistake(mistake);
    EXPECT_THAT(outcome.out, testing::StartsWith("0x"));
    expect_message(outcome,
                   "PE 2 on [^ ]+: " + argument + " " +
                       outcome.out.substr(0, outcome.out.find('\n')) + " is not symmetric" + place,
                   "Use a global variable or memory from shmem_malloc\\.");
  };
  const std::string on_stack = " \\(it is on the stack\\)\\.";
  expect("put-to-stack", "shmem_long_put: dest", on_stack);
  expect("inc-on-stack", "shmem_long_atomic_inc: dest", on_stack);
  expect("lock-on-stack", "shmem_set_lock: lock", on_stack);
  expect("signal-on-stack", "shmem_long_put_signal: sig_addr", on_stack);
  expect("get-from-malloc", "shmem_long_get: source", "");
}

TEST(Mistakes, ACallBeforeInitIsNamed) {
  const std::string text = "[^\n]* was called before shmem_init";
  expect_message(make_mistake("put-before-init"), "shmem_long_p" + text, "shmem_init");
  expect_message(make_mistake("malloc-before-init"), "shmem_malloc" + text, "shmem_init");
  expect_message(make_mistake("barrier-before-init"), "shmem_barrier_all" + text, "shmem_init");
}

TEST(Mistakes, ACallAfterFinalizeIsNamed) {
  const std::string text = "[^\n]* was called after shmem_finalize";
  expect_message(make_mistake("put-after-finalize"), "shmem_long_p" + text, "shmem_");
  expect_message(make_mistake("barrier-after-finalize"), "shmem_barrier_all" + text, "shmem_");
}

TEST(Mistakes, AMalformedSettingIsNamedWithItsValue) {
  for (const std::string value : {"abc", "-1m", "12q"}) {
    const Words environment{"SHMEM_SYMMETRIC_SIZE=" + value};
    const std::string text = "SHMEM_SYMMETRIC_SIZE has the malformed value '" + value + "'";
    expect_message(run_scenario(2, {"hello"}, environment), text, "[a-z]");
    expect_message(run({SCENARIOS, "hello"}, {environment}), text, "[a-z]");
  }
}

}  // namespace
}  // namespace farside::test
