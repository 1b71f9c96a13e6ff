// What a job says, with no setting, when its ranks make different collective calls.
#include "tests/mpi/on_each_transport.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;

ON_TRANSPORTS(Mismatches, "shm", "unruly", "nodes_of_two");

/// A mismatch that goes unseen may hang.
const RunOptions kBriefly{.limit = std::chrono::seconds(20)};

/// Which ranks the report names depends on who notices first, so only the calls are matched.
void expect_report(const Outcome& outcome, const Words& parts) {
  ASSERT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("the PEs have made different calls: "));
  for (const std::string& part : parts) EXPECT_THAT(outcome.err, HasSubstr(part));
}

const Words kBroadcastsOfTwoLengths{"called MPI_Bcast", " 16 bytes", " 8 bytes"};

TEST_P(Mismatches, ABroadcastIntoAShorterBufferIsFound) {
  expect_report(job(3, {MISMATCHES, "shorter_broadcast"}, kBriefly), kBroadcastsOfTwoLengths);
}

TEST_P(Mismatches, ABarrierDoesNotPassForASum) {
  expect_report(job(3, {MISMATCHES, "barrier_for_sum"}, kBriefly),
                {"called MPI_Allreduce", "called MPI_Barrier"});
}

TEST_P(Mismatches, ASkippedSumIsReportedWithTheFinalizeThatTheProgramCalled) {
  const Outcome outcome = job(3, {MISMATCHES, "skipped_sum"}, kBriefly);
  expect_report(outcome, {"called MPI_Allreduce", "called MPI_Finalize"});
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("MPI_Session_finalize")));
}

TEST_P(Mismatches, DifferentRootsAreFound) {
  expect_report(job(3, {DISAGREEMENTS, "roots"}, kBriefly), {"called MPI_Bcast"});
}

TEST_P(Mismatches, DifferentOperationsAreFound) {
  expect_report(job(3, {DISAGREEMENTS, "operations"}, kBriefly), {"called MPI_Reduce"});
}

TEST_P(Mismatches, NonBlockingCallsAreComparedToo) {
  expect_report(job(3, {DISAGREEMENTS, "non-blocking"}, kBriefly), {"called MPI_Ibcast"});
}

TEST_P(Mismatches, OneOnASubCommunicatorIsFoundThoughItsRootGoesOnToFinalize) {
  expect_report(job(3, {MISMATCHES, "shorter_broadcast_in_a_pair"}, kBriefly),
                kBroadcastsOfTwoLengths);
}

TEST_P(Mismatches, TheSameTotalInOtherPartsIsFound) {
  expect_report(job(3, {MISMATCHES, "other_parts"}, kBriefly), {"called MPI_Allgatherv"});
}

TEST_P(Mismatches, OneIsFoundThoughTheRanksOnlyTest) {
  expect_report(job(3, {MISMATCHES, "only_tested"}, kBriefly), {"called MPI_Iallreduce"});
}

TEST_P(Mismatches, ASkippedNonBlockingSumIsReportedWithFinalize) {
  expect_report(job(3, {MISMATCHES, "skipped_open_sum"}, kBriefly),
                {"called MPI_Iallreduce", "called MPI_Finalize"});
}

TEST_P(Mismatches, PersistentCallsThatDifferGiveNoResult) {
  expect_report(job(3, {MISMATCHES, "other_persistent_operation"}, kBriefly),
                {"called MPI_Allreduce_init", "MPI_MAX", "MPI_SUM"});
}

TEST_P(Mismatches, NonBlockingCallsThatStopNobodyAreFoundAtFinalize) {
  expect_report(job(3, {MISMATCHES, "every_rank_is_the_root"}, kBriefly), {"called MPI_Ibcast"});
}

TEST_P(Mismatches, AnIntercommunicatorIsMadeBesideAnOpenCollective) {
  expect_silent_success(job(3, {MISMATCHES, "intercomm_beside_a_barrier"}, kBriefly));
}

TEST_P(Mismatches, ACallThatEveryRankRefusesLeavesThemInStep) {
  expect_silent_success(job(3, {MISMATCHES, "refused_by_all"}, kBriefly));
}

TEST_P(Mismatches, ABlockingCallMayCrossAnOpenOne) {
  expect_silent_success(job(3, {MISMATCHES, "barrier_across_an_open_sum"}, kBriefly));
}

TEST_P(Mismatches, DifferencesThatTheStandardAllowsPassInSilence) {
  expect_silent_success(job(3, {DISAGREEMENTS, "allowed-differences"}, kBriefly));
}

}  // namespace
}  // namespace farside::test
