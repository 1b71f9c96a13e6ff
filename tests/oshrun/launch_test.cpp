#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "tests/oshrun/scripts.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Outcome oshrun(Words words, const RunOptions& options = {}) {
  words.insert(words.begin(), tool("oshrun"));
  return run(words, options);
}

Words sorted_lines(const std::string& text) {
  Words lines = lines_of(text);
  std::sort(lines.begin(), lines.end());
  return lines;
}

TEST(Options, TakesEverySpellingOfTheCount) {
  for (Words words : {Words{"-n", "3"}, {"-n3"}, {"-np", "3"}, {"--np", "3"}, {"--np=3"}}) {
    words.insert(words.end(), {"printenv", "PMI_SIZE"});
    EXPECT_EQ(oshrun(words).out, "3\n3\n3\n") << words.front();
  }
}

TEST(Options, LeavesTheProgramsArgumentsAlone) {
  const Words command{"printf", "<%s>", "-np", "9", "--help", "", "a b", "--", "[x,y]"};
  Words marked = command;
  marked.insert(marked.begin(), "--");
  for (const Words& words : {command, marked}) {
    EXPECT_EQ(run_job(1, words).out, "<-np><9><--help><><a b><--><[x,y]>");
  }
}

TEST(Options, SetsVariablesAndSettingsAsTyped) {
  const Outcome outcome = run_job(1,
                                  {"-x",
                                   "A=old",
                                   "-x",
                                   "A=[1,2] $B=c",
                                   "-x",
                                   "KEPT",
                                   "--mca",
                                   "symmetric_size",
                                   "",
                                   "-mca",
                                   "debug",
                                   "1",
                                   "--transport",
                                   "shm",
                                   "printenv",
                                   "A",
                                   "KEPT",
                                   "FARSIDE_SYMMETRIC_SIZE",
                                   "FARSIDE_DEBUG",
                                   "FARSIDE_TRANSPORT"},
                                  {.environment = {"KEPT=yes"}});
  EXPECT_EQ(outcome.out, "[1,2] $B=c\nyes\n\n1\nshm\n") << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST(Options, RefusesAMistakeWithItsCure) {
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "no program"},
      {{"-n", "0", "echo"}, "from 1 to 4096"},
      {{"-n", "-2", "echo"}, "from 1 to 4096"},
      {{"-n", "4097", "echo"}, "from 1 to 4096"},
      {{"-n", "two", "echo"}, "'two'"},
      {{"-n"}, "--help"},
      {{"--mca", "debug"}, "--help"},
      {{"--colour", "echo"}, "no option --colour"},
      {{"-", "echo"}, "no option -"},
      {{"-x", "=1", "echo"}, "NAME=VALUE"},
      {{"--bind-to", "moon", "echo"}, "core, hwthread"},
      {{"--mca", "transprot", "shm", "echo"}, "The nearest is transport;"},
      {{"--mca", "size", "1g", "echo"}, "The nearest is node_size;"},
      {{"--mca", "atomic", "nic", "echo"}, "The nearest is atomics;"},
      {{"--mca", "mpool_rdma_print_stat", "1", "echo"}, "The nearest is mpool_rdma_print_stats;"},
      {{"--map-by", "ppr:2:l3cache", "echo"}, "Give it with -n"},
      {{"--timeout", "0", "echo"}, "such as 30 or 0.5"},
      {{"--timeout", "-1", "echo"}, "'-1' is no time limit"},
      {{"--timeout", "5m", "echo"}, "'5m' is no time limit"},
      {{"--timeout", "nan", "echo"}, "'nan' is no time limit"},
      {{"--timeout", "1e99", "echo"}, "'1e99' is no time limit"},
      {{"--mca", "symmetric_size", "much", "echo"}, "such as 512m"},
      {{"--transport", "pigeon", "echo"}, "Use auto, shm"}};
  for (const auto& [words, cure] : mistakes) {
    const Outcome outcome = oshrun(words);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cure));
  }
}

TEST(Options, CheckAsksForFullChecks) {
  EXPECT_EQ(run_job(1, {"--check", "printenv", "FARSIDE_CHECK"}).out, "full\n");
}

TEST(Options, AcceptsAJobScriptForOpenMpi) {
  const Outcome outcome = run({"sh", "-c", R"("$0" --allow-run-as-root -oversubscribe -c 2 -q \
      --mca btl self,vader -mca pml ob1 --mca btl_tcp_if_include lo --mca atomic basic \
      --mca coll ^hcoll --prtemca plm ssh --map-by ppr:2:node:PE=1 --rank-by core -bynode \
      --bind-to none:overload-allowed --use-hwthread-cpus --prefix /opt printenv PMI_SIZE)",
                               tool("oshrun")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "2\n2\n");
  EXPECT_EQ(outcome.err, "");
}

TEST(Options, PrintsHelpAndVersion) {
  const Outcome help = oshrun({"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--bind-to"));
  EXPECT_THAT(oshrun({"--version"}).out, StartsWith("oshrun (Farside) "));
}

TEST(Launch, SaysOnceThatAProgramCannotRun) {
  const ScratchFolder folder;
  for (const auto& [path, status] :
       {std::pair{folder.path("missing"), 127}, {folder.write("plain", "text"), 126}}) {
    const Outcome outcome = run_job(3, {path});
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err, StartsWith("oshrun: cannot run '" + path + "'"));
    EXPECT_EQ(lines_of(outcome.err).size(), 2U) << outcome;
  }
}

