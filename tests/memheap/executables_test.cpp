// Several executables in one job.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

/// Even PEs run one executable, and odd PEs the other.
Words coupled(Words before, const std::string& misuse = "") {
  before.insert(before.end(),
                {"sh", "-c", R"(shift $((${PMI_RANK:-$PMIX_RANK} % 2)); exec "$1" )" + misuse, "sh",
                 SMALL_EXECUTABLE, LARGE_EXECUTABLE});
  return before;
}

Words on_nodes_of(const std::string& pes) {
  return {"--transport", std::string("shm,") + UNRULY, "--mca", "node_size", pes};
}

void expect_success(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST(Executables, ShareMpiAndTheHeapAndKeepTheirGlobalsToThemselves) {
  expect_success(run_job(4, coupled({})));
  expect_success(run_job(3, coupled({"--mca", "check", "full"})));
}

TEST(Executables, DoSoBetweenNodes) { expect_success(run_job(4, coupled(on_nodes_of("1")))); }

/// The relay on the next node has the sender's place there, and so the other executable.
TEST(Executables, DoSoThroughARelayThatRunsAnother) {
  Words options = on_nodes_of("3");
  options.insert(options.end(), {"--mca", "atomics", "cpu"});
  expect_success(run_job(6, coupled(options)));
}

TEST(Executables, DoSoUnderHydra) { expect_success(run(coupled({"mpiexec.hydra", "-n", "4"}))); }

TEST(Executables, AGlobalOfAnotherIsRefusedAtItsUse) {
  for (const auto& [use, start] : {std::pair{"put", "shmem_long_p: dest"},
                                   {"iget", "shmem_long_iget: source"},
                                   {"constant", "shmem_long_g: source"},
                                   {"relocated", "shmem_getmem: source"},
                                   {"atomic", "shmem_long_atomic_inc: dest"},
                                   {"signal", "shmem_signal_set: sig_addr"},
                                   {"lock", "shmem_set_lock: lock"},
                                   {"dest", "shmem_long_sum_reduce: dest"},
                                   {"source", "shmem_long_fcollect: source"},
                                   {"pSync", "shmem_barrier: pSync"}}) {
    for (const Words& options : {Words{}, on_nodes_of("1")}) {
      const Outcome outcome = run_job(2, coupled(options, use));
      EXPECT_EQ(outcome.status, 1) << use << outcome;
      EXPECT_THAT(outcome.err,
                  ContainsRegex(std::string(start) + " 0x[0-9a-f]+ is a global variable of "
                                                     "'.*coupled_.*', and PE . runs a different"));
      EXPECT_THAT(outcome.err, HasSubstr("\n  Use memory from shmem_malloc"));
    }
  }
}

}  // namespace
}  // namespace farside::test
