// Which hardware threads each PE is bound to. This is arithmetic only: it asks the system nothing.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/oshrun/topology.hpp"

namespace farside::oshrun {

enum class BindTo { kShare, kCore, kHardwareThread, kNuma, kPackage, kNone };

/// What PEs are dealt out to. Slots are the cores in their order.
enum class Unit { kSlot, kHost, kPackage, kNuma, kCore, kHardwareThread };

struct Request {
  int pes;
  BindTo bind_to = BindTo::kShare;
  int threads = 1;                   ///< Of each PE.
  std::optional<double> quota = {};  ///< In processors.
  Unit unit = Unit::kSlot;
  std::optional<int> per_unit = {};  ///< Without it, the units take turns.
  bool alternates = false;           ///< Whether consecutive PEs are on different units.
};

struct Placement {
  std::vector<Cpus> cpus = {};  ///< For each PE, or empty if the job is not bound.
  std::set<int> cores = {};     ///< The ids of the cores that other jobs should avoid.
  const char* why_unbound = nullptr;
};

/// One for each core that the quota pays for, and at least one.
int default_pe_count(const std::vector<Core>& cores, std::optional<double> quota);

/// Each hardware thread as a unit of its own. A core's second comes after every core's first.
std::vector<Core> hardware_threads(const std::vector<Core>& cores);

int count_units(const std::vector<Core>& cores, Unit unit);

/// `taken` holds the ids of the cores that other jobs have claimed.
Placement place(const std::vector<Core>& cores, const std::set<int>& taken, const Request& request);

/// Such as "PE 1 is bound to CPUs 2-3,6".
std::string describe_binding(const Placement& placement, int pe);

}  // namespace farside::oshrun
