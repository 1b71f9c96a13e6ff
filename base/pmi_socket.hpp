// Finds the socket to a PMI-1 launcher, even if a wrapper has closed it, as Python's subprocess
// does.
#pragma once

#include "base/descriptor.hpp"

namespace farside::pmi {

/// Holds "PID:FD": oshrun's process, and its descriptor of a listening socket's file. The kernel
/// lets only the same user follow that through /proc.
inline constexpr const char* kListenerVariable = "PMI_FARSIDE_LISTENER";

/// The PMI_FD that oshrun has given. A launcher that runs within the job gives another.
inline constexpr const char* kOshrunsSocketVariable = "PMI_FARSIDE_FD";

/// The one that PMI_FD names, or one in its place. Ends the process if there is none.
Descriptor find_socket();

}  // namespace farside::pmi
