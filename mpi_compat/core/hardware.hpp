// The parts of a node to which a rank may be confined, by hwloc's names.
//
// They are read from sysfs, as hwloc reads them, so that a static program has them too.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace farside::mpi {

struct ResourceType {
  std::string_view uri;
  std::string_view other_name;  ///< One that hwloc's tools take too.

  /// The number of the one that holds `processor`. Nothing if the machine has none of the type.
  std::optional<int> (*holder_of)(int processor);

  bool exists() const;
  /// The one that holds every processor on which this thread may run, or else MPI_UNDEFINED.
  int own_instance() const;
};

/// From the largest, as most machines have them.
extern const std::array<ResourceType, 8> kResourceTypes;

/// In any case, and with or without "hwloc://". Null if it is unknown.
const ResourceType* find_resource_type(std::string_view name);

}  // namespace farside::mpi
