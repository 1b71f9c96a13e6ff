#include "tools/oshrun/forwarder.hpp"

#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <system_error>
#include <utility>

#include "base/text.hpp"

namespace farside::oshrun {
namespace {

/// A terminal of the size of `model` that changes no byte. With one, a PE's C library flushes each
/// line, as it would without oshrun.
std::optional<Ends> make_terminal(int model) {
  winsize size{};
  if (::ioctl(model, TIOCGWINSZ, &size) != 0) return std::nullopt;
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Descriptor near(::posix_openpt(kFlags));
  if (!near || ::unlockpt(near.get()) != 0) return std::nullopt;
  Descriptor far(::ioctl(near.get(), TIOCGPTPEER, kFlags));
  termios modes{};
  if (::tcgetattr(far.get(), &modes) != 0) return std::nullopt;
  ::cfmakeraw(&modes);
  ::tcsetattr(far.get(), TCSANOW, &modes);
  ::ioctl(far.get(), TIOCSWINSZ, &size);
  return Ends{std::move(near), std::move(far)};
}

}  // namespace

Forwarder::Forwarder(int sink, std::size_t pes, const std::string& tag)
    : sink_(sink), merger_(pes, tag) {}

Forwarder::~Forwarder() {
  if (thread_.valid()) finish("");
}

Descriptor Forwarder::connect() {
  std::optional<Ends> terminal = make_terminal(sink_);
  Ends ends = terminal ? std::move(*terminal) : make_pipe();
  ::fcntl(ends.near.get(), F_SETFL, O_NONBLOCK);
  sources_.push_back(std::move(ends.near));
  return std::move(ends.far);
}

void Forwarder::start() try {
  thread_ = std::async(std::launch::async, [this] {
    const Descriptor link = std::move(link_.far);  // Closing it makes `done` readable.
    forward_until_finished(link.get());
    forward_the_rest();
    return error_;
  });
} catch (const std::system_error& error) {
  throw Refusal(1, format("cannot start a thread: %s.\n"
                          "  Raise the limit on address space (ulimit -v) or on processes (-u).",
                          error.what()));
}

void Forwarder::say(const std::string& lines) {
  const std::lock_guard lock(mutex_);
  said_ += lines;
  ::send(link_.near.get(), "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Forwarder::finish(const std::string& last_words) {
  const std::lock_guard lock(mutex_);
  last_words_ += last_words;
  ::shutdown(link_.near.get(), SHUT_WR);
}

void Forwarder::release_sink_if_done() const {
  if (thread_.wait_for(Clock::duration::zero()) == std::future_status::ready) ::close(sink_);
}

void Forwarder::forward_until_finished(int link) {
  std::vector<pollfd> watched(sources_.size() + 1, {link, POLLIN, 0});
  for (;;) {
    for (std::size_t pe = 0; pe < sources_.size(); ++pe) {
      watched[pe].fd = merger_.has_room(pe) ? sources_[pe].get() : -1;
    }
    wait_for(watched, merger_.deadline(), now());
    for (std::size_t pe = 0; pe < sources_.size(); ++pe) {
      if (watched[pe].revents != 0) read_from(pe);
    }
    write(merger_.take(now()));
    if (watched.back().revents == 0) continue;
    if (char nudge = 0; ::recv(link, &nudge, 1, 0) <= 0) return;
    write_own_lines(said_);
  }
}

void Forwarder::forward_the_rest() {
  // A process outside the job may have been handed a pipe, so neither its end nor a pause in it is
  // sure to come. These reads empty the largest pipe that a PE can ask for.
  constexpr int kMostReads = 32;
  for (std::size_t pe = 0; pe < sources_.size(); ++pe) {
    for (int reads = 0; reads < kMostReads && read_from(pe); ++reads) continue;
    close_source(pe);
  }
  write(merger_.take(now()));
  write_own_lines(last_words_);
}

void Forwarder::write_own_lines(std::string& lines) {
  std::unique_lock lock(mutex_);
  merger_.interject(std::exchange(lines, {}));
  lock.unlock();
  write(merger_.take(now()));
}

bool Forwarder::read_from(std::size_t pe) {
  std::array<char, LineMerger::kHeldBytes> block;
  const ssize_t count = ::read(sources_[pe].get(), block.data(), block.size());
  if (count > 0) {
    merger_.add(pe, {block.data(), static_cast<std::size_t>(count)}, now());
  } else if (count == 0 || errno != EAGAIN) {
    close_source(pe);
  }
  return count > 0;
}

void Forwarder::close_source(std::size_t pe) {
  sources_[pe] = {};
  merger_.close(pe);
}

void Forwarder::write(std::string_view bytes) {
  const Time start = Clock::now();
  while (!bytes.empty() && error_ == 0) {
    if (const ssize_t count = ::write(sink_, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{sink_, POLLOUT, 0};
      wait_for({&writable, 1});
    } else if (errno != EINTR) {
      error_ = errno;
      // A PE that writes again now gets SIGPIPE, as it would in a pipeline.
      for (std::size_t pe = 0; pe < sources_.size(); ++pe) close_source(pe);
    }
  }
  time_writing_ += Clock::now() - start;
}

}  // namespace farside::oshrun
