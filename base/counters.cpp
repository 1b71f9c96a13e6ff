#include "base/counters.hpp"

namespace farside {

constinit std::array<std::atomic<std::uint64_t>, kCounters.size()> counter_values{};

std::string describe_counters() {
  std::string text;
  for (const CounterInfo& info : kCounters) {
    if (!text.empty()) text += ' ';
    text.append(info.name).append("=").append(std::to_string(value_of(info.counter)));
  }
  return text;
}

}  // namespace farside
