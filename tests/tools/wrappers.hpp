// Runs the compiler wrappers from shell scripts, as a user's build does.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "tests/support/command.hpp"

namespace farside::test {

/// Each PE prints the number of the next, which it reads from that PE's heap.
inline constexpr const char* kRing = R"(
#include <shmem.h>
#include <stdio.h>
int ring(void) {
  shmem_init();
  int* own = (int*)shmem_malloc(sizeof(int));
  *own = shmem_my_pe();
  shmem_barrier_all();
  printf("%d sees %d\n", *own, shmem_g(own, (*own + 1) % shmem_n_pes()));
  shmem_finalize();
  return 0;
}
)";
inline constexpr const char* kMain = "int ring(void);\nint main(void) { return ring(); }\n";

inline constexpr const char* kPreamble = R"(cd "$HERE"; PATH=$BUILD/bin:$PATH
unset FARSIDE_{CC,CXX,FC} "${!OMPI_@}" "${!MPICH_@}" "${!OSHMEM_@}"
)";

class Wrappers : public testing::Test {
 protected:
  void SetUp() override {
    unsetenv("LD_LIBRARY_PATH");
    folder_.write("ring.c", kRing);
    folder_.write("main.c", kMain);
  }

  /// Runs `script` in the folder, with this build's programs first on the path. $PLAIN_CC knows
  /// nothing of Farside, but has the sanitizers, whose run time must be loaded first.
  Outcome attempt(const std::string& script) const {
    const std::string sanitize = *SANITIZERS ? " -fsanitize=" SANITIZERS : "";
    return run({"bash", "-ec", kPreamble + script},
               {.environment = {"HERE=" + folder_.path(), "BUILD=" + build_, "CMAKE=" CMAKE_PROGRAM,
                                "PLAIN_CC=" C_COMPILER + sanitize},
                .limit = std::chrono::seconds(120)});
  }

  /// The lines that a successful script prints.
  Words shell(const std::string& script) const {
    const Outcome outcome = attempt(script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome;
    return lines_of(outcome.out);
  }

  /// The arguments that the compiler gets from `command`.
  Words passed_by(const std::string& command) const {
    folder_.write("spy", R"(printf '%s\n' "$@")");
    return shell("export FARSIDE_CC='sh spy' FARSIDE_CXX='sh spy'; " + command);
  }

  /// The words that a shell makes of what `command` prints.
  Words shown_by(const std::string& command) const {
    return shell("shown=$(" + command + R"sh(); eval "set -- $shown"; printf '%s\n' "$@")sh");
  }

  void expect_ring(const std::string& command) const {
    EXPECT_THAT(shell(command), testing::UnorderedElementsAre("0 sees 1", "1 sees 0"));
  }

  const ScratchFolder folder_;
  const std::string build_ = std::filesystem::canonical(FARSIDE_BUILD_DIR);
  const std::string include_ = "-I" + build_ + "/include";
};

}  // namespace farside::test
