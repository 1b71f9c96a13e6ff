// --shuffle: runs a job on the network that delays and reorders.
#pragma once

#include "tools/oshrun/options.hpp"

namespace farside::oshrun {

/// Adds the variables that select it. Without a seed, it picks one and prints it.
void arrange_shuffle(Options& options);

}  // namespace farside::oshrun
