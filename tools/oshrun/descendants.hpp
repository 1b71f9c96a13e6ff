// Reaches every process that the job has started, whatever its process group or session.
#pragma once

#include <sys/types.h>

#include <set>

#include "tools/oshrun/processes.hpp"

namespace farside::oshrun {

/// From now on, a descendant whose parent dies becomes this process's child, and so stays in reach.
void adopt_orphans();

/// This process's, among `processes`.
std::set<pid_t> descendants(const Tasks& processes);

}  // namespace farside::oshrun
