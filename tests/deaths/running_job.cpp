#include "tests/deaths/running_job.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace farside::test {
namespace {

using namespace std::chrono_literals;

bool comes_true(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace

RunningJob::RunningJob(int pes, const Words& command) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  Words words{"env", "TMPDIR=" + folder_.path(), tool("oshrun"), "-n", std::to_string(pes)};
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, folder_.path().c_str());
  posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, streams_.write("out", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&files, 2, streams_.write("err", "").c_str(), O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&oshrun_, "env", &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawnp");
}

RunningJob::~RunningJob() {
  if (oshrun_ == 0) return;
  ::kill(-oshrun_, SIGKILL);
  while (::waitpid(-oshrun_, nullptr, 0) > 0) continue;
}

Words RunningJob::await_lines(const std::string& word, std::size_t count) const {
  Words found;
  const bool have_come = comes_true([&] {
    found.clear();
    const std::string out = streams_.read("out");
    for (const std::string& line : lines_of(out.substr(0, out.rfind('\n') + 1))) {
      if (line.starts_with(word)) found.push_back(line.substr(word.size()));
    }
    return found.size() >= count;
  });
  if (!have_come) throw std::runtime_error("no line '" + word + "'\n" + streams_.read("err"));
  return found;
}

Outcome RunningJob::finish() {
  int status = 0;
  const bool are_gone = comes_true([&] {
    int its_status = 0;
    pid_t ended = 0;
    while ((ended = ::waitpid(-oshrun_, &its_status, WNOHANG)) > 0) {
      if (ended == oshrun_) status = its_status;
    }
    return ended < 0;
  });
  if (!are_gone) throw std::runtime_error("a process of the job is left\n" + streams_.read("err"));
  oshrun_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams_.read("out"),
          streams_.read("err")};
}

pid_t parent_of(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  throw std::runtime_error("process " + std::to_string(process) + " is gone");
}

}  // namespace farside::test
