// However an OpenSHMEM job dies, it names one cause, loses no output and leaves nothing behind.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <deque>
#include <fstream>
#include <sstream>

#include "tests/deaths/running_job.hpp"
#include "tests/support/job.hpp"

namespace farside::test {
namespace {

using testing::IsEmpty;

/// Gives the tests a /dev/shm and System V tables of their own, where all that appears is theirs.
class Deaths : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    ASSERT_EQ(::unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC), 0) << std::strerror(errno);
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << user << ' ' << user << " 1";
    std::ofstream("/proc/self/gid_map") << group << ' ' << group << " 1";
    ASSERT_EQ(::mount("none", "/dev/shm", "tmpfs", 0, nullptr), 0) << std::strerror(errno);

    const rlimit no_core_files{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core_files);
    ::setenv("ASAN_OPTIONS", "handle_segv=0", 1);  // It would turn the signal into an exit.
  }

  static Words leftovers_of(const RunningJob& job) {
    Words found;
    for (const std::string& folder : {job.folder().path(), std::string("/dev/shm")}) {
      for (const auto& file : std::filesystem::directory_iterator(folder)) {
        found.push_back(file.path());
      }
    }
    for (const std::string table : {"shm", "sem", "msg"}) {
      std::ifstream rows("/proc/sysvipc/" + table);
      std::string row;
      for (std::getline(rows, row); std::getline(rows, row);) found.push_back(table + row);
    }
    return found;
  }
};

std::string killed_by_sigkill(int pe) {
  return "oshrun: PE " + std::to_string(pe) + " was killed by signal 9 (SIGKILL, Killed).\n";
}

// ---- One death at a known place -----------------------------------------------------------------

constexpr int kPes = 4;
constexpr int kLinesOfEach = 3000;
constexpr const char* kChildWasKilled =
    "oshrun: the process that ran the job was killed by signal 9.\n";

class OneDeath : public Deaths {
 protected:
  /// Waits until every PE has written all that it will.
  static pid_t process_of_pe_1(const RunningJob& job) {
    job.await_lines("process of PE", kPes);
    return std::stoi(job.await_lines("process of PE 1:", 1).front());
  }

  static void expect_clean_end(RunningJob& job, int status, const std::string& cause) {
    const Outcome outcome = job.finish();
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.err, cause);
    EXPECT_THAT(leftovers_of(job), IsEmpty());
    const Words lines = lines_of(outcome.out);
    for (int pe = 0; pe < kPes; ++pe) {
      int written = 0;
      for (const std::string& line : lines) {
        written += line == "PE " + std::to_string(pe) + " has written " + std::to_string(written);
      }
      EXPECT_EQ(written, kLinesOfEach) << "lines of PE " << pe;
    }
  }

  static void expect_clean_end(const std::string& how, int status, const std::string& cause) {
    for (const char* transport : {"shm", UNRULY}) {
      SCOPED_TRACE(transport);
      RunningJob job(kPes, {"--transport", transport, DYING, how});
      expect_clean_end(job, status, "oshrun: PE 1 " + cause + ".\n");
    }
  }
};

TEST_F(OneDeath, APeCrashes) {
  for (const char* how : {"crashes", "crashes_on_a_thread"}) {
    expect_clean_end(how, 139, "was killed by signal 11 (SIGSEGV, Segmentation fault)");
  }
}

TEST_F(OneDeath, APeAborts) {
  expect_clean_end("aborts", 134, "was killed by signal 6 (SIGABRT, Aborted)");
}

TEST_F(OneDeath, APeExitsWithAFailure) { expect_clean_end("fails", 3, "exited with status 3"); }

TEST_F(OneDeath, APeLeavesWithoutItsExitHandlers) {
  expect_clean_end("vanishes", 1, "exited without calling shmem_finalize or MPI_Finalize");
}

TEST_F(OneDeath, APeIsKilled) {
  RunningJob job(kPes, {DYING, "waits"});
  ::kill(process_of_pe_1(job), SIGKILL);
  expect_clean_end(job, 137, killed_by_sigkill(1));
}

TEST_F(OneDeath, OshrunIsKilled) {
  RunningJob job(kPes, {DYING, "waits"});
  process_of_pe_1(job);
  ::kill(job.oshrun(), SIGKILL);
  expect_clean_end(job, 137, "");
}

