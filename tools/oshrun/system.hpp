// The launcher's errors, its clock, and the pairs of descriptors that join its parts.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "base/descriptor.hpp"

namespace farside::oshrun {

using Words = std::vector<std::string>;

inline constexpr int kTimedOutStatus = 124;  ///< As the timeout command's.
inline constexpr int kNotExecutableStatus = 126;
inline constexpr int kNotFoundStatus = 127;

/// Why the job cannot start, in words for the user, and the status to exit with.
struct Refusal : std::runtime_error {
  Refusal(int exit_status, const std::string& message)
      : std::runtime_error(message), status(exit_status) {}
  int status;
};

/// For a mistake in what the user has typed.
[[noreturn]] inline void refuse(const std::string& mistake, const std::string& cure) {
  throw Refusal(2, mistake + ".\n  " + cure + '.');
}

/// Passes on the result of a system call, or throws if it failed.
inline int checked(int result, const char* attempt) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), attempt);
  return result;
}

/// As a shell reports a process that `signal` killed.
constexpr int status_for_signal(int signal) { return 128 + signal; }

using FileStatus = struct stat;

inline FileStatus file_behind(int descriptor) {
  FileStatus file{};
  ::fstat(descriptor, &file);
  return file;
}

struct Ends {
  Descriptor near;
  Descriptor far;
};

/// The near end reads.
inline Ends make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

inline Ends make_socket_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
          "cannot make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Seconds = std::chrono::duration<double>;
inline constexpr Time kNever = Time::max();

/// Returns when one of `watched` is ready, or by `deadline`.
inline void wait_for(std::span<pollfd> watched, Time deadline = kNever, Time now = Clock::now()) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::max(deadline, now) - now);
  const auto limit = static_cast<int>(std::min<std::int64_t>(left.count(), INT_MAX));
  ::poll(watched.data(), watched.size(), deadline == kNever ? -1 : limit);
}

}  // namespace farside::oshrun
