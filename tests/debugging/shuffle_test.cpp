// oshrun --shuffle gives any program a network that delays and reorders.
#include <gmock/gmock.h>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

std::string missing_fence(const Words& options = {}) {
  return build(Words{tool("oshcc"), FARSIDE_SOURCE_DIR "/tests/debugging/missing_fence.c"} +
               options);
}

TEST(Shuffle, ShowsAMissingFenceThatSharedMemoryHides) {
#ifdef __x86_64__  // Other processors reorder stores themselves.
  expect_job(run_job(2, {missing_fence()}), 0, {"right"});
#endif
  expect_job(run_job(2, {"--shuffle=7", missing_fence()}), 0, {"wrong"});
}

TEST(Shuffle, LeavesTheCuredProgramRight) {
  expect_job(run_job(2, {"--shuffle=7", missing_fence(), "cured"}), 0, {"right"});
}

TEST(Shuffle, PrintsTheSeedThatItPicks) {
  const Outcome outcome = run_job(1, {"--shuffle", "sh", "-c", "printf $UNRULY_SEED"});
  EXPECT_THAT(outcome.out, MatchesRegex("[0-9]+"));
  EXPECT_EQ(outcome.err, "oshrun: running with --shuffle=" + outcome.out + ".\n");
  expect_job(run_job(1, {"--shuffle=4294967295", "printenv", "UNRULY_SEED"}), 0, {"4294967295"});
}

void expect_refusal(const Words& options, const std::string& message) {
  const Outcome outcome = run_job(2, options + Words{"echo", "started"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, StartsWith("oshrun: " + message));
}

TEST(Shuffle, RefusesAMalformedSeed) {
  for (const std::string seed : {"", "x", "-1", "1.5", "4294967296"}) {
    expect_refusal({"--shuffle=" + seed}, "--shuffle has the malformed seed '" + seed + "'");
  }
  expect_refusal({"--shuffle", "7"}, "'7' is no program.\n  If it is the seed, write --shuffle=7");
}

TEST(Shuffle, RefusesAnotherTransportAndSeveralHosts) {
  expect_refusal({"--shuffle", "--transport", "shm"}, "--shuffle takes the place of the transport");
  expect_refusal({"--shuffle", "--host", "a.invalid,b.invalid"},
                 "--shuffle is for a job on one machine");
}

/// To the library, each network namespace is a machine.
TEST(Shuffle, IsRefusedByPesOnSeveralMachines) {
  const Outcome outcome = run_job(2, {"--shuffle=7", "unshare", "-rn", missing_fence()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("(--shuffle) cannot be used: the job spans several machines"));
}

TEST(Shuffle, IsShownByOshinfo) {
  EXPECT_THAT(run({tool("oshinfo")}, {.environment = {"UCX_NET_DEVICES=lo"}}).out,
              testing::ContainsRegex("unruly: usable.*\n *For oshrun --shuffle"));
}

TEST(Shuffle, NeedsAProgramThatCanLoadIt) {
  for (const LinkMode& mode : basic_link_modes()) {
    if (mode.linkage == Linkage::shared) continue;
    const Outcome outcome = run_job(2, {"--shuffle=7", missing_fence(mode.options)});
    if (mode.linkage == Linkage::archive) {
      expect_job(outcome, 0, {"wrong"});
    } else {
      EXPECT_EQ(outcome.status, 1);
      EXPECT_THAT(outcome.err, HasSubstr("(--shuffle) cannot be used: a fully static program"));
    }
  }
}

}  // namespace
}  // namespace farside::test
