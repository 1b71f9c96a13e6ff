// Runs a helper program, with no shell, for what it prints.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace farside {

enum class ErrorOutput : bool { dropped, kept };

/// Empty if it cannot be run. One that outlasts `patience` is killed. No fork handler runs.
std::string output_of(std::vector<std::string> command, ErrorOutput errors,
                      std::chrono::milliseconds patience);

}  // namespace farside
