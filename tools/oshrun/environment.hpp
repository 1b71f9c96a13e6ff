// The variables that a job's PEs share.
#pragma once

#include "tools/oshrun/options.hpp"

namespace farside::oshrun {

/// Changes this process's environment into the one that all PEs share.
void prepare_environment(const Options& options);

Words variable_names();

/// Whether the setting check is full.
bool checks_fully();

/// As OMP_NUM_THREADS asks.
int threads_of_a_pe();

}  // namespace farside::oshrun