TEST(Launch, FindsAProgramInTheCurrentFolder) {
  const ScratchFolder folder;
  std::filesystem::permissions(folder.write("nearby", "#!/bin/sh\necho found\n"),
                               std::filesystem::perms::owner_all);
  EXPECT_EQ(run({"env", "-C", folder.path(), tool("oshrun"), "-n", "1", "nearby"}).out, "found\n");
}

TEST(Launch, AddsOnlyItsOwnVariables) {
  const Outcome outcome =
      run({"env", "-i", "A=1", "PMIX_RANK=7", "PMI_PORT=1", "OMPI_COMM_WORLD_NODE_RANK=7",
           "OSHRUN_APPNUM=7", tool("oshrun"), "-n", "1", "env"});
  EXPECT_THAT(
      sorted_lines(outcome.out),
      testing::ElementsAre("A=1", "MPI_LOCALNRANKS=1", "MPI_LOCALRANKID=0",
                           "OMPI_COMM_WORLD_LOCAL_RANK=0", "OMPI_COMM_WORLD_LOCAL_SIZE=1",
                           "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=1",
                           StartsWith("OSHRUN_PE="), StartsWith("PMI_FARSIDE_BULLETIN="),
                           StartsWith("PMI_FARSIDE_FD="), StartsWith("PMI_FARSIDE_LISTENER="),
                           StartsWith("PMI_FD="), "PMI_RANK=0", "PMI_SIZE=1"));
}

TEST(Launch, PassesDownTheUsersDescriptorsAndOneMore) {
  const Outcome outcome = drive(ScratchFolder(), R"(
    exec 3</dev/null 7</dev/null
    bash -c 'ls /proc/$$/fd; true' >&2; "${JOB[@]}")",
                                2, R"([ $PMI_RANK = 0 ] || ls /proc/$$/fd -I $PMI_FD; true)");
  EXPECT_THAT(outcome.out, HasSubstr("7\n"));
  EXPECT_EQ(outcome.out, outcome.err);
}

TEST(Launch, GivesPesTheUsersSignalState) {
  const Words state{"env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2"};
  const auto report = [&](const Words& launcher) {
    Words words = state;
    words.insert(words.end(), launcher.begin(), launcher.end());
    words.insert(words.end(), {"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"});
    return run(words);
  };
  const Outcome outcome = report({tool("oshrun"), "-n", "1"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, report({}).out);
}

TEST(Launch, RaisesTheDescriptorLimitForItselfOnly) {
  const Outcome outcome = drive(ScratchFolder(), "ulimit -Sn 32;" + kBecomeOshrun, 24,
                                "init; ask barrier_in; ask finalize; ulimit -Sn");
  EXPECT_EQ(lines_of(outcome.out), Words(24, "32")) << outcome;
}

TEST(Launch, RefusesMorePesThanTheHardLimitAllows) {
  const Outcome outcome = drive(ScratchFolder(), "ulimit -n 32;" + kBecomeOshrun, 24, "echo ran");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("ulimit -Hn"));
}

TEST(Launch, WorksWithItsStandardDescriptorsClosed) {
  const ScratchFolder folder;
  EXPECT_EQ(drive(folder, kBecomeOshrun + " <&- >&- 2>&-", 1, "cat && echo lost && echo ran >file")
                .status,
            0);
  EXPECT_EQ(folder.read("file"), "ran\n");
}

TEST(Binding, APeRunsWhereTheReportSays) {
  const Outcome outcome = run_job(1,
                                  {"--bind-to", "HWthread", "--report-bindings", "sed", "-n",
                                   "s/Cpus_allowed_list:\t//p", "/proc/self/status"},
                                  {.environment = {"OMP_NUM_THREADS=1"}});
  ASSERT_EQ(lines_of(outcome.out).size(), 1U) << outcome;
  EXPECT_EQ(outcome.err, "oshrun: PE 0 is bound to CPU " + lines_of(outcome.out).front() + ".\n");
}

TEST(Binding, TheDefaultJobFitsTheInheritedAffinity) {
  const std::string cpu = std::to_string(::sched_getcpu());
  const Outcome outcome =
      run({"taskset", "-c", cpu, tool("oshrun"), "grep", "Cpus_allowed_list", "/proc/self/status"});
  EXPECT_EQ(outcome.out, "Cpus_allowed_list:\t" + cpu + '\n');
}

