// How many PEs each part has, and which host each PE is on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/oshrun/hosts.hpp"
#include "tools/oshrun/mapping.hpp"

namespace farside::oshrun {

/// Runs of consecutive PEs, in their order. A host may have several.
using Layout = std::vector<Host>;

/// What one part asks for.
struct Demand {
  std::optional<int> pes;
  std::string soft;  ///< The counts that will do, as MPI's triplets.
  HostList hosts;    ///< If empty, the part shares the first one's.
};

/// Gives each part its count, but leaves a lone part's to the launcher where it depends on the
/// machine. The layout is empty if no part names a host. Throws a Refusal.
Layout lay_out(std::vector<Demand>& demands, const Mapping& mapping);

/// Each host once, with a slot for each of its PEs.
HostList list_of(const Layout& layout);

/// The first runs, if repeating them gives all of `layout` and no host is in two. Else nothing.
std::optional<Layout> round_of(const Layout& layout);

}  // namespace farside::oshrun
