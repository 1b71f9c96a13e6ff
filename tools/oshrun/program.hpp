// Turns a process into another program, and says why if it cannot.
#pragma once

#include <string>

#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// Whether `execute` would find an executable file.
bool is_program(const std::string& name);

/// Looks in PATH, and then in the current folder. Returns only an error number.
int execute(Words command);

Refusal refusal_to_execute(const std::string& program, int error);

}  // namespace farside::oshrun
