#include "tools/oshrun/job.hpp"

#include <sys/wait.h>

#include <cstdio>
#include <cstring>
#include <vector>

#include "base/text.hpp"
#include "tools/oshrun/descendants.hpp"

namespace farside::oshrun {
namespace {

using namespace std::chrono_literals;

// The steps of ending a job. The first lets other PEs finish a message about the same trouble.
constexpr auto kTimeToLeave = 200ms;
constexpr auto kTimeToTerminate = 300ms;
constexpr auto kKillInterval = 50ms;  ///< A process may fork while it is being looked for.
constexpr auto kTimeToDie = 2s;       ///< One that has changed its user cannot be killed at all.
constexpr auto kTimeToRead = 300ms;

std::string describe_signal(int signal) {
  const char* name = ::sigabbrev_np(signal);
  if (!name) return format("signal %d", signal);
  return format("signal %d (SIG%s, %s)", signal, name, ::sigdescr_np(signal));
}

}  // namespace

Job::Job(Front& front, std::size_t pes, const Rules& rules)
    : front_(front),
      pes_(pes),
      pmi_(pes, [this](int status, const std::string& message) { end(status, message); }),
      bulletin_(pes) {
  if (rules.watches_for_deadlock) deadlock_watch_.emplace();
  if (rules.timeout) {
    timeout_ = *rules.timeout;
    timeout_at_ = Clock::now() + std::chrono::ceil<Clock::duration>(timeout_);
  }
  // Where both streams go to one place, one pipe keeps a PE's lines in order and others' whole.
  const FileStatus out = file_behind(STDOUT_FILENO);
  const FileStatus err = file_behind(STDERR_FILENO);
  outputs_.emplace_back(STDOUT_FILENO, pes, rules.tag);
  if (out.st_dev != err.st_dev || out.st_ino != err.st_ino) {
    outputs_.emplace_back(STDERR_FILENO, pes, rules.tag);
  }
}

void Job::run(Spawner& spawner, const Placement& placement) {
  adopt_orphans();
  try {
    start(spawner, placement);
  } catch (const Refusal& refusal) {
    end(refusal.status, refusal.what());
  } catch (const std::system_error& error) {
    end(1, format("%s.\n  Start fewer PEs, or raise the limit (ulimit -a).", error.what()));
  }
  for (Forwarder& output : outputs_) output.start();
  pass_signals_on(true);

  while (reap() && Clock::now() < give_up_) {
    if (const auto pe = pmi_.missed_at_barrier()) {
      end(status_ != 0 ? status_ : 1,
          format("PE %zu has exited, but other PEs wait for it to initialize or finalize.", *pe));
    }
    if (running_.empty() && phase_ == Phase::kRunning) escalate();
    end_if_stuck();
    wait_and_serve();
    pass_signals_on(false);
    if (Clock::now() >= next_step_) escalate();
  }
}

void Job::start(Spawner& spawner, const Placement& placement) {
  for (std::size_t pe = 0; pe < pes_; ++pe) {
    const Descriptor out = outputs_.front().connect();
    const Descriptor err = outputs_.size() > 1 ? outputs_.back().connect() : Descriptor();
    const Descriptor pmi = pmi_.connect(pe, spawner.application_of(pe));
    const pid_t pid = spawner.spawn({.number = pe,
                                     .job_size = pes_,
                                     .cpus = placement.cpus.empty() ? nullptr : &placement.cpus[pe],
                                     .out = out.get(),
                                     .err = (err ? err : out).get(),
                                     .pmi = pmi.get()});
    running_.emplace(pid, pe);
  }
  spawner.confirm();
}

void Job::wait_and_serve() {
  std::vector<pollfd> watched;
  watched.reserve(pes_ + 3);
  for (std::size_t pe = 0; pe < pes_; ++pe) watched.push_back(pmi_.interest(pe));
  for (const pollfd& interest : front_.interests()) watched.push_back(interest);
  const std::size_t before_listener = watched.size();
  listener_.add_interests(watched);
  wait_for(watched, next_duty());
  for (std::size_t pe = 0; pe < pes_; ++pe) {
    if (watched[pe].revents != 0) pmi_.serve(pe);
  }
  const auto callers = std::span(watched).subspan(before_listener);
  if (std::any_of(callers.begin(), callers.end(), [](pollfd one) { return one.revents != 0; })) {
    listener_.serve(pmi_);
  }
}

void Job::pass_signals_on(bool starting) {
  for (const auto [signal, from_keyboard] : front_.take_signals()) {
    if (signal == kWhereaboutsSignal) {
      outputs_.back().say("oshrun: the PEs are here:" + whereabouts() + '\n');
      continue;
    }
    if (signal != SIGUSR1 && signal != SIGUSR2) cut_short_ = true;
    if ((signal == SIGINT || signal == SIGTERM) && ++interruptions_ > 1) {
      end(status_for_signal(signal), format("killed the job on a second interruption, by %s.",
                                            describe_signal(signal).c_str()));
      kill_now();
    }
    for (const auto& [pid, pe] : running_) {
      // While the job starts, a key may have been pressed before this PE was there.
      const bool has_it = from_keyboard && !starting && ::getpgid(pid) == ::getpgrp();
      if (!has_it) ::kill(pid, signal);
    }
  }
  if (front_.is_gone()) {
    end(status_for_signal(SIGKILL), "");
    kill_now();
  }
}

void Job::end_if_stuck() {
  if (phase_ != Phase::kRunning) return;
  if (Clock::now() >= timeout_at_) {
    end(kTimedOutStatus, format("the job has reached its --timeout of %.9g s. The PEs were here:",
                                timeout_.count()) +
                             whereabouts());
  } else if (deadlock_watch_ && Clock::now() >= deadlock_watch_->next_look() &&
             deadlock_watch_->finds_deadlock(running_, bulletin_)) {
    end(1, "deadlock: every PE waits in the library, and nothing is on its way." + whereabouts() +
               "\n  Look for a call that one PE skips, or that PEs make in different orders.");
  }
}

Time Job::next_duty() const {
  if (phase_ != Phase::kRunning) return next_step_;
  return std::min(timeout_at_, deadlock_watch_ ? deadlock_watch_->next_look() : kNever);
}

std::string Job::whereabouts() { return describe_whereabouts(pes_, running_, bulletin_, pmi_); }

/// False once no child is left.
bool Job::reap() {
  int wait_status = 0;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, &wait_status, WNOHANG)) > 0) {
    if (const auto entry = running_.extract(pid)) judge_exit(entry.mapped(), wait_status);
  }
  return pid == 0;
}

