// Starts a job's race detector.
#pragma once

#include <memory>
#include <string>

#include "base/process_manager.hpp"
#include "base/settings.hpp"
#include "memheap/mpool.hpp"
#include "runtime/races/detector.hpp"

namespace farside {

/// Collective. The machine's PEs meet at `place`. Null, after a warning, if they lack the room.
std::unique_ptr<races::Detector> start_race_detector(const char* routine, ProcessManager& manager,
                                                     const std::string& place, const Mpool& pool,
                                                     bool is_one_machine, RaceReports reports);

}  // namespace farside
