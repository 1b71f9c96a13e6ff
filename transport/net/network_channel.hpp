// One-sided operations and packets over one send queue, for every network.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/function_ref.hpp"
#include "base/waiting.hpp"
#include "memheap/rdma_pool.hpp"
#include "transport/net/progress_thread.hpp"
#include "transport/net/route.hpp"
#include "transport/net/watchdog.hpp"

namespace farside::shm {
class Node;
}

namespace farside::net {

/// A bit for each channel in which this thread has left work. A thread polls only those, so that
/// it does not hold up their owners. The progress thread sees to the rest.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local std::uint64_t channels_to_poll;

/// Every public call is thread safe.
class NetworkChannel final : public Channel {
 public:
  /// What a network's channels share.
  struct Shared {
    Host& host;
    Device& device;
    RdmaPool& pool;
    Progress& progress;
    Directory& directory;
    ConnectionLimit& limit;
    const Pulse& polls;       ///< Of the program's threads.
    const Pulse& operations;  ///< Of peers, as they arrive.
    bool atomics_by_device = false;
    const shm::Node* node = nullptr;
  };

  NetworkChannel(Shared& shared, std::size_t number, Region memory);

  static std::size_t max_payload(const Traits& traits) {
    return traits.max_send - sizeof(PacketHeader);
  }

  void put(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
           Buffer buffer) override;
  void put_with_signal(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
                       Buffer buffer, SymmetricAddress word, const AtomicRequest& update) override;
  void get(int pe, void* dest, SymmetricAddress source, std::size_t bytes, Buffer buffer) override;
  void put_strided(int pe, SymmetricAddress dest, const void* source,
                   const Strided& shape) override;
  void get_strided(int pe, void* dest, SymmetricAddress source, const Strided& shape) override;
  void atomic(int pe, SymmetricAddress word, const AtomicRequest& request, void* fetched,
              Buffer buffer) override;
  void fence() override;
  void fence(int pe) override;
  void flush(Completion completion) override;
  void flush(int pe, Completion completion) override;
  void expect_batch(bool expected) override;
  Ticket start_get(int pe, Span dest, Bytes descriptor, std::size_t offset) override;
  Ticket start_put(int pe, Bytes descriptor, std::size_t offset, Span source) override;
  Ticket start_flush(int pe, Completion completion) override;
  bool is_complete(int pe, Ticket ticket) override;
  void forget(int pe, SymmetricAddress exposed) override;
  /// The same for all of every peer, whose keys are then asked for anew.
  void forget_exposures();

  // None of the rest waits.

  bool try_send(int pe, std::size_t bytes, FunctionRef<void(std::byte*)> fill, Dispatch when);
  /// Each peer has few requests unanswered, and that bounds what this keeps.
  void send_urgent(int pe, const PacketHeader& header, Bytes payload = {});
  void take_reply(int pe, Bytes reply);
  void take_key(int pe, Bytes key);

  /// An empty offer ends the use of the peer's ring.
  void use_ring(int pe, Bytes offer);
  /// Sends a credit if `batch` of this PE's reads are unreported.
  void note_ring_reads(int pe, std::uint32_t theirs, std::uint32_t own, std::uint32_t batch);

  /// Sends the open packets and the backlogs, as far as it can. Returns whether anything moved.
  bool poll();
  /// Whether a backlog may be waiting for an atomic to complete.
  bool waits_for_atomic();
  /// The first peer that has been silent for too long.
  std::optional<int> find_silent_peer(Watchdog& watchdog);
  /// How many requests it has ever posted, if all have taken effect and it has no more. Otherwise
  /// it asks the peers to confirm them, for a later call.
  std::optional<Serial> count_arrived();

 private:
  /// Every private call is made under it. A wait lets go of it, so other threads may change a
  /// route meanwhile.
  using Lock = std::lock_guard<SendQueue>;

  /// An adapter works on this many requests at once.
  static constexpr unsigned kUnpackedWithRdma = 16;
  /// With more than this queued for a peer, the program waits.
  static constexpr std::size_t kMostBacklogBytes = 1 << 20;

  /// Where a small operation goes: to its target, or with a place to the target's relay.
  struct Path {
    Route& route;
    Route& target;
    unsigned place = 0;
  };

  // In network_channel.cpp.
  Route& find_route(int pe) {
    return latest_route_ && latest_pe_ == pe ? *latest_route_ : look_up_route(pe);
  }
  Route& look_up_route(int pe);
  /// For the program's next operation or message.
  Route& route_to(int pe) {
    Route& route = find_route(pe);
    if (route.relayed != 0 || route.fences_seen != fences_) catch_up(route);
    return route;
  }
  void catch_up(Route& route);
  Path path_to(int pe, SymmetricAddress address, bool may_relay) {
    if (may_relay && shared_.directory.has_relays()) return path_with_relays(pe, address);
    Route& target = route_to(pe);
    return {target, target};
  }
  Ticket start_put(const Path& path, SymmetricAddress dest, Span source, Buffer buffer);
  Ticket pack_or_queue_put(const Path& path, SymmetricAddress dest, Span source, Buffer buffer,
                           bool may_wait);
  void pack_or_queue_get(const Path& path, Span dest, SymmetricAddress source, Buffer buffer);
  void start_atomic(const Path& path, SymmetricAddress word, const AtomicRequest& request,
                    void* fetched, bool may_pack);
  bool is_by_device(const AtomicRequest& request) const {
    return shared_.atomics_by_device && request.width == sizeof(std::uint64_t);
  }
  bool can_post_now(Route& route, SymmetricAddress address, std::size_t bytes,
                    RemoteAddress& remote);
  void await_result(Route& route, Serial serial);
  void transfer(Route& route, Operation&& operation);
  Ticket start_transfer(int pe, Operation&& operation, Bytes descriptor, std::size_t offset);
  [[gnu::always_inline]] void note_unsettled(Route& route) {
    if (!std::exchange(route.is_listed_unsettled, true)) unsettled_.push_back(&route);
  }

