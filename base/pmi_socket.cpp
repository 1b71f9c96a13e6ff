#include "base/pmi_socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>

#include "base/diagnostics.hpp"
#include "base/pmi_wire.hpp"
#include "base/text.hpp"

namespace farside::pmi {
namespace {

constexpr const char* kOrigin = "launcher";

std::string value_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? text : "";
}

bool is_open_socket(int number) {
  struct stat file {};
  pollfd state{number, 0, 0};
  return ::fstat(number, &file) == 0 && S_ISSOCK(file.st_mode) && ::poll(&state, 1, 0) == 0;
}

Descriptor call_oshrun() {
  const std::string listener = value_of(kListenerVariable);
  const std::size_t colon = listener.find(':');
  if (colon == std::string::npos) return {};
  sockaddr_un address{AF_UNIX, {}};
  ("/proc/" + listener.substr(0, colon) + "/fd/" + listener.substr(colon + 1))
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (TEMP_FAILURE_RETRY(
          ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)) != 0) {
    return {};
  }
  const std::string rank = value_of("PMI_RANK");
  const std::string request = make_line("initack", {{"pmiid", rank}});
  ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::array<char, 64> reply;
  if (TEMP_FAILURE_RETRY(::read(socket.get(), reply.data(), reply.size())) <= 0) {
    fatal(kOrigin,
          "another process is PE %s already, or has been.\n"
          "To run this program as a job of its own, start it with oshrun -n 1.",
          rank.c_str());
  }
  return socket;
}

/// The number after "`name`:" in a file of /proc, in C's notation, or 0.
long number_in(const std::string& path, const std::string& name) {
  const std::string text = read_file(path).value_or("");
  const std::size_t at = text.find('\n' + name + ':');
  return at == std::string::npos ? 0 : std::strtol(&text[at + name.size() + 2], nullptr, 0);
}

pid_t parent_of(pid_t process) {
  return static_cast<pid_t>(number_in(format("/proc/%d/status", process), "PPid"));
}

bool was_started_as_this_pe(pid_t process) {
  const std::string variables = '\0' + read_file(format("/proc/%d/environ", process)).value_or("");
  const auto has_same = [&](const std::string& name) {
    return variables.find('\0' + name + '=' + value_of(name.c_str()) + '\0') != std::string::npos;
  };
  return has_same("PMI_FD") && has_same("PMI_RANK") && has_same("PMI_SIZE");
}

/// Hydra and Slurm take no second connection, but the process that they have started still has the
/// first. The kernel asks for the right to trace it.
Descriptor copy_from_wrapper([[maybe_unused]] int number) {
#ifdef SYS_pidfd_getfd
  pid_t wrapper = 0;
  for (pid_t next = ::getppid(); was_started_as_this_pe(next); next = parent_of(next)) {
    wrapper = next;
  }
  // With that flag, the wrapper is the PE itself.
  if ((number_in(format("/proc/%d/fdinfo/%d", wrapper, number), "flags") & O_CLOEXEC) != 0) {
    return {};
  }
  const Descriptor process(static_cast<int>(::syscall(SYS_pidfd_open, wrapper, 0)));
  Descriptor copy(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), number, 0)));
  if (is_open_socket(copy.get())) return copy;
#endif
  return {};
}

}  // namespace

Descriptor find_socket() {
  const int number = static_cast<int>(parse_integer(value_of("PMI_FD")).value_or(-1));
  const bool is_socket = is_open_socket(number);
  // One that closes on exec was not inherited, unless the program has set that flag.
  if (is_socket && ::fcntl(number, F_GETFD) == 0) return Descriptor(number);
  const bool is_oshruns = value_of(kOshrunsSocketVariable) == value_of("PMI_FD");
  if (Descriptor socket = is_oshruns ? call_oshrun() : copy_from_wrapper(number)) return socket;
  if (is_socket) return Descriptor(number);
  fatal(kOrigin,
        "PMI_FD is '%s', which names no open socket.\n"
        "Let the wrapper that starts this program keep it open, as close_fds=False does in Python.",
        value_of("PMI_FD").c_str());
}

}  // namespace farside::pmi
