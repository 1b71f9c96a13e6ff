// The network of oshrun --shuffle and of the tests, which takes every liberty that
// transport/device.hpp allows. It holds requests back, reads their sources late, reorders them and
// their bytes, completes writes before they land, refuses registrations, and does atomics that are
// not atomic against the processor. A request that breaks the interface's rules ends the job.
//
// A thread in each PE plays the adapter. They talk through Unix datagram sockets.
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "base/background_thread.hpp"
#include "base/descriptor.hpp"
#include "transport/device.hpp"
#include "transport/unruly/seed.hpp"

namespace farside::unruly {
namespace {

using net::Request;
using Kind = Request::Kind;
using Data = std::vector<std::byte>;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxInline = 64;
constexpr std::size_t kMaxTransfer = 96 * 1024;
constexpr long kMostCachedRegions = 3;
/// Long enough for a target that sleeps in its wait to wake, and see what has overtaken the write.
constexpr std::chrono::microseconds kLongestHold{1000};

std::optional<unsigned long> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? std::optional(std::strtoul(text, nullptr, 10)) : std::nullopt;
}

struct Operation {
  Request request;
  Data data = {};  // The source once it has been read.
  bool has_read_source = false;
  std::vector<std::pair<std::size_t, std::size_t>> unsent = {};  // Offsets and lengths.
  std::size_t unanswered = 0;
  bool is_reported = false;
  bool is_rung = false;
  Clock::time_point due = {};  // It does not leave before.

