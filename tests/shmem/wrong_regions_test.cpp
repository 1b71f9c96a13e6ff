// The message that each mistake with a team's memory gets.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;

constexpr const char* kTeam = "team 0x[0-9a-f]+ \\(PEs 0, 2\\)";

void expect_end(const std::string& mistake, const std::string& text) {
  const Outcome outcome = run_job(3, {PROGRAM, mistake});
  EXPECT_EQ(outcome.status, 1) << mistake << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("farside: [^\n]*" + text + "[^\n]*\n  [A-Z]")) << mistake;
}

TEST(WrongRegions, AnAddressThatTheTargetLacksNamesTheTeam) {
  const std::string block = "a block of 100 bytes of " + std::string(kTeam);
  expect_end("outsider", "dest .* is not symmetric on PE 1: it lies in " + block);
  expect_end("world-collective", "is not symmetric on PE 1: it lies in " + block);
  expect_end("outsider-of-buffer",
             "on PE 1: .*registered buffer of 24 bytes of " + std::string(kTeam));
  expect_end("overrun", "covers 5 bytes from offset 96 of " + block);
  expect_end("overrun-of-buffer", "dest .* is not symmetric \\(it is on the stack");
  expect_end("freed", "dest .* is not symmetric");
  expect_end("misaligned", "the word is misaligned on PE 2");
}

TEST(WrongRegions, MembersMustAgree) {
  expect_end("sizes", "shmemx_team_malloc with size 8, but PE 2 called .* with size 16");
  expect_end("blocks", "shmemx_team_free with .* number 1, but PE 2 called .* number 2");
}

TEST(WrongRegions, OnlyALiveObjectOfTheTeamIsReleased) {
  expect_end("world-free", "it is a team's, which shmemx_team_free frees");
  expect_end("other-team", "is not a block of this team: .* of " + std::string(kTeam));
  expect_end("inside", "is not a block of this team: it is at offset 8 of");
  expect_end("twice", "has been released already");
  expect_end("never-registered", "is not a registered buffer of this team");
}

TEST(WrongRegions, WhatOneMemberCannotDoFailsOnAll) {
  const auto expect_failure = [](const char* mistake, const char* results, const char* text) {
    const Outcome outcome = run_job(3, {PROGRAM, mistake});
    EXPECT_EQ(outcome.status, 0) << mistake << outcome;
    EXPECT_EQ(outcome.out, results);
    EXPECT_THAT(outcome.err, ContainsRegex(text));
  };
  expect_failure("unmapped", "1\n1\n", "PE 0.*is not all memory of one object");
  expect_failure("too-many", "16384\n", "PE 0.*\n.*16384 blocks of teams, which is the limit");
  expect_failure("file-size", "null\nnull\n", "PE 0.*cannot share 32 MiB");
  if (SANITIZED) return;  // A sanitizer needs address space all the time.
  expect_failure("address-space", "null\nnull\n", "PE 2.*cannot share 32 MiB");
}

}  // namespace
}  // namespace farside::test
