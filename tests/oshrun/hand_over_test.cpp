// Which engine oshrun picks, and what it says to it. The engines here only print what they get.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// A host file shows as its lines, in brackets.
const std::string kEngine = R"(
  case $1 in --version | --mpi=list) echo "$answer" >&2 && exit ;; esac
  printf %s "${0##*/}"
  for word; do
    case $word in
      *=/dev/fd/* | /dev/fd/*) printf ' %s' "${word%/dev/fd/*}"
        while read -r line; do printf '[%s]' "$line"; done <"${word#*=}" ;;
      *) printf ' %s' "$word" ;;
    esac
  done
)";

class HandOver : public testing::Test {
 protected:
  void install(const std::string& path, const std::string& answer = "") {
    fs::permissions(folder_.write(path, "#!/bin/sh\nanswer='" + answer + "'" + kEngine),
                    fs::perms::owner_all);
  }

  Outcome oshrun(const Words& arguments, const Words& variables = {}) {
    Words words{"env", "-i", "PATH=" + folder_.path("first") + ':' + folder_.path("bin")};
    words.insert(words.end(), variables.begin(), variables.end());
    words.push_back(tool("oshrun"));
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run(words);
  }

  std::string with_every_option(const std::string& launcher) {
    return oshrun({"--launcher", launcher, "-n", "4", "--host", "a:2,b", "--bind-to", "core",
                   "--tag-output", "--report-bindings", "--mca", "debug", "1", "-x", "DISPLAY",
                   "job", ":", "--mca"},
                  {"OMP_NUM_THREADS=3", "DISPLAY=:0", "HOSTNAME=here", "SSH_TTY=1"})
        .out;
  }

  static std::string ending(const std::string& layout = "") {
    return " -n 4 " + fs::canonical(tool("oshrun")).string() + " --as-pe " + layout +
           "+job +: +--mca";
  }

  ScratchFolder folder_;
};

TEST_F(HandOver, SpeaksToHydra) {
  install("bin/mpiexec.hydra");
  EXPECT_EQ(with_every_option("hydra"),
            "mpiexec.hydra -genvall -bind-to core:3 -f [a:3][b:1] -prepend-rank" + ending());
}

TEST_F(HandOver, SpeaksToOpenMpiAndToPrterun) {
  install("bin/orterun");
  install("bin/prterun");
  const std::string places =
      " --bind-to core:overload-allowed --map-by slot:OVERSUBSCRIBE:PE=3"
      " --hostfile [a slots=3][b slots=1] ";
  const std::string names = " -x PATH -x OMP_NUM_THREADS -x DISPLAY -x FARSIDE_DEBUG";
  EXPECT_EQ(with_every_option("openmpi"),
            "orterun" + places + "--report-bindings --tag-output" + names + ending());
  EXPECT_EQ(with_every_option("prterun"),
            "prterun" + places + "--display bind --output tag" + names + ending("on=a:3 on=b:1 "));
}

TEST_F(HandOver, SpeaksToSrun) {
  install("bin/srun", "none pmi2 pmix");
  EXPECT_EQ(with_every_option("srun"),
            "srun --mpi=pmix --export=ALL --input=0 --kill-on-bad-exit=1 --distribution=arbitrary "
            "--nodelist=[a*3][b*1] --cpu-bind=verbose,cores --cpus-per-task=3 --label" +
                ending());
}

TEST_F(HandOver, PassesOnATimeoutRoundedUp) {
  const auto command_for = [&](const std::string& launcher) {
    return oshrun({"--launcher", launcher, "--timeout", "60.5", "job"}).out;
  };
  for (const char* engine : {"bin/srun", "bin/prterun", "bin/orterun"}) install(engine);
  fs::permissions(folder_.write("bin/mpiexec.hydra", "#!/bin/sh\necho $MPIEXEC_TIMEOUT"),
                  fs::perms::owner_all);
  EXPECT_THAT(command_for("srun"), HasSubstr(" --time=2 "));
  EXPECT_THAT(command_for("prterun"), HasSubstr(" --timeout 61 "));
  EXPECT_THAT(command_for("openmpi"), HasSubstr(" --timeout 61 "));
  EXPECT_EQ(command_for("hydra"), "61\n");
}

TEST_F(HandOver, TakesTheBestThatIsInstalled) {
  for (const std::string name : {"srun", "mpiexec.hydra", "mpirun", "prterun"}) {
    install("bin/" + name, "mpirun (Open MPI) 5.0.0");
    EXPECT_THAT(oshrun({"--host", "a,b", "job"}).out,
                AllOf(StartsWith(name + ' '), HasSubstr(" -n 2 ")));
  }
}

TEST_F(HandOver, PassesOverItsOwnMpirunAndOtherPeoples) {
  fs::create_directory(folder_.path("first"));
  fs::create_symlink(tool("oshrun"), folder_.path("first/mpirun"));
  install("bin/mpirun", "HYDRA build details:");
  EXPECT_EQ(oshrun({"--host", "a,b", "job"}).status, 127);
  install("bin/mpirun", "mpirun (OpenRTE) 4.1.4");
  EXPECT_THAT(oshrun({"--host", "a,b", "job"}).out, StartsWith("mpirun --bind-to none "));
}

TEST_F(HandOver, SaysWhatToInstall) {
  EXPECT_THAT(oshrun({"--host", "a,b", "job"}).err,
              AllOf(HasSubstr("openmpi-bin"), HasSubstr("mpich"), HasSubstr("--launcher local")));
  install("bin/prterun");
  const Outcome outcome = oshrun({"--launcher", "hydra", "job"});
  EXPECT_EQ(outcome.status, 127);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("mpich"), Not(HasSubstr("openmpi-bin"))));
}

TEST_F(HandOver, UsesASlurmAllocationWithTheBestProtocol) {
  install("bin/prterun");
  install("bin/srun", "none pmi2");
  EXPECT_THAT(oshrun({"job"}, {"SLURM_JOB_ID=7"}).out,
              AllOf(StartsWith("srun --mpi=pmi2 "), Not(HasSubstr(" -n ")), EndsWith(" +job")));
  install("bin/srun", "none pmi2 pmix");
  EXPECT_THAT(oshrun({"-n", "100000", "--host", "a,b", "job"}, {"SLURM_JOB_ID=7"}).out,
              AllOf(StartsWith("srun --mpi=pmix "), HasSubstr("[a*50000][b*50000] -n 100000 ")));
  EXPECT_THAT(oshrun({"job"}, {"SLURM_JOB_ID=7", "SLURM_MPI_TYPE=pmi2"}).out,
              StartsWith("srun --mpi=pmi2 "));
}

TEST_F(HandOver, SlurmsSpecialStepsAreNoTasks) {
  install("bin/srun", "none pmi2 pmix");
  // The interactive, batch, extern and pending steps, and the first two as Slurm 26.05 writes them.
  for (const std::string step :
       {"4294967290", "4294967291", "4294967292", "4294967293", "-6", "-5"}) {
    EXPECT_THAT(oshrun({"-n", "256", "job"}, {"SLURM_JOB_ID=7", "SLURM_STEP_ID=" + step,
                                              "SLURM_STEP_NUM_TASKS=1", "SLURM_MPI_TYPE=none"})
                    .out,
                AllOf(StartsWith("srun --mpi=pmix "), HasSubstr(" -n 256 ")))
        << step;
  }
}

TEST_F(HandOver, ATaskThatCrowdsOneOfSeveralNodesIsTold) {
  const auto complaint = [&](Words arguments, const std::string& nodes) {
    arguments.emplace_back("/bin/true");
    const Outcome outcome =
        oshrun(arguments, {"SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=1",
                           "SLURM_CPUS_ON_NODE=2", "SLURM_JOB_NUM_NODES=" + nodes});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.err;
  };
  EXPECT_THAT(complaint({"-n", "3"}, "4"),
              AllOf(HasSubstr("all 3 PEs start on this one of the job's 4 nodes"),
                    HasSubstr("--launcher srun")));
  EXPECT_EQ(complaint({"-n", "2"}, "4"), "");
  EXPECT_EQ(complaint({"-n", "3"}, "1"), "");
  EXPECT_EQ(complaint({"-n", "3", "--launcher", "local"}, "4"), "");
}

TEST_F(HandOver, StaysHereWhenItCanOrMust) {
  install("bin/srun");
  const std::vector<std::pair<Words, Words>> cases{
      {{"--host", "localhost,127.0.0.1"}, {}},
      {{"--hostfile", folder_.write("hosts", "localhost:2\nfar\n"), "-n", "2"}, {}},
      {{"--host", "localhost:2"}, {"SLURM_JOB_ID=7"}},
      {{"--launcher", "local", "--host", "a,b"}, {"SLURM_JOB_ID=7"}},
      {{"-n", "2"}, {"SLURM_JOB_ID=7", "SLURM_STEP_NUM_TASKS=1"}},
      {{"-n", "2"}, {"SLURM_JOB_ID=7", "SLURM_STEP_NUM_TASKS=1", "SLURM_STEP_ID=4294967280"}}};
  for (auto [arguments, variables] : cases) {
    arguments.insert(arguments.end(), {"/bin/sh", "-c", "echo $PMI_SIZE"});
    EXPECT_EQ(oshrun(arguments, variables).out, "2\n2\n") << arguments[1];
  }
}

TEST_F(HandOver, APeDropsItsDisguiseOrSaysWhyItCannotRun) {
  EXPECT_EQ(run({tool("oshrun"), "--as-pe", "+printf", "+<%s>", "+:", "+", "++"}).out, "<:><><+>");
  const Outcome outcome = oshrun({"--as-pe", "+missing"});
  EXPECT_EQ(outcome.status, 127);
  EXPECT_THAT(outcome.err, StartsWith("oshrun: cannot run 'missing'"));
}

TEST_F(HandOver, AMistakeStartsNoEngine) {
  install("bin/prterun");
  for (const auto& [arguments, cure] :
       {std::pair{Words{"--host", "a,-oProxyCommand=x", "job"}, "does not start with a host name"},
        {{"--host", "", "job"}, "names no host"},
        {{"--launcher", "pigeon", "job"}, "Use srun, prterun"},
        {{"--host", "localhost:5000", "job"}, "from 1 to 4096"},
        {{"--as-pe"}, "own use"}}) {
    const Outcome outcome = oshrun(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cure));
  }
}

}  // namespace
}  // namespace farside::test
