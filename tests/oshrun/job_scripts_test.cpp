// Command lines as scripts for MPI's portable mpiexec, Open MPI and Hydra have them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;

class JobScript : public testing::Test {
 protected:
  JobScript() {
    add_program("ocean", R"(echo $PMI_RANK ocean $A $B "$@")");
    add_program("air", R"(echo $PMI_RANK air $A $B "$@")");
  }

  void add_program(const std::string& path, const std::string& script) {
    std::filesystem::permissions(folder_.write(path, "#!/bin/bash\n" + script + '\n'),
                                 std::filesystem::perms::owner_all);
  }

  Outcome shell(const std::string& script) {
    return run({"bash", "-c", R"(cd "$0"; PATH=$PWD/bin:$1:$PATH; unset A B; )" + script,
                folder_.path(), tool("")});
  }

  /// Its lines in order, with bars between them.
  std::string output_of(const std::string& script) {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << script << outcome;
    EXPECT_EQ(outcome.err, "") << script;
    Words lines = lines_of(outcome.out);
    std::sort(lines.begin(), lines.end());
    std::string text;
    for (const std::string& line : lines) text += (text.empty() ? "" : "|") + line;
    return text;
  }

  ScratchFolder folder_;
};

TEST_F(JobScript, AColonBeforeAPartSeparates) {
  for (const char* second : {"-n 2 ./air", "-np 2 air", "--n 2 air", "-c 2 air", "-n2 -- air",
                             "--mca btl self -n 2 air", "-host localhost:2 air"}) {
    EXPECT_EQ(output_of(std::string("mpiexec -n 1 ./ocean : ") + second), "0 ocean|1 air|2 air");
  }
  EXPECT_EQ(output_of("mpiexec ./ocean x : ./air y : air"), "0 ocean x|1 air y|2 air");
}

TEST_F(JobScript, AnyOtherColonIsAnArgument) {
  for (const std::string arguments : {":", "a : b", ": .", ": --colour air", ": -f 1 air",
                                      ": -c 3 notes.txt", ": -n notes.txt", "-- : -n 2 air"}) {
    EXPECT_EQ(output_of("mpiexec -n 1 ocean " + arguments), "0 ocean " + arguments);
  }
  EXPECT_EQ(output_of("mpiexec -n 1 -- ocean : -n 2 air"), "0 ocean : -n 2 air");
}

TEST_F(JobScript, TheServerNumbersTheParts) {
  add_program("ask", "echo cmd=get_appnum >&$PMI_FD; read -r a <&$PMI_FD; echo $PMI_RANK ${a##*=}");
  EXPECT_EQ(output_of("mpiexec -n 1 ask : -n 2 ask"), "0 0|1 1|2 1");
}

TEST_F(JobScript, VariablesAreTheJobsOrAParts) {
  EXPECT_EQ(output_of("mpiexec -genv A 1 -env B=2 ocean : -env A 3 air : air"),
            "0 ocean 1 2|1 air 3|2 air 1");
  EXPECT_EQ(output_of("mpiexec -x A=1 -n 1 -x B=2 ocean : -x A=3 -n 1 air : air"),
            "0 ocean 1 2|1 air 3|2 air 1");
  EXPECT_EQ(output_of("A=1 B=2 mpiexec -genvall -genvlist A,B -n 1 air"), "0 air 1 2");
}

TEST_F(JobScript, PartsComeFromAFile) {
  folder_.write("job", "# coupled\r\n-n 1 ocean 'a  b' # first\r\n\r\n-n 2 \\\r\n -env B 2 air");
  for (const std::string option : {"-configfile", "--app"}) {
    EXPECT_EQ(output_of("mpiexec -genv A 1 " + option + " job"),
              "0 ocean 1 a  b|1 air 1 2|2 air 1 2");
  }
  folder_.write("more", "-n 2\n-env A 1\n");
  EXPECT_EQ(output_of("mpiexec ocean : -file more air"), "0 ocean|1 air 1|2 air 1");
}

TEST_F(JobScript, APartHasItsFolderAndItsPath) {
  add_program("here", "echo $PMI_RANK outer ${PWD##*/}");
  add_program("work/here", "echo $PMI_RANK inner ${PWD##*/}");
  add_program("other/air", "echo $PMI_RANK other");
  EXPECT_EQ(output_of("mpiexec -wdir work ./here : -wd other ./here : -path none:other air"),
            "0 inner work|1 outer other|2 other");
}

TEST_F(JobScript, OptionsSetTheCount) {
  for (const std::string options :
       {"-ppn 3", "-perhost 3", "-N 3", "--npernode 3", "--map-by ppr:3:node", "-ppn 2 -n 3",
        "--mca rmaps_base_mapping_policy ppr:3:node", "-n 4 -soft 1:9:2", "-n 5 -soft 9:1:-3,1",
        "--launcher local -H a,b,c --pernode", "-n 3 -arch `uname -m`"}) {
    EXPECT_EQ(output_of("mpiexec " + options + " printenv PMI_SIZE"), "3|3|3") << options;
  }
}