  // In channel_completion.cpp.
  template <class Condition>
  void await(Condition condition) {
    queue_.ring();
    for (Backoff backoff(shared_.progress); !condition() && !(advance() && condition());) {
      queue_.unlock();
      backoff.pause();
      queue_.lock();
    }
  }
  void await_ticket(Route& route, Ticket ticket);
  void limit_backlog(Route& route) {
    if (route.backlog_bytes > kMostBacklogBytes) await_shorter_backlog(route);
  }
  void await_shorter_backlog(Route& route);
  void fence(Route& route);
  void flush(std::vector<Route*>& routes, bool Route::*is_listed, Completion completion);
  Ticket start_flush(Route& route, Completion completion);
  Ticket issue_ticket(Route& route, RequestNumber request);
  static bool has_completed(Route& route, Ticket ticket);
  void confirm(Route& route);

  // In channel_relays.cpp.
  Path path_with_relays(int pe, SymmetricAddress address);
  bool is_regular(Route& route);
  void end_phase();
  void join_relay(Route& route);

  // In channel_packets.cpp.
  /// Whether a small operation should wait for others. The first ones after a wait go at once.
  bool joins_run(Route& route) const {
    if (route.packet && route.run_length > route.unpacked) return true;
    if (!packs_) return false;
    if (batch_sessions_ > 0) return true;
    const bool has_polled = shared_.polls.has_beaten_since(route.polls_seen);
    if (!has_rdma_ || (!has_polled && route.run_length > 0)) {
      return joins_timed_run(route, has_polled);
    }
    // The next one goes at once too, however late it comes, so the clock can wait for that.
    route.run_time = {};
    route.run_length = 1;
    route.unpacked = kUnpackedWithRdma;
    route.resumes_stream = false;
    return false;
  }
  bool joins_timed_run(Route& route, bool has_polled) const;
  /// After a transfer that may have gone at once. Without RDMA, `close_packet` has seen to that.
  void note_unpacked(Route& route) {
    if (route.run_time == decltype(route.run_time){}) return;
    if (has_rdma_ && !route.packet && route.run_length > 0) start_gap(route);
  }
  void start_gap(Route& route);
  void hold_in_burst(Route& route, std::size_t bytes);
  PacketBuilder& packet_for(Route& route, std::size_t data_bytes, std::size_t reply_bytes);
  void add_put(const Path& path, SymmetricAddress dest, const void* source, const Strided& shape);
  void add_get(const Path& path, void* dest, SymmetricAddress source, const Strided& shape);
  void note_record(const Path& path, void* fetched, const Strided& shape);
  void dispatch(Route& route, bool may_wait);
  void close_packet(Route& route);
  void anticipate_flush(Route& route);
  void request_reply(Route& route, RequestNumber request);

  // In channel_posting.cpp.
  void submit(Route& route, Operation&& operation, bool is_urgent = false);
  void note_active(Route& route);
  void drain(Route& route);
  bool advance();
  bool advance(Route& route);
  void close_connection(Route& route);
  bool has_recalls() const { return (shared_.limit.channels_with_recalls() >> number_ & 1) != 0; }
  [[gnu::always_inline]] bool has_room(Route& route) {
    return !route.is_closing && (queue_.has_room(route.connection) || make_room(route.connection));
  }
  bool make_room(Connection& connection);
  bool start(Route& route, Operation& operation);
  void post_flush(Route& route);
  void post_packet(Route& route, PacketHeader header, Span payload, bool is_borrowed);
  std::size_t post_piece(Route& route, Operation& operation);
  bool post_atomic(Route& route, const Operation& operation);
  std::optional<RemoteAddress> locate(Route& route, SymmetricAddress address, std::size_t& bytes);

  Shared& shared_;
  const std::size_t number_;
  const bool has_rdma_;
  const bool packs_;
  const bool holds_bursts_;
  const std::size_t max_payload_;
  const std::size_t max_record_data_;
  const std::size_t largest_packed_;

  SendQueue queue_;  ///< Its lock is for all of the channel.
  std::unordered_map<int, Route> routes_;
  Route* latest_route_ = nullptr;
  int latest_pe_ = 0;
  std::vector<Route*> unsettled_;
  std::vector<Route*> mapped_;  ///< On this node, and the adapter may have atomics for them.
  std::vector<Route*> active_;  ///< They may have a backlog or an open packet.
  std::atomic<bool> is_active_{false};
  std::vector<std::unique_ptr<PacketBuilder>> spare_packets_;
  std::uint64_t fences_ = 0;
  int batch_sessions_ = 0;

  // A burst is the non-blocking transfers that follow each other to one peer.
  const Route* burst_route_ = nullptr;
  std::uint64_t burst_polls_seen_ = 0;
  std::chrono::steady_clock::time_point burst_time_;

  // A phase is what the program starts between two waits.
  std::uint64_t phase_ = 1;
  std::uint64_t polls_seen_ = 0;
  std::vector<Route*> targets_;  ///< Of its small operations.
};

}  // namespace farside::net
