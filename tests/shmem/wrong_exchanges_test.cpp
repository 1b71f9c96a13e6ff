// The message that each mistake with an uneven all-to-all or a split gets.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

Outcome make(const std::string& mistake, const std::string& level) {
  return run_job(3, {PROGRAM, mistake}, {.environment = {"FARSIDE_CHECK=" + level}});
}

void expect_message(const std::string& mistake, const std::string& level, const std::string& text) {
  const Outcome outcome = make(mistake, level);
  EXPECT_EQ(outcome.status, 1) << mistake << outcome;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("farside: [^\n]*" + text + "[^\n]*\n  [A-Z]"));
}

void expect_silence(const std::string& mistake, const std::string& level) {
  const Outcome outcome = make(mistake, level);
  EXPECT_EQ(outcome.status, 0) << mistake << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST(WrongExchanges, DataThatPassesTargetLenOrTheHeapIsAlwaysRefused) {
  expect_message("target_len", "off", "PE 0.*send 25 bytes to this PE, but target_len is 24");
  expect_message("past_heap", "off", "target .* run past the end");
  expect_message("past_source", "off", "source .* run past the end");
}

TEST(WrongExchanges, DataThatPassesItsObjectIsRefused) {
  expect_message("past_block", "full", "target .* covers 25 bytes from offset 0 of a block of 24");
  expect_message("past_team_block", "on", "target .* covers 25 bytes from offset 0");
  expect_message("past_variable", "full", "target .* runs past the end of `variable");
}

TEST(WrongExchanges, BlocksThatWouldLandOnOthersAreRefusedUnlessChecksAreOff) {
  expect_message("overwrite", "on",
                 "PE 1 sends 9 bytes to t_offsets.1., which is 8, and they would overwrite those "
                 "of PE 2 at t_offsets.2., which is 16");
  expect_message("in_place", "on", "of 8 bytes, and source .* overlap");
  expect_silence("overwrite", "off");
}

TEST(WrongExchanges, BadArgumentsAreNamed) {
  expect_message("stack", "on", "shmemx_team_alltoallv: target .* is on the stack");
  expect_message("null", "on", "t_sizes is null");
  expect_message("invalid", "on", "team is SHMEM_TEAM_INVALID");
  expect_message("kinds", "on", "but PE 2 called shmemx_team_alltoallv_packed");
}

TEST(WrongExchanges, RacesOnTheBlocksAreFoundAndNoOthers) {
  expect_message("race_on_target", "full", "data race .*offset 9");
  expect_message("race_on_source", "full", "data race .*offset 9");
  expect_silence("beside_source", "full");
}

TEST(WrongSplits, AreNamed) {
  expect_message("color", "on", "PE 1.*shmemx_team_split_color: color -5 is negative");
  expect_message("ranges", "on", "PE 2 called shmemx_team_split_3d with xrange 1, yrange 1 and");
  expect_message("triplet", "on", "PE_start 0, PE_stride 2 and PE_size 3 do not give distinct PEs");
}

}  // namespace
}  // namespace farside::test
