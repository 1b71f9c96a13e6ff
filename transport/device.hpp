// What a network component provides: reliable connections, and a few kinds of request on them.
// Everything else is written once, in transport/net.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/components.hpp"
#include "base/pinned.hpp"
#include "base/settings.hpp"
#include "memheap/registrar.hpp"
#include "transport/transport.hpp"

namespace farside::net {

/// The largest send on a device with RDMA.
inline constexpr std::size_t kPacketBytes = 8192;

/// The most requests that the core leaves unfinished on one endpoint, and the most signalled ones
/// on one queue.
inline constexpr std::size_t kEndpointDepth = 64;
inline constexpr std::size_t kQueueDepth = 256;

/// The longest `Request::head`.
inline constexpr std::size_t kHeadBytes = 48;

/// Random, and known only to the job's PEs.
using Secret = std::array<std::uint64_t, 2>;

/// Bits of a component's own meaning, for the fabrics and speeds that a PE can reach.
using Fabrics = std::uint64_t;

/// Where a PE stands in its job.
struct Site {
  int place = 0;  ///< Among the PEs of its machine.
  int machine_pes = 1;
  Fabrics fabrics = ~Fabrics{0};  ///< Those that every PE's survey has.
  bool may_use_rdma = true;       ///< Not if another PE's device has none.
};

class Host {
 public:
  virtual Site site() const { return {}; }
  virtual const Settings& settings() const = 0;
  virtual int pe() const = 0;
  virtual int pes() const = 0;
  virtual const Secret& secret() const = 0;
  /// Whether the program has said by now that several threads may call at once. Until then, queues
  /// may as well share what is dear.
  virtual bool expects_threads() const { return false; }

  /// Registered memory that lasts until just before the device ends.
  virtual Region allocate(std::size_t bytes) = 0;
  /// The same, for memory that the device can do without.
  virtual std::optional<Region> try_allocate(std::size_t bytes) { return allocate(bytes); }

  /// Takes a packet, aligned to 8 bytes, that `Device::poll` has found. The device holds none of
  /// its own locks.
  virtual void receive(Bytes packet) = 0;

  /// Saves a copy on a device without RDMA. When all earlier packets have been received or placed,
  /// `Device::poll` may offer one with a head, whatever locks it holds. If this takes the body,
  /// only what it leaves of the head goes to `receive`.
  virtual bool try_place(Bytes& /*head*/, Bytes /*body*/) { return false; }

  /// Asks to be polled within about a millisecond, even if the program makes no further call.
  virtual void poll_soon() = 0;

  /// `Device::poll` has found that `pe` wants this PE's connections to it closed, to make room for
  /// others. The device holds none of its own locks.
  virtual void recall(int /*pe*/) {}

  /// For what the user should know, though the job goes on. Any thread may call, with any lock.
  virtual void warn(const std::string& /*message*/) {}

  /// Ends the job, unless it is ending anyway. Then the endpoint's requests never complete.
  virtual void lose(int pe, const std::string& cause) = 0;

  /// `message` gives the cause, and on a second line the cure.
  [[noreturn]] virtual void fail(const std::string& message) = 0;

 protected:
  ~Host() = default;
};

/// For `Traits::max_connections`, on an adapter that has `ends` for the whole machine. A PE accepts
/// as many connections as it makes, and a quarter of the ends are left to other jobs.
inline std::size_t connection_limit(const Host& host, std::size_t ends) {
  if (const unsigned wanted = host.settings().max_connections) return wanted;
  return std::max<std::size_t>(1, ends * 3 / 8 / static_cast<std::size_t>(host.site().machine_pes));
}

struct RemoteAddress {
  std::uint64_t address = 0;
  std::uint64_t key = 0;  ///< From `Endpoint::attach`.
};

/// Sends arrive in order. Other requests take effect in any order, and place their bytes in any
/// order but for aligned words, unless a fence comes between them. All complete in order.
struct Request {
  enum class Kind : std::uint8_t {
    send,          ///< Completes when `local` may be reused.
    write,         ///< The same: the data need not be visible yet.
    read,          ///< This and the atomics complete when `local` holds the result.
    fetch_add,     ///< On 8 bytes, and atomic only against the device's other atomics.
    compare_swap,  ///< Stores `operand` if the word is `expected`.
    flush,         ///< Completes when all earlier writes are visible. It may act as a read.
  };

  Kind kind;
  Span local;
  MemoryKey key = nullptr;  ///< Null for an inline send or write, which is copied as it is posted.
  RemoteAddress remote = {};
  std::uint64_t operand = 0;
  std::uint64_t expected = 0;
  bool fence = false;     ///< It and all later requests follow all earlier writes.
  void* token = nullptr;  ///< Null asks for no completion.

