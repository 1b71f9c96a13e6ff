// Reaches every process that the job has started, whatever its process group or session.
#pragma once

#include <sys/types.h>

#include <set>

namespace farside::oshrun {

/// From now on, a descendant whose parent dies becomes this process's child, and so stays in reach.
void adopt_orphans();

/// As /proc shows them now.
std::set<pid_t> descendants();

}  // namespace farside::oshrun
