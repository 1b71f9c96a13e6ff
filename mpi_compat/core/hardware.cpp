#include "mpi_compat/core/hardware.hpp"

#include <mpi.h>
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace farside::mpi {
namespace {

constexpr std::string_view kProvider = "hwloc://";

std::filesystem::path folder_of(int processor) {
  const char* root = std::getenv("HWLOC_FSROOT");
  return format("%s/sys/devices/system/cpu/cpu%d", root ? root : "", processor);
}

template <class Value>
std::optional<Value> first_in(const std::filesystem::path& file) {
  Value value{};
  return std::ifstream(file) >> value ? std::optional(value) : std::nullopt;
}

// Most resources are numbered by their first processor: the kernel's own ids are not unique.

std::optional<int> package_of(int processor) {
  return first_in<int>(folder_of(processor) / "topology/core_siblings_list");
}

std::optional<int> core_of(int processor) {
  return first_in<int>(folder_of(processor) / "topology/thread_siblings_list");
}

template <int kLevel>
std::optional<int> cache_of(int processor) {
  for (int index = 0;; ++index) {
    const auto cache = folder_of(processor) / format("cache/index%d", index);
    const auto level = first_in<int>(cache / "level");
    if (!level) return std::nullopt;
    if (level == kLevel && first_in<std::string>(cache / "type") != "Instruction")
      return first_in<int>(cache / "shared_cpu_list");
  }
}

/// A kernel without NUMA has one node.
std::optional<int> numa_node_of(int processor) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(processor), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("node")) return static_cast<int>(std::strtol(&name[4], nullptr, 10));
  }
  return 0;
}

std::vector<int> allowed_processors() {
  std::array<cpu_set_t, 8> sets{};  // Linux has at most 8192.
  ::sched_getaffinity(0, sizeof sets, sets.data());
  std::vector<int> allowed;
  for (std::size_t processor = 0; processor < sets.size() * CPU_SETSIZE; ++processor) {
    if (CPU_ISSET_S(processor, sizeof sets, sets.data()))
      allowed.push_back(static_cast<int>(processor));
  }
  return allowed;
}

}  // namespace

constinit const std::array<ResourceType, 8> kResourceTypes{{
    {"hwloc://Machine", "machine", [](int /*processor*/) { return std::optional(0); }},
    {"hwloc://Package", "socket", package_of},
    {"hwloc://NUMANode", "numa", numa_node_of},
    {"hwloc://L3Cache", "l3", cache_of<3>},
    {"hwloc://L2Cache", "l2", cache_of<2>},
    {"hwloc://L1Cache", "l1dcache", cache_of<1>},
    {"hwloc://Core", "core", core_of},
    {"hwloc://PU", "pu", [](int processor) { return std::optional(processor); }},
}};

bool ResourceType::exists() const {
  const std::vector<int> allowed = allowed_processors();
  return !allowed.empty() && holder_of(allowed.front());
}

int ResourceType::own_instance() const {
  int found = MPI_UNDEFINED;
  for (const int processor : allowed_processors()) {
    const std::optional<int> holder = holder_of(processor);
    if (!holder || (found != MPI_UNDEFINED && found != *holder)) return MPI_UNDEFINED;
    found = *holder;
  }
  return found;
}

const ResourceType* find_resource_type(std::string_view name) {
  std::string word = lower_case(trim(name));
  if (word.starts_with(kProvider)) word.erase(0, kProvider.size());
  for (const ResourceType& type : kResourceTypes) {
    if (word == lower_case(type.uri.substr(kProvider.size())) || word == type.other_name)
      return &type;
  }
  return nullptr;
}

}  // namespace farside::mpi
