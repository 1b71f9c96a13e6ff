// What check=full says when the ranks of a collective disagree.
#include <gmock/gmock.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;

Outcome disagree(const std::string& way) {
  return run_job(3, {DISAGREEMENTS, way}, {.environment = {"FARSIDE_CHECK=full"}});
}

/// Either rank may notice first.
void expect_difference(const std::string& way, const std::string& what, const std::string& usual,
                       const std::string& odd) {
  const Outcome outcome = disagree(way);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("the ranks' " + what + " differ: "));
  EXPECT_THAT(outcome.err, ContainsRegex("rank [01] called " + usual + "[,.]"));
  EXPECT_THAT(outcome.err, ContainsRegex("rank 2 called " + odd + "[,.]"));
}

TEST(Disagreements, RootsAreNamed) {
  expect_difference("roots", "roots", "MPI_Bcast with root 0", "MPI_Bcast with root 1");
  expect_difference("non-blocking", "roots", "MPI_Ibcast with root 0", "MPI_Ibcast with root 1");
}

TEST(Disagreements, CountsAreNamed) {
  expect_difference("counts", "counts or types", "MPI_Allreduce with MPI_SUM, 1 of MPI_INT",
                    "MPI_Allreduce with MPI_SUM, 2 of MPI_INT");
  expect_difference("varying-counts", "counts or types", "MPI_Gatherv with root 0, 3 of MPI_INT",
                    "MPI_Gatherv with root 0, 2 of MPI_INT");
}

TEST(Disagreements, OperationsAreNamed) {
  expect_difference("operations", "operations", "MPI_Reduce with root 0, MPI_SUM",
                    "MPI_Reduce with root 0, MPI_MAX");
}

TEST(Disagreements, TypesOfOneSizeAreToldApart) {
  expect_difference("types", "types", "MPI_Allgather with 1 of MPI_INT",
                    "MPI_Allgather with 1 of MPI_FLOAT");
  const std::string call = "MPI_Bcast with root 0, 2 of a type of 8 bytes";
  expect_difference("order-of-types", "types", call, call);
}

TEST(Disagreements, FinalizeIsNoBarrier) {
  expect_difference("skipped-barrier", "calls", "MPI_Barrier", "MPI_Finalize");
}

TEST(Disagreements, OnlySignaturesNeedMatch) {
  const Outcome outcome = disagree("allowed-differences");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace farside::test
