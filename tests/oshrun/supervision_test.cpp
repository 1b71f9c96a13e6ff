#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/descriptor.hpp"
#include "tests/oshrun/scripts.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;

/// PE 1 does `deed` when all have started. The others never end by themselves.
Outcome with_one_pe_that(const std::string& deed) {
  return run_script(3, "init; ask barrier_in; [ $PMI_RANK = 1 ] || exec sleep 600;" + deed);
}

void expect_all_gone(const std::string& process_ids, std::size_t count) {
  const Words ids = lines_of(process_ids);
  EXPECT_EQ(ids.size(), count);
  for (const std::string& id : ids) EXPECT_NE(::kill(std::stoi(id), 0), 0) << id << " is left";
}

TEST(Exit, AKilledPeEndsTheJobAndKeepsItsOutput) {
  const Outcome outcome = with_one_pe_that("printf out; printf err >&2; kill -SEGV $$");
  EXPECT_EQ(outcome.status, 139);
  EXPECT_EQ(outcome.out, "out");
  EXPECT_EQ(outcome.err,
            "err\noshrun: PE 1 was killed by signal 11 (SIGSEGV, Segmentation fault).\n");
}

TEST(Exit, AFailureBeforeFinalizeEndsTheJob) {
  const Outcome outcome = with_one_pe_that("exit 7");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.err, "oshrun: PE 1 exited with status 7.\n");
}

TEST(Exit, SuccessWithoutFinalizeIsAFailure) {
  const Outcome outcome = with_one_pe_that("exit 0");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "oshrun: PE 1 exited without calling shmem_finalize or MPI_Finalize.\n");
}

TEST(Exit, AFailureAfterFinalizeCutsNobodyOff) {
  const Outcome outcome = run_script(2, R"(
    init; [ $PMI_RANK = 1 ] && echo $$ >first; ask barrier_in; tell finalize
    [ $PMI_RANK = 1 ] && exit 3
    await_death $(cat first); sleep 0.6; echo late; exit 4)");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "late\n");
  EXPECT_EQ(outcome.err, "");
}

TEST(Exit, AnAbortSetsTheStatusInSilence) {
  for (const int status : {0, 5}) {
    const Outcome outcome =
        with_one_pe_that("tell abort exitcode=" + std::to_string(status) + "; kill -KILL $$");
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(Exit, ABarrierThatCannotCompleteEndsTheJob) {
  const Outcome outcome = run_script(2, "[ $PMI_RANK = 1 ] || { init; ask barrier_in; }");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("PE 1 has exited, but other PEs wait for it"));
}

TEST(Exit, AScriptMayRunOneProgramAfterAnother) {
  const Outcome outcome = run_script(
      2, "for program in 1 2; do init; ask barrier_in; ask finalize; sleep 0.0$PMI_RANK; done");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

/// Each PE ignores SIGTERM and has a child, and an orphan in a session of its own, that do too.
const std::string kStubbornFamily = R"(
  trap '' TERM; echo $$; sleep 600 & echo $!; (setsid sleep 600 & echo $!)
  ask barrier_in;)";

TEST(Leftovers, AFailedJobLeavesNoProcess) {
  const Outcome outcome = run_script(2, kStubbornFamily + "[ $PMI_RANK = 1 ] && exit 9; wait");
  EXPECT_EQ(outcome.status, 9);
  expect_all_gone(outcome.out, 6);
}

TEST(Leftovers, AChildThatHoldsThePipesDoesNotHoldUpSuccess) {
  const Outcome outcome = run_script(2, kStubbornFamily);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  expect_all_gone(outcome.out, 6);
}

TEST(Leftovers, KillingOshrunLeavesNoProcess) {
  const Outcome outcome =
      drive(ScratchFolder(), R"((export DRIVER=$BASHPID; exec "${JOB[@]}") | cat)", 2,
            kStubbornFamily + "[ $PMI_RANK = 1 ] && kill -KILL $DRIVER; wait");
  EXPECT_EQ(outcome.status, 137);
  expect_all_gone(outcome.out, 6);
}

TEST(Leftovers, AChildFromBeforeTheExecIsNotTheJobs) {
  const Outcome outcome = drive(ScratchFolder(), R"((exec > >(tail -n 1); exec "${JOB[@]}") | cat)",
                                1, "echo kept; exit 2");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "kept\n");
}

