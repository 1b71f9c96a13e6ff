#include "tools/oshrun/processes.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "base/background_thread.hpp"
#include "base/text.hpp"

namespace farside::oshrun {
namespace {

namespace fs = std::filesystem;

/// "pid (name) state parent ...", where the name may hold anything.
std::optional<Task> parse_stat(std::string_view text) {
  constexpr std::size_t kBlockedSignals = 29;  // From the state.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == text.npos || open > close) return std::nullopt;
  const auto words = split(text.substr(close + 1), ' ');
  if (words.size() <= kBlockedSignals) return std::nullopt;
  return Task{std::string(text.substr(open + 1, close - open - 1)), words[0].front(),
              static_cast<pid_t>(parse_integer(words[1]).value_or(0)),
              static_cast<std::uint32_t>(parse_integer(words[kBlockedSignals]).value_or(0))};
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
  const auto bit = [](int signal) { return 1U << (signal - 1); };
  std::uint32_t mask = (bit(32) - 1) & ~bit(SIGKILL) & ~bit(SIGSTOP);
  for (const int signal : kUnblockedSignals) mask &= ~bit(signal);
  // UCX renames its threads, and uDAPL changes their masks, so either sign will do. The first
  // thread has them while it starts others. The program's threads inherit its name, which may begin
  // so too.
  const Task& task = threads.at(thread);
  const auto first = threads.find(process);
  const bool has_name = task.name.starts_with("farside-") && first != threads.end() &&
                        task.name != first->second.name;
  return thread != process && (task.blocked_signals == mask || has_name);
}

/// A joiner sleeps on the futex that holds the other thread's id, which the kernel clears and wakes
/// at its exit. That wake is not a private one, as those of locks and conditions are.
std::optional<pid_t> thread_joined_by(pid_t process, const Tasks& threads, pid_t thread) {
  if (!threads.at(thread).is_asleep()) return std::nullopt;
  std::istringstream call(
      read_file(format("/proc/%d/task/%d/syscall", process, thread)).value_or(""));
  long number = 0;
  std::uint64_t word = 0;
  std::uint64_t operation = 0;
  std::uint64_t value = 0;
  std::uint64_t time_limit = 0;
  call >> number >> std::hex >> word >> operation >> value >> time_limit;
  const int command = static_cast<int>(operation) & ~FUTEX_CLOCK_REALTIME;
  const auto joined = static_cast<pid_t>(value);
  const bool joins = call && number == SYS_futex && time_limit == 0 &&
                     (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
  return joins && threads.contains(joined) ? std::optional(joined) : std::nullopt;
}

}  // namespace farside::oshrun
