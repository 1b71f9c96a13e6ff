// Whole jobs on the stand-in.
#include "tests/support/command.hpp"
#include "tests/verbs/fixture.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;

Outcome run_on_stand_in(int pes, const Words& command, Words variables) {
  variables.push_back("LD_PRELOAD=" STAND_IN);
  return run_job(pes, command, {.environment = variables, .limit = std::chrono::seconds(300)});
}

std::size_t lines_with(const std::string& part, const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(
      lines_of(text), [&](const std::string& line) { return line.find(part) != line.npos; }));
}

void expect_quiet_success(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST(Jobs, FallingBackToTcpIsWarnedOfOnceWithTheReason) {
  const Outcome outcome = run_on_stand_in(
      2, {FAULTS},
      {"STAND_IN_LACKS_SRQ=1", "FARSIDE_NODE_SIZE=1", "UCX_TLS=tcp,self", "UCX_NET_DEVICES=lo",
       "DAT_OVERRIDE=/dev/null", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_with("runs on TCP, though the adapter rxe0 is active", outcome.err), 1)
      << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("verbs: cannot make a shared receive queue"));
}

TEST(Jobs, PesAgreeOnAFabricSpreadOverItAndWarnOnceOfAFasterOne) {
  const Outcome outcome = run_on_stand_in(
      3,
      {"sh", "-c",
       "[ $PMI_RANK = 2 ] || STAND_IN_ADAPTERS=$STAND_IN_ADAPTERS\\ c:ib:200; exec \"$0\"", FAULTS},
      {"STAND_IN_ADAPTERS=a:roce:25 b:roce:25", "FARSIDE_NODE_SIZE=1", "SHMEM_DEBUG=1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_with("the network is verbs on a:1", outcome.err), 1) << outcome;
  EXPECT_EQ(lines_with("the network is verbs on b:1", outcome.err), 2);
  EXPECT_EQ(lines_with("c:1 is faster than b:1, but goes unused", outcome.err), 1);
}

// Root is exempt from the limit until it gives up that capability.
TEST(Jobs, TheSoftLimitOnLockedMemoryIsRaised) {
  expect_quiet_success(run_job(2, {"--transport", "verbs", "prlimit", "--memlock=65536:unlimited",
                                   "setpriv", "--bounding-set=-ipc_lock", FAULTS}));
}

TEST(Jobs, PutsAndSignalsArriveWithoutInlineDataAndUnderRelaxedOrdering) {
  expect_quiet_success(
      run_on_stand_in(2, {"--transport", "verbs", ALL_TO_ALL},
                      {"STAND_IN_LACKS_INLINE=1", "FARSIDE_VERBS_RELAXED_ORDERING=1"}));
}

TEST(Jobs, ABurstRingsOneDoorbellAndALonePutWaitsForNone) {
  expect_quiet_success(run_on_stand_in(2, {"--transport", "verbs", BURSTS}, {}));
}

// Three each way, and one for datagrams.
TEST(Jobs, VerbsStaysWithinTheAdaptersQueuePairs) {
  expect_quiet_success(run_on_stand_in(6, {"--transport", "verbs", ALL_TO_ALL},
                                       {"STAND_IN_MAX_QP=48", "STAND_IN_MOST_PAIRS=7"}));
}

TEST(Jobs, UdaplStaysWithinMaxConnections) {
  expect_quiet_success(run_on_stand_in(4, {"--transport", "udapl", ALL_TO_ALL},
                                       {"FARSIDE_MAX_CONNECTIONS=2", "STAND_IN_MOST_PAIRS=4"}));
}

}  // namespace
}  // namespace farside::test
