// Turns a process into another program, and says why if it cannot.
#pragma once

#include <string>
#include <vector>

#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// As `exec` takes them, with a null at the end.
std::vector<char*> pointers_to(Words& words);

/// Looks in PATH, and then in the current folder. Returns only an error number.
int execute(Words command);

Refusal refusal_to_execute(const std::string& program, int error);

}  // namespace farside::oshrun
