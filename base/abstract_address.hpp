// The name of a Unix socket that is no file, and that belongs to one network namespace.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace farside {

class AbstractAddress {
 public:
  explicit AbstractAddress(std::string_view name)
      : length_(static_cast<socklen_t>(
            offsetof(sockaddr_un, sun_path) + 1 +
            name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1))) {}

  // As the system calls.
  int bind(int socket) const { return ::bind(socket, get(), length_); }
  int connect(int socket) const { return ::connect(socket, get(), length_); }

 private:
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{AF_UNIX, {}};
  socklen_t length_;
};

}  // namespace farside
