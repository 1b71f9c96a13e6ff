#include "tools/oshrun/engines.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/launcher_signs.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "tools/oshrun/system.hpp"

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

std::optional<std::int64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return parse_integer(text ? text : "");
}

std::string answer_of(const std::string& launcher, const std::string& option) {
  return output_of({launcher, option}, ErrorOutput::kept, std::chrono::minutes(1));
}

/// MPICH has an mpirun too, and so has Farside itself.
bool is_from_open_mpi(const std::string& mpirun) {
  const std::string version = answer_of(mpirun, "--version");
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

std::optional<Launcher> launcher_named(const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "local" || word == "fork") return Launcher::kLocal;
  if (word == "slurm") return Launcher::kSrun;
  if (word == "ssh") return std::nullopt;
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
    append_item(packages, ", or ", candidate.package);
  }
  throw Refusal(kNotFoundStatus,
                "the launcher that this job needs is not in PATH.\n  Install " + packages +
                    " on every host.\n  To start all PEs on this machine, add --launcher local.");
}

bool is_in_slurm_allocation() { return std::getenv("SLURM_JOB_ID") && !is_slurm_task(); }

int slurm_node_count() { return static_cast<int>(number_in("SLURM_JOB_NUM_NODES").value_or(0)); }

void warn_of_unused_slurm_nodes(int pes) {
  const int nodes = slurm_node_count();
  if (nodes <= 1 || pes <= number_in("SLURM_CPUS_ON_NODE").value_or(pes)) return;
  std::fprintf(stderr,
               "oshrun: all %d PEs start on this one of the job's %d nodes, since oshrun has the "
               "environment of a task of srun.\n"
               "  To use them all, run SLURM_OVERLAP=1 oshrun --launcher srun. To stay here, add "
               "--launcher local.\n",
               pes, nodes);
}

std::string slurm_protocol(const std::string& srun) {
  // In salloc's shell this is the site's default, which may be "none", or one that the build lacks.
  const char* chosen = std::getenv("SLURM_MPI_TYPE");
  if (chosen && std::string_view(chosen).starts_with(kHasPmix ? "pmi" : "pmi2")) return chosen;
  const bool has_pmix = kHasPmix && answer_of(srun, "--mpi=list").find("pmix") != std::string::npos;
  return has_pmix ? "pmix" : "pmi2";
}

}  // namespace farside::oshrun
