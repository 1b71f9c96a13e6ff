// Jobs whose PEs are shell scripts, which can speak PMI without the library.
#pragma once

#include <string>

#include "tests/support/command.hpp"

namespace farside::test {

/// `tell` sends a PMI command, and `ask` also reads its $reply. `await` waits for a file to appear.
inline const std::string kScriptFunctions = R"(
  ulimit -c 0
  tell() { echo "cmd=$*" >&$PMI_FD; }
  ask() { tell "$@"; read -r reply <&$PMI_FD; }
  init() { ask init pmi_version=1 pmi_subversion=1; }
  await() { until [ -e "$1" ]; do sleep 0.01; done; }
  await_death() { while kill -0 "$1" 2>/dev/null; do sleep 0.01; done; }
)";

/// Runs `driver` in `folder`. There `"${JOB[@]}"` is a command for a job of `pes` PEs that run
/// `script`. The PEs find the driver's process id, which an exec makes oshrun's, in $DRIVER.
inline Outcome drive(const ScratchFolder& folder, const std::string& driver, int pes,
                     const std::string& script) {
  const std::string setup = R"(cd "$0"; export DRIVER=$$; JOB=("$@"); set -o pipefail;)";
  return run({"bash", "-c", kScriptFunctions + setup + driver, folder.path(), tool("oshrun"), "-n",
              std::to_string(pes), "bash", "-c", kScriptFunctions + script});
}

inline const std::string kBecomeOshrun = R"(exec "${JOB[@]}")";

inline Outcome run_script(int pes, const std::string& script) {
  return drive(ScratchFolder(), kBecomeOshrun, pes, script);
}

}  // namespace farside::test