  // Only on a device without RDMA, where no send has a key.
  Bytes head = {};           ///< Goes before `local`, and is copied as it is posted.
  bool is_borrowed = false;  ///< `local` lasts until the completion, so it need not be copied.
};

/// For a key that is a number of up to 8 bytes.
inline std::uint64_t plain_key(Bytes packed_key) {
  std::uint64_t key = 0;
  std::memcpy(&key, packed_key.data(), std::min(sizeof key, packed_key.size()));
  return key;
}

/// Carries requests one way. What the peer has to say comes on a connection of its own, so two
/// PEs that connect at the same moment have nothing to settle.
///
/// Under `Traits::max_connections`, the core may end one whose last request was a send that has
/// completed. The requests of the next one to that peer follow all of its own, and keys are plain
/// ones, which need no endpoint. Any other endpoint lasts as long as the job.
class Endpoint : Pinned {
 public:
  virtual ~Endpoint() = default;

  /// Drives the connection. No request is posted before this has returned true.
  virtual bool is_connected() = 0;

  /// Turns a key that the peer has packed into one for `RemoteAddress`.
  virtual std::uint64_t attach(Bytes packed_key) { return plain_key(packed_key); }
  /// The key is no longer used. Those that remain end with the endpoint.
  virtual void detach(std::uint64_t /*key*/) {}

  /// Under `Traits::has_doorbell`, the request may wait for its queue's `ring`.
  virtual void post(const Request& request) = 0;
};

/// Endpoints that complete together. One thread at a time uses a queue and its endpoints.
class Queue : Pinned {
 public:
  virtual ~Queue() = default;

  virtual std::unique_ptr<Endpoint> connect(int pe, const std::string& address) = 0;

  /// Starts all that has been posted. An adapter takes several requests for the price of one.
  virtual void ring() {}

  /// Gives the tokens of completed requests, and returns how many.
  virtual std::size_t poll(std::span<void*> tokens) = 0;
};

struct Traits {
  /// For a device without RDMA. TCP is quicker with a few long sends, but with two the target
  /// copies one as the other travels.
  void use_long_sends() {
    max_send = (128 << 10) + 256;
    max_transfer = (512 << 10) + 256;
  }

  std::string name;  ///< Of the adapter and its mode, for messages.
  std::size_t max_inline = 0;
  /// At most this, since a completion is all that shows a slow peer to be alive.
  static constexpr std::size_t kLongestTransfer = 8 << 20;
  std::size_t max_transfer = kLongestTransfer;
  bool has_atomics = false;
  bool has_doorbell = false;  ///< Without one, `Queue::ring` is never needed, and saves nothing.
  /// Without it, as on TCP, the device is given only sends, of any memory. One that carries a
  /// part of a long put may have `max_transfer` bytes.
  bool has_rdma = true;
  std::size_t max_send = kPacketBytes;  ///< Less than 1 MiB.
  /// The most endpoints that the core keeps at once, or 0 for no limit.
  std::size_t max_connections = 0;
  /// Without them, `arm` is never called, and the device is polled while the program computes.
  bool has_events = true;
  /// It goes through the kernel's sockets, so an active adapter goes unused.
  bool is_on_sockets = false;
  /// Why a better adapter of this machine goes unused, and on a second line the cure. One PE
  /// prints it for the job.
  std::string caveat = {};
  std::string protocol = {};  ///< If there are several. All PEs must have the same.
};

class Device : public Registrar, Pinned {
 public:
  virtual ~Device() = default;

  virtual const Traits& traits() const = 0;

  /// Begins to accept connections, and returns the address that peers connect with.
  virtual std::string listen() = 0;

  virtual std::string pack(MemoryKey key) = 0;

  /// After `listen`.
  virtual std::unique_ptr<Queue> open_queue() = 0;

  // One thread at a time calls these two.

  /// Handles packets and connections that have arrived, and returns whether any had.
  virtual bool poll() = 0;
  /// Makes the next arrival turn `descriptor` readable. Returns false if it is too busy to.
  virtual bool arm() = 0;

  virtual int descriptor() const = 0;
};

using farside::Unusable;

inline constexpr std::array<const char*, 5> kComponentNames{"verbs", "ucx", "ofi", "udapl",
                                                            "unruly"};

struct Component {
  static constexpr const char* kKind = "network";

  /// Throws `Unusable`.
  std::unique_ptr<Device> (*open)(Host& host);
  /// A line for each adapter.
  std::string (*list_adapters)();
  /// Comes before `open`. Only active adapters count. Null if there is nothing to agree on.
  Fabrics (*survey)(const Settings& settings) = nullptr;
};

}  // namespace farside::net

#define FARSIDE_COMPONENT(name, ...) \
  FARSIDE_EXPORT_COMPONENT(name, farside::net::Component, __VA_ARGS__)
