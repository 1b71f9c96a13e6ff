#include "tools/oshrun/placement.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <span>

#include "base/text.hpp"

namespace farside::oshrun {
namespace {

using Cores = std::vector<Core>;

void add_pe(Placement& placement, std::span<const Core> cores) {
  Cpus& cpus = placement.cpus.emplace_back();
  for (const Core& core : cores) {
    cpus.insert(cpus.end(), core.cpus.begin(), core.cpus.end());
    placement.cores.insert(core.id);
  }
  std::sort(cpus.begin(), cpus.end());
}

std::size_t count_cpus(const Cores& cores) {
  std::size_t count = 0;
  for (const Core& core : cores) count += core.cpus.size();
  return count;
}

Cores free_cores(const Cores& cores, const std::set<int>& taken) {
  Cores free = cores;
  std::erase_if(free, [&](const Core& core) { return taken.contains(core.id); });
  return free;
}

std::vector<Cores> group_by(const Cores& cores, int Core::*domain) {
  std::map<int, Cores> by_domain;
  for (const Core& core : cores) by_domain[core.*domain].push_back(core);
  std::vector<Cores> groups;
  groups.reserve(by_domain.size());
  for (auto& entry : by_domain) groups.push_back(std::move(entry.second));
  return groups;
}

/// The most cores that each of `pes` PEs can have if none may span two groups.
std::size_t widest_share(const std::vector<Cores>& groups, std::size_t pes, std::size_t cores) {
  for (std::size_t width = cores / pes; width > 1; --width) {
    std::size_t room = 0;
    for (const Cores& group : groups) room += group.size() / width;
    if (room >= pes) return width;
  }
  return 1;
}

/// Equal runs of cores. The groups fill evenly, for their memory bandwidth.
Placement share_within(const std::vector<Cores>& groups, std::size_t pes, std::size_t cores) {
  const std::size_t width = widest_share(groups, pes, cores);
  std::vector<std::size_t> spare;
  spare.reserve(groups.size());
  for (const Cores& group : groups) spare.push_back(group.size());
  for (std::size_t pe = 0; pe < pes; ++pe) *std::max_element(spare.begin(), spare.end()) -= width;

  Placement placement;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (std::size_t first = 0; first < groups[g].size() - spare[g]; first += width) {
      add_pe(placement, std::span(groups[g]).subspan(first, width));
    }
  }
  return placement;
}

/// Deals `units` out in a circle, to each PE as many as its threads need.
Placement deal(const Cores& units, std::size_t pes, std::size_t threads) {
  Placement placement;
  std::size_t next = 0;
  for (std::size_t pe = 0; pe < pes; ++pe) {
    Cores hand;
    while (hand.size() < std::min(threads, units.size())) {
      hand.push_back(units[next++ % units.size()]);
    }
    add_pe(placement, hand);
  }
  return placement;
}

Cores free_first(Cores units, const std::set<int>& taken) {
  std::stable_partition(units.begin(), units.end(),
                        [&](const Core& unit) { return !taken.contains(unit.id); });
  return units;
}

/// Blocks of consecutive PEs, in proportion to the domains' sizes. Each PE has its whole domain,
/// where the kernel keeps it apart from other jobs, so nothing is claimed.
Placement fill_domains(const Cores& cores, int Core::*domain, std::size_t pes) {
  Placement placement;
  std::size_t covered = 0;
  for (const Cores& group : group_by(cores, domain)) {
    covered += group.size();
    while (placement.cpus.size() * cores.size() < covered * pes) add_pe(placement, group);
  }
  placement.cores.clear();
  return placement;
}

Placement share(const Cores& cores, const std::set<int>& taken, const Request& request) {
  const auto pes = static_cast<std::size_t>(request.pes);
  const auto has_room = [&](const Placement& placement) {
    return std::all_of(placement.cpus.begin(), placement.cpus.end(),
                       [&](const Cpus& cpus) { return std::ssize(cpus) >= request.threads; });
  };

  // Containers with quotas share a machine's cores, and cannot see each other's claims.
  if (request.quota && *request.quota < static_cast<double>(cores.size())) {
    return {.why_unbound = "the CPU quota is less than the usable cores"};
  }
  const Cores free = free_cores(cores, taken);
  if (free.size() < std::min(pes, cores.size())) {
    return {.why_unbound = "other jobs have claimed the cores"};
  }
  Placement placement = pes > free.size()
                            ? deal(free, pes, 1)
                            : share_within(group_by(free, &Core::numa_node), pes, free.size());
  if (!has_room(placement) && pes <= free.size()) {
    placement = share_within({free}, pes, free.size());
  }
  if (!has_room(placement)) return {.why_unbound = "too few cores are free for OMP_NUM_THREADS"};
  return placement;
}

std::vector<Cores> units_of(const Cores& cores, Unit unit) {
  if (unit == Unit::kPackage) return group_by(cores, &Core::package);
  if (unit == Unit::kNuma) return group_by(cores, &Core::numa_node);
  if (unit != Unit::kCore && unit != Unit::kHardwareThread) return {cores};
  std::vector<Cores> units;
  for (const Core& core : cores) {
    if (unit == Unit::kCore) {
      units.push_back({core});
    } else {
      for (const Core& thread : hardware_threads({core})) units.push_back({thread});
    }
  }
  return units;
}

/// The unit of each PE.
std::vector<std::size_t> map_to_units(std::size_t units, const Request& request) {
  const auto run = static_cast<std::size_t>(request.per_unit.value_or(1));
  std::vector<std::size_t> counts(units);
  std::vector<std::pair<std::size_t, std::size_t>> places;  // A unit, and a place within it.
  for (std::size_t pe = 0; pe < static_cast<std::size_t>(request.pes); ++pe) {
    const std::size_t unit = pe / run % units;
    places.emplace_back(unit, counts[unit]++);
  }
  std::sort(places.begin(), places.end(), [&](const auto& a, const auto& b) {
    return request.alternates ? std::pair(a.second, a.first) < std::pair(b.second, b.first) : a < b;
  });
  std::vector<std::size_t> unit_of_pe;
  for (const auto& place : places) unit_of_pe.push_back(place.first);
  return unit_of_pe;
}

/// The unit, or as much more as the binding needs.
Cores reach_of(const Cores& unit, const Cores& cores, BindTo bind_to) {
  if (bind_to == BindTo::kShare || bind_to == BindTo::kHardwareThread) return unit;
  int Core::*domain = bind_to == BindTo::kCore   ? &Core::id
                      : bind_to == BindTo::kNuma ? &Core::numa_node
                                                 : &Core::package;
  Cores reach = cores;
  std::erase_if(reach, [&](const Core& core) {
    return std::none_of(unit.begin(), unit.end(),
                        [&](const Core& own) { return own.*domain == core.*domain; });
  });
  return reach;
}

/// Each unit's PEs are placed in it as a job of their own would be, and never outside it.
Placement place_by_unit(const Cores& cores, const std::set<int>& taken, const Request& request) {
  const std::vector<Cores> units = units_of(cores, request.unit);
  const std::vector<std::size_t> unit_of_pe = map_to_units(units.size(), request);
  Placement whole{.cpus = std::vector<Cpus>(unit_of_pe.size())};
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    const auto pes = static_cast<int>(std::count(unit_of_pe.begin(), unit_of_pe.end(), unit));
    if (pes == 0) continue;
    const Cores reach = reach_of(units[unit], cores, request.bind_to);
    Placement inner = place(reach, taken, {pes, request.bind_to, request.threads});
    if (inner.cpus.empty())
      inner = fill_domains(reach, &Core::package, static_cast<std::size_t>(pes));
    whole.cores.merge(inner.cores);
    for (std::size_t pe = 0, next = 0; pe < unit_of_pe.size(); ++pe) {
      if (unit_of_pe[pe] == unit) whole.cpus[pe] = inner.cpus[next++];
    }
  }
  return whole;
}

}  // namespace

