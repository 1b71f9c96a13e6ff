// Passes a job to another launcher, in that launcher's own words.
#pragma once

#include <string_view>
#include <vector>

#include "tools/oshrun/options.hpp"

namespace farside::oshrun {

/// Turns this process into `engine`. With no `hosts`, the engine places the PEs.
[[noreturn]] void hand_over(const Engine& engine, const std::vector<Host>& hosts,
                            const Options& options);

/// The same in a child, to which it passes signals. Returns the child's status.
int hand_over_and_wait(const Engine& engine, const std::vector<Host>& hosts,
                       const Options& options);

/// Engines act on a ":" or an "--mca" even among the program's arguments. So each PE starts as
/// oshrun, with this option and then the program's words in disguise.
inline constexpr std::string_view kAsPeOption = "--as-pe";

/// Turns this process into the program.
[[noreturn]] void become_pe(const Words& disguised_command);

}  // namespace farside::oshrun
