#include "mpi_compat/copy_choice.hpp"

#include <gtest/gtest.h>

namespace farside::mpi {
namespace {

using namespace std::chrono_literals;

/// How many of 1,000 messages go by the kernel, if fragments take 50 microseconds.
int by_kernel(CopyChoice& choice, std::uint64_t bytes, std::chrono::microseconds kernel_time) {
  int count = 0;
  for (int message = 0; message < 1000; ++message) {
    const CopyWay way = choice.next(bytes);
    count += way == CopyWay::by_kernel;
    choice.note(way, bytes, way == CopyWay::by_kernel ? kernel_time : 50us);
  }
  return count;
}

TEST(CopyChoice, TakesTheFasterWayForEachSizeAndFollowsAChange) {
  CopyChoice choice;
  EXPECT_GT(by_kernel(choice, 1 << 20, 25us), 970);
  EXPECT_LT(by_kernel(choice, 1 << 24, 100us), 30);
  EXPECT_LT(by_kernel(choice, 1 << 20, 100us), 40);
  EXPECT_GT(by_kernel(choice, 1 << 20, 25us), 900);
}

}  // namespace
}  // namespace farside::mpi
