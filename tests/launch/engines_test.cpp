// Jobs under the real Hydra and the real Open MPI. Each has a private network of three nodes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/launch/cluster.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

// ---- Started by the engine itself ---------------------------------------------------------------

class OneNode : public testing::TestWithParam<Words> {
 protected:
  static Outcome run_scenario(const std::string& scenario, const std::string& argument = "0") {
    return run_on_node1(GetParam(), {CLUSTER_JOB, scenario, argument});
  }
};
INSTANTIATE_TEST_SUITE_P(Hydra, OneNode, testing::Values(Words{"mpiexec.hydra", "-n", "2"}));
INSTANTIATE_TEST_SUITE_P(OpenMpi, OneNode,
                         testing::Values(Words{OPEN_MPI_RUN, "--oversubscribe", "-n", "2"}));

TEST_P(OneNode, TheLibraryStartsTwice) {
  const Outcome outcome = run_scenario("twice");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre("0 of 2 on node1 has 3", "1 of 2 on node1 has 3",
                                   "0 of 2 on node1 has 3", "1 of 2 on node1 has 3"));
  EXPECT_EQ(outcome.err, "");
}

TEST_P(OneNode, TheJobHasTheStatusOfThePeThatLeft) {
  EXPECT_EQ(run_scenario("return", "3").status, 3);
  for (const auto& [way, status] : {std::pair{"exit", 4}, {"global_exit", 5}, {"global_exit", 0}}) {
    const Outcome outcome = run_scenario(way, std::to_string(status));
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("last words\n"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("farside:")));
  }
}

TEST_P(OneNode, AProgramThatAPeStartsIsAJobOfItsOwn) {
  const Outcome outcome = run_scenario(
      "system", "'" CLUSTER_JOB "' && '" + tool("oshrun") + "' -n 2 '" CLUSTER_JOB "'");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre("0 of 1 on node1 has 1", "0 of 2 on node1 has 3",
                                   "1 of 2 on node1 has 3"));
}

TEST(Hydra, ItsPortModelIsRefused) {
  // For kAwaitInput's reason. Both ranks wait, since the failure of either may end the node.
  const std::string script = R"(
    [ $PMI_ID != 0 ] || { read -r _; touch "$TMPDIR/read"; }
    until [ -e "$TMPDIR/read" ]; do sleep 0.01; done; exec "$0")";
  const Outcome outcome =
      run_on_node1({"mpiexec.hydra", "-pmi-port", "-n", "2"}, {"sh", "-c", script, CLUSTER_JOB});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("Leave out Hydra's -pmi-port"));
}

TEST(Oshrun, AnswersALookUpDuringAFence) {
  const ScratchFolder folder;
  const Outcome outcome = run_job(2, {MANAGER_JOB, folder.path("signal")});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), UnorderedElementsAre("0 of 2", "1 of 2"));
}

// ---- Handed over by oshrun ----------------------------------------------------------------------

class ThreeNodes : public testing::TestWithParam<std::string> {
 protected:
  static Outcome run_across(const Words& command) {
    return run_on_node1({tool("oshrun"), "--launcher", GetParam(), "--host", "node1,node2:2,node3"},
                        command);
  }
};
INSTANTIATE_TEST_SUITE_P(, ThreeNodes, testing::Values("hydra", "openmpi"),
                         [](const auto& test) { return test.param; });

TEST_P(ThreeNodes, AllPesReachEachOtherOverTcpAndDoSoAgain) {
  const Outcome outcome = run_across({"--mca", "debug", "1", CLUSTER_JOB, "twice"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  const Words once{"0 of 4 on node1 has 10", "1 of 4 on node2 has 10", "2 of 4 on node2 has 10",
                   "3 of 4 on node3 has 10"};
  Words twice = once;
  twice.insert(twice.end(), once.begin(), once.end());
  EXPECT_THAT(lines_of(outcome.out), testing::UnorderedElementsAreArray(twice));
  EXPECT_THAT(outcome.err, ContainsRegex("PE 3 on node3: [^\n]*the network is ucx on .*tcp/eth0"));
  EXPECT_THAT(outcome.err, HasSubstr("PE 1 on node2: start-up: shared memory reaches 2 PEs"));
}

TEST_P(ThreeNodes, CheckSaysWhichRacesItCannotFind) {
  const Outcome outcome = run_across({"--check", CLUSTER_JOB, "early_result"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("several machines, so races between PEs go unchecked"));
  EXPECT_THAT(outcome.err, HasSubstr("PE 3 writes it in shmem_int_get_nbi"));
}

TEST_P(ThreeNodes, KeysOfLaterRoundsAreFoundEvenDuringAFence) {
  const ScratchFolder folder;
  const Outcome outcome = run_across({MANAGER_JOB, folder.path("signal")});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), UnorderedElementsAre("0 of 4", "1 of 4", "2 of 4", "3 of 4"));
}

TEST_P(ThreeNodes, ArgumentsVariablesAndTheFolderArriveUnchanged) {
  const std::string script =
      kAwaitInput + R"(printf -v all '<%s>' "$A" "$UCX_NET_DEVICES" "`pwd -P`" "$@"; echo "$all")";
  const Outcome outcome = run_across({"-x", "A=a 'b';$c", "bash", "-c", script, "bash", ":",
                                      "--mca", "x", "y", "", "-n", "\"z z\""});
  const std::string folder = std::filesystem::current_path();
  EXPECT_EQ(lines_of(outcome.out),
            Words(4, "<a 'b';$c><eth0><" + folder + "><:><--mca><x><y><><-n><\"z z\">"))
      << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_P(ThreeNodes, AKilledPeEndsTheJobAndIsNamed) {
  const Outcome outcome = run_across({CLUSTER_JOB, "kill"});
  // Hydra gives the signal's number, or 255 if it loses a proxy while it ends the others.
  const auto statuses = GetParam() == "hydra" ? std::vector{9, 255} : std::vector{137};
  EXPECT_THAT(statuses, testing::Contains(outcome.status)) << outcome;
  EXPECT_THAT(
      outcome.out + outcome.err,
      ContainsRegex("PID [0-9]+ RUNNING AT node3|rank 3 .*on node node3 exited on signal 9"));
}

TEST_P(ThreeNodes, ACutLinkEndsTheJobAndThePeerIsNamed) {
  // Open MPI's mpirun waits for its daemon there until TCP gives up, which now takes 3 s.
  const Outcome outcome =
      run_across({"--mca", "peer_timeout", "1", CLUSTER_JOB, "system_then_ask",
                  "echo 3 >/proc/sys/net/ipv4/tcp_retries2 && ip -n node3 link set eth0 down"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("PE 0 on node1: ucx: PE 3 cannot be reached"));
}

}  // namespace
}  // namespace farside::test
