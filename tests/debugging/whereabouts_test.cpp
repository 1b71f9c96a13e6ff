// What oshrun says of a job that is stuck, and where an error is said to have happened.
#include <gmock/gmock.h>

#include <fstream>
#include <future>
#include <map>
#include <stdexcept>

#include "tests/legacy/builder.hpp"
#include "tests/oshrun/scripts.hpp"

namespace farside::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kFolder = FARSIDE_SOURCE_DIR "/tests/debugging/";
const std::string kDeadlock =
    "oshrun: deadlock: every PE waits in the library, and nothing is on its way.";

std::string stuck(const Words& options = {"-g"}) {
  return build(Words{tool("oshcc"), "-pthread", kFolder + "stuck.c"} + options);
}

/// Such as "at stuck.c:12", for the line whose comment is `mark`.
std::string at(const std::string& mark, const std::string& file = "stuck.c") {
  std::ifstream stream(kFolder + file);
  std::string line;
  for (int number = 1; std::getline(stream, line); ++number) {
    if (line.ends_with("/* " + mark + " */") || line.ends_with("! " + mark)) {
      return "at " + file + ':' + std::to_string(number);
    }
  }
  throw std::invalid_argument(mark);
}

std::string in_wait_for_flag() {
  return "in shmem_int_wait_until " + at("flag") + ", waiting for ";
}

/// Starts the job that is its arguments. `ask_until` signals oshrun until its last report fits the
/// pattern $WANTED, so that no test depends on how long the PEs take to get there.
const std::string kAsker = R"sh(
  cd "$0"; "$@" >out 2>err & job=$!
  ask_until() {
    until report=$(tac err | sed '/^oshrun:/q' | tac); [[ $report == $WANTED ]]; do
      ((SECONDS < 40)) || { echo "$report" >&2; kill -KILL $job; exit 99; }
      kill -URG $job; sleep 0.1
    done
  }
)sh";

/// Each of `lines` is a pattern for the shell.
Outcome ask(const Words& lines, const Words& job, const std::string& script) {
  std::string wanted = "WANTED=oshrun: the PEs are here:";
  for (const std::string& line : lines) wanted += "\n  " + line;
  const ScratchFolder folder;
  folder.write("err", "");
  return run(
      Words{"bash", "-c", kScriptFunctions + kAsker + script, folder.path(), tool("oshrun")} + job,
      {.environment = {wanted}});
}