TEST(Pmi, AnswersEachCommand) {
  const Outcome outcome = run_script(1, R"(
    long=$(printf %01024d 0)
    for line in 'init pmi_version=1 pmi_subversion=1' get_maxes get_appnum get_universe_size \
                'get kvsname=k key=absent' "put kvsname=k key=k value=$long" barrier_in finalize; do
      ask $line; echo $reply
    done)");
  EXPECT_EQ(outcome.out,
            "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n"
            "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024\n"
            "cmd=appnum appnum=0\n"
            "cmd=universe_size size=1\n"
            "cmd=get_result rc=-1 msg=key_not_found value=unknown\n"
            "cmd=put_result rc=-1 msg=bad_key_or_value\n"
            "cmd=barrier_out\n"
            "cmd=finalize_ack\n");
}

TEST(Pmi, ValuesCrossEachBarrier) {
  const Outcome outcome = run_script(3, R"(
    init; ask get_my_kvsname; table=${reply##*=}
    for round in a b; do
      ask put kvsname=$table key=$round$PMI_RANK value=$round=$PMI_RANK
      ask barrier_in
      ask get kvsname=$table key=$round$(((PMI_RANK + 1) % PMI_SIZE))
      echo $PMI_RANK ${reply#*value=}
    done
    ask finalize)");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(sorted_lines(outcome.out),
            (Words{"0 a=1", "0 b=1", "1 a=2", "1 b=2", "2 a=0", "2 b=0"}));
}

TEST(Pmi, AnswersRequestsThatAreSentAhead) {
  const Outcome outcome = run_script(1, R"(
    yes cmd=get_maxes | head -n 20000 >&$PMI_FD &
    sleep 0.1; head -n 20000 <&$PMI_FD | grep -c '^cmd=maxes .*=1024$')");
  EXPECT_EQ(outcome.out, "20000\n") << outcome;
}

TEST(Pmi, ABrokenLineEndsTheJob) {
  for (const auto& [script, message] :
       {std::pair{"tell dance", "oshrun: PE 0 sent the unexpected PMI line 'cmd=dance'.\n"},
        {"printf %03000d 0 >&$PMI_FD",
         "oshrun: PE 0 sent a PMI line of more than 2048 bytes.\n"}}) {
    const Outcome outcome = run_script(1, script + std::string("; exec sleep 600"));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.err, message);
  }
}

TEST(Streams, OnlyPeZeroReadsStandardInput) {
  EXPECT_EQ(run_job(3, {"--tag-output", "cat"}, {.input = "a\nb\n"}).out, "[0] a\n[0] b\n");
}

TEST(Streams, OutputAndErrorsStayApart) {
  const Outcome outcome = run_job(2, {"--tag-output", "sh", "-c", "echo out; echo err >&2"});
  EXPECT_EQ(sorted_lines(outcome.out), (Words{"[0] out", "[1] out"}));
  EXPECT_EQ(sorted_lines(outcome.err), (Words{"[0] err", "[1] err"}));
}

TEST(Streams, JoinedStreamsKeepAPesOrder) {
  EXPECT_EQ(
      drive(ScratchFolder(), kBecomeOshrun + " 2>&1", 1, "echo 1; echo 2 >&2; echo 3; exit 4").out,
      "1\n2\n3\noshrun: PE 0 exited with status 4.\n");
}

TEST(Streams, LinesStayWholeThroughASlowReader) {
  const Outcome outcome =
      drive(ScratchFolder(), R"("${JOB[@]}" | { sleep 0.3; sort; } | uniq -c | tr -s ' 1-4')", 4,
            R"(yes $(printf %05000d 0 | tr 0 $((PMI_RANK + 1))) | head -n 200)");
  EXPECT_EQ(outcome.out, " 200 1\n 200 2\n 200 3\n 200 4\n") << outcome;
}

TEST(Streams, OnePesBinaryOutputIsUnchanged) {
  const Outcome outcome = drive(ScratchFolder(), R"(
    { head -c 500000 /dev/urandom; head -c 500000 /dev/zero; } >data; "${JOB[@]}" | cmp - data)",
                                2, "[ $PMI_RANK = 0 ] || cat data");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(Streams, APromptAppearsBeforeItsAnswer) {
  const Outcome outcome = drive(ScratchFolder(), R"(
    { await prompted; echo Ada; } | "${JOB[@]}" | { head -c 6; touch prompted; cat; })",
                                1, R"(printf 'Name? '; read name; echo "Hello, $name")");
  EXPECT_EQ(outcome.out, "Name? Hello, Ada\n");
}

TEST(Streams, AReaderThatLeavesEndsAnEndlessJob) {
  const Outcome outcome =
      drive(ScratchFolder(), R"(env --default-signal=PIPE "${JOB[@]}" | head -n 1)", 2, "exec yes");
  EXPECT_EQ(outcome.status, 141);
  EXPECT_EQ(outcome.out, "y\n");
}

TEST(Streams, OutputThatCannotBeWrittenFailsTheJob) {
  const Outcome outcome = drive(ScratchFolder(), kBecomeOshrun + " >/dev/full", 1, "echo result");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write the job's output"));
}

}  // namespace
}  // namespace farside::test
