#include "tools/oshrun/core_claims.hpp"

#include <cerrno>

#include "base/abstract_address.hpp"

namespace farside::oshrun {

Placement CoreClaims::place_and_claim(const std::vector<Core>& cores, const Request& request) {
  // Trying to claim a core is the only way to learn that it is taken. Trying just the wanted ones
  // leaves the rest to a job that starts at the same moment.
  std::set<int> taken;
  for (;;) {
    Placement placement = place(cores, taken, request);
    std::erase_if(held_, [&](const auto& held) { return !placement.cores.contains(held.first); });
    const std::size_t known = taken.size();
    for (const int core : placement.cores) {
      if (!taken.contains(core) && !claim(core)) taken.insert(core);
    }
    if (taken.size() == known) return placement;
  }
}

bool CoreClaims::claim(int core) {
  if (held_.contains(core)) return true;
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (AbstractAddress(prefix_ + std::to_string(core)).bind(socket.get()) != 0) {
    // Where a sandbox forbids claims, no other job has made one either.
    return errno != EADDRINUSE;
  }
  held_.emplace(core, std::move(socket));
  return true;
}

}  // namespace farside::oshrun
