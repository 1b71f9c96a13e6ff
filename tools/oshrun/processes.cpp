#include "tools/oshrun/processes.hpp"

#include <unistd.h>

#include <filesystem>
#include <optional>

#include "base/text.hpp"

namespace farside::oshrun {
namespace {

namespace fs = std::filesystem;

/// "pid (name) state parent ...", where the name may hold anything.
std::optional<Task> parse_stat(std::string_view text) {
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == text.npos || open > close) return std::nullopt;
  const auto words = split(text.substr(close + 1), ' ');
  if (words.size() < 2) return std::nullopt;
  return Task{std::string(text.substr(open + 1, close - open - 1)), words[0].front(),
              static_cast<pid_t>(parse_integer(words[1]).value_or(0))};
}

Tasks tasks_in(const fs::path& folder) {
  Tasks tasks;
  std::error_code error;
  if (fs::read_symlink("/proc/self", error) != std::to_string(::getpid())) return tasks;
  // The loop must not throw when the process goes away.
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const auto id = parse_integer(entry->path().filename().native());
    if (!id) continue;
    if (const auto task = parse_stat(read_file(entry->path() / "stat").value_or(""))) {
      tasks.emplace(*id, *task);
    }
  }
  return tasks;
}

}  // namespace

Tasks all_processes() { return tasks_in("/proc"); }

Tasks live_threads_of(pid_t process) {
  Tasks threads = tasks_in(format("/proc/%d/task", process));
  std::erase_if(threads, [](const auto& thread) { return thread.second.has_exited(); });
  return threads;
}

bool is_background_thread(pid_t process, const Tasks& threads, pid_t thread) {
  const std::string& name = threads.at(thread).name;
  // The program's threads inherit its name, which may begin like these.
  const auto first = threads.find(process);
  return name.starts_with("farside-") && first != threads.end() && name != first->second.name;
}

}  // namespace farside::oshrun
