#include "tools/oshrun/front.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

namespace farside::oshrun {
namespace {

/// How far apart the two copies of a signal to the whole process group may arrive.
constexpr std::chrono::milliseconds kEchoWindow{500};

sigset_t handled_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal :
       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, kWhereaboutsSignal, SIGCHLD}) {
    sigaddset(&set, signal);
  }
  return set;
}

void send_byte(int link, int value) {
  const auto byte = static_cast<unsigned char>(value);
  ::send(link, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

[[noreturn]] void run_front(pid_t supervisor, int signals, int link) {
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
  ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : status_for_signal(WTERMSIG(status)));
}

}  // namespace

Front::Front() {
  std::signal(SIGCHLD, SIG_DFL);  // Ignored, it would throw the children's statuses away.
  sigset_t set = handled_signals();
  signals_ = Descriptor(
      checked(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch for signals"));
  sigaddset(&set, SIGPIPE);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);

  Ends link = make_socket_pair();
  if (const pid_t supervisor = checked(::fork(), "cannot start a process"); supervisor > 0) {
    link.far = {};
    run_front(supervisor, signals_.get(), link.near.get());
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
