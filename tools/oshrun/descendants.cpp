#include "tools/oshrun/descendants.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <map>
#include <vector>

namespace farside::oshrun {

void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<pid_t> descendants(const Tasks& processes) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& [pid, process] : processes) children.emplace(process.parent, pid);
  std::set<pid_t> found;
  for (std::vector<pid_t> parents{::getpid()}; !parents.empty();) {
    const auto [first, last] = children.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      if (found.insert(child->second).second) parents.push_back(child->second);
    }
  }
  return found;
}

}  // namespace farside::oshrun
