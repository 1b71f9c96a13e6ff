// Several programs in one job, and programs under wrappers, with each launcher.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/launch/cluster.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using testing::UnorderedElementsAre;

const Words kCoupled{"-n", "1", OCEAN, ":", "-n", "2", AIR};

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Outcome mpiexec(const Words& words) { return run(Words{tool("mpiexec")} + words); }

void expect_coupled(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre("0 ocean appnum=0 sum=2 got=2", "1 air appnum=1 sum=2 got=0",
                                   "2 air appnum=1 sum=2 got=1"));
}

TEST(Applications, ShareMpiAndTheHeapOnOneNode) { expect_coupled(mpiexec(kCoupled)); }

TEST(Applications, ShareThemOnPretendNodes) {
  expect_coupled(run(Words{tool("mpiexec"), "--mca", "node_size", "2"} + kCoupled,
                     {.environment = {"UCX_NET_DEVICES=lo"}}));
}

TEST(Applications, AreNumberedByHydraAndByOpenMpi) {
  expect_coupled(run_on_node1({"mpiexec.hydra"}, kCoupled));
  expect_coupled(run_on_node1({OPEN_MPI_RUN, "--oversubscribe"}, kCoupled));
}

TEST(Applications, EachHasItsOwnInfo) {
  const ScratchFolder folder;
  const std::string place = std::filesystem::canonical(folder.path());
  const Outcome outcome = mpiexec({"-n", "3", "-soft", "1:2", OCEAN, "maxprocs", "soft", ":",
                                   "-wdir", place, OCEAN, "maxprocs", "argv", "wdir", "soft"});
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre("0 ocean appnum=0 sum=1 got=2 maxprocs=3 soft=1:2",
                                   "1 ocean appnum=0 sum=1 got=0 maxprocs=3 soft=1:2",
                                   "2 ocean appnum=1 sum=1 got=1 maxprocs=1 "
                                   "argv=maxprocs argv wdir soft wdir=" +
                                       place + " soft=none"))
      << outcome;
}

TEST(Applications, StartWithTheErrorHandlerThatIsAskedFor) {
  EXPECT_EQ(mpiexec({"-mpi-initial-errhandler", "MPI_ERRORS_RETURN", "-n", "1", AIR,
                     "mpi_initial_errhandler"})
                .out,
            "0 air appnum=0 sum=0 got=0 mpi_initial_errhandler=mpi_errors_return returns\n");
}

TEST(Applications, AJobWithinAPartIsNumberedAfresh) {
  for (const std::string& inner : {tool("oshrun"), std::string("mpiexec.hydra")}) {
    const Outcome outcome = run_on_node1(
        {tool("oshrun")}, {"-n", "1", "true", ":", "-n", "1", inner, "-n", "2", AIR, "maxprocs"});
    EXPECT_THAT(lines_of(outcome.out),
                UnorderedElementsAre("0 air appnum=0 sum=0 got=1 maxprocs=2",
                                     "1 air appnum=0 sum=0 got=0 maxprocs=2"))
        << outcome;
  }
}

TEST(Signs, OshrunsOwnVariablesAreNoSignOfOpenMpi) {
  const Outcome outcome = run_job(2, {"env", "-u", "PMI_FD", "-u", "PMI_SIZE", CLUSTER_JOB});
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre(StartsWith("0 of 1 "), StartsWith("0 of 1 ")))
      << outcome;
}

// ---- A wrapper that closes descriptors
// -----------------------------------------------------------

Words under_python(const std::string& calls) {
  return {"python3", "-c", "import subprocess, sys; job = sys.argv[1:]; " + calls, CLUSTER_JOB};
}
const Words kUnderPython = under_python("sys.exit(subprocess.run(job).returncode)");

TEST(ClosedDescriptors, AProgramJoinsTheJobEachTimeThatItRuns) {
  const Outcome outcome = run_job(
      2, under_python(
             "subprocess.run(job); subprocess.run(job); subprocess.run(job, close_fds=False)"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out),
              testing::AllOf(testing::SizeIs(6), testing::Each(testing::EndsWith(" has 3"))));
}

TEST(ClosedDescriptors, TheBulletinStillSaysWhereAPeWaits) {
  const ScratchFolder folder;
  // PE 0 asks for the report until it shows the others in their barrier.
  const std::string ask =
      "for i in `seq 600`; do grep -q 'in shmem_' report && break; "
      "kill -URG ${PMI_FARSIDE_LISTENER%:*}; sleep 0.05; done";
  const Outcome outcome =
      run(Words{"sh", "-c", R"(cd "$0"; "$@" 2>report)", folder.path(), tool("oshrun"), "-n", "2"} +
          kUnderPython + Words{"system", ask});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(folder.read("report"), HasSubstr("PE 1: in shmem_"));
}

