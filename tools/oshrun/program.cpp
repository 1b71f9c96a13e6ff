#include "tools/oshrun/program.hpp"

#include <cstdlib>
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

bool is_executable_file(const std::string& path) {
  FileStatus file{};
  return ::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

bool is_program(const std::string& name) {
  if (is_executable_file(name)) return true;
  if (name.find('/') != std::string::npos) return false;
  const char* path = std::getenv("PATH");
  const auto folders = split(path ? path : "/bin:/usr/bin", ':');
  return std::any_of(folders.begin(), folders.end(), [&](std::string_view folder) {
    return is_executable_file(std::string(folder) + '/' + name);
  });
}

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
