// A profile as one HTML page that needs no other file and runs no script.
#pragma once

#include <string>

#include "tools/profiler/summary.hpp"

namespace farside::profiler {

std::string as_page(const Summary& summary);

}  // namespace farside::profiler
