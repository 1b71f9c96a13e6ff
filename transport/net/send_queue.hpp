// One device queue: its connections, its bounce buffers, and what each unfinished request holds.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/counters.hpp"
#include "base/light_mutex.hpp"
#include "memheap/registration_cache.hpp"
#include "transport/net/connection_limit.hpp"
#include "transport/net/directory.hpp"

namespace farside::net {

/// Counts a connection's requests from 1.
using Serial = std::uint64_t;

/// The connection to one peer. It opens when it is first asked for room, and again after a close.
class Connection : Pinned {
 public:
  Connection(int pe, std::size_t channel) : claim_{pe, channel} {}

  /// Once it has been open.
  std::uint64_t attach(Bytes packed_key) {
    return link_ ? link_->endpoint->attach(packed_key) : plain_key(packed_key);
  }
  void detach(std::uint64_t key) {
    if (link_) link_->endpoint->detach(key);
  }

  /// Every signalled request up to `serial` has completed.
  bool has_finished(Serial serial) const { return retired_ >= serial; }
  Serial posted() const { return posted_; }
  Serial retired() const { return retired_; }
  bool has_open_update() const { return retired_ < last_update_; }
  /// That, or a read which stands for an atomic fetch.
  bool has_open_atomic() const { return has_open_update() || retired_ < last_fetch_; }
  void note_atomic_fetch() { last_fetch_ = posted_; }
  bool is_open() const { return state_ == State::open; }
  /// Since it last opened.
  bool has_been_used() const { return link_ && posted_ > link_->posted_before; }
  /// For the peer.
  bool is_waiting() const { return state_ == State::connecting || retired_ < last_signalled_; }

  /// The next request takes effect after all earlier writes and atomics.
  void fence() { is_fenced_ = true; }

 private:
  friend class SendQueue;

  struct Pending {
    Connection* connection = nullptr;
    Span bounce = {};
    void* copy_to = nullptr;
    RegistrationCache::Lease lease = {};
  };

  struct Link : Pinned {
    Link() { count(Counter::open_connections); }
    ~Link() { uncount(Counter::open_connections); }

    Serial posted_before = 0;
    std::array<Pending, kEndpointDepth> pending;
    std::unique_ptr<Endpoint> endpoint;  ///< Last, so that it lets go of memory first.
  };
  enum class State : std::uint8_t { closed, claimed, connecting, open, closing };

  ConnectionLimit::Claim claim_;
  State state_ = State::closed;
  bool is_fenced_ = false;
  Serial posted_ = 0;
  Serial retired_ = 0;
  Serial last_signalled_ = 0;
  Serial last_update_ = 0;  ///< By an atomic.
  Serial last_fetch_ = 0;
  std::unique_ptr<Link> link_;
};

/// Its user holds its lock, and asks `has_room` before each request. No other call waits. All that
/// is posted under the lock starts together, at the latest when that is released.
class SendQueue : Pinned {
 public:
  static constexpr std::size_t kMemoryBytes = 64 * kPacketBytes;

  /// `memory` has `kMemoryBytes` for bounce buffers, which a device without RDMA does not need.
  SendQueue(Device& device, Region memory, Directory& directory, ConnectionLimit& limit);

  void lock() { mutex_.lock(); }
  void unlock() {
    ring_unless_held();
    mutex_.unlock();
  }

  /// Starts what has been posted.
  void ring() {
    if (unrung_ == 0) return;
    if (has_doorbell_) queue_->ring();
    // Only now, since an atomic instruction would hold up the doorbell.
    count(Counter::work_requests, std::exchange(unrung_, 0));
    if (unrung_round_trips_ > 0) count(Counter::round_trips, std::exchange(unrung_round_trips_, 0));
    is_due_ = is_holding_ = false;
  }
  void ring_unless_held() {
    if (is_due_) ring();
  }
  /// What has been posted waits for the next request or poll, and no longer for `unlock`.
  void hold() {
    is_holding_ = unrung_ > 0;
    is_due_ = false;
  }
  bool is_holding() const { return is_holding_; }

