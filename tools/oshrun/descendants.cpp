#include "tools/oshrun/descendants.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace farside::oshrun {
namespace {

namespace fs = std::filesystem;

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  // The /proc of another PID namespace would name the wrong processes.
  if (fs::read_symlink("/proc/self", error) != std::to_string(::getpid())) return children;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", error)) {
    const auto pid = parse_integer(entry.path().filename().native());
    if (!pid) continue;
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string text = read_file(entry.path() / "stat").value_or("");
    const auto words = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    if (words.size() > 1) children.emplace(parse_integer(words[1]).value_or(0), *pid);
  }
  return children;
}

}  // namespace

void adopt_orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<pid_t> descendants() {
  const auto children = children_by_parent();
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
