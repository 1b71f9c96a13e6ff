// Says what each PE is in, what it waits for, and where it was called.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <string>

#include "tools/oshrun/bulletin_reader.hpp"
#include "tools/oshrun/pmi_server.hpp"

namespace farside::oshrun {

/// The PE of each process that oshrun has started and not yet seen exit.
using RunningPes = std::map<pid_t, std::size_t>;

/// One indented line for each set of like PEs. Each line starts with a newline.
std::string describe_whereabouts(std::size_t pes, const RunningPes& running,
                                 BulletinReader& bulletin, const PmiServer& pmi);

}  // namespace farside::oshrun
