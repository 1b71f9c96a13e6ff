#include "runtime/messages/copy_choice.hpp"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace farside {
namespace {

using namespace std::chrono_literals;

class Choice : public ::testing::Test {
 protected:
  void end(const CopyChoice::Copy& copy, std::chrono::microseconds after) {
    now_ += after;
    choice_.end(copy, std::exchange(last_end_, now_), now_);
  }

  /// How many of 1,000 messages go in halves, if the other ways take 50 microseconds.
  int in_halves(std::uint64_t bytes, std::chrono::microseconds time) {
    int count = 0;
    for (int message = 0; message < 1000; ++message) {
      const CopyChoice::Copy copy = choice_.begin(bytes, now_);
      count += copy.way == CopyWay::in_halves;
      end(copy, copy.way == CopyWay::in_halves ? time : 50us);
    }
    return count;
  }

  /// How many of 6,400 go in fragments, if they come in bursts. A read takes 10 microseconds, and a
  /// half of one 7. The sender's halves are all there when the receiver has done its own.
  int in_fragments(std::chrono::microseconds time) {
    int count = 0;
    for (int burst = 0; burst < 100; ++burst) {
      std::vector<CopyChoice::Copy> open;
      for (int message = 0; message < 64; ++message) {
        CopyChoice::Copy copy = choice_.begin(1 << 16, now_);
        if (copy.way == CopyWay::in_halves) now_ += copy.own_part = 7us;
        copy.way == CopyWay::read_whole ? end(copy, 10us) : open.push_back(copy);
      }
      for (const CopyChoice::Copy& copy : open) {
        count += copy.way == CopyWay::in_fragments;
        end(copy, copy.way == CopyWay::in_fragments ? time : 0us);
      }
    }
    return count;
  }

  CopyChoice choice_;
  CopyChoice::Clock::time_point now_;
  CopyChoice::Clock::time_point last_end_;
};

TEST_F(Choice, TakesTheFasterWayForEachSizeAndFollowsAChange) {
  EXPECT_GT(in_halves(1 << 20, 25us), 970);
  EXPECT_LT(in_halves(1 << 24, 100us), 30);
  EXPECT_LT(in_halves(1 << 20, 100us), 40);
  EXPECT_GT(in_halves(1 << 20, 25us), 900);
}

TEST_F(Choice, GoesByTheRateOfAStreamAndNotByItsQueue) {
  EXPECT_GT(in_fragments(4us), 6000);
  EXPECT_LT(in_fragments(12us), 200);
}

}  // namespace
}  // namespace farside
