// What a collective call tells the race detector: whose arrival precedes whose departure.
#pragma once

#include <cstdint>

#include "runtime/collectives/group.hpp"
#include "runtime/races/event.hpp"

namespace farside {

/// The order that a program may rely on is that of its data, whatever the algorithm does.
struct Flow {
  enum class Way : std::uint8_t { all, from_root, to_root, upwards };

  Way way = Way::all;
  int root = 0;
};

/// Only while `races::is_on`.
class FARSIDE_CORE_API CallOrder {
 public:
  /// `number` tells the call from the group's others, and is the same on all members.
  CallOrder(const Group& group, std::uint64_t number, const char* routine, Flow flow) noexcept;

  void arrive() const noexcept;
  /// `all_have_arrived` if no member can be behind.
  void depart(bool all_have_arrived) const noexcept;

 private:
  races::Key key_;
  const char* routine_;
  Flow flow_;
  int rank_;
  bool has_everyone_;
};

}  // namespace farside
