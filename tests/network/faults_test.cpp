// What jobs on a network say and return when something is wrong.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <future>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

Outcome run_over(const std::string& transport, const Words& arguments, const Words& settings = {}) {
  Words command{"--transport", transport, FAULTS};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_job(2, command, {.environment = settings, .limit = std::chrono::seconds(120)});
}

void expect_failure(const Outcome& outcome, int status,
                    const testing::Matcher<const std::string&>& message) {
  EXPECT_EQ(outcome.status, status) << outcome;
  EXPECT_THAT(outcome.err, message);
}

/// The environment names the transport, because some exist only in the lab.
const std::string& transport() {
  static const std::string name = std::getenv("TESTED_TRANSPORT");
  return name;
}

TEST(Ending, HeavyTrafficBeforeFinalizeArrivesAndTheLibraryStartsAgain) {
  const Outcome outcome = run_over(transport(), {"rush"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out + outcome.err, "");
}

TEST(Ending, TheJobHasTheStatusOfThePeThatLeft) {
  expect_failure(run_over(transport(), {"killed"}), 137, HasSubstr("PE 1 was killed by signal 9"));
  expect_failure(run_over(transport(), {"failing"}), 3, HasSubstr("PE 1 exited with status 3"));
  expect_failure(run_over(transport(), {"global_exit"}), 0, "");
}

TEST(Ending, ASilentPeerIsNamedAfterThePeerTimeout) {
  expect_failure(run_over(transport(), {"stopped"}, {"FARSIDE_PEER_TIMEOUT=2"}), 1,
                 ContainsRegex("PE 0 .* PE 1 cannot be reached: .* 2 s, .*peer_timeout"));
}

TEST(Ending, SoIsOneThatIsOnlyWaitedFor) {
  expect_failure(run_over(transport(), {"stopped_while_awaited"}, {"FARSIDE_PEER_TIMEOUT=2"}), 1,
                 ContainsRegex("PE 0 .* PE 1 cannot be reached: .* 2 s, .*peer_timeout"));
}

TEST(Ending, TheCountersArePrintedOnRequest) {
  expect_failure(run_over(transport(), {}, {"FARSIDE_MPOOL_RDMA_PRINT_STATS=1"}), 0,
                 ContainsRegex("PE 1 .*work_requests=[1-9].* rcache_hits=0 rcache_misses=0 "
                               "rcache_evictions=0 .*rcache_bytes=0"));
}

// ---- With the unruly component ------------------------------------------------------------------

TEST(Choice, AMissingModuleIsAnErrorAndNothingTakesItsPlace) {
  expect_failure(run_over("shm,/nowhere/libfarside-pigeon.so", {}), 1,
                 HasSubstr("pigeon.so cannot be used: its module does not load"));
  expect_failure(run_over(FARSIDE_BUILD_DIR "/lib/libfarside.so", {}), 1,
                 HasSubstr("is not a module of Farside"));
}

TEST(Choice, SharedMemoryAloneCannotSpanNodes) {
  expect_failure(run_over("shm", {}, {"FARSIDE_NODE_SIZE=1"}), 1,
                 HasSubstr("only 1 of the 2 PEs are on this node"));
}

TEST(Choice, AutoSaysWhatItPassedOverAndWhatItTook) {
  const Words settings{"FARSIDE_NODE_SIZE=1", "FARSIDE_VERBS_DEVICE=none", "SHMEM_DEBUG=1",
                       "UCX_TLS=tcp,self", "UCX_NET_DEVICES=lo"};
  expect_failure(run_over("auto", {}, settings), 0,
                 AllOf(HasSubstr("verbs is passed over: "),
                       ContainsRegex("the network is ucx on .*tcp/lo, the best that all PEs")));
}

TEST(Choice, AtomicsOnAnAdapterThatHasNoneAreRefused) {
  expect_failure(run_over(transport(), {}, {"FARSIDE_ATOMICS=nic", "UNRULY_LACKS_ATOMICS=1"}), 1,
                 HasSubstr("atomics is nic, but not every PE's"));
}

TEST(Choice, PesMustAgreeOnTheirPaths) {
  expect_failure(run_job(2, {"sh", "-c", "FARSIDE_NODE_SIZE=$PMI_RANK exec \"$0\"", FAULTS}), 1,
                 HasSubstr("node_size, atomics, races or check differs between this PE and PE 0"));
}

TEST(Choice, OnePeWithoutAtomicsMovesThemAllToTheProcessors) {
  const Outcome outcome =
      run_job(3, {"--transport", transport(), "-x", "SHMEM_DEBUG=1", "sh", "-c",
                  "[ $PMI_RANK != 2 ] || export UNRULY_LACKS_ATOMICS=1; exec \"$0\" rush", FAULTS});
  expect_failure(outcome, 0, ContainsRegex("PE 0 [^\n]*Processors do the 64-bit atomics"));
  EXPECT_EQ(outcome.out, "");
}

TEST(Choice, OnePeWithoutRdmaTakesItFromAllWithOneWarning) {
  const Outcome outcome =
      run_job(3, {"--transport", transport(), "sh", "-c",
                  "[ $PMI_RANK != 0 ] || export UNRULY_LACKS_RDMA=1; exec \"$0\" rush", FAULTS});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.err), testing::Contains(HasSubstr("without RDMA")).Times(1));
  EXPECT_EQ(outcome.out, "");
}

