#include "base/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include "base/descriptor.hpp"

namespace farside {
namespace {

using Clock = std::chrono::steady_clock;

std::optional<pid_t> spawn(std::vector<std::string>& command, int output, ErrorOutput errors) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (errors == ErrorOutput::kept) {
    ::posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  } else {
    ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, words.front(), &files, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  return error == 0 ? std::optional(child) : std::nullopt;
}

/// Nothing if the end has not come by `deadline`.
std::optional<std::string> read_until(Clock::time_point deadline, int source) {
  std::string text;
  std::array<char, 4096> block;
  for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    pollfd readable{source, POLLIN, 0};
    if (::poll(&readable, 1, static_cast<int>(left.count())) <= 0) continue;
    const ssize_t count = ::read(source, block.data(), block.size());
    if (count <= 0) return text;
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

}  // namespace

std::string output_of(std::vector<std::string> command, ErrorOutput errors,
                      std::chrono::milliseconds patience) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const Descriptor reading(ends[0]);
  const std::optional<pid_t> child = spawn(command, Descriptor(ends[1]).get(), errors);
  if (!child) return "";
  const std::optional<std::string> output = read_until(Clock::now() + patience, reading.get());
  if (!output) ::kill(*child, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(*child, nullptr, 0));
  return output.value_or("");
}

}  // namespace farside
