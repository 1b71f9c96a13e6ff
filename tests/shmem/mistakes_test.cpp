// The message and the status that each mistake gets, at each level of checking.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

struct Way {
  const char* name;
  int pes;
  Words options;
};

Outcome make(const std::string& mistake, const std::string& level, const Way& way = {"", 3, {}}) {
  Words command = way.options;
  command.insert(command.end(), {MISTAKES, mistake});
  return run_job(way.pes, command, {.environment = {"FARSIDE_CHECK=" + level}});
}

/// The job ended with status 1 and a message with `text`, followed by an indented line with `cure`.
void expect_message(const Outcome& outcome, const std::string& text, const std::string& cure) {
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("farside: [^\n]*" + text + "[^\n]*\n  [^\n]*" + cure));
}

void expect_silence(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

/// The last PE, and one of the others, are named with their calls.
void expect_difference(const Outcome& outcome, int pes, const std::string& usual,
                       const std::string& odd) {
  expect_message(outcome,
                 "PE [0-9]+ called " + usual + ", but PE " + std::to_string(pes - 1) + " called " +
                     odd + "\\.",
                 "Make the same calls");
  EXPECT_THAT(outcome.err, HasSubstr("FARSIDE_CHECK=off"));
}

/// Each way in which a team can meet.
class Meetings : public testing::TestWithParam<Way> {
 protected:
  static void expect(const std::string& mistake, const std::string& usual, const std::string& odd) {
    SCOPED_TRACE(mistake);
    expect_difference(make(mistake, "", GetParam()), GetParam().pes, usual, odd);
  }
};

INSTANTIATE_TEST_SUITE_P(
    Ways, Meetings,
    testing::Values(
        Way{"flags", 2, {}}, Way{"counters", 10, {}}, Way{"network", 3, {"--transport", UNRULY}},
        Way{"tiers", 4, {"--transport", std::string("shm,") + UNRULY, "--mca", "node_size", "2"}}),
    [](const auto& way) { return way.param.name; });

TEST_P(Meetings, AllocationsThatDifferAreNamedWithBothValues) {
  expect("sizes", "shmem_malloc with size 64", "shmem_malloc with size 128");
  expect("sizes-that-grow-one-heap", "shmem_malloc with size 64",
         "shmem_malloc with size 67108864");
}

TEST_P(Meetings, DifferentCallsAreBothNamed) {
  expect("skipped-barrier", "shmem_barrier_all", "shmem_finalize");
  expect("split-for-barrier", "shmem_barrier_all",
         "shmem_team_split_strided with start 0, stride 1 and size 2");
  expect("extra-broadcast", "shmem_finalize",
         "shmem_long_broadcast with 8 bytes and PE_root [0-9]");
}

TEST_P(Meetings, TwoRootsAreFoundThoughNeitherWaitsForTheOther) {
  expect("roots", "shmem_long_broadcast with 8 bytes and PE_root 0",
         "shmem_long_broadcast with 8 bytes and PE_root [1-9]");
}

TEST_P(Meetings, ANonblockingCallMatchesOnlyItsLike) {
  expect("started-for-blocking", "shmem_long_sum_reduce with nreduce 1",
         "shmemx_long_sum_reduce_nb with nreduce 1");
}

TEST_P(Meetings, WhatMayDifferIsNoMistake) {
  expect_silence(make("matching-barriers", "full", GetParam()));
  expect_silence(make("allowed-differences", "full", GetParam()));
}

TEST_P(Meetings, WithoutChecksHeapsStayAlikeThoughSizesDiffer) {
  const Outcome outcome = make("sizes-then-use", "off", GetParam());
  expect_silence(outcome);
  EXPECT_EQ(outcome.out, std::to_string(GetParam().pes) + "\n");
}

TEST(ByDefault, EveryArgumentOfAnAllocationCounts) {
  expect_difference(make("alignments", ""), 3, "shmem_align with size 64 and alignment 128",
                    "shmem_align with size 64 and alignment 256");
  expect_difference(make("new-sizes", ""), 3, "shmem_realloc with .* size 16",
                    "shmem_realloc with .* size 32");
  expect_difference(make("freed-blocks", ""), 3, "shmem_free with the block at offset 0",
                    "shmem_free with the block at offset 64");
  expect_difference(make("size-zero", ""), 3, "shmem_malloc with size 64",
                    "shmem_finalize \\(after allocating 0 bytes\\)");
}

TEST(ByDefault, DifferentCallsAreNamedOnAnyTeamAndAtExit) {
  expect_difference(make("early-return", ""), 3, "shmem_barrier_all",
                    "shmem_finalize \\(at exit\\)");
  expect_difference(make("malloc-for-barrier", ""), 3, "shmem_barrier_all",
                    "shmem_malloc with size 8");
  expect_difference(make("sum-for-team-sync", ""), 3, "shmem_team_sync",
                    "shmem_long_sum_reduce with nreduce 1");
}

TEST(ByDefault, AWrongFreeSaysWhatThePointerIs) {
  const std::string start = "PE 2 on [^ ]+: shmem_free: ptr 0x[0-9a-f]+ is not a live block.*";
  expect_message(make("free-twice", ""), start + "freed already", "free it once");
  expect_message(make("free-inside", ""), start + "inside a block", "free it once");
  expect_message(make("free-global", ""), start + "never allocated", "free it once");
}

TEST(ByDefault, AWrongTargetOrHandleIsNamed) {
  expect_message(make("misaligned", ""), "shmem_long_atomic_inc: dest 0x[0-9a-f]+ is misaligned",
                 "FARSIDE_CHECK=off");
  expect_message(make("put-to-const", ""), "shmem_long_p: dest .* is read-only", "without const");
  expect_message(make("put-to-library", ""), "shmem_putmem: dest .* shared library .*libc",
                 "Use a global");
  expect_message(make("invalid-team", ""), "shmem_team_sync: team is SHMEM_TEAM_INVALID",
                 "compare");
  expect_message(make("invalid-context", ""), "shmem_ctx_long_p: ctx is SHMEM_CTX_INVALID",
                 "Check");
}

TEST(ByDefault, TheHabitsOfOldCodesPass) {
  for (const char* habit : {"clear-unheld", "dirty-p-sync", "changed-after-fence"}) {
    expect_silence(make(habit, ""));
  }
}

TEST(Collectives, CountsAndRootsMustAgreeAndWithFullChecksTypesAndOperations) {
  expect_difference(make("counts", ""), 3, "shmem_long_sum_reduce with nreduce 2",
                    "shmem_long_sum_reduce with nreduce 64");
  expect_difference(make("operations", "full"), 3, "shmem_long_sum_reduce .*",
                    "shmem_long_max_reduce .*");
  expect_difference(make("types", "full"), 3, "shmem_long_fcollect .*", "shmem_double_fcollect .*");
  expect_difference(make("active-set-roots", ""), 3, "shmem_broadcast64 .* PE_root 0",
                    "shmem_broadcast64 .* PE_root 1");
}

TEST(Requests, CallsThatDifferAreNamedByAWaitOrAtTheEnd) {
  expect_difference(make("started-counts", ""), 3, "shmemx_long_sum_reduce_nb with nreduce 2",
                    "shmemx_long_sum_reduce_nb with nreduce 3");
  expect_difference(make("request-of-one-pe", ""), 3, "shmem_finalize \\(at exit\\)",
                    "shmemx_team_sync_nb");
}

TEST(Requests, AWrongHandleIsNamed) {
  expect_message(make("request-null", ""), "shmemx_team_sync_nb: request is null", "address");
  expect_message(make("request-unset", ""), "shmemx_req_wait: request .* no call has started it",
                 "SHMEMX_REQ_INVALID");
  expect_message(make("request-copied", ""), "shmemx_req_wait: request .* completed already",
                 "each request once");
}

TEST(Requests, FinalizingCompletesThoseThatAreLeftAndFullChecksNameThem) {
  expect_silence(make("request-left", ""));
  expect_message(make("request-left", "full"),
                 "started in shmemx_long_sum_reduce_nb.* has never been completed",
                 "Wait for each");
}

TEST(Requests, WithFullChecksASourceStaysUnchanged) {
  expect_message(make("request-source-changed", "full"),
                 "source of shmemx_long_sum_reduce_nb.*, of 16 bytes, was changed", "Wait for");
}

TEST(Requests, ADeadlockNamesTheCallThatIsWaitedFor) {
  for (const Way& way : {Way{"node", 2, {}}, Way{"network", 2, {"--transport", UNRULY}}}) {
    const Outcome outcome = make("request-stuck", "full", way);
    EXPECT_NE(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex("deadlock.*shmemx_req_wait.*all 2 PEs to arrive in "
                                           "shmemx_team_sync_nb"));
  }
}

TEST(Fully, ATransferStaysInsideALiveBlock) {
  const auto expect_past = [](const std::string& mistake, const std::string& start,
                              const std::string& extent) {
    expect_message(make(mistake, "full"),
                   start + " 0x[0-9a-f]+ runs past the end of its allocation: it covers " + extent +
                       " of a block of 24",
                   "allocate more");
  };
  expect_past("put-past-end", "shmem_long_put: dest", "24 bytes from offset 8");
  expect_past("p-past-end", "shmem_long_p: dest", "8 bytes from offset 24");
  expect_past("iget-past-end", "shmem_long_iget: source", "32 bytes from offset 0");
  expect_past("sum-past-end", "shmem_long_sum_reduce: dest", "32 bytes from offset 0");
  expect_message(make("get-freed", "full"), "shmem_long_g: source .* has been freed", "last use");
  expect_message(make("add-freed", "full"), "shmem_long_atomic_add: dest .* has been freed",
                 "last use");
}

TEST(Fully, APSyncMustBeInitialised) {
  for (const char* mistake : {"dirty-p-sync", "fresh-p-sync"}) {
    expect_message(make(mistake, "full"), "shmem_barrier: pSync .* not been initialised",
                   "SHMEM_SYNC_VALUE");
  }
}

TEST(Fully, ArgumentsMustNotOverlap) {
  for (const char* mistake : {"overlapping-sum", "alltoall-in-place", "overlapping-put"}) {
    expect_message(make(mistake, "full"), "dest .* and source .* overlap", "separate arrays");
  }
}

TEST(Fully, OnlyTheHolderClearsALock) {
  expect_message(make("clear-unheld", "full"), "shmem_clear_lock: this PE does not hold",
                 "set it to 0");
}

TEST(Fully, ASourceStaysUnchangedUntilItsOwnContextIsQuiet) {
  for (const char* mistake : {"changed-after-fence", "changed-after-other-quiet"}) {
    expect_message(make(mistake, "full"),
                   "earlier shmem_ctx_long_put_nbi, of 16 bytes to PE 0, was changed",
                   "shmem_quiet");
  }
  expect_message(make("freed-source", "full"), "of 8 bytes to PE 0, was freed", "shmem_quiet");
  expect_silence(make("changed-after-signal", "full"));
  expect_silence(make("changed-after-quiet", "full"));
  expect_silence(make("changed-after-pe-quiet", "full"));
}

TEST(Limits, OneContextTooManyFailsWithAReason) {
  const Outcome outcome = make("many-contexts", "", {"", 1, {}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "131072 1\n");
  EXPECT_THAT(outcome.err, HasSubstr("131072 contexts, which is the limit"));
}

TEST(Limits, OneTeamTooManyFailsOnEveryPeOfTheParent) {
  const Outcome outcome = make("many-teams", "", {"", 2, {}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "131072 1\n131072 1\n");
  EXPECT_THAT(outcome.err, HasSubstr("131072 teams, which is the limit"));
}

}  // namespace
}  // namespace farside::test
