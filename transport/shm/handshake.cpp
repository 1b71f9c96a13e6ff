#include "transport/shm/handshake.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <span>
#include <thread>

#include "base/abstract_address.hpp"
#include "base/diagnostics.hpp"
#include "transport/shm/descriptor_passing.hpp"

namespace farside::shm {
namespace {

using namespace std::chrono_literals;

/// A neighbour has two descriptors.
constexpr std::size_t kBatch = kMostDescriptors / 2;

void send_neighbours(const Descriptor& socket, std::span<const Neighbour> batch) {
  std::vector<Card> cards;
  std::vector<int> descriptors;
  for (const Neighbour& neighbour : batch) {
    cards.push_back(neighbour.card);
    descriptors.insert(descriptors.end(), {neighbour.pool.get(), neighbour.globals.get()});
  }
  send_descriptors(socket, std::as_bytes(std::span(cards)), descriptors);
}

/// Appends one message's neighbours. Returns false once the other end has finished.
bool receive_neighbours(const Descriptor& socket, std::vector<Neighbour>& neighbours) {
  std::array<Card, kBatch> cards{};
  std::vector<Descriptor> files;
  receive_descriptors(socket, std::as_writable_bytes(std::span(cards)), files);
  for (std::size_t i = 0; i < files.size() / 2; ++i) {
    neighbours.push_back({cards[i], std::move(files[2 * i]), std::move(files[2 * i + 1])});
  }
  return !files.empty();
}

Descriptor duplicate(int descriptor) { return Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

}  // namespace

Handshake::Handshake(int pe, const Fence& fence, const std::string& place, int pool,
                     Globals& globals) {
  ::getrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  const rlimit lifted{descriptor_limit_.rlim_max, descriptor_limit_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &lifted);

  Card own{pe, 0, {}, globals.executable().summary()};
  ::sched_getaffinity(0, sizeof own.processors, &own.processors);
  neighbours_.push_back({own, duplicate(pool), duplicate(globals.descriptor())});

  meet(fence, place);
}

Handshake::~Handshake() { ::setrlimit(RLIMIT_NOFILE, &descriptor_limit_); }

void Handshake::meet(const Fence& fence, const std::string& place) {
  const AbstractAddress address(place);
  const Descriptor socket = make_socket();
  for (;;) {
    if (address.bind(socket.get()) == 0) return host(fence, socket);
    if (errno != EADDRINUSE) fatal_errno(kOrigin, "bind a Unix socket");
    if (address.connect(socket.get()) == 0) return attend(fence, socket);
    // The winner has not begun to listen.
    if (errno != ECONNREFUSED && errno != EINTR) fatal_errno(kOrigin, "reach the node's other PEs");
    std::this_thread::sleep_for(50us);
  }
}

void Handshake::host(const Fence& fence, const Descriptor& listener) {
  if (::listen(listener.get(), SOMAXCONN) != 0) fatal_errno(kOrigin, "listen on a Unix socket");
  ::fcntl(listener.get(), F_SETFL, O_NONBLOCK);

  std::vector<Descriptor> guests;
  const auto admit = [&] {
    while (Descriptor guest = accept_own_user(listener)) guests.push_back(std::move(guest));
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

void Handshake::attend(const Fence& fence, const Descriptor& connection) {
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