  bool has_room(Connection& connection) {
    return (connection.is_open() || try_open(connection)) &&
           connection.posted_ - connection.retired_ < kEndpointDepth && signalled_ < kQueueDepth &&
           (!spare_.empty() || !has_rdma_) &&
           !(connection.is_fenced_ && connection.has_open_atomic());
  }

  /// The device works on the request's own memory, which `lease` may keep registered.
  Serial post_in_place(Connection& connection, Request request,
                       RegistrationCache::Lease lease = {}) {
    signal(connection, request).lease = std::move(lease);
    return post(connection, request);
  }

  /// A send or write of `head` and then `local`, which fit in a packet and are free on return.
  [[gnu::always_inline]] void post_copy(Connection& connection, Request request) {
    if (has_rdma_ && (!request.head.empty() || request.local.bytes > max_inline_)) {
      return post_joined(connection, request);
    }
    post(connection, request);
  }

  /// A request with a result of at most `kPacketBytes`, which goes to `dest` unless that is null.
  Serial post_for_result(Connection& connection, Request request, void* dest, std::size_t bytes) {
    use_bounce(connection, request, bytes).copy_to = dest;
    return post(connection, request);
  }

  /// The next request, which is a send, is the connection's last.
  static void begin_closing(Connection& connection) {
    connection.state_ = Connection::State::closing;
  }
  /// Returns true if that has now completed, and the connection is closed.
  bool finish_closing(Connection& connection);

  /// Returns whether any request has completed.
  bool poll() {
    ring();
    return signalled_ > 0 && take_completions();
  }

 private:
  /// Requests that hold nothing need a completion only to free their places in the endpoint.
  static constexpr Serial kSignalInterval = kEndpointDepth / 4;

  /// Asks for the next request's completion, and returns the record of what it holds until then.
  Connection::Pending& signal(Connection& connection, Request& request) {
    connection.last_signalled_ = connection.posted_ + 1;
    Connection::Pending& pending =
        connection.link_->pending[connection.last_signalled_ % kEndpointDepth];
    pending.connection = &connection;
    request.token = &pending;
    ++signalled_;
    return pending;
  }

  Connection::Pending& use_bounce(Connection& connection, Request& request, std::size_t bytes) {
    Connection::Pending& pending = signal(connection, request);
    request.local = pending.bounce = {spare_.back(), bytes};
    request.key = key_;
    spare_.pop_back();
    return pending;
  }

  [[gnu::always_inline]] Serial post(Connection& connection, Request& request) {
    if (!request.token &&
        (!connection.is_open() ||
         connection.posted_ + 1 - connection.last_signalled_ >= kSignalInterval)) {
      signal(connection, request);
    }
    const Serial serial = ++connection.posted_;
    connection.claim_.is_used.store(true, std::memory_order_relaxed);
    if (request.kind == Request::Kind::fetch_add || request.kind == Request::Kind::compare_swap) {
      connection.last_update_ = serial;
    }
    request.fence |= std::exchange(connection.is_fenced_, false);
    ++unrung_;
    if (request.kind >= Request::Kind::read) ++unrung_round_trips_;
    is_due_ = true;
    connection.link_->endpoint->post(request);
    return serial;
  }

  bool try_open(Connection& connection);
  void post_joined(Connection& connection, Request& request);
  bool take_completions();
  void retire_through(Connection::Pending& last);

  LightMutex mutex_;
  const bool has_rdma_;
  const bool has_doorbell_;
  const std::size_t max_inline_;
  const MemoryKey key_;
  Directory& directory_;
  ConnectionLimit& limit_;
  std::unique_ptr<Queue> queue_;
  std::vector<std::byte*> spare_;
  std::size_t signalled_ = 0;
  std::size_t unrung_ = 0;
  std::size_t unrung_round_trips_ = 0;
  bool is_due_ = false;
  bool is_holding_ = false;
};

}  // namespace farside::net
