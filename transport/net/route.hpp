// What one channel knows about one peer.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "transport/net/eager_ring.hpp"
#include "transport/net/fifo.hpp"
#include "transport/net/records.hpp"
#include "transport/net/send_queue.hpp"

namespace farside::net {

/// Counts a route's request packets from 1. Their replies come in order.
using RequestNumber = std::uint64_t;

/// Work for the device. What cannot start yet, for want of a connection, a key, a reply or room,
/// waits in its route's backlog.
struct Operation {
  enum class Kind : std::uint8_t { send, write, read, atomic, fence, flush, ticket, join };

  Kind kind;
  Span local = {};      ///< What is left of it. For an atomic, where the earlier value goes.
  bool copies = false;  ///< `local` is free as soon as the operation is submitted.
  bool is_for_message = false;  ///< So no flush owes it, and a short `local` is registered too.
  SymmetricAddress remote{Segment::heap, 0};
  std::optional<RemoteAddress> attached = {};  ///< From a descriptor, in place of `remote`.
  std::string packed_key = {};                 ///< Of that, until the operation has started.
  RequestNumber after = 0;                     ///< Whose reply it starts, or a ticket ends, after.
  PacketHeader header = {};
  AtomicRequest atomic = {};
  std::vector<std::byte> copy = {};
};

/// A peer has two paths: RDMA, which its device does, and records, which its processor does. A
/// fence on the connection puts a record after RDMA. Only a reply puts RDMA after a record.
struct Route : Pinned {
  struct RemoteRegion : RegionKey {
    bool holds(SymmetricAddress wanted) const {
      return first.segment == wanted.segment && offset_of(wanted) < bytes;
    }
    std::uint64_t offset_of(SymmetricAddress wanted) const {
      return std::uint64_t{wanted.offset} - std::uint64_t{first.offset};
    }

    std::uint64_t key = 0;
  };
  static std::pair<Segment, std::uint64_t> order_of(SymmetricAddress address) {
    return {Segment{address.segment}, std::uint64_t{address.offset}};
  }
  /// Where a part of a reply goes.
  struct Fetch {
    RequestNumber request;
    void* dest;
    Strided shape;
  };
  /// What a ticket waits for, and the key that it then lets go of.
  struct Milestone {
    Serial serial;
    RequestNumber request;
    std::optional<std::uint64_t> key;
  };

  Route(int pe, std::size_t channel) : connection(pe, channel) {}

  bool has_backlog() const { return !backlog.empty() || !urgent.empty(); }
  bool awaits_peer() const {
    return replies < posted_requests || awaited_key || connection.is_waiting();
  }
  bool is_settled() const {
    return backlog.empty() && !has_unflushed_writes && connection.has_finished(last_direct) &&
           replies >= owed;
  }

  /// Whether RDMA that is started now would pass nothing that it must follow.
  bool is_clear() const { return !has_backlog() && replies >= ahead; }
  /// Null until the peer has given its key.
  const RemoteRegion* region_of(SymmetricAddress address) {
    if (latest_region.holds(address)) [[likely]] {
      return &latest_region;
    }
    return look_up(address);
  }
  [[gnu::noinline]] const RemoteRegion* look_up(SymmetricAddress address) {
    const auto after = regions.upper_bound(order_of(address));
    if (after == regions.begin() || !std::prev(after)->second.holds(address)) return nullptr;
    return &(latest_region = std::prev(after)->second);
  }
  void note_write(RemoteAddress remote) {
    has_unflushed_writes = true;
    last_written = remote;
    unconfirmed = connection.posted();
  }

  Connection connection;
  bool is_recalled = false;  ///< The connection is to be closed.
  bool is_closing = false;   ///< It has had its last turn.
  /// The last write or packet, unless a reply or a completion is going to show that it has arrived.
  Serial unconfirmed = 0;
  std::uint64_t fences_seen = 0;
  bool is_listed_unsettled = false;
  bool is_listed_mapped = false;
  bool is_listed_active = false;

  Fifo<Operation> backlog;
  Fifo<Operation> urgent;  ///< Packets that a backlog may wait for, and that therefore pass it.
  std::size_t backlog_bytes = 0;
  Ticket tickets = 0;
  Ticket completed = 0;
  Fifo<Milestone> milestones;

  // RDMA.
  /// By their first addresses. No two overlap.
  std::map<std::pair<Segment, std::uint64_t>, RemoteRegion> regions;
  RemoteRegion latest_region;  ///< A copy of the one that was used last, or empty.
  std::optional<SymmetricAddress> awaited_key;
  std::optional<std::uint64_t> message_key;  ///< For the next ticket to let go of.
  Serial last_direct = 0;                    ///< That a flush must see completed.
  bool has_unflushed_writes = false;
  RemoteAddress last_written;
  std::size_t left_to_copy = 0;  ///< Before the cache, which has refused, is asked again.
  Serial swap_attempt = 0;       ///< Of the compare-swap loop at the front of the backlog.
  std::uint64_t swap_guess = 0;
  std::uint64_t swap_result = 0;

  // Records.
  std::unique_ptr<PacketBuilder> packet;  ///< The open one, which follows the whole backlog.
  RequestNumber requests = 0;
  RequestNumber posted_requests = 0;
  RequestNumber replies = 0;
  RequestNumber owed = 0;        ///< Its reply shows that all operations in records are done.
  RequestNumber ahead = 0;       ///< No new RDMA may start before its reply.
  RequestNumber last_fetch = 0;  ///< The last whose reply has data.
  std::uint64_t updates = 0;     ///< The records since the last flush that fetch nothing.
  bool had_lone_update = false;  ///< The last flush of any was for just one.
  Fifo<Fetch> fetches;
  RingWriter ring;

  // The peer's relay. A `join` in the backlog waits for its reply.
  Route* relay = nullptr;
  RequestNumber relayed = 0;   ///< The relay's, whose reply shows that what it was given is done.
  std::uint64_t phase = 0;     ///< The last with a small operation on the peer.
  unsigned narrow_phases = 0;  ///< How many of those in a row had few other targets.

  // The run of small operations that the program is making.
  unsigned run_length = 0;
  unsigned unpacked = 0;        ///< How many of them go at once.
  bool resumes_stream = false;  ///< Only a pause parts it from a run of several.
  std::uint64_t polls_seen = 0;
  std::uint64_t arrivals_seen = 0;
  std::chrono::steady_clock::time_point run_time;  ///< Zero if the clock was not read.
};

}  // namespace farside::net
