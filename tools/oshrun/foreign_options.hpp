// What job scripts for Open MPI and Hydra say, and has no meaning here.
#pragma once

#include <array>
#include <string_view>

namespace farside::oshrun {

struct IgnoredOption {
  const char* names;
  int values;
};

/// None that changes the number of PEs, their places, their variables or their output belongs here.
inline constexpr std::array kIgnoredOptions{
    IgnoredOption{"--allow-run-as-root", 0},
    // PEs inherit the whole environment, as Hydra's do on its own machine.
    IgnoredOption{"--genvall,--envall,--genvnone,--envnone", 0},
    IgnoredOption{"--enable-x,--disable-x,--print-all-exitcodes", 0},
    IgnoredOption{"--demux,--topolib", 1},
    // Every kind that there is is always supported.
    IgnoredOption{"--mpi-memory-alloc-kinds,--memory-alloc-kinds", 1},
    IgnoredOption{"--prefix,--tmpdir", 1},
    IgnoredOption{"--noprefix", 0},
    IgnoredOption{"--display-map,--display-allocation", 0},
    IgnoredOption{"--report-state-on-timeout,--get-stack-traces", 0},
    IgnoredOption{"-q,--quiet", 0},
    IgnoredOption{"-v,--verbose", 0},
};

struct RefusedOption {
  const char* names;
  int values;
  const char* cure;
};

inline constexpr std::array kRefusedOptions{
    RefusedOption{"--rankfile,--rf", 1, "Give each part its -host, and bind with --bind-to"},
    RefusedOption{"--cpu-set,--cpu-list", 1, "Start oshrun under taskset -c, which confines a job"},
    RefusedOption{"--nolocal,--skip-launch-node", 0, "Leave this machine out of the hosts"},
    RefusedOption{"--membind", 1, "Start the program under numactl"},
    RefusedOption{"--gpus-per-proc", 1, "Choose a GPU by MPI_LOCALRANKID, in a wrapper"},
    RefusedOption{"--order-nodes", 1, "List the hosts in the order that you want"},
    RefusedOption{"--iface", 1, "Set UCX_NET_DEVICES or FI_TCP_IFACE, and HYDRA_IFACE for Hydra"},
};

/// Whether it is one of Open MPI's frameworks, such as btl, or a parameter of one.
bool is_open_mpi_parameter(std::string_view name);

}  // namespace farside::oshrun
