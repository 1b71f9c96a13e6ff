#include "base/launcher_signs.hpp"

#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <string>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

struct Sign {
  const char* variable;
  bool counts_processes;  ///< Otherwise, that it is set is all there is to know.
  const char* launcher;
  const char* cure;
};

constexpr const char* kOpenMpiSize = "OMPI_COMM_WORLD_SIZE";
constexpr const char* kSlurmTasks = "SLURM_STEP_NUM_TASKS";
constexpr const char* kGeneralCure = "Start it with oshrun, or with a launcher that offers PMIx";

/// A launcher may itself run under Slurm, and several set PMI_SIZE, so those two come last.
constexpr std::array kSigns{
    Sign{kOpenMpiSize, true, "Open MPI's mpirun",
         "Use Open MPI 2 or newer, and pass its PMIX_ variables on to the program"},
    Sign{"MV2_COMM_WORLD_SIZE", true, "MVAPICH's mpirun_rsh", "Use its mpiexec.hydra, or oshrun"},
    Sign{"JSM_NAMESPACE_SIZE", true, "jsrun", kGeneralCure},
    Sign{"FLUX_JOB_SIZE", true, "Flux", "Use flux run -o pmi=simple"},
    Sign{"PALS_RANKID", false, "PALS", kGeneralCure},
    Sign{"ALPS_APP_PE", false, "aprun", kGeneralCure},
    Sign{"PMI_PORT", false, "a launcher that serves PMI on a port",
         "Leave out Hydra's -pmi-port, or use oshrun"},
    Sign{"PMI_SIZE", true, "a launcher that gave it no PMI_FD",
         "Start it with oshrun, and let any wrapper pass on that variable and its descriptor"},
    Sign{kSlurmTasks, true, "srun", "Use srun --mpi=pmix, srun --mpi=pmi2 or oshrun"},
};

/// Holds the launcher's variables as a PE found them. The program may read those, so they stay. A
/// launcher that the PE starts changes them, and so its processes do form a job.
constexpr const char* kParentVariable = "FARSIDE_PARENT_PE";

std::string describe_signs() {
  std::string text;
  const auto add = [&](const char* variable) {
    if (const char* value = std::getenv(variable)) text += format("%s:%s,", variable, value);
  };
  for (const Sign& sign : kSigns) add(sign.variable);
  for (const char* variable : {"PMIX_NAMESPACE", "PMIX_RANK", "SLURM_STEP_ID"}) add(variable);
  return text;
}

bool has_inherited_signs() {
  const char* parents = std::getenv(kParentVariable);
  return parents && parents == describe_signs();
}

bool is_oshruns_size(const char* size) {
  const char* mark = std::getenv(kOshrunsMark);
  return mark && std::string_view(mark).ends_with(format("/%s", size));
}

bool names_a_socket(const char* number) {
  struct stat file {};
  return ::fstat(static_cast<int>(parse_integer(number).value_or(-1)), &file) == 0 &&
         S_ISSOCK(file.st_mode);
}

}  // namespace

std::string oshruns_mark(int pe, int job_size) {
  const char* socket = std::getenv("PMI_FD");
  const char* job = std::getenv("PMIX_NAMESPACE");
  return format("%s%s:%d/%d", job ? job : "", socket ? socket : "", pe, job_size);
}

LaunchProtocol offered_protocol() {
  const bool has_pmix = std::getenv("PMIX_NAMESPACE") && !has_inherited_signs();
  // A PMIx launcher that runs under another passes on PMI_FD, but closes the descriptor.
  const char* socket = std::getenv("PMI_FD");
  if (socket && (!has_pmix || names_a_socket(socket))) return LaunchProtocol::pmi;
  return has_pmix ? LaunchProtocol::pmix : LaunchProtocol::none;
}

bool is_slurm_task() {
  // Above it are the interactive, batch, extern and pending steps. Since 26.05, slurmstepd writes
  // those as negative numbers.
  constexpr std::uint32_t kLastNormalStep = 0xfffffff0;
  const char* step = std::getenv("SLURM_STEP_ID");
  return std::getenv(kSlurmTasks) &&
         static_cast<std::uint32_t>(parse_integer(step ? step : "").value_or(0)) <= kLastNormalStep;
}

void refuse_foreign_launcher() {
  if (has_inherited_signs()) return;
  for (const Sign& sign : kSigns) {
    const char* value = std::getenv(sign.variable);
    if (!value || (sign.counts_processes && parse_integer(value).value_or(1) <= 1)) continue;
    if (sign.variable == kOpenMpiSize && is_oshruns_size(value)) continue;
    if (sign.variable == kSlurmTasks && !is_slurm_task()) continue;
    fatal("launcher",
          "this program was started by %s (%s=%s), with no way to reach the other PEs.\n%s.\n"
          "To run it as a job of one PE, use oshrun -n 1.",
          sign.launcher, sign.variable, value, sign.cure);
  }
}

void keep_children_out_of_job() {
  ::unsetenv("PMI_FD");
  ::setenv(kParentVariable, describe_signs().c_str(), 1);
}

}  // namespace farside