TEST(Signals, ReachEveryPe) {
  for (const std::string name : {"INT", "TERM", "HUP", "QUIT", "USR1", "USR2"}) {
    const Outcome outcome = run_script(2, "name=" + name + R"(
      trap 'echo $name; exit' $name; ask barrier_in
      [ $PMI_RANK = 0 ] && kill -$name $DRIVER
      while :; do sleep 0.01; done)");
    EXPECT_EQ(lines_of(outcome.out), Words(2, name)) << outcome;
  }
}

TEST(Signals, OneThatKillsThePesIsReportedOnce) {
  const Outcome outcome = with_one_pe_that("kill -TERM $DRIVER; exec sleep 600");
  EXPECT_EQ(outcome.status, 143);
  EXPECT_EQ(lines_of(outcome.err).size(), 1U) << outcome;
}

TEST(Signals, ASecondInterruptionKills) {
  const Outcome outcome = run_script(1, R"(
    trap 'trap "" INT; kill -INT $DRIVER; exec sleep 600' INT; kill -INT $DRIVER
    while :; do sleep 0.01; done)");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.err, HasSubstr("second interruption"));
}

TEST(Signals, OneToTheWholeProcessGroupCountsOnce) {
  const Outcome outcome = drive(ScratchFolder(), R"(exec setsid -w "${JOB[@]}")", 1,
                                "trap '' TERM; kill -TERM 0; sleep 0.2; echo lives");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "lives\n");
}

/// The reader takes nothing until oshrun has exited. The output fits the two pipes on its way.
Outcome with_stalled_reader(const std::string& deed) {
  return drive(ScratchFolder(), R"(
    { (export DRIVER=$BASHPID; exec "${JOB[@]}"); echo $? >status; } |
    { await status; wc -c; cat status; })",
               1, "head -c 100000 /dev/zero;" + deed);
}

TEST(StalledReader, NeitherDelaysAFailureNorLosesOutput) {
  const Outcome outcome = with_stalled_reader("exit 3");
  EXPECT_EQ(outcome.out, "100000\n3\n");
  EXPECT_EQ(outcome.err, "oshrun: PE 0 exited with status 3.\n");
}

TEST(StalledReader, DoesNotDelayASignal) {
  EXPECT_EQ(with_stalled_reader("kill -TERM $DRIVER; exec sleep 600").out, "100000\n143\n");
}

/// A job of two PEs, in the foreground of a terminal of its own.
class Terminal : public testing::Test {
 protected:
  void start(const std::string& script) {
    const std::string oshrun = tool("oshrun");
    const std::string text = kScriptFunctions + script;
    int master = -1;
    job_ = ::forkpty(&master, nullptr, nullptr, nullptr);
    ASSERT_GE(job_, 0);
    if (job_ == 0) {
      std::signal(SIGINT, SIG_DFL);
      ::execl(oshrun.c_str(), "oshrun", "-n", "2", "bash", "-c", text.c_str(), nullptr);
      ::_exit(127);
    }
    master_ = Descriptor(master);
  }

  void TearDown() override {
    if (job_ <= 0) return;
    ::kill(job_, SIGKILL);
    ::waitpid(job_, nullptr, 0);
  }

  void type(std::string_view keys) {
    ASSERT_EQ(::write(master_.get(), keys.data(), keys.size()), std::ssize(keys));
  }

  testing::AssertionResult shows(const std::string& text) {
    pollfd readable{master_.get(), POLLIN, 0};
    while (screen_.find(text) == std::string::npos) {
      char c = 0;
      if (::poll(&readable, 1, 60'000) != 1 || ::read(master_.get(), &c, 1) != 1) {
        return testing::AssertionFailure() << screen_;
      }
      screen_ += c;
    }
    return testing::AssertionSuccess();
  }

 private:
  pid_t job_ = 0;
  Descriptor master_;
  std::string screen_;
};

TEST_F(Terminal, PeZeroReadsItAndPesWriteToOne) {
  start(R"([ -t 1 ] && read name && echo "Hello, $name, from $PMI_RANK"; true)");
  type("Ada\n");
  EXPECT_TRUE(shows("Hello, Ada, from 0\r\n"));
}

TEST_F(Terminal, ControlCReachesEachPeWithoutKillingTheJob) {
  start(R"(
    trap 'seen=1' INT; ask barrier_in; echo ready
    until [ $seen ]; do sleep 0.01 & wait $!; done; sleep 0.1 & wait $!; echo $PMI_RANK lives)");
  ASSERT_TRUE(shows("ready"));
  type("\x03");
  EXPECT_TRUE(shows("0 lives"));
  EXPECT_TRUE(shows("1 lives"));
}

}  // namespace
}  // namespace farside::test
