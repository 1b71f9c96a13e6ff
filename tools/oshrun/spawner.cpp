#include "tools/oshrun/spawner.hpp"

#include <sched.h>
#include <sys/prctl.h>

#include <cstdlib>
#include <utility>

#include "base/pmi_socket.hpp"
#include "base/text.hpp"

namespace farside::oshrun {
namespace {

/// Why a PE has not started. It fits a pipe's atomic write.
struct Failure {
  int status;
  std::array<char, 1024> message;
};

/// Opens /dev/null, after filling any standard descriptor that is closed with it.
Descriptor open_null() {
  for (;;) {
    const int number = checked(::open("/dev/null", O_RDWR | O_CLOEXEC), "cannot open /dev/null");
    if (number > STDERR_FILENO) return Descriptor(number);
    ::fcntl(number, F_SETFD, 0);
  }
}

void bind_to(const Cpus& cpus) {
  std::vector<cpu_set_t> set(static_cast<std::size_t>(cpus.back()) / CPU_SETSIZE + 1);
  const std::size_t bytes = set.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), bytes, set.data());
  // Where a sandbox forbids it, the job is still right.
  ::sched_setaffinity(0, bytes, set.data());
}

}  // namespace

Spawner::Spawner(std::vector<Part> parts, Redirection redirection)
    : parts_(std::move(parts)), redirection_(std::move(redirection)), null_(open_null()) {
  ::sigprocmask(SIG_BLOCK, nullptr, &signal_mask_);
  ::sigaction(SIGCHLD, nullptr, &child_action_);
  ::getrlimit(RLIMIT_NOFILE, &descriptor_limit_);
}

void Spawner::make_room(std::size_t pes) const {
  const rlim_t needed = 3 * pes + 28;
  const rlim_t most = descriptor_limit_.rlim_max;
  if (most < needed) {
    throw Refusal(1, format("%zu PEs need %ju open files, and the limit is %ju.\n"
                            "  Raise it (ulimit -Hn), or start fewer PEs.",
                            pes, std::uintmax_t{needed}, std::uintmax_t{most}));
  }
  const rlimit raised{most, most};
  ::setrlimit(RLIMIT_NOFILE, &raised);
}

pid_t Spawner::spawn(const Pe& pe) {
  if (!exec_errors_.near) exec_errors_ = make_pipe();
  const pid_t parent = ::getpid();
  const pid_t child = checked(::fork(), "cannot start a process");
  if (child == 0) become(pe, parent);
  return child;
}

void Spawner::become(const Pe& pe, pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  if (pe.cpus) bind_to(*pe.cpus);
  const auto number = static_cast<int>(pe.number);
  const auto size = static_cast<int>(pe.job_size);

  if (redirection_.reader != number) ::dup2(null_.get(), STDIN_FILENO);
  ::dup2(pe.out, STDOUT_FILENO);
  ::dup2(pe.err, STDERR_FILENO);
  // This number is below the PE's limit, and is none that the user passed down.
  const int pmi = ::dup2(pe.pmi, null_.get());
  ::setenv("PMI_FD", std::to_string(pmi).c_str(), 1);
  ::setenv(pmi::kOshrunsSocketVariable, std::to_string(pmi).c_str(), 1);
  ::setenv("PMI_RANK", std::to_string(pe.number).c_str(), 1);
  ::setenv("PMI_SIZE", std::to_string(pe.job_size).c_str(), 1);

  ::setrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  ::sigaction(SIGCHLD, &child_action_, nullptr);
  ::sigprocmask(SIG_SETMASK, &signal_mask_, nullptr);

  try {
    become_pe(parts_, redirection_, {number, size, number, size});
  } catch (const Refusal& refusal) {
    Failure failure{refusal.status, {}};
    std::string_view(refusal.what()).copy(failure.message.data(), failure.message.size() - 1);
    // A full pipe has reasons enough.
    ::fcntl(exec_errors_.far.get(), F_SETFL, O_NONBLOCK);
    [[maybe_unused]] const ssize_t count =
        ::write(exec_errors_.far.get(), &failure, sizeof failure);
    ::_exit(refusal.status);
  }
}

void Spawner::confirm() {
  exec_errors_.far = {};
  Failure failure{};
  if (::read(exec_errors_.near.get(), &failure, sizeof failure) <= 0) return;
  throw Refusal(failure.status, failure.message.data());
}

}  // namespace farside::oshrun
