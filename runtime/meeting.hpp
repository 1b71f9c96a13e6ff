// Finds members of a group that have come to different collective calls, at almost no cost.
//
// Each call stamps the group with a seal, and only members with equal seals can meet. So a mismatch
// does no harm: it stops everybody. A member that has waited long then tells the next one what it
// has called, and the next one, if it has called something else, reports both.
#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "base/activity.hpp"
#include "runtime/group.hpp"
#include "runtime/job.hpp"

namespace farside {

/// Lasts for one call of a collective by the program.
class Meeting final : Awaited {
 public:
  Meeting(Group& group, const Call& call) noexcept
      : group_(group),
        entry_{call.copy(), ++group.log().calls, 0,
               std::exchange(group.log().has_empty_allocation, false)} {
    if (!is_checked()) return;
    constexpr std::uint64_t kOddMixer = 0x9e3779b97f4a7c15;
    entry_.seal = group.log().seal = (group.log().seal + call.essence) * kOddMixer;
    group.collectives().stamp(entry_.seal);
  }

  ~Meeting() {
    if (entry_.call.is_one_way && is_checked()) {
      leave_unsettled();
    } else {
      group_.log().unsettled.clear();
    }
  }

  Collectives* operator->() const { return &group_.collectives(); }

 private:
  bool is_checked() const { return group_.job().settings().check != CheckLevel::off; }
  void leave_unsettled() noexcept;

  std::string describe() const override;
  void linger() noexcept override;
  void compare(const CallLog::Entry& own) const;
  bool try_tell_next(const CallLog::Entry& own) const;

  Group& group_;
  CallLog::Entry entry_;
  std::optional<std::chrono::steady_clock::time_point> lingering_since_;
  std::size_t told_ = 0;  ///< How many of the unsettled calls, and then this one.
};

}  // namespace farside
