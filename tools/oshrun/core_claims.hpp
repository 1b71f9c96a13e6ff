// Keeps jobs that run at the same time off each other's cores.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "tools/oshrun/placement.hpp"

namespace farside::oshrun {

/// A claim is the name of an abstract Unix socket: one process can hold it, and it vanishes with
/// that process. Nothing listens on it.
class CoreClaims {
 public:
  /// Jobs see each other's claims if they use the same `prefix`.
  explicit CoreClaims(std::string prefix = "farside-core-") : prefix_(std::move(prefix)) {}

  /// Places the job around the cores of other jobs, and claims the free ones that it uses.
  Placement place_and_claim(const std::vector<Core>& cores, const Request& request);

 private:
  /// False if another job holds the core.
  bool claim(int core);

  std::string prefix_;
  std::map<int, Descriptor> held_;
};

}  // namespace farside::oshrun
