// Starts PEs, each in the state that the program would have had without oshrun.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <cstddef>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "tools/oshrun/part.hpp"
#include "tools/oshrun/system.hpp"
#include "tools/oshrun/topology.hpp"

namespace farside::oshrun {

class Spawner {
 public:
  struct Pe {
    std::size_t number;
    std::size_t job_size;
    const Cpus* cpus;  ///< Null to leave it unbound.
    int out;
    int err;
    int pmi;
  };

  /// Make it before oshrun changes its signals or limits, or opens anything.
  Spawner(std::vector<Part> parts, Redirection redirection);

  std::size_t application_of(std::size_t pe) const { return part_of(parts_, static_cast<int>(pe)); }

  /// Lets oshrun open the descriptors for `pes` PEs, or throws a Refusal.
  void make_room(std::size_t pes) const;

  /// The process must have no other thread.
  pid_t spawn(const Pe& pe);

  /// Waits until all PEs run the program. Throws a Refusal if one cannot.
  void confirm();

 private:
  [[noreturn]] void become(const Pe& pe, pid_t parent);

  std::vector<Part> parts_;
  Redirection redirection_;
  sigset_t signal_mask_{};
  struct sigaction child_action_ {};
  rlimit descriptor_limit_{};
  Descriptor null_;
  Ends exec_errors_;
};

}  // namespace farside::oshrun
