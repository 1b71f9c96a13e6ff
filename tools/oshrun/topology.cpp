#include "tools/oshrun/topology.hpp"

#include <hwloc.h>

#include <cstdlib>
#include <memory>

namespace farside::oshrun {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Topology load_topology() {
  // The plugins find devices, and loading them takes longer than all the rest of a launch. Only
  // this variable turns them off, and the PEs must not inherit it.
  constexpr const char* kPluginPath = "HWLOC_PLUGINS_PATH";
  const bool users_own = std::getenv(kPluginPath) != nullptr;
  if (!users_own) ::setenv(kPluginPath, "", 1);
  hwloc_topology_t raw = nullptr;
  const int result = hwloc_topology_init(&raw);
  if (!users_own) ::unsetenv(kPluginPath);
  Topology topology(result == 0 ? raw : nullptr, hwloc_topology_destroy);
  if (!topology) return topology;

  // This component visits every processor in turn, to learn what Linux has already told.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_all_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  // NUMA nodes that are smaller than a package hang from groups.
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
#if HWLOC_API_VERSION >= 0x20800
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                    HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
  if (hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

}  // namespace

std::vector<Core> cores_of(hwloc_topology* topology, const hwloc_bitmap_s* allowed) {
  std::vector<Core> cores;
  hwloc_obj_t thread = nullptr;
  while ((thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread))) {
    if (!hwloc_bitmap_isset(allowed, thread->os_index)) continue;
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    const hwloc_obj* package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, thread);
    const int id = hwloc_bitmap_first((core ? core : thread)->complete_cpuset);
    if (cores.empty() || cores.back().id != id) {
      cores.push_back({.id = id,
                       .cpus = {},
                       .numa_node = hwloc_bitmap_first(thread->nodeset),
                       .package = package ? static_cast<int>(package->logical_index) : 0});
    }
    cores.back().cpus.push_back(static_cast<int>(thread->os_index));
  }
  return cores;
}

std::vector<Core> usable_cores() {
  const Topology topology = load_topology();
  const Bitmap allowed(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!topology || !allowed ||
      hwloc_get_cpubind(topology.get(), allowed.get(), HWLOC_CPUBIND_THREAD) != 0) {
    return {};
  }
  return cores_of(topology.get(), allowed.get());
}

}  // namespace farside::oshrun
