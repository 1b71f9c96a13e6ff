// Finds an installed launcher that can start a job on several hosts.
#pragma once

#include <optional>
#include <string>

namespace farside::oshrun {

enum class Launcher { kLocal, kSrun, kPrterun, kOpenMpi, kHydra };

/// From its name on the command line, or from Hydra's for a way to start processes. Nothing if any
/// will do. Throws a Refusal for an unknown one.
std::optional<Launcher> launcher_named(const std::string& name);

struct Engine {
  Launcher launcher;
  std::string path;
};

/// The one that is `wanted`, or else the best. Throws a Refusal that says what to install.
Engine find_engine(std::optional<Launcher> wanted);

/// Whether Slurm has given this process nodes to start a job on. A task of a step has had its
/// share of them.
bool is_in_slurm_allocation();

/// 0 outside an allocation.
int slurm_node_count();

/// For a job that stays in a task, such as the shell of `srun --pty`, and is too large for its
/// node.
void warn_of_unused_slurm_nodes(int pes);

/// The best value for srun's --mpi.
std::string slurm_protocol(const std::string& srun);

}  // namespace farside::oshrun
