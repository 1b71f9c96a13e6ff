// FARSIDE_INLINE as a user meets it. The suite checks the results, through its generic routines.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;

/// It takes the twins' places, to see which calls reach the library.
constexpr const char* kProgram = R"(
#include <shmem.h>
#include <stdio.h>
static long word;
static int calls;
void pshmem_long_p(long *dest, long value, int pe) { ++calls; }
long pshmem_long_g(const long *source, int pe) { return ++calls; }
void pshmem_long_atomic_add(long *dest, long value, int pe) { ++calls; }
void pshmem_fence(void) { ++calls; }
void pshmem_quiet(void) { ++calls; }
int main(void) {
  shmem_init();
  if (shmem_my_pe() == 0) {
    shmem_long_p(&word, 40, 1);
    shmem_fence();
    shmem_long_atomic_add(&word, 2, 1);
    shmem_quiet();
    const long got = shmem_long_g(&word, 1);
    printf("%ld after %d calls\n", got, calls);
  }
  shmem_finalize();
  return 0;
})";

class Inline : public testing::Test {
 protected:
  Outcome build(const std::string& wrapper, const std::string& option) {
    return run({tool(wrapper), "-DFARSIDE_INLINE", option, folder_.write("program.c", kProgram),
                "-o", program_});
  }

  ScratchFolder folder_;
  const std::string program_ = folder_.path("program");
};

TEST_F(Inline, AMappedPeTakesNoCallAndAnyOtherTakesOne) {
  for (const auto& [wrapper, option] : {std::pair{"oshcc", "-O0"}, {"oshc++", "-O2"}}) {
    const Outcome built = build(wrapper, option);
    ASSERT_EQ(built.status, 0) << built;
    EXPECT_EQ(run_job(2, {program_}).out, "42 after 0 calls\n");
    EXPECT_EQ(run_job(2, {"--transport", UNRULY, program_}).out, "5 after 5 calls\n");
    EXPECT_EQ(run_job(2, {"--mca", "check", "full", program_}).out, "5 after 5 calls\n");
  }
}

TEST_F(Inline, AnotherLayoutIsRefused) {
  const Outcome built = build("oshcc", "-Dfarside_inline_layout_1=farside_inline_layout_0");
  EXPECT_NE(built.status, 0);
  EXPECT_THAT(built.err, HasSubstr("farside_inline_layout_0"));
}

}  // namespace
}  // namespace farside::test
