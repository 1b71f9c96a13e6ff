#include "tools/oshrun/engines.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "base/text.hpp"
#include "tools/oshrun/program.hpp"

namespace farside::oshrun {
namespace {

constexpr bool kHasPmix = FARSIDE_HAS_PMIX;

struct Candidate {
  Launcher launcher;
  std::string_view name;
  std::string_view programs;
  const char* package;
  bool needs_pmix;
};

/// The best first. Outside an allocation, srun waits in a queue.
constexpr std::array kCandidates{
    Candidate{Launcher::kPrterun, "prterun", "prterun", "PRRTE", true},
    Candidate{Launcher::kOpenMpi, "openmpi", "mpirun mpirun.openmpi orterun",
              "Open MPI (Debian: openmpi-bin)", true},
    Candidate{Launcher::kHydra, "hydra", "mpiexec.hydra", "MPICH's Hydra (Debian: mpich)", false},
    Candidate{Launcher::kSrun, "srun", "srun", "Slurm (Debian: slurm-client)", false},
};

/// Both of its output streams. Nothing if it cannot be run.
std::string output_of(Words command) {
  Ends pipe = make_pipe();
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, pipe.far.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, pipe.far.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, command.front().c_str(), &files, nullptr,
                                  pointers_to(command).data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) return "";
  pipe.far = {};
  const std::optional<std::string> output = read_to_end(pipe.near.get());
  ::waitpid(child, nullptr, 0);
  return output.value_or("");
}

/// MPICH has an mpirun too, and so has Farside itself.
bool is_from_open_mpi(const std::string& mpirun) {
  const std::string version = output_of({mpirun, "--version"});
  return version.find("(Open MPI)") != std::string::npos ||
         version.find("(OpenRTE)") != std::string::npos;
}

std::optional<std::string> path_of(const Candidate& candidate) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders ? folders : "/usr/bin", ':')) {
    for (const std::string_view program : split(candidate.programs, ' ')) {
      std::string path = std::string(folder).append("/").append(program);
      if (::access(path.c_str(), X_OK) == 0 && (program != "mpirun" || is_from_open_mpi(path))) {
        return path;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Launcher launcher_named(const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "local") return Launcher::kLocal;
  for (const Candidate& candidate : kCandidates) {
    if (candidate.name == word) return candidate.launcher;
  }
  refuse("there is no launcher '" + name + "'", "Use srun, prterun, openmpi, hydra or local");
}

Engine find_engine(std::optional<Launcher> wanted) {
  std::string packages;
  for (const Candidate& candidate : kCandidates) {
    if (wanted ? candidate.launcher != wanted : candidate.needs_pmix && !kHasPmix) continue;
    if (const auto path = path_of(candidate)) return {candidate.launcher, *path};
    packages.append(packages.empty() ? "" : ", or ").append(candidate.package);
  }
  throw Refusal(kNotFoundStatus,
                "the launcher that this job needs is not in PATH.\n  Install " + packages +
                    " on every host.\n  To start all PEs on this machine, add --launcher local.");
}

bool is_in_slurm_allocation() {
  return std::getenv("SLURM_JOB_ID") && !std::getenv("SLURM_STEP_NUM_TASKS");
}

std::string slurm_protocol(const std::string& srun) {
  const char* chosen = std::getenv("SLURM_MPI_TYPE");
  if (chosen && std::string_view(chosen).starts_with("pmi")) return chosen;
  const bool has_pmix =
      kHasPmix && output_of({srun, "--mpi=list"}).find("pmix") != std::string::npos;
  return has_pmix ? "pmix" : "pmi2";
}

}  // namespace farside::oshrun
