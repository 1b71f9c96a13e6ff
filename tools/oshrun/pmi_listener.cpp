#include "tools/oshrun/pmi_listener.hpp"

#include <sys/un.h>

#include <cstdlib>
#include <string>

#include "base/pmi_socket.hpp"
#include "base/pmi_wire.hpp"
#include "base/text.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {
namespace {

/// Gives the socket's file, which by then is in no folder.
Descriptor bind_in(const std::string& temporary, const Descriptor& socket) {
  std::string folder = temporary + "/oshrun-XXXXXX";
  if (!::mkdtemp(folder.data())) return {};
  const std::string path = folder + "/pmi";
  sockaddr_un address{AF_UNIX, {}};
  Descriptor file;
  if (path.copy(address.sun_path, sizeof address.sun_path - 1) == path.size() &&
      ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
    file = Descriptor(::open(path.c_str(), O_PATH | O_CLOEXEC));
    ::unlink(path.c_str());
  }
  ::rmdir(folder.c_str());
  return file;
}

}  // namespace

PmiListener::PmiListener()
    : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  for (const char* folder : {"/dev/shm", "/tmp", static_cast<const char*>(std::getenv("TMPDIR"))}) {
    if (folder && !file_) file_ = bind_in(folder, socket_);
  }
  if (file_ && ::listen(socket_.get(), SOMAXCONN) == 0) {
    ::setenv(pmi::kListenerVariable, format("%d:%d", ::getpid(), file_.get()).c_str(), 1);
  } else {
    socket_ = {};
  }
}

void PmiListener::add_interests(std::vector<pollfd>& watched) const {
  watched.push_back({socket_.get(), POLLIN, 0});
  for (const Descriptor& caller : callers_) watched.push_back({caller.get(), POLLIN, 0});
}

void PmiListener::serve(PmiServer& server) {
  if (Descriptor caller{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    callers_.push_back(std::move(caller));
  }
  for (Descriptor& caller : callers_) {
    std::array<char, 64> line;
    const ssize_t count = ::recv(caller.get(), line.data(), line.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) continue;
    const std::string_view text(line.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    const auto pe = parse_integer(pmi::field(text, "pmiid").value_or(""));
    server.reconnect(static_cast<std::size_t>(pe.value_or(-1)), std::move(caller));
  }
  std::erase_if(callers_, [](const Descriptor& caller) { return !caller; });
}

}  // namespace farside::oshrun
