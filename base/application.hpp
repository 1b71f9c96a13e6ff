// A job may consist of several applications, as in `mpiexec -n 1 ocean : -n 2 air`. This is what a
// PE knows of its own.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/export.hpp"
#include "base/process_manager.hpp"

namespace farside {

/// What the client of a launcher's protocol gives.
struct LauncherConnection {
  std::unique_ptr<ProcessManager> manager;
  std::optional<int> application;
};

void note_application(const LauncherConnection& connection);

/// Slurm does not number them, so there it is empty until the PEs have worked it out.
FARSIDE_CORE_API std::optional<int>& application_number();

/// The keys of MPI_INFO_ENV that only the command line can tell.
inline constexpr std::array kInfoKeys{"maxprocs", "soft", "arch", "file", "mpi_initial_errhandler"};

/// The variable in which oshrun gives a PE one of those, or "appnum".
std::string variable_for_key(std::string_view key);

/// Null if oshrun has not given it, or has given it to a process that has started this job.
FARSIDE_CORE_API const char* value_from_oshrun(std::string_view key);

}  // namespace farside
