#include "base/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace farside {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t changed = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string nearest_name(std::string_view typed, std::span<const std::string> names) {
  constexpr std::size_t kDistanceOfAPart = 3;
  const auto remoteness = [&](std::string_view name) {
    const std::size_t distance = edit_distance(typed, name);
    const bool overlaps = name.find(typed) != name.npos || typed.find(name) != typed.npos;
    return std::pair(overlaps ? std::min(distance, kDistanceOfAPart) : distance, distance);
  };
  return *std::min_element(names.begin(), names.end(), [&](const auto& one, const auto& other) {
    return remoteness(one) < remoteness(other);
  });
}

}  // namespace farside
