// The variables of a job's PEs.
#pragma once

#include "tools/oshrun/options.hpp"

namespace farside::oshrun {

/// Changes this process's environment into the one that all PEs share.
void prepare_environment(const Options& options);

void set_variables(const Variables& variables);

/// Those from which wrappers and libraries such as Kokkos take a rank.
void set_rank_variables(const Rank& rank);

Words variable_names();

/// Whether the setting check is full.
bool checks_fully();

/// As OMP_NUM_THREADS asks, in the part where that is greatest.
int threads_of_a_pe(const Options& options);

}  // namespace farside::oshrun