/// The job comes to be reported so, and then goes on to a good end.
void expect_report(const Words& job, const Words& lines) {
  const Outcome outcome = ask(lines, job, "ask_until; touch go; wait $job");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

void expect_straggler(const std::string& program, const std::string& site) {
  expect_report({"-n", "6", program, "straggler"},
                {"PEs 0-2, 4-5: in shmem_barrier_all" + site + ", waiting for *",
                 "PE 3: running in the program"});
}

TEST(Signal, ForgetsAWaitThatHasEnded) {
  expect_report({"-n", "3", stuck(), "after_a_wait"},
                {"PE 0: " + in_wait_for_flag() + "*", "PEs 1-2: running in the program"});
}

/// ThreadSanitizer has a thread of its own, which oshrun takes for the program's.
class CountingThreads : public testing::Test {
  void SetUp() override {
    if (std::string_view(SANITIZERS).find("thread") != std::string_view::npos) GTEST_SKIP();
  }
};

TEST_F(CountingThreads, LikeThreadsAreFolded) {
  expect_report({"-n", "2", stuck(), "threads"}, {"PEs 0-1: 2 threads " + in_wait_for_flag() + "*",
                                                  "PEs 0-1: 1 thread running in the program"});
}

TEST(Signal, NamesThePeThatHasNotStarted) {
  expect_report(
      {"-n", "3", "bash", "-c",
       kScriptFunctions + R"([ $PMI_RANK != 1 ] || await go; exec "$0" nothing)", stuck()},
      {"PEs 0, 2: in shmem_init or MPI_Init, waiting for PE 1", "PE 1: running in the program"});
}

TEST(Signal, NamesThePesThatHaveExited) {
  expect_report({"-n", "3", "bash", "-c", kScriptFunctions + "[ $PMI_RANK != 0 ] || await go"},
                {"PE 0: running in the program", "PEs 1-2: exited"});
}

TEST(Signal, SeesThroughAWrapper) {
  expect_report({"-n", "2", "sh", "-c", R"("$0" after_a_wait; exit)", stuck()},
                {"PE 0: " + in_wait_for_flag() + "*", "PE 1: running in the program"});
}

TEST(Timeout, SaysWhereThePesWereAndEndsTheJob) {
  const std::string program = stuck();
  Outcome outcome;
  std::string limit;
  // On a busy machine, the PEs may need longer to get stuck.
  for (const char* seconds : {"0.5", "2", "8", "32"}) {
    outcome = run_job(3, {"--timeout", limit = seconds, program, "deadlock"},
                      {.environment = {"FARSIDE_CHECK=on"}});
    if (outcome.err.find("PEs 0, 2: in shmem_int") != std::string::npos &&
        outcome.err.find("PE 1: in shmem_set_lock") != std::string::npos) {
      break;
    }
  }
  EXPECT_EQ(outcome.status, 124);
  EXPECT_EQ(lines_of(outcome.out).size(), 3U);
  EXPECT_THAT(lines_of(outcome.err), ElementsAre("oshrun: the job has reached its --timeout of " +
                                                     limit + " s. The PEs were here:",
                                                 StartsWith("  PEs 0, 2: " + in_wait_for_flag()),
                                                 "  PE 1: in shmem_set_lock " + at("lock") +
                                                     ", waiting for the lock, behind PE 0"));
}

TEST(Timeout, LeavesAQuickJobAlone) {
  expect_job(run_job(2, {"--timeout", "1e9", stuck(), "nothing"}), 0, {});
}

TEST(Timeout, SurvivesAPeThatScribblesOnTheBulletin) {
  const std::string script = R"(
    file=/proc/${PMI_FARSIDE_BULLETIN/://fd/}
    truncate -s 0 $file 2>/dev/null && echo shrunk
    tr '\0' '\002' </dev/zero | dd of=$file bs=64k count=3 iflag=fullblock conv=notrunc status=none
    exec sleep 60)";
  const Outcome outcome = run_job(2, {"--timeout", "0.5", "bash", "-c", script});
  EXPECT_EQ(outcome.status, 124);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, EndsWith("were here:\n  PEs 0-1: running in the program\n"));
}

TEST(Bulletin, IsClosedToAnotherUser) {
  const std::string as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";
  if (run({"sh", "-c", as_nobody + "true"}).status != 0) GTEST_SKIP() << "It needs a second user.";
  const std::string peek = "head -c 1 /proc/${PMI_FARSIDE_BULLETIN/://fd/}";
  const Outcome outcome =
      run_job(1, {"bash", "-c", peek + "; " + as_nobody + peek}, {.environment = {"LC_ALL=C"}});
  EXPECT_EQ(outcome.out.size(), 1U);
  EXPECT_THAT(outcome.err, HasSubstr("Permission denied"));
}

using Deadlock = CountingThreads;

