#include "tools/oshrun/layout.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {
namespace {

/// The greatest count up to `most` in a list of N, FIRST:LAST and FIRST:LAST:STEP.
int greatest_allowed(const std::string& soft, int most) {
  std::int64_t best = 0;
  for (const std::string_view triplet : split(soft, ',')) {
    std::vector<std::int64_t> numbers;
    for (const std::string_view text : split(triplet, ':')) {
      numbers.push_back(parse_integer(text).value_or(INT64_MAX));
    }
    const auto is_odd = [](std::int64_t number) { return number < INT_MIN || number > INT_MAX; };
    if (numbers.empty() || numbers.size() > 3 || (numbers.size() == 3 && numbers[2] == 0) ||
        std::any_of(numbers.begin(), numbers.end(), is_odd)) {
      refuse("-soft '" + soft + "' is no list of counts", "Write it as in 2:10:2,7");
    }
    const std::int64_t first = numbers[0];
    const std::int64_t last = numbers.size() > 1 ? numbers[1] : first;
    const std::int64_t step = numbers.size() > 2 ? numbers[2] : 1;
    const std::int64_t top = std::min<std::int64_t>(most, step > 0 ? last : first);
    const std::int64_t stride = std::abs(step);
    const std::int64_t count = top - ((top - first) % stride + stride) % stride;
    if (count >= (step > 0 ? first : last)) best = std::max(best, count);
  }
  if (best == 0) {
    refuse(format("-soft '%s' allows no count from 1 to %d", soft.c_str(), most), "Raise -n");
  }
  return static_cast<int>(best);
}

void append(Layout& layout, const std::string& host, int pes) {
  if (layout.empty() || layout.back().name != host) layout.push_back({host, 0});
  layout.back().slots += pes;
}

/// One PE for each host in turn. A host drops out when it is full, until all are.
Layout take_turns(const std::vector<Host>& hosts, int pes) {
  Layout layout;
  for (std::vector<Host> open; pes > 0;) {
    if (open.empty()) open = hosts;
    for (auto host = open.begin(); host != open.end() && pes > 0; ++host, --pes) {
      append(layout, host->name, 1);
      --host->slots;
    }
    std::erase_if(open, [](const Host& host) { return host.slots == 0; });
  }
  return layout;
}

std::vector<Host> all_of(const HostList& list) { return list.deal(list.slots()); }

Layout deal(const HostList& list, int pes, const Mapping& mapping) {
  mapping.check_slots(pes, list.slots());
  const bool spreads = mapping.unit == Unit::kHost && !mapping.per_unit;
  const std::vector<Host> shares =
      spreads ? all_of(list_of(take_turns(all_of(list), pes))) : list.deal(pes);
  return mapping.alternates(Unit::kHost) ? take_turns(shares, pes) : shares;
}

HostList with_slots(const HostList& list, std::optional<int> slots) {
  if (!slots) return list;
  std::vector<Host> hosts = all_of(list);
  for (Host& host : hosts) host.slots = *slots;
  return list_of(hosts);
}

void count_pes(Demand& demand, const Mapping& mapping, bool is_alone) {
  if (!demand.pes && mapping.per_unit && mapping.unit == Unit::kSlot) {
    refuse("that mapping does not set the number of PEs here", "Give it with -n");
  }
  const bool depends_on_machine = mapping.per_unit && mapping.is_within_hosts();
  if (!demand.pes && !demand.hosts.empty() && !depends_on_machine) {
    demand.pes = demand.hosts.slots();
  }
  if (!demand.soft.empty()) {
    const int most = demand.pes ? *demand.pes : default_pe_count(usable_cores(), processor_quota());
    demand.pes = greatest_allowed(demand.soft, most);
  }
  if (demand.pes || is_alone) return;
  if (mapping.per_unit) {
    refuse("the mapping " + mapping.describe() + " does not count the PEs of a job's parts",
           "Give each part its -n");
  }
  demand.pes = 1;
}

}  // namespace

Layout lay_out(std::vector<Demand>& demands, const Mapping& mapping) {
  std::int64_t total = 0;
  bool has_hosts = false;
  for (Demand& demand : demands) {
    demand.hosts = with_slots(demand.hosts, mapping.per_host());
    count_pes(demand, mapping, demands.size() == 1);
    total += demand.pes.value_or(0);
    has_hosts |= !demand.hosts.empty();
  }
  if (total > kMaxClusterPes) {
    refuse(format("the parts have %jd PEs", std::intmax_t{total}),
           format("Start at most %d", kMaxClusterPes));
  }
  if (!has_hosts) return {};
  HostList& first = demands.front().hosts;
  // Only the launcher can tell how many of these PEs a host takes.
  if (mapping.per_unit && mapping.is_within_hosts() && demands.size() == 1) return all_of(first);
  if (first.empty()) first.add(host_name(), "this machine's name");

  // Parts with the same hosts take their slots one after another.
  std::map<std::vector<Host>, int> pes_on;
  for (Demand& demand : demands) {
    if (demand.hosts.empty()) demand.hosts = first;
    if (mapping.per_host()) mapping.check_room(*demand.pes, demand.hosts.size());
    pes_on[all_of(demand.hosts)] += *demand.pes;
  }
  std::map<std::vector<Host>, Layout> left_on;  // Backwards.
  Layout layout;
  for (const Demand& demand : demands) {
    const std::vector<Host> hosts = all_of(demand.hosts);
    Layout& left = left_on[hosts];
    if (left.empty()) {
      left = deal(demand.hosts, pes_on[hosts], mapping);
      std::reverse(left.begin(), left.end());
    }
    for (int wanted = *demand.pes; wanted > 0;) {
      const int taken = std::min(wanted, left.back().slots);
      append(layout, left.back().name, taken);
      wanted -= taken;
      if ((left.back().slots -= taken) == 0) left.pop_back();
    }
  }
  return layout;
}

HostList list_of(const Layout& layout) {
  HostList list;
  for (const Host& run : layout) list.add(format("%s:%d", run.name.c_str(), run.slots), "-ppn");
  return list;
}

std::optional<Layout> round_of(const Layout& layout) {
  std::set<std::string> seen;
  Layout round;
  for (std::size_t run = 0; run < layout.size() && seen.insert(layout[run].name).second; ++run) {
    round.push_back(layout[run]);
  }
  for (std::size_t run = 0; run < layout.size(); ++run) {
    if (layout[run] != round[run % round.size()]) return std::nullopt;
  }
  return round;
}

}  // namespace farside::oshrun