TEST(ClosedDescriptors, ASecondProcessCannotTakeAPesPlace) {
  const Outcome outcome = run_job(1, {"bash", "-c", R"(
    echo cmd=init pmi_version=1 >&$PMI_FD; read -r reply <&$PMI_FD
    "$0" {PMI_FD}>&-; echo cmd=finalize >&$PMI_FD; read -r reply <&$PMI_FD; echo $reply)",
                                      CLUSTER_JOB});
  EXPECT_EQ(outcome.out, "cmd=finalize_ack\n");
  EXPECT_THAT(outcome.err, HasSubstr("another process is PE 0"));
}

TEST(ClosedDescriptors, OnlyTheSameUserGetsIn) {
  if (::geteuid() != 0) GTEST_SKIP() << "It needs a second user.";
  const Outcome outcome = run_job(1, {"python3", "-c", R"(
import os, socket
path = "/proc/" + os.environ["PMI_FARSIDE_LISTENER"].replace(":", "/fd/")
for user in 0, 65534:
    os.setuid(user)
    print(socket.socket(socket.AF_UNIX).connect_ex(path)))"});
  EXPECT_EQ(outcome.out, "0\n" + std::to_string(EACCES) + '\n') << outcome;
}

TEST(ClosedDescriptors, UnderHydraTheSocketComesFromTheWrapperOrTheCureIsNamed) {
  const bool may_copy = run({"python3", "-c", R"(
import ctypes, os, sys
if os.fork() == 0:
    sys.exit(ctypes.CDLL(None).syscall(438, os.pidfd_open(os.getppid()), 1, 0) < 0)
sys.exit(os.wait()[1] != 0))"})
                            .status == 0;
  const Outcome outcome = run_on_node1({"mpiexec.hydra", "-n", "2"}, kUnderPython);
  if (may_copy || outcome.status == 0) {
    EXPECT_THAT(lines_of(outcome.out),
                UnorderedElementsAre("0 of 2 on node1 has 3", "1 of 2 on node1 has 3"))
        << outcome;
  } else {
    EXPECT_THAT(outcome.err, HasSubstr("close_fds=False"));
  }
}

// ---- Handed over by oshrun ----------------------------------------------------------------------

class PartsOnThreeNodes : public testing::TestWithParam<std::string> {
 protected:
  static Outcome run_across(const Words& words) {
    return run_on_node1({tool("oshrun"), "--launcher", GetParam()}, words);
  }

  /// Prints its rank, its host, and its place there.
  const Words where_{"sh", "-c",
                     kAwaitInput +
                         "echo $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE `hostname` "
                         "$OMPI_COMM_WORLD_LOCAL_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE "
                         "$MPI_LOCALRANKID/$MPI_LOCALNRANKS $A"};
};
INSTANTIATE_TEST_SUITE_P(, PartsOnThreeNodes, testing::Values("hydra", "openmpi"),
                         [](const auto& test) { return test.param; });

TEST_P(PartsOnThreeNodes, ShareMpiAndTheHeap) {
  expect_coupled(run_across(Words{"-hosts", "node1:2,node2"} + kCoupled));
}

TEST_P(PartsOnThreeNodes, EachRunsOnItsOwnHostsWithItsOwnVariables) {
  const Outcome outcome = run_across(Words{"-host", "node2:2"} + where_ +
                                     Words{":", "-host", "node3", "-env", "A", "a"} + where_ +
                                     Words{":", "-host", "node2"} + where_);
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre("0/4 node2 0/3 0/3", "1/4 node2 1/3 1/3", "2/4 node3 0/1 0/1 a",
                                   "3/4 node2 2/3 2/3"))
      << outcome;
}

TEST_P(PartsOnThreeNodes, HostsTakeTurnsByNode) {
  const Outcome outcome =
      run_across(Words{"-H", "node1:4,node2:4", "--map-by", "node", "-n", "3"} + where_);
  EXPECT_THAT(lines_of(outcome.out),
              UnorderedElementsAre("0/3 node1 0/2 0/2", "1/3 node2 0/1 0/1", "2/3 node1 1/2 1/2"))
      << outcome;
}

}  // namespace
}  // namespace farside::test
