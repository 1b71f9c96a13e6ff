// One program of a job, and how a process turns into one of its PEs.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/oshrun/redirection.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

using Variables = std::vector<std::pair<std::string, std::string>>;  ///< A later one wins.

/// What stands between two colons of the command line. Its PEs follow those of the part before.
struct Part {
  int pes = 0;  ///< The last part has all that are left, whatever this says.
  Words command;
  std::string folder;       ///< Empty to stay.
  std::string search_path;  ///< Folders that come before PATH.
  Variables variables;      ///< Its own, beyond the job's.
};

/// A PE's place in the job and on its host. A size of 0 means that it is not known.
struct Rank {
  int pe = 0;
  int job_size = 0;
  int local_pe = 0;
  int local_size = 0;
};

std::size_t part_of(std::span<const Part> parts, int pe);

/// Turns this process into that PE, or throws a Refusal.
[[noreturn]] void become_pe(std::span<const Part> parts, const Redirection& redirection,
                            const Rank& rank);

}  // namespace farside::oshrun
