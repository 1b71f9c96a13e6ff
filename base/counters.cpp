#include "base/counters.hpp"

#include "base/text.hpp"

namespace farside {

constinit std::array<std::atomic<std::uint64_t>, kCounters.size()> counter_values{};

std::string describe_counters() {
  std::string text;
  for (const CounterInfo& info : kCounters) {
    append_item(text, " ", info.name);
    text.append("=").append(std::to_string(value_of(info.counter)));
  }
  return text;
}

}  // namespace farside