void Job::judge_exit(std::size_t pe, int wait_status) {
  pmi_.disconnect(pe);
  if (phase_ != Phase::kRunning) return;
  const PmiServer::Stage stage = pmi_.stage(pe);
  const int status = WEXITSTATUS(wait_status);
  if (WIFEXITED(wait_status) && (stage == PmiServer::Stage::kFinalized ||
                                 (stage == PmiServer::Stage::kSilent && status == 0))) {
    if (status_ == 0) status_ = status;
    return;
  }

  // Another PE's abort may be the cause, and still be unread.
  for (std::size_t other = 0; other < pes_; ++other) pmi_.serve(other);
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    end(status_for_signal(signal),
        format("PE %zu was killed by %s.", pe, describe_signal(signal).c_str()));
  } else if (status != 0) {
    end(status, format("PE %zu exited with status %d.", pe, status));
  } else {
    end(1, format("PE %zu exited without calling shmem_finalize or MPI_Finalize.", pe));
  }
}

/// Only the first cause counts: the rest are its effects.
void Job::end(int status, const std::string& message) {
  if (phase_ != Phase::kRunning) return;
  status_ = status;
  if (!message.empty()) message_ = "oshrun: " + message + '\n';
  cut_short_ = true;
  escalate();
}

void Job::kill_now() {
  while (phase_ != Phase::kKilling) escalate();
}

void Job::escalate() {
  const Time now = Clock::now();
  switch (phase_) {
    case Phase::kRunning:
      phase_ = Phase::kLeaving;
      next_step_ = now + kTimeToLeave;
      break;
    case Phase::kLeaving:
      phase_ = Phase::kTerminating;
      next_step_ = now + kTimeToTerminate;
      signal_everything(SIGTERM);
      break;
    case Phase::kTerminating:
      phase_ = Phase::kKilling;
      give_up_ = now + kTimeToDie;
      [[fallthrough]];
    case Phase::kKilling:
      next_step_ = now + kKillInterval;
      signal_everything(SIGKILL);
      break;
  }
}

void Job::signal_everything(int signal) const {
  std::set<pid_t> processes = descendants(all_processes());
  for (const auto& [pid, pe] : running_) processes.insert(pid);
  for (const pid_t pid : processes) ::kill(pid, signal);
}

int Job::finish() {
  for (Forwarder& output : outputs_) output.finish(&output == &outputs_.back() ? message_ : "");
  wait_for_readers();
  for (Forwarder& output : outputs_) {
    // A reader that has left wants no more, which is no failure.
    if (const int error = output.result(); error != 0 && error != EPIPE) {
      std::fprintf(stderr, "oshrun: cannot write the job's output: %s.\n", std::strerror(error));
      if (status_ == 0) status_ = 1;
    }
  }
  return status_;
}

/// After an orderly job, oshrun waits for a slow reader as any program does. After any other, or on
/// a signal, the front exits, and the supervisor alone stays to hand over the rest.
void Job::wait_for_readers() {
  Time deadline = kNever;
  for (const Forwarder& output : outputs_) {
    for (;;) {
      if (cut_short_) deadline = std::min(deadline, Clock::now() + kTimeToRead);
      const auto [signals, link] = front_.interests();
      std::array<pollfd, 3> watched{{{output.done(), POLLIN, 0}, signals, link}};
      wait_for(watched, output.has_reader() ? deadline : kNever);
      if (watched[0].revents != 0) break;
      for (const Front::Signal signal : front_.take_signals()) {
        if (signal.number == kWhereaboutsSignal) continue;
        if (signal.number == SIGUSR1 || signal.number == SIGUSR2) continue;
        cut_short_ = true;
        if (status_ == 0) status_ = status_for_signal(signal.number);
      }
      if (front_.is_gone() || (output.has_reader() && Clock::now() >= deadline)) {
        front_.dismiss(status_);
        for (const Forwarder& other : outputs_) other.release_sink_if_done();
        return;
      }
    }
  }
}

}  // namespace farside::oshrun
