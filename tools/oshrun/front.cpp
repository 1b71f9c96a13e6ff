#include "tools/oshrun/front.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <cstdio>
#include <thread>

#include "tools/oshrun/descendants.hpp"

namespace farside::oshrun {
namespace {

/// How far apart the two copies of a signal to the whole process group may arrive.
constexpr std::chrono::milliseconds kEchoWindow{500};

void send_byte(int link, int value) {
  const auto byte = static_cast<unsigned char>(value);
  ::send(link, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/// False once no child is left.
bool reap() {
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, nullptr, WNOHANG)) > 0) continue;
  return pid == 0;
}

bool has_children() {
  siginfo_t ignored{};
  return ::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/// The PEs die with the supervisor, but not what they have started, such as a wrapper's program.
void kill_orphans() {
  // Not for ever: a process that has changed its user cannot be killed.
  for (int round = 0; round < 200 && reap(); ++round) {
    for (const pid_t pid : descendants(all_processes())) ::kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

[[noreturn]] void run_front(pid_t supervisor, int signals, int link, bool adopts) {
  std::array<pollfd, 2> watched{{{signals, POLLIN, 0}, {link, POLLIN, 0}}};
  while (watched[1].revents == 0) {
    wait_for(watched);
    for (signalfd_siginfo info{}; ::read(signals, &info, sizeof info) > 0;) {
      if (info.ssi_signo != SIGCHLD) send_byte(link, static_cast<int>(info.ssi_signo));
    }
  }
  if (unsigned char early_status = 0; ::read(link, &early_status, 1) == 1) ::_exit(early_status);
  int status = 0;
  ::waitpid(supervisor, &status, 0);
  if (WIFEXITED(status)) ::_exit(WEXITSTATUS(status));
  if (adopts) kill_orphans();
  std::fprintf(stderr, "oshrun: the process that ran the job was killed by signal %d.\n",
               WTERMSIG(status));
  ::_exit(status_for_signal(WTERMSIG(status)));
}

}  // namespace

sigset_t handled_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal :
       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, kWhereaboutsSignal, SIGCHLD}) {
    sigaddset(&set, signal);
  }
  return set;
}

Front::Front() {
  std::signal(SIGCHLD, SIG_DFL);  // Ignored, it would throw the children's statuses away.
  sigset_t set = handled_signals();
  signals_ = Descriptor(
      checked(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch for signals"));
  sigaddset(&set, SIGPIPE);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);

  // Children from before an exec could not be told from the job's orphans.
  const bool adopts = !has_children();
  if (adopts) adopt_orphans();

  Ends link = make_socket_pair();
  if (const pid_t supervisor = checked(::fork(), "cannot start a process"); supervisor > 0) {
    link.far = {};
    run_front(supervisor, signals_.get(), link.near.get(), adopts);
  }
  link_ = std::move(link.far);
}

std::array<pollfd, 2> Front::interests() const {
  return {{{signals_.get(), POLLIN, 0}, {link_.get(), POLLIN, 0}}};
}

std::vector<Front::Signal> Front::take_signals() {
  std::vector<Signal> signals;
  const auto add = [&](Signal signal, LastSeen& this_way, const LastSeen& other_way) {
    const auto index = static_cast<std::size_t>(signal.number);
    this_way[index] = Clock::now();
    if (this_way[index] - other_way[index] > kEchoWindow) signals.push_back(signal);
  };

  // Read first and judged last, so that a relayed signal's direct twin is known by then.
  std::string relayed(64, '\0');
  const ssize_t count = ::recv(link_.get(), relayed.data(), relayed.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) link_ = {};
  relayed.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));

  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) > 0;) {
    const auto number = static_cast<int>(info.ssi_signo);
    const bool typed = info.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (number != SIGCHLD) add({number, typed}, direct_, relayed_);
  }
  for (const char number : relayed) add({number, false}, relayed_, direct_);
  return signals;
}

void Front::dismiss(int status) {
  send_byte(link_.get(), status);
  const sigset_t set = handled_signals();
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

}  // namespace farside::oshrun