TEST_F(OneDeath, OshrunsChildIsKilled) {
  RunningJob job(kPes, {DYING, "waits"});
  ::kill(parent_of(process_of_pe_1(job)), SIGKILL);
  expect_clean_end(job, 137, kChildWasKilled);
}

TEST_F(OneDeath, OshrunsChildIsKilledWhilePesRunUnderAWrapper) {
  RunningJob job(kPes, {"sh", "-c", "\"$0\" waits; exit", DYING});
  ::kill(parent_of(parent_of(process_of_pe_1(job))), SIGKILL);
  expect_clean_end(job, 137, kChildWasKilled);
}

TEST_F(OneDeath, BothOfOshrunsProcessesAreKilled) {
  RunningJob job(kPes, {DYING, "waits"});
  const pid_t child = parent_of(process_of_pe_1(job));
  ::kill(child, SIGSTOP);  // So that neither can act on the other's death.
  ::kill(job.oshrun(), SIGKILL);
  ::kill(child, SIGKILL);
  expect_clean_end(job, 137, "");
}

// ---- Deaths at random moments -------------------------------------------------------------------

struct Doom {
  explicit Doom(std::uint64_t seed) {
    constexpr std::array kPhases{"loading", "init", "init", "work", "finalize"};
    Random random(seed);
    pes = random.between(2, 4);
    victim = random.between(0, pes - 1);
    // From microseconds to 16 ms, so that every phase is hit whatever the machine's speed.
    const int delay = random.between(1, 1 << random.between(4, 14));
    const char* transport = random.below(4) == 0 ? UNRULY : "shm";
    const char* phase = kPhases[random.below(kPhases.size())];
    command = {"--transport",          transport, DOOMED,
               std::to_string(victim), phase,     std::to_string(delay)};
  }

  int pes;
  int victim;
  Words command;
};

/// How many rounds each PE has reported, with none left out.
std::vector<long> rounds_in(const std::string& out, int pes) {
  std::vector<long> rounds(static_cast<std::size_t>(pes));
  std::istringstream lines(out);
  std::size_t pe = 0;
  for (long round = 0; lines >> pe >> round;) EXPECT_EQ(round, rounds.at(pe)++);
  return rounds;
}

TEST_F(Deaths, TwoHundredJobsWithAPeKilledAtARandomMomentEndCleanly) {
  constexpr std::uint64_t kJobs = 200;
  constexpr std::uint64_t kAtOnce = 8;  // Each spends most of its life on oshrun's 0.2 s of grace.
  std::deque<RunningJob> jobs;
  int ended_in_start_up = 0;
  int ended_later = 0;
  for (std::uint64_t seed = 0, started = 0; seed < kJobs; ++seed, jobs.pop_front()) {
    for (; started < std::min(kJobs, seed + kAtOnce); ++started) {
      const Doom doom(started);
      jobs.emplace_back(doom.pes, doom.command);
    }
    const Doom doom(seed);
    SCOPED_TRACE(std::to_string(doom.pes) + " PEs: " + testing::PrintToString(doom.command));
    const Outcome outcome = jobs.front().finish();
    EXPECT_EQ(outcome.status, 137);
    EXPECT_EQ(outcome.err, killed_by_sigkill(doom.victim));
    EXPECT_TRUE(std::filesystem::is_empty(jobs.front().folder().path()));
    // A job that starts has a folder in /dev/shm for a moment. What any has left is there at the
    // end.
    if (jobs.size() == 1) {
      EXPECT_THAT(leftovers_of(jobs.front()), IsEmpty());
    }

    // A barrier follows each line, so no PE can have written two more than another.
    const std::vector<long> rounds = rounds_in(outcome.out, doom.pes);
    const auto [fewest, most] = std::minmax_element(rounds.begin(), rounds.end());
    EXPECT_LE(*most - *fewest, 1) << outcome;
    ++(*most == 0 ? ended_in_start_up : ended_later);
  }
  EXPECT_GE(ended_in_start_up, 20);
  EXPECT_GE(ended_later, 20);
}

}  // namespace
}  // namespace farside::test
