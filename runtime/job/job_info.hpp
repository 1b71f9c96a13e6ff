// What all PEs of a job must have in common. PE 0 publishes it, and the others hold themselves to
// it.
#pragma once

#include <cstdint>

#include "base/process_manager.hpp"
#include "base/settings.hpp"
#include "memheap/globals.hpp"
#include "transport/device.hpp"

namespace farside {

struct JobInfo {
  std::uint64_t job_id;      ///< Random, so that two jobs never meet.
  net::Secret secret;        ///< Unlike the id, it shows in no socket's name.
  std::uint64_t executable;  ///< PE 0's fingerprint. Others may differ in this alone.
  std::uint64_t symmetric_size;
  std::uint64_t paths;  ///< A hash of the settings that choose how PEs reach each other.
};

/// Collective. A PE that differs from PE 0 ends the job.
JobInfo agree_on_job_info(const char* routine, ProcessManager& manager, unsigned generation,
                          const Settings& settings, const Globals& globals);

}  // namespace farside
