// The cores that a job may use, as hwloc finds them.
#pragma once

#include <vector>

struct hwloc_topology;
struct hwloc_bitmap_s;

namespace farside::oshrun {

/// Hardware threads, by the kernel's numbers.
using Cpus = std::vector<int>;

struct Core {
  int id;     ///< Its lowest hardware thread, usable or not, so that all jobs call it the same.
  Cpus cpus;  ///< The usable ones.
  int numa_node;
  int package;
};

/// The cores that have a hardware thread in `allowed`, with neighbours next to each other.
std::vector<Core> cores_of(hwloc_topology* topology, const hwloc_bitmap_s* allowed);

/// The cores within this process's affinity and cpuset. None if hwloc cannot read the machine.
std::vector<Core> usable_cores();

}  // namespace farside::oshrun