TEST(Choice, PesThatWouldNotUnderstandEachOtherAreRefusedAtTheStart) {
  expect_failure(run_job(2, {"--transport", transport(), "sh", "-c",
                             "UNRULY_PROTOCOL=$PMI_RANK exec \"$0\"", FAULTS}),
                 1, HasSubstr("cannot be used: the PEs have no provider or mode of it in common"));
}

// ---- In the lab ---------------------------------------------------------------------------------

/// Root is exempt from the limit until it gives up that capability.
Outcome run_with_locked_memory(const std::string& limit, const std::string& scenario) {
  return run_job(2, {"--transport", transport(), "prlimit", "--memlock=" + limit, "setpriv",
                     "--bounding-set=-ipc_lock", FAULTS, scenario});
}

TEST(Lab, ALowLimitOnLockedMemoryIsNamedWithTheNeed) {
  expect_failure(run_with_locked_memory("65536", ""), 1,
                 ContainsRegex("locked memory is 64 KiB, and this PE needs at least [0-9.]+ .iB. "
                               "Raise it with ulimit -l"));
  const Outcome outcome = run_with_locked_memory("16777216", "large_heap");
  expect_failure(outcome, 0, AllOf(HasSubstr("the result is NULL"), HasSubstr("is 16 MiB")));
  EXPECT_EQ(outcome.out, "refused, and still usable\n");
}

TEST(Lab, AWrongAdapterNameIsRefusedWithTheRightOnes) {
  expect_failure(
      run_over(transport(), {}, {"FARSIDE_VERBS_DEVICE=pigeon", "FARSIDE_UDAPL_ADAPTER=pigeon"}), 1,
      ContainsRegex("is 'pigeon', and .* no such .*Use one of (rxe0:1|ofa-v2-cma, ofa-v2-scm)"));
}

TEST(Lab, OshinfoShowsTheAdapterAndEverySetting) {
  EXPECT_THAT(run({tool("oshinfo"), "--all"}).out,
              AllOf(HasSubstr(transport() + ": usable, on "), HasSubstr("rxe0:1, RoCE, active"),
                    HasSubstr("mpool_rdma_rcache_size_limit = 0")));
}

TEST(Lab, DeadlockIsFoundAndALatePutIsNone) {
  const Words checked{"FARSIDE_CHECK=full"};
  auto cured = std::async(std::launch::async, run_over, transport(), Words{"late_put"}, checked);
  expect_failure(run_over(transport(), {"no_put"}, checked), 1,
                 ContainsRegex("oshrun: deadlock: .*PEs 0-1: in shmem_int_wait_until"));
  expect_failure(cured.get(), 0, "");
}

// It leaves the guest without its link, so it comes last.
TEST(Lab, ALinkThatGoesDownEndsTheJobAndIsNamedAtTheNextStart) {
  expect_failure(
      run_over(transport(), {"cut", "busybox ip link set rdma0 down"}, {"FARSIDE_PEER_TIMEOUT=8"}),
      1, ContainsRegex("PE [01] cannot be reached"));
  // The cma provider opens on an interface that is down.
  expect_failure(run_over(transport(), {}), 1,
                 ContainsRegex("port rxe0:1 is down|connecting failed.*check the link"));
}

}  // namespace
}  // namespace farside::test