Cores hardware_threads(const Cores& cores) {
  Cores units;
  const std::size_t count = count_cpus(cores);
  for (std::size_t sibling = 0; units.size() < count; ++sibling) {
    for (const Core& core : cores) {
      if (sibling >= core.cpus.size()) continue;
      units.emplace_back(core).cpus = {core.cpus[sibling]};
    }
  }
  return units;
}

int count_units(const Cores& cores, Unit unit) {
  return std::max(1, static_cast<int>(units_of(cores, unit).size()));
}

int default_pe_count(const Cores& cores, std::optional<double> quota) {
  const auto count = static_cast<double>(cores.size());
  return std::max(1, static_cast<int>(std::min(count, quota.value_or(count))));
}

Placement place(const Cores& cores, const std::set<int>& taken, const Request& request) {
  if (cores.empty() && request.bind_to != BindTo::kNone) {
    return {.why_unbound = "hwloc cannot read this machine"};
  }
  if (request.unit != Unit::kSlot && request.bind_to != BindTo::kNone) {
    return place_by_unit(cores, taken, request);
  }
  const auto pes = static_cast<std::size_t>(request.pes);
  const auto threads = static_cast<std::size_t>(request.threads);
  switch (request.bind_to) {
    case BindTo::kShare: return share(cores, taken, request);
    case BindTo::kCore: return deal(free_first(cores, taken), pes, threads);
    case BindTo::kHardwareThread:
      return deal(free_first(hardware_threads(cores), taken), pes, threads);
    case BindTo::kNuma: return fill_domains(cores, &Core::numa_node, pes);
    case BindTo::kPackage: return fill_domains(cores, &Core::package, pes);
    case BindTo::kNone: break;
  }
  return {.why_unbound = "--bind-to none was given"};
}

std::string describe_binding(const Placement& placement, int pe) {
  if (placement.cpus.empty()) return format("PE %d is not bound: %s", pe, placement.why_unbound);
  const Cpus& cpus = placement.cpus[static_cast<std::size_t>(pe)];
  return format("PE %d is bound to CPU%s %s", pe, cpus.size() > 1 ? "s" : "",
                describe_ranges(cpus, ",").c_str());
}

}  // namespace farside::oshrun
