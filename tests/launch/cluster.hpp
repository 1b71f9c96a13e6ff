// Runs a command in a private network of three nodes, since launchers listen on every interface.
#pragma once

#include "tests/support/command.hpp"

namespace farside::test {

/// Begins a script that is no MPI program. Hydra fails if rank 0's node has finished by the time
/// that it passes on the end of the input.
inline const std::string kAwaitInput = "[ $OMPI_COMM_WORLD_RANK != 0 ] || read -r _; ";

inline Outcome run_on_node1(const Words& launcher, const Words& command) {
  const std::string here = FARSIDE_SOURCE_DIR "/tests/launch/";
  Words words{here + "on-three-nodes"};
  words.insert(words.end(), launcher.begin(), launcher.end());
  words.insert(words.end(), command.begin(), command.end());
  // Session folders are named by host and process id, which repeat from one cluster to the next.
  const ScratchFolder folder;
  // Otherwise Open MPI's mpirun sleeps for seconds whenever it ends a job.
  return run(words,
             {.environment = {
                  "OMPI_MCA_odls_base_sigkill_timeout=0", "TMPDIR=" + folder.path(),
                  "LSAN_OPTIONS=print_suppressions=0:suppressions='" + here + "pmix_leaks.txt'"}});
}

}  // namespace farside::test