TEST_F(JobScript, APeHasItsRankUnderEachLaunchersName) {
  add_program("ranks",
              "echo $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_LOCAL_RANK $MPI_LOCALRANKID "
              "$OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_SIZE $MPI_LOCALNRANKS");
  EXPECT_EQ(output_of("mpiexec -n 2 ranks"), "0 0 0 2 2 2|1 1 1 2 2 2");
  EXPECT_EQ(output_of("mpiexec -n 2 mpiexec -n 1 ranks"), "0 0 0 1 1 1|0 0 0 1 1 1");
}

TEST_F(JobScript, InputGoesToTheChosenPe) {
  EXPECT_EQ(output_of("echo in | mpiexec -n 3 -l --stdin 2 cat"), "[2] in");
  EXPECT_EQ(output_of("echo in | mpiexec -n 2 --stdin none cat"), "");
}

TEST_F(JobScript, OutputGoesToFiles) {
  add_program("both", "echo out $PMI_RANK; echo err $PMI_RANK >&2");
  EXPECT_EQ(output_of("mpiexec -n 11 --output-filename 5%r both; cat 5%r/1/rank.07/std{out,err}"),
            "err 7|out 7");
  EXPECT_EQ(output_of("echo old | tee o.1 >all; mpiexec -n 2 -prepend-rank -outfile-pattern o.%r "
                      "-errfile-pattern all both; cat o.1 all"),
            "[0] err 0|[1] err 1|out 1");
  EXPECT_EQ(output_of("mpiexec -n 1 -prepend-pattern '%r: ' --merge-stderr-to-stdout both"),
            "0: err 0|0: out 0");
}

TEST_F(JobScript, SrunGetsTheCountForEachNode) {
  add_program("bin/srun", R"([ $1 = --mpi=list ] || echo "$@")");
  const std::string in_allocation = "SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=3 mpiexec ";
  EXPECT_THAT(output_of(in_allocation + "-ppn 4 air"),
              HasSubstr("--nodes=3 --ntasks=12 --ntasks-per-node=4 --distribution=plane=4"));
  EXPECT_THAT(output_of(in_allocation + "-N 4 -n 5 air"), HasSubstr("--nodes=2 --ntasks=5 "));
  EXPECT_THAT(output_of(in_allocation + "--map-by node --stdin 1 air"),
              HasSubstr("--input=1 --kill-on-bad-exit=1 --distribution=cyclic"));
}

TEST_F(JobScript, AMappingThatCannotBeHonouredIsReported) {
  for (const std::string options :
       {"--map-by l3cache", "--map-by ppr:1:node", "--map-by core:PE-LIST=0", "--rank-by numa",
        "--bind-to numa:2", "--mca hwloc_base_cpu_list 0"}) {
    const Outcome outcome = shell("mpiexec -n 2 " + options + " printenv PMI_SIZE");
    EXPECT_EQ(outcome.out, "2\n2\n") << options;
    EXPECT_THAT(outcome.err, HasSubstr("oshrun: warning: ")) << options;
  }
}

TEST_F(JobScript, AMistakeIsRefusedWithItsCure) {
  add_program("bin/mpiexec.hydra", "echo ran");
  folder_.write("loop", "--app loop");
  folder_.write("quote", "-n 1 air 'a");
  for (const auto& [words, cure] :
       {std::pair{"-n 1 ocean : -n 2", "no program"},
        {"-n 1 ocean : -n two air", "'two'"},
        {"-n 1 ocean : -n 1 --bind-to core air", "in the first part"},
        {"-ppn 2 ocean : air", "its -n"},
        {"-N 2 -n 3 air", "room for 2 PEs"},
        {"-N 1 -n 3 -H a,b air", "room for 2 PEs"},
        {"-ppn 0 air", "above 0"},
        {"--map-by ppr:2 air", "ppr:4:node"},
        {"--nooversubscribe -H localhost:2 -n 3 air", "--oversubscribe"},
        {"--launcher hydra -H a,b --npersocket 1 air", "--launcher openmpi"},
        {"--launcher hydra -H a,b --stdin 1 air", "only to PE 0"},
        {"--rankfile ranks air", "its -host"},
        {"--cpu-set 0 air", "taskset"},
        {"-n 2 --stdin 2 air", "names no PE"},
        {"-n 2 -wdir missing air", "cannot work in 'missing'"},
        {"-n 2 -soft 4:8 air", "Raise -n"},
        {"-n 2 -soft 1:x air", "2:10:2,7"},
        {"-arch sun air", "of one kind"},
        {"-mpi-initial-errhandler none air", "mpi_errors_return"},
        {"-outfile-pattern %p air", "%r for the PE"},
        {"-n 2 -outfile-pattern air/%r air", "cannot write the output"},
        {"-configfile missing", "cannot read"},
        {"--app loop", "itself in a file"},
        {"--app quote", "no end"}}) {
    const Outcome outcome = shell(std::string("mpiexec ") + words);
    EXPECT_EQ(outcome.status, 2) << words << outcome;
    EXPECT_EQ(outcome.out, "") << words;
    EXPECT_THAT(outcome.err, HasSubstr(cure)) << words;
  }
  EXPECT_EQ(shell("mpiexec -n 1 true : -n 2 ./missing").status, 127);
}

}  // namespace
}  // namespace farside::test
