#include "base/counters.hpp"

#include "base/diagnostics.hpp"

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

std::uint64_t farside_private_counter(const char* name) {
  for (const farside::CounterInfo& info : farside::kCounters) {
    if (info.name == name) return farside::value_of(info.counter);
  }
  farside::fatal("counters", "there is none called '%s'.", name);
}
