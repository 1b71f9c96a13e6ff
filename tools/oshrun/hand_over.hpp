// Passes a job to another launcher, in that launcher's own words.
#pragma once

#include "tools/oshrun/options.hpp"

namespace farside::oshrun {

/// Turns this process into `engine`. With no layout, the engine places the PEs.
[[noreturn]] void hand_over(const Engine& engine, const Options& options);

/// The same in a child, to which it passes signals. Returns the child's status.
int hand_over_and_wait(const Engine& engine, const Options& options);

}  // namespace farside::oshrun