  bool has_source() const { return request.kind == Kind::send || request.kind == Kind::write; }
  bool is_done() const { return unsent.empty() && unanswered == 0; }
  bool is_complete() const { return is_rung && (has_source() ? has_read_source : is_done()); }
};

struct Frame {
  net::Secret secret;  // Any process of the machine can send to a socket.
  Operation* operation;
  std::size_t offset;
  std::size_t bytes;
  net::RemoteAddress remote;
  std::uint64_t operand;
  std::uint64_t expected;
  bool is_reply = false;
  Kind kind;
  std::array<std::byte, 6> unused = {};  // Valgrind objects to sending padding.
};

struct Address {
  sockaddr_un name{};
  socklen_t length = sizeof name;
};

struct Connection {
  Address peer;
  std::list<Operation> operations = {};
  bool may_end = false;  // Its last request is a send that has completed.
};

class Adapter final : public net::Device {
 public:
  explicit Adapter(net::Host& host) : host_(host), random_(static_cast<unsigned>(host.pe())) {
    const sockaddr_un any{AF_UNIX, {}};
    require(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&any), sizeof(sa_family_t)) == 0,
            "cannot bind a socket");
    if (seed_) {
      std::seed_seq seeds{*seed_, static_cast<unsigned long>(host.pe())};
      random_.seed(seeds);
    }
    // The tests have it stand in for lesser devices.
    traits_.has_rdma = host.site().may_use_rdma && std::getenv("UNRULY_LACKS_RDMA") == nullptr;
    traits_.has_atomics = traits_.has_rdma && std::getenv("UNRULY_LACKS_ATOMICS") == nullptr;
    traits_.has_doorbell = traits_.has_rdma;
    if (!traits_.has_rdma) traits_.max_send = 24 * 1024;
    traits_.has_events = std::getenv("UNRULY_LACKS_EVENTS") == nullptr;
    if (const char* protocol = std::getenv("UNRULY_PROTOCOL")) traits_.protocol = protocol;
    traits_.max_connections = host.settings().max_connections;
  }

  ~Adapter() override {
    if (!thread_.joinable()) return;
    is_stopping_ = true;
    eventfd_write(work_.get(), 1);
    thread_.join();
  }

  const net::Traits& traits() const override { return traits_; }

  MemoryKey register_memory(Span pages, Reach reach) override {
    const std::lock_guard lock(mutex);
    const auto is_cached = [](const auto& entry) { return entry.second.reach == Reach::cached; };
    if (reach == Reach::cached &&
        std::count_if(regions_.begin(), regions_.end(), is_cached) >= kMostCachedRegions) {
      errno = ENOMEM;
      return nullptr;
    }
    regions_[++last_key_] = {pages, reach};
    return reinterpret_cast<MemoryKey>(last_key_);
  }

  void deregister_memory(MemoryKey key) override {
    const std::lock_guard lock(mutex);
    require(regions_.erase(reinterpret_cast<std::uintptr_t>(key)) == 1, "an unknown key");
  }

  std::string pack(MemoryKey key) override {
    return {reinterpret_cast<const char*>(&key), sizeof key};
  }

  std::string listen() override {
    Address own;
    getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&own.name), &own.length);
    thread_ = start_background_thread("farside-unruly", [this] { run(); });
    return {reinterpret_cast<const char*>(&own), sizeof own};
  }

  std::unique_ptr<net::Queue> open_queue() override;

  bool poll() override {
    std::unique_lock lock(mutex);
    if (packets_.empty()) return false;
    const Data packet = std::move(packets_.front());
    packets_.pop_front();
    const auto whim = static_cast<int>(random_() % 1024);
    lock.unlock();
    if (traits_.max_connections > 0 && whim < host_.pes()) host_.recall(whim);
    host_.receive(packet);
    return true;
  }

  bool arm() override {
    require(traits_.has_events, "a call for events");
    const std::lock_guard lock(mutex);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    is_armed_ = true;
    return true;
  }

  int descriptor() const override { return bell_.get(); }

  void post(Connection& connection, const Request& request) {
    const std::lock_guard lock(mutex);
    require(!is_closing, "a request after an endpoint that ended too early");
    connection.may_end = false;
    Operation& operation = connection.operations.emplace_back(Operation{request});
    operation.data.assign(request.head.begin(), request.head.end());
    const std::size_t bytes = request.head.size() + request.local.bytes;
    require(
        bytes > 0 && bytes <= (request.kind == Kind::send && !request.is_borrowed ? traits_.max_send
                                                                                  : kMaxTransfer),
        "a request of a bad length");
    require(traits_.has_rdma ? request.head.empty() && !request.is_borrowed
                             : request.kind == Kind::send && request.head.size() <= net::kHeadBytes,
            "a request for another kind of device");
    require(traits_.has_atomics || request.kind < Kind::fetch_add || request.kind == Kind::flush,
            "an atomic");
    if (!request.key && !request.is_borrowed) {
      require(operation.has_source() && (bytes <= kMaxInline || !traits_.has_rdma),
              "too much inline");
      read_source(operation);
    }
    const bool is_split = request.kind == Kind::write || request.kind == Kind::read;
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t step = 8 * (1 + random_() % (bytes / 16 + 1));
      const std::size_t to_word = (request.remote.address + done + step) % 8;
      const std::size_t piece = is_split ? std::min(step - to_word, bytes - done) : bytes;
      operation.unsent.emplace_back(done, piece);
      done += piece;
    }
    std::shuffle(operation.unsent.begin(), operation.unsent.end(), random_);
    if (request.kind == Kind::write) operation.due = Clock::now() + choose_hold();
    if (!traits_.has_doorbell) start(connection);
  }

  // The caller holds the mutex.
  void start(Connection& connection) {
    auto& operations = connection.operations;
    for (auto last = operations.rbegin(); last != operations.rend() && !last->is_rung; ++last) {
      last->is_rung = true;
    }
    if (std::exchange(is_idle_, false)) eventfd_write(work_.get(), 1);
  }

  void require(bool holds, const char* fault) const {
    if (!holds) host_.fail(std::string("the unruly device met ") + fault + '.');
  }

  std::mutex mutex;
  std::list<Connection> connections;
  std::size_t endpoints = 0;
  bool is_closing = false;  // A queue has gone, so no memory may be touched for it.

 private:
  struct Registration {
    Span pages;
    Reach reach;
  };

  // The tests' suites give no seed, since holds would slow them.
  std::chrono::microseconds choose_hold() {
    if (!seed_ || random_() % 4 != 0) return least_hold_;
    return least_hold_ + std::chrono::microseconds(random_() % kLongestHold.count());
  }

  void require_registered(std::uintptr_t key, Span memory, bool is_remote, bool writes) const {
    const auto found = regions_.find(key);
    require(found != regions_.end() && found->second.pages.contains(memory.base, memory.bytes),
            "memory outside its registration");
    const Reach reach = found->second.reach;
    require(!(is_remote && reach == Reach::own_device) &&
                !(writes && reach == Reach::peers_reading) &&
                !(is_remote && writes && reach == Reach::cached),
            "an access that its registration forbids");
  }

  void read_source(Operation& operation) const {
    const Request& request = operation.request;
    if (std::exchange(operation.has_read_source, true)) return;
    if (request.key) {
      require_registered(reinterpret_cast<std::uintptr_t>(request.key), request.local, false,
                         false);
    }
    operation.data.resize(request.head.size() + request.local.bytes);
    raw_copy(operation.data.data() + request.head.size(), request.local.base, request.local.bytes);
  }

  // An aligned word must move as one.
  [[gnu::always_inline]] static void copy_in_words(std::byte* to, const std::byte* from,
                                                   std::size_t bytes) {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t left = bytes - done;
      const std::size_t aligned =
          reinterpret_cast<std::uintptr_t>(to + done) | std::bit_floor(left);
      const std::size_t step = std::min<std::size_t>(aligned & -aligned, 8);
      copy_bytes(to + done, from + done, step);
      done += step;
    }
  }

  // The globals hold AddressSanitizer's red zones.
  [[gnu::no_sanitize_address]] static void raw_copy(std::byte* to, const std::byte* from,
                                                    std::size_t bytes) {
    copy_in_words(to, from, bytes);
  }

  // A peer's accesses are ordered in the peer's process, where ThreadSanitizer cannot look. Those
  // of a real adapter are hidden from it too.
  [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] static void copy_for_peer(
      std::byte* to, const std::byte* from, std::size_t bytes) {
    copy_in_words(to, from, bytes);
  }

  bool transmit(const Address& to, const Frame& frame, Bytes data) const {
    iovec parts[] = {{const_cast<Frame*>(&frame), sizeof frame},
                     {const_cast<std::byte*>(data.data()), data.size()}};
    const msghdr message{const_cast<sockaddr_un*>(&to.name), to.length, parts, 2, nullptr, 0, 0};
    if (sendmsg(socket_.get(), &message, MSG_DONTWAIT) >= 0) return true;
    if (errno == EMSGSIZE) {
      host_.fail("its sockets are too small.\nRaise net.core.wmem_default to 212992 with sysctl.");
    }
    // A peer that has gone takes everything.
    return errno != EAGAIN && errno != ENOBUFS && errno != ENOMEM;
  }

  // Those that may take effect now. Datagrams keep their order, so leaving is taking effect.
  static std::vector<Operation*> eligible(Connection& connection) {
    std::vector<Operation*> found;
    bool has_send = false;
    bool has_write = false;
    for (Operation& operation : connection.operations) {
      const Request& request = operation.request;
      if (!operation.is_rung || (has_write && request.fence)) break;
      if (operation.unsent.empty() || (request.kind == Kind::flush && has_write)) continue;
      if (request.kind == Kind::send && has_send) continue;
      has_send |= request.kind == Kind::send;
      has_write |= request.kind == Kind::write;
      found.push_back(&operation);
    }
    return found;
  }

  // Returns whether anything is left to send.
  bool advance(Connection& connection) {
    const std::vector<Operation*> choices = eligible(connection);
    if (choices.empty()) return false;
    Operation& operation = *choices[random_() % choices.size()];
    const Request& request = operation.request;
    // Reading the source completes a write, which may then linger.
    if (operation.has_source() && !operation.has_read_source) {
      read_source(operation);
      return true;
    }
    if (Clock::now() < operation.due) return true;
    const auto [offset, bytes] = operation.unsent.back();
    const Frame frame{host_.secret(),  &operation,       offset, bytes,       request.remote,
                      request.operand, request.expected, false,  request.kind};
    if (transmit(connection.peer, frame,
                 operation.has_source() ? Bytes(operation.data).subspan(offset, bytes) : Bytes())) {
      operation.unsent.pop_back();
      if (!operation.has_source()) ++operation.unanswered;
    }
    return true;
  }

  void take_reply(const Frame& frame, Bytes data) const {
    const Request& request = frame.operation->request;
    require_registered(reinterpret_cast<std::uintptr_t>(request.key), request.local, false, true);
    raw_copy(request.local.base + frame.offset, data.data(), data.size());
    --frame.operation->unanswered;
  }

  void serve(const Address& from, Frame frame, Bytes data) {
    if (frame.kind == Kind::send) {
      packets_.emplace_back(data.begin(), data.end());
      if (std::exchange(is_armed_, false)) eventfd_write(bell_.get(), 1);
      return;
    }
    const Span memory{reinterpret_cast<std::byte*>(frame.remote.address + frame.offset),
                      frame.bytes};
    require_registered(frame.remote.key, memory, true,
                       frame.kind != Kind::read && frame.kind != Kind::flush);
    if (frame.kind == Kind::write) return copy_for_peer(memory.base, data.data(), data.size());

    Data result(memory.bytes);
    copy_for_peer(result.data(), memory.base, memory.bytes);
    if (frame.kind == Kind::fetch_add || frame.kind == Kind::compare_swap) {
      require(memory.bytes == 8 && frame.remote.address % 8 == 0, "a misaligned atomic");
      std::uint64_t word = 0;
      std::memcpy(&word, result.data(), sizeof word);
      sched_yield();
      if (frame.kind == Kind::fetch_add) word += frame.operand;
      if (frame.kind == Kind::compare_swap && word == frame.expected) word = frame.operand;
      copy_for_peer(memory.base, reinterpret_cast<const std::byte*>(&word), sizeof word);
    }
    frame.is_reply = true;
    replies_.push_back({from, frame, std::move(result)});
  }

  // Returns whether there is more to do.
  bool work() {
    for (Address from;; from = {}) {
      const ssize_t bytes =
          recvfrom(socket_.get(), incoming_.data(), incoming_.size(), MSG_DONTWAIT,
                   reinterpret_cast<sockaddr*>(&from.name), &from.length);
      if (bytes < 0) break;
      if (is_closing || static_cast<std::size_t>(bytes) < sizeof(Frame)) continue;
      Frame frame{};
      std::memcpy(&frame, incoming_.data(), sizeof frame);
      if (frame.secret != host_.secret()) continue;
      const Bytes data =
          Bytes(incoming_).first(static_cast<std::size_t>(bytes)).subspan(sizeof frame);
      frame.is_reply ? take_reply(frame, data) : serve(from, frame, data);
    }
    if (is_closing) return false;
    while (!replies_.empty() &&
           transmit(replies_.front().to, replies_.front().frame, replies_.front().data)) {
      replies_.pop_front();
    }
    bool has_more = !replies_.empty();
    for (Connection& connection : connections) {
      for (auto steps = random_() % 16; advance(connection); --steps) {
        if (steps > 0) continue;
        has_more = true;
        break;
      }
    }
    return has_more;
  }

  void run() {
    prctl(PR_SET_TIMERSLACK, 1);
    for (bool has_more = false; !is_stopping_;) {
      pollfd sources[] = {{socket_.get(), POLLIN, 0}, {work_.get(), POLLIN, 0}};
      const timespec moment{0, 10'000};
      ppoll(sources, 2, has_more ? &moment : nullptr, nullptr);
      eventfd_t rings = 0;
      if (sources[1].revents != 0) eventfd_read(work_.get(), &rings);
      const std::lock_guard lock(mutex);
      has_more = work();
      is_idle_ = !has_more;
    }
  }

  struct Reply {
    Address to;
    Frame frame;
    Data data;
  };

  net::Host& host_;
  net::Traits traits_{
      .name = "a pretend adapter", .max_inline = kMaxInline, .max_transfer = kMaxTransfer};
  const std::optional<unsigned long> seed_ = number_in(kSeedVariable);
  const std::chrono::milliseconds least_hold_{number_in("UNRULY_HOLDS_WRITES_MS").value_or(0)};
  std::minstd_rand random_;
  Descriptor socket_{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  Descriptor work_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::map<std::uintptr_t, Registration> regions_;
  std::uintptr_t last_key_ = 0;
  Data incoming_ = Data(sizeof(Frame) + kMaxTransfer);
  std::deque<Data> packets_;
  std::deque<Reply> replies_;
  bool is_armed_ = false;
  bool is_idle_ = true;
  std::atomic<bool> is_stopping_{false};
  BackgroundThread thread_;
};

class Endpoint final : public net::Endpoint {
 public:
  Endpoint(Adapter& adapter, Connection& connection) : adapter_(adapter), connection_(connection) {
    const std::size_t most = adapter.traits().max_connections;
    adapter.require(++adapter.endpoints <= most || most == 0, "too many connections");
  }
  ~Endpoint() override {
    const std::lock_guard lock(adapter_.mutex);
    --adapter_.endpoints;
    if (!connection_.may_end || adapter_.traits().max_connections == 0) adapter_.is_closing = true;
  }

  // Its requests follow those of the last endpoint.
  bool is_connected() override {
    const std::lock_guard lock(adapter_.mutex);
    return std::ranges::all_of(connection_.operations, &Operation::is_done) && ++attempts_ > 3;
  }

  void post(const Request& request) override {
    adapter_.require(attempts_ > 3, "a request before its connection");
    adapter_.post(connection_, request);
  }

 private:
  Adapter& adapter_;
  Connection& connection_;
  int attempts_ = 0;
};

class Queue final : public net::Queue {
 public:
  explicit Queue(Adapter& adapter) : adapter_(adapter) {}

  ~Queue() override {
    const std::lock_guard lock(adapter_.mutex);
    adapter_.is_closing = true;
  }

  std::unique_ptr<net::Endpoint> connect(int pe, const std::string& peer_address) override {
    const std::lock_guard lock(adapter_.mutex);
    Connection*& connection = connections_[pe];
    if (!connection) connection = &adapter_.connections.emplace_back();
    peer_address.copy(reinterpret_cast<char*>(&connection->peer), sizeof connection->peer);
    return std::make_unique<Endpoint>(adapter_, *connection);
  }

  void ring() override {
    std::this_thread::sleep_for(doorbell_time_);
    const std::lock_guard lock(adapter_.mutex);
    for (const auto& [pe, connection] : connections_) adapter_.start(*connection);
  }

  std::size_t poll(std::span<void*> tokens) override {
    const std::lock_guard lock(adapter_.mutex);
    std::size_t completed = 0;
    for (const auto& [pe, connection] : connections_) {
      std::size_t unreported = 0;
      bool is_next = true;
      for (Operation& operation : connection->operations) {
        if (operation.is_reported) continue;
        is_next = is_next && operation.is_complete() && completed < tokens.size();
        operation.is_reported = is_next;
        connection->may_end = is_next && operation.request.kind == Kind::send;
        ++unreported;
        if (is_next && operation.request.token) tokens[completed++] = operation.request.token;
      }
      adapter_.require(unreported <= net::kEndpointDepth, "too many requests");
      auto& operations = connection->operations;
      while (!operations.empty() && operations.front().is_reported &&
             operations.front().is_done()) {
        operations.pop_front();
      }
    }
    return completed;
  }

 private:
  Adapter& adapter_;
  const std::chrono::microseconds doorbell_time_{number_in("UNRULY_DOORBELL_US").value_or(0)};
  std::map<int, Connection*> connections_;
};

std::unique_ptr<net::Queue> Adapter::open_queue() { return std::make_unique<Queue>(*this); }

std::unique_ptr<net::Device> open(net::Host& host) {
  if (host.site().machine_pes < host.pes()) {
    throw Unusable("the job spans several machines.\nRun it on one, or on a real network.");
  }
  return std::make_unique<Adapter>(host);
}

std::string list_adapters() {
  return "For oshrun --shuffle: it delays and reorders the traffic of a job on one machine.";
}

}  // namespace
}  // namespace farside::unruly

FARSIDE_COMPONENT(unruly, farside::unruly::open, farside::unruly::list_adapters);
