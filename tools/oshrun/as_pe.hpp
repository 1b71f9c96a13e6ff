// Under another launcher each PE starts as oshrun, which turns into the program. So the launcher
// sees one program, and cannot act on a ":" or an "--mca" among the arguments.
#pragma once

#include <string_view>

#include "tools/oshrun/options.hpp"

namespace farside::oshrun {

inline constexpr std::string_view kAsPeOption = "--as-pe";

/// The words after that option. With a `layout`, a PE does not ask the launcher who shares its
/// host.
Words describe_for_pes(const Options& options, const Layout& layout);

/// Turns this process into the PE that the launcher's variables name.
[[noreturn]] void run_as_pe(const Words& description);

}  // namespace farside::oshrun
