#include "base/bulletin.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace farside::bulletin {
namespace {

struct Location {
  pid_t own_process = 0;
  pid_t launcher = 0;
  int descriptor = -1;
  std::size_t pe = 0;
};
constinit Location location;

std::string_view value_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? text : "";
}

int number_in(std::string_view text) { return static_cast<int>(parse_integer(text).value_or(-1)); }

void* map_part(std::size_t offset) {
  std::array<char, 64> path{};  // Not a string: this may be for the message that memory ran out.
  std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", location.launcher, location.descriptor);
  const Descriptor file(::open(path.data(), O_RDWR | O_CLOEXEC));
  // Only a sealed file of that length is sure not to raise SIGBUS.
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 ||
      ::lseek(file.get(), 0, SEEK_END) < static_cast<off_t>(offset + kPartBytes)) {
    return nullptr;
  }
  void* part = ::mmap(nullptr, kPartBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                      static_cast<off_t>(offset));
  return part == MAP_FAILED ? nullptr : part;
}

bool is_located() { return location.own_process == ::getpid(); }

}  // namespace

void locate(int pmi_socket) {
  const std::vector<std::string_view> words = split(value_of(kVariable), ':');
  const int pe = number_in(value_of("PMI_RANK"));
  if (words.size() != 2 || pe < 0) return;
  // Another launcher that runs inside the job passes the variable on to PEs of its own.
  ucred launcher{};
  socklen_t size = sizeof launcher;
  if (::getsockopt(pmi_socket, SOL_SOCKET, SO_PEERCRED, &launcher, &size) == 0 &&
      launcher.pid == number_in(words[0])) {
    location = {::getpid(), launcher.pid, number_in(words[1]), static_cast<std::size_t>(pe)};
  }
}

Heading* heading() {
  if (!is_located()) return nullptr;
  static auto* const part = static_cast<Heading*>(map_part(0));
  return part;
}

Column* own_column() {
  if (!is_located()) return nullptr;
  static auto* const part = static_cast<Column*>(map_part(offset_of_column(location.pe)));
  return part;
}

}  // namespace farside::bulletin
