#include "tools/oshrun/program.hpp"

#include <cstring>

#include "base/text.hpp"

namespace farside::oshrun {
namespace {

/// As `exec` takes them, with a null at the end.
std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

int execute(Words command) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::string& name = command.front();
  ::execvp(name.c_str(), arguments.data());
  const int error = errno;
  if (name.empty() || name.find('/') != std::string::npos) return error;
  // Job scripts for other launchers leave out the "./".
  ::execvp(("./" + name).c_str(), arguments.data());
  return errno == ENOENT ? error : errno;
}

Refusal refusal_to_execute(const std::string& program, int error) {
  const char* name = program.c_str();
  const char* cure = "Name an executable file that was built for this machine";
  if (error == ENOENT) {
    cure = ::access(name, F_OK) == 0 ? "The file is there, so check the interpreter that it names"
                                     : "Check its spelling, or give its path";
  }
  return {error == ENOENT ? kNotFoundStatus : kNotExecutableStatus,
          format("cannot run '%s': %s.\n  %s.", name, std::strerror(error), cure)};
}

}  // namespace farside::oshrun