TEST_F(Deadlock, EndsTheJobWithEachPesWait) {
  const Outcome outcome = run_job(3, {"--check", stuck(), "deadlock"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(lines_of(outcome.out).size(), 3U);
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(kDeadlock, StartsWith("  PEs 0, 2: " + in_wait_for_flag()),
                          StartsWith("  PE 1: in shmem_set_lock " + at("lock")),
                          StartsWith("  Look for a call that one PE skips")));
}

TEST_F(Deadlock, IsFoundAmongThreadsUnderAWrapper) {
  const Outcome outcome =
      run_job(2, {"--check", "sh", "-c", R"("$0" deadlocked_threads; exit)", stuck()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, StartsWith(kDeadlock + "\n  PEs 0-1: 2 threads " + in_wait_for_flag()));
}

TEST_F(Deadlock, IsFoundInMpiDespiteTheLibrarysOwnThread) {
  const Outcome outcome =
      run_job(2, {"--check", build({tool("mpicc"), "-g", kFolder + "stuck_mpi.c"})});
  const std::string receive =
      ": in MPI_Recv " + at("receive", "stuck_mpi.c") + ", waiting for a message from rank ";
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, StartsWith(kDeadlock + "\n  PE 0" + receive + "1 with tag 7\n  PE 1" +
                                      receive + "0 with tag 7\n"));
}

TEST_F(Deadlock, IsFoundBehindPthreadJoin) {
  const Outcome outcome = run_job(2, {"--check", stuck(), "deadlocked_joiners"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, StartsWith(kDeadlock + "\n  PEs 0-1: 2 threads in pthread_join\n" +
                                      "  PEs 0-1: 1 thread " + in_wait_for_flag()));
}

std::vector<Words> networks() {
  std::vector<Words> all{{"--shuffle=1"},
                         {"--transport", "shm,unruly", "--mca", "node_size", "2"},
                         {"--shuffle=1", "--mca", "max_connections", "1"}};
  if (HAS_UCX)
    all.push_back({"--transport", "ucx", "-x", "UCX_TLS=tcp,self", "-x", "UCX_NET_DEVICES=lo"});
  if (HAS_OFI)
    all.push_back({"--transport", "ofi", "-x", "FI_PROVIDER=net,tcp", "-x", "FI_TCP_IFACE=lo"});
  return all;
}

/// The jobs mostly sleep, so they run side by side.
std::map<Words, Outcome> check_each(int pes, const std::vector<Words>& ways, const Words& command) {
  std::map<Words, std::future<Outcome>> jobs;
  for (const Words& way : ways) {
    jobs[way] = std::async(std::launch::async,
                           [&] { return run_job(pes, Words{"--check"} + way + command); });
  }
  std::map<Words, Outcome> outcomes;
  for (auto& [way, job] : jobs) outcomes[way] = job.get();
  return outcomes;
}

/// The lines count no threads, so no network's own is taken for the program's.
TEST_F(Deadlock, IsFoundOnEachNetwork) {
  for (const auto& [network, outcome] : check_each(3, networks(), {stuck(), "deadlock"})) {
    SCOPED_TRACE(testing::PrintToString(network));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(lines_of(outcome.err),
                ElementsAre(kDeadlock, StartsWith("  PEs 0, 2: " + in_wait_for_flag()),
                            StartsWith("  PE 1: in shmem_set_lock " + at("lock")),
                            StartsWith("  Look for a call that one PE skips")));
  }
}

TEST(NoDeadlock, OnANetworkWhileAPeSleeps) {
  for (const auto& [network, outcome] : check_each(3, networks(), {stuck(), "sleeper"})) {
    SCOPED_TRACE(testing::PrintToString(network));
    expect_job(outcome, 0, {});
  }
}

TEST_F(Deadlock, IsFoundOnlyWhenAPutHasArrived) {
  const Words slow{"--check", "--shuffle=1", "-x", "UNRULY_HOLDS_WRITES_MS=3000", stuck()};
  auto cured = std::async(std::launch::async, [&] { return run_job(2, slow + Words{"one_put"}); });
  const Outcome wrong = run_job(2, slow + Words{"wrong_put"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, StartsWith(kDeadlock));
  EXPECT_THAT(wrong.err, HasSubstr("PE 1: " + in_wait_for_flag() + "ivar, now 2,"));
  expect_job(cured.get(), 0, {});
}

TEST(NoDeadlock, WhileAnythingMayStillEndAWait) {
  const std::string program = stuck();
  std::map<std::string, std::future<Outcome>> jobs;
  for (const std::string name :
       {"sleeper", "helper_thread", "joined_helper", "timed_join", "forked_child", "relay"}) {
    jobs[name] = std::async(std::launch::async, [=] {
      return run_job(2, {"--check", program, name});
    });
  }
  for (auto& [name, job] : jobs) {
    SCOPED_TRACE(name);
    expect_job(job.get(), 0, {});
  }
}

TEST(NoDeadlock, WhileAPeIsStopped) {
  // The PEs' children hold the verdict off until PE 0 has been stopped in its wait.
  const Outcome outcome = ask({"PE 0: stopped " + in_wait_for_flag() + "*", "PE 1: in *"},
                              {"--check", "-n", "2", "bash", "-c",
                               kScriptFunctions + R"(await go & exec "$0" signalled)", stuck()},
                              R"(
    final=$WANTED; WANTED='*PEs 0-1: in shmem_int_wait_until*'; ask_until
    read -r pe <out; kill -STOP $pe; touch go
    WANTED=$final; ask_until
    sleep 2.5; kill -USR1 $pe; kill -CONT $pe; wait $job)");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(NoDeadlock, WithoutFullChecks) {
  EXPECT_EQ(run_job(2, {"--mca", "check", "on", "--timeout", "2.5", stuck(), "deadlock"}).status,
            124);
}

using CallSite = InLinkMode;
INSTANTIATE_TEST_SUITE_P(, CallSite, testing::ValuesIn([] {
                           std::vector<LinkMode> modes = basic_link_modes();
                           modes.push_back({"no_pie", Linkage::shared, {"-O2", "-no-pie"}});
                           return modes;
                         }()),
                         testing::PrintToStringParamName());

TEST_P(CallSite, FollowsAnErrorInC) {
  const Outcome outcome =
      run_job(2, {"--check", stuck(Words{"-g"} + GetParam().options), "mistake"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, EndsWith("\n  It was called " + at("mistake") + ".\n"));
}

TEST_P(CallSite, FollowsAnErrorInFortran) {
  const std::string program =
      build(Words{tool("oshfort"), "-g", kFolder + "stuck.f90"} + GetParam().options);
  EXPECT_THAT(run_job(2, {"--check", program}).err,
              EndsWith("\n  It was called " + at("mistake", "stuck.f90") + ".\n"));
}

TEST_P(CallSite, DoesNoHarmInAWaitAtExit) {
  expect_report({"-n", "2", stuck(Words{"-g"} + GetParam().options), "early_exit"},
                {"PE 0: running in the program", "PE 1: in shmem_finalize (at exit)*"});
}

TEST(CallSiteInCxx, IsNotTheOverloadInTheHeader) {
  const std::string program = build({tool("oshc++"), "-g", "-pthread", kFolder + "stuck.c"});
  EXPECT_THAT(run_job(1, {"--check", program, "mistake"}).err,
              EndsWith("\n  It was called " + at("mistake") + ".\n"));
}

TEST(Signal, FoldsLikePesAndLetsTheJobGoOn) {
  for (const LinkMode& mode : basic_link_modes()) {
    expect_straggler(stuck(Words{"-g"} + mode.options), ' ' + at("barrier"));
  }
}

TEST(NoDebugInformation, LeavesTheFunctionsNameOrNothing) {
  EXPECT_THAT(run_job(1, {"--check", stuck({}), "mistake"}).err,
              EndsWith("\n  It was called from mistake.\n"));
  expect_straggler(stuck({"-s"}), "");
}

TEST(NoCallSite, WithoutFullChecksOrWithoutAddr2line) {
  for (const Words& options : {Words{"--mca", "check", "on"}, {"--check", "-x", "PATH=/none"}}) {
    const Outcome outcome = run_job(1, options + Words{stuck(), "mistake"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, StartsWith("farside: PE 0"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("It was called")));
  }
}

std::size_t count_of(const std::string& piece, const std::string& text) {
  std::size_t count = 0;
  for (auto i = text.find(piece); i != text.npos; i = text.find(piece, i + 1)) ++count;
  return count;
}

TEST(OneCause, IsPrintedOnce) {
  for (const char* level : {"on", "full"}) {
    const Outcome outcome = run_job(4, {"--mca", "check", level, stuck(), "mistake"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(count_of("farside: ", outcome.err), 1U) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("oshrun")));
  }
}

TEST(OneCause, LosesNoOutputOfThePesThatKeepQuiet) {
  // The first PE's look-up of its call site lasts until the others have flushed.
  const ScratchFolder folder;
  std::filesystem::permissions(
      folder.write("addr2line", "#!/bin/sh\nuntil [ $(wc -l <out) -ge 4 ]; do sleep 0.05; done"),
      std::filesystem::perms::owner_all);
  const Outcome outcome = run({"sh", "-c", R"(cd "$0"; PATH=$0:$PATH "$@" >out)", folder.path(),
                               tool("oshrun"), "--check", "-n", "4", stuck(), "mistake"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(count_of("has not flushed", folder.read("out")), 4U);
}

TEST(OneCause, IsNotSilencedByAnErrorInAForkedChild) {
  const Outcome outcome = run_job(2, {stuck(), "mistake_in_child"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(count_of("farside: ", outcome.err), 2U) << outcome;
}

TEST(UnknownVariable, GetsOneWarningWithTheNearestName) {
  const Outcome outcome =
      run_job(3, {stuck(), "nothing"},
              {.environment = {"FARSIDE_SYMETRIC_SIZE=1g", "FARSIDE_CC=cc", "FARSIDE_PACKING=1"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(EndsWith("warning: FARSIDE_SYMETRIC_SIZE is no setting, and is ignored."),
                          "  The nearest is FARSIDE_SYMMETRIC_SIZE; oshinfo --all lists them."));
}

}  // namespace
}  // namespace farside::test
