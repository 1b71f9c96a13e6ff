// What job scripts for Open MPI's mpirun say, and has no meaning here.
#pragma once

#include <array>
#include <string_view>

namespace farside::oshrun {

struct IgnoredOption {
  const char* names;
  int values;
};

/// None that changes the number of PEs, their environment or their output belongs here.
inline constexpr std::array kIgnoredOptions{
    IgnoredOption{"--oversubscribe", 0},
    IgnoredOption{"--allow-run-as-root", 0},
    IgnoredOption{"--use-hwthread-cpus", 0},
    IgnoredOption{"--bycore,--bynode,--byslot", 0},
    IgnoredOption{"--rank-by", 1},
    IgnoredOption{"--prefix,--tmpdir", 1},
    IgnoredOption{"--noprefix", 0},
    IgnoredOption{"--display-map,--display-allocation", 0},
    IgnoredOption{"--report-state-on-timeout,--get-stack-traces", 0},
    IgnoredOption{"-q,--quiet", 0},
    IgnoredOption{"-v,--verbose", 0},
    IgnoredOption{"--gmca,--omca,--pmixmca,--prtemca", 2},
};

/// Whether it is one of Open MPI's frameworks, such as btl, or a parameter of one.
bool is_open_mpi_parameter(std::string_view name);

}  // namespace farside::oshrun
