// The collective calls that this PE has made on one group.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace farside {

struct Call {
  const char* routine;
  std::uint64_t essence;  ///< A hash of all that the members must agree on.
  const char* pattern =
      "";  ///< Follows the name in a message, with a %td or %tu for each argument.
  std::array<std::ptrdiff_t, 3> arguments = {};
  bool is_one_way = false;  ///< A member may finish it before all have begun. Others must not.

  /// By fields. Wider loads could not be served from the stores that have just made it, and would
  /// wait for the last meeting's store to reach another core.
  Call copy() const {
    return {routine, essence, pattern, {arguments[0], arguments[1], arguments[2]}, is_one_way};
  }
};

struct CallLog {
  struct Entry {
    Call call;
    std::uint64_t number;
    std::uint64_t seal;  ///< A hash of the essences of this call and all before it.
    bool follows_empty_allocation;
  };

  std::uint64_t calls = 0;
  std::uint64_t seal = 0;
  /// An allocation of nothing is no meeting, and so is told of with the next call.
  bool has_empty_allocation = false;
  /// The finished calls that another member may yet turn out to disagree with.
  std::vector<Entry> unsettled;
};

}  // namespace farside
