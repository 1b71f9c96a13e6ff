#include "transport/shm/rendezvous.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <span>
#include <thread>

#include "base/abstract_address.hpp"
#include "base/diagnostics.hpp"

namespace farside::shm {
namespace {

using namespace std::chrono_literals;

constexpr const char* kOrigin = "shared memory";

/// The kernel passes at most 253 descriptors in a message, and a neighbour has two.
constexpr std::size_t kBatch = 100;

/// One message's buffers.
struct Parcel : Pinned {
  std::array<Card, kBatch> cards{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * kBatch * sizeof(int))> control{};
  iovec data{cards.data(), sizeof cards};
  msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

[[noreturn]] void report_lost_neighbour() {
  // The launcher knows the cause, and normally ends this PE before it adds to the noise.
  std::this_thread::sleep_for(2s);
  fatal(kOrigin, "another PE of this node ended during start-up.");
}

void send_neighbours(const Descriptor& socket, std::span<const Neighbour> batch) {
  Parcel parcel;
  std::vector<int> descriptors;
  for (const Neighbour& neighbour : batch) {
    parcel.cards[descriptors.size() / 2] = neighbour.card;
    descriptors.insert(descriptors.end(), {neighbour.pool.get(), neighbour.globals.get()});
  }
  const std::size_t bytes = descriptors.size() * sizeof(int);
  parcel.data.iov_len = batch.size() * sizeof(Card);
  parcel.header.msg_controllen = CMSG_SPACE(bytes);
  cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(bytes);
  std::memcpy(CMSG_DATA(rights), descriptors.data(), bytes);
  if (TEMP_FAILURE_RETRY(::sendmsg(socket.get(), &parcel.header, MSG_NOSIGNAL)) >= 0) return;
  if (errno == EPIPE || errno == ECONNRESET) report_lost_neighbour();
  fatal_errno(kOrigin, "pass memory to the node's other PEs");
}

/// Appends one message's neighbours. Returns false once the other end has finished.
bool receive_neighbours(const Descriptor& socket, std::vector<Neighbour>& neighbours) {
  Parcel parcel;
  const ssize_t bytes =
      TEMP_FAILURE_RETRY(::recvmsg(socket.get(), &parcel.header, MSG_CMSG_CLOEXEC));
  if (bytes <= 0) return false;
  const std::size_t count = static_cast<std::size_t>(bytes) / sizeof(Card);
  const cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  if (!rights || rights->cmsg_len != CMSG_LEN(2 * count * sizeof(int))) {
    errno = EMFILE;  // The kernel drops the descriptors that do not fit.
    fatal_errno(kOrigin, "receive the memory of the node's other PEs");
  }
  std::vector<int> descriptors(2 * count);
  std::memcpy(descriptors.data(), CMSG_DATA(rights), descriptors.size() * sizeof(int));
  for (std::size_t i = 0; i < count; ++i) {
    neighbours.push_back(
        {parcel.cards[i], Descriptor(descriptors[2 * i]), Descriptor(descriptors[2 * i + 1])});
  }
  return true;
}

bool is_same_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

Descriptor duplicate(int descriptor) { return Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

}  // namespace

Rendezvous::Rendezvous(int pe, const Fence& fence, const std::string& place, int pool,
                       int globals) {
  ::getrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  const rlimit lifted{descriptor_limit_.rlim_max, descriptor_limit_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &lifted);

  Card own{pe, {}};
  ::sched_getaffinity(0, sizeof own.processors, &own.processors);
  neighbours_.push_back({own, duplicate(pool), duplicate(globals)});

  meet(fence, place);
  // A host that dies in the first fence frees the name, and a late PE would take itself for a node
  // of its own. The dead one never comes to this fence, so nobody acts on that mistake.
  fence({});
}

Rendezvous::~Rendezvous() { ::setrlimit(RLIMIT_NOFILE, &descriptor_limit_); }

void Rendezvous::meet(const Fence& fence, const std::string& place) {
  const AbstractAddress address(place);
  const Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket) fatal_errno(kOrigin, "make a socket");
  for (;;) {
    if (address.bind(socket.get()) == 0) return host(fence, socket);
    if (errno != EADDRINUSE) fatal_errno(kOrigin, "bind a Unix socket");
    if (address.connect(socket.get()) == 0) return attend(fence, socket);
    // The winner has not begun to listen.
    if (errno != ECONNREFUSED && errno != EINTR) fatal_errno(kOrigin, "reach the node's other PEs");
    std::this_thread::sleep_for(50us);
  }
}

void Rendezvous::host(const Fence& fence, const Descriptor& listener) {
  if (::listen(listener.get(), SOMAXCONN) != 0) fatal_errno(kOrigin, "listen on a Unix socket");
  ::fcntl(listener.get(), F_SETFL, O_NONBLOCK);

  std::vector<Descriptor> guests;
  const auto admit = [&] {
    while (Descriptor guest{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      if (is_same_user(guest)) guests.push_back(std::move(guest));
    }
    if (errno != EAGAIN) fatal_errno(kOrigin, "accept the node's other PEs");
  };
  // Guests connect before their fence, so after it all have come. The backlog may be short.
  fence(admit);
  admit();

  for (const Descriptor& guest : guests) {
    if (!receive_neighbours(guest, neighbours_)) report_lost_neighbour();
  }
  std::sort(neighbours_.begin(), neighbours_.end(),
            [](const Neighbour& a, const Neighbour& b) { return a.card.pe < b.card.pe; });

  const std::span<const Neighbour> all(neighbours_);
  for (const Descriptor& guest : guests) {
    for (std::size_t sent = 0; sent < all.size(); sent += kBatch) {
      send_neighbours(guest, all.subspan(sent, std::min(kBatch, all.size() - sent)));
    }
    // Wait for the guest to hang up: descriptors in flight count against `ulimit -n`.
    ::shutdown(guest.get(), SHUT_WR);
    char nothing = 0;
    TEMP_FAILURE_RETRY(::recv(guest.get(), &nothing, 1, 0));
  }
}

void Rendezvous::attend(const Fence& fence, const Descriptor& connection) {
  if (!is_same_user(connection)) {
    fatal(kOrigin, "another user holds the socket where this job's PEs meet.\nRun the job again.");
  }
  send_neighbours(connection, neighbours_);
  neighbours_.clear();
  fence({});
  while (receive_neighbours(connection, neighbours_)) continue;
  if (neighbours_.empty()) report_lost_neighbour();
}

}  // namespace farside::shm
