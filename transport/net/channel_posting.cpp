// How a channel's operations become the device's requests: at once, or from a backlog.
#include <algorithm>
#include <bit>

#include "base/counters.hpp"
#include "base/diagnostics.hpp"
#include "transport/net/network_channel.hpp"

namespace farside::net {
namespace {

using Kind = Operation::Kind;

/// From here, copying is dearer than asking the registration cache.
constexpr std::size_t kSmallestCached = 8 * kPacketBytes;
/// When the cache has no room, this much is copied before it is asked again.
constexpr std::size_t kCopiedAfterRefusal = 32 * kPacketBytes;
/// It bounds the replies that a peer has to keep.
constexpr RequestNumber kMostUnanswered = 32;

/// Idle PEs that confirm even their replies keep asking each other, and so notice a peer that
/// falls silent. But a verdict of deadlock needs the network to come to rest.
bool needs_confirming(const PacketHeader& header, const Settings& settings) {
  return settings.check != CheckLevel::full ||
         (header.kind != PacketHeader::Kind::reply && header.kind != PacketHeader::Kind::credit);
}

/// On AMD's Zen 3 the kernel copies ten times more slowly to a place that is up to 31 bytes
/// further into its page than the source. A socket's short header does just that to a buffer that
/// starts a page. So such a put's first bytes travel in the head, up to an aligned word.
std::size_t lead_of(Span piece, SymmetricAddress dest) {
  constexpr std::size_t kLongestLead = kHeadBytes - sizeof(PacketHeader);
  const bool starts_page = Span{}.offset_of(piece.base) % 4096 < 16;
  return starts_page && piece.bytes > kLongestLead ? kLongestLead - dest.offset % 8 : 0;
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t channels_to_poll = 0;

// ---- The backlog --------------------------------------------------------------------------------

void NetworkChannel::submit(Route& route, Operation&& operation, bool is_urgent) {
  // A program that only starts operations must not leave its backlog to the progress thread.
  if (!is_urgent && route.has_backlog() && queue_.poll()) drain(route);
  if ((is_urgent ? route.urgent.empty() : !route.has_backlog()) && start(route, operation)) return;
  if (operation.copies) {
    operation.copy.assign(operation.local.base, operation.local.end());
    operation.local.base = operation.copy.data();
  }
  route.backlog_bytes += sizeof operation + operation.copy.size();
  (is_urgent ? route.urgent : route.backlog).push(std::move(operation));
  note_active(route);
}

void NetworkChannel::note_active(Route& route) {
  channels_to_poll |= std::uint64_t{1} << number_;
  if (std::exchange(route.is_listed_active, true)) return;
  active_.push_back(&route);
  is_active_ = true;
  shared_.host.poll_soon();
}

bool NetworkChannel::poll() {
  if (!is_active_ && !has_recalls()) {
    channels_to_poll &= ~(std::uint64_t{1} << number_);
    return false;
  }
  const Lock lock(queue_);
  return advance();
}

bool NetworkChannel::advance() {
  bool has_moved = queue_.poll();
  if (has_recalls()) {
    for (const int pe : shared_.limit.take_recalls(number_)) {
      Route& route = routes_.at(pe);
      route.is_recalled = true;
      note_active(route);
    }
  }
  if (active_.empty()) return has_moved;
  std::erase_if(active_, [&](Route* route) {
    has_moved |= advance(*route);
    return !(route->is_listed_active = route->has_backlog() || route->packet || route->is_recalled);
  });
  is_active_ = !active_.empty();
  if (!active_.empty()) shared_.host.poll_soon();
  return has_moved;
}

void NetworkChannel::drain(Route& route) {
  for (Fifo<Operation>* fifo : {&route.urgent, &route.backlog}) {
    for (; !fifo->empty() && start(route, fifo->front()); fifo->pop()) {
      route.backlog_bytes -= sizeof(Operation) + std::exchange(fifo->front().copy, {}).size();
    }
  }
}

bool NetworkChannel::waits_for_atomic() {
  if (!is_active_ || !shared_.atomics_by_device) return false;
  const Lock lock(queue_);
  return std::ranges::any_of(active_, [](Route* route) {
    return route->has_backlog() && route->connection.has_open_atomic();
  });
}

bool NetworkChannel::advance(Route& route) {
  const Serial posted = route.connection.posted();
  const std::size_t queued = route.backlog_bytes;
  if (route.is_recalled) has_room(route);  // It may have to open before it can close.
  drain(route);
  if (route.packet && !route.has_backlog() && has_room(route)) close_packet(route);
  if (route.is_recalled) close_connection(route);
  return route.connection.posted() != posted || route.backlog_bytes < queued;
}

/// The backlog has had its turn, so a connection that is recalled as it opens still does some work.
void NetworkChannel::close_connection(Route& route) {
  if (queue_.finish_closing(route.connection)) {
    route.is_recalled = route.is_closing = false;
    return;
  }
  if (!route.connection.is_open()) return;
  if (!route.connection.has_been_used() && !queue_.has_room(route.connection)) return;
  route.is_closing = true;
  // Or the next quiet would have to connect again.
  if (route.has_unflushed_writes && queue_.has_room(route.connection)) post_flush(route);
  if (!queue_.has_room(route.connection)) return;
  SendQueue::begin_closing(route.connection);
  post_packet(route, {.kind = PacketHeader::Kind::credit, .flags = PacketHeader::kWakes}, {},
              false);
}

bool NetworkChannel::make_room(Connection& connection) {
  return connection.is_open() && queue_.poll() && queue_.has_room(connection);
}

/// Does as much as it can, and returns whether that was all.
bool NetworkChannel::start(Route& route, Operation& operation) {
  Connection& connection = route.connection;
  if (operation.kind == Kind::join) return route.relay->replies >= operation.after;
  if (operation.kind != Kind::ticket && route.replies < operation.after) return false;
  switch (operation.kind) {
    case Kind::send: {
      const bool is_request = (operation.header.flags & PacketHeader::kIsRequest) != 0;
      if (is_request && route.posted_requests - route.replies >= kMostUnanswered) return false;
      if (!has_room(route)) return false;
      post_packet(route, operation.header, operation.local, false);
      if (!is_request) {
        if (needs_confirming(operation.header, shared_.host.settings())) {
          route.unconfirmed = connection.posted();
        }
        return true;
      }
      ++route.posted_requests;
      if (!route.has_unflushed_writes) route.unconfirmed = 0;
      count(Counter::round_trips);
      return true;
    }
    case Kind::write:
    case Kind::read:
      while (operation.local.bytes > 0) {
        const std::size_t bytes =
            !route.awaited_key && has_room(route) ? post_piece(route, operation) : 0;
        if (bytes == 0) return false;
        operation.local = {operation.local.base + bytes, operation.local.bytes - bytes};
        operation.remote = operation.remote + bytes;
        if (operation.attached) operation.attached->address += bytes;
      }
      route.left_to_copy = 0;
      return true;
    case Kind::atomic: return post_atomic(route, operation);
    case Kind::fence:
      if (route.has_unflushed_writes || !connection.has_finished(route.last_direct)) {
        connection.fence();
      }
      return true;
    case Kind::flush:
      if (!route.has_unflushed_writes) return true;
      if (!has_room(route)) return false;
      post_flush(route);
      return true;
    case Kind::ticket:
      route.milestones.push(
          {route.last_direct, operation.after, std::exchange(route.message_key, std::nullopt)});
      return true;
    case Kind::join: break;
  }
  __builtin_unreachable();
}

// ---- Requests -----------------------------------------------------------------------------------

void NetworkChannel::post_flush(Route& route) {
  route.has_unflushed_writes = false;
  route.last_direct = queue_.post_for_result(
      route.connection, {.kind = Request::Kind::flush, .local = {}, .remote = route.last_written},
      nullptr, 1);
}

void NetworkChannel::post_packet(Route& route, PacketHeader header, Span payload,
                                 bool is_borrowed) {
  RingWriter& ring = route.ring;
  header.source = shared_.host.pe();
  header.channel = static_cast<std::uint16_t>(number_);
  header.sequence = ++ring.sequence;
  header.ring_reads = ring.reported_reads = ring.own_reads;

  if ((header.flags & PacketHeader::kWakes) == 0 && ring.has_slot_for(payload.bytes)) {
    const std::size_t offset = ring.shape.offset_of(ring.writes);
    const SlotHead head = SlotHead::of(header, {payload.base, payload.bytes}, ring.writes++);
    // A message passes its checksum while bytes that match the old ones are still on their way.
    // The fence keeps them from landing on the slot's next message.
    queue_.post_copy(route.connection, {.kind = Request::Kind::write,
                                        .local = payload,
                                        .remote = {ring.start.address + offset, ring.start.key},
                                        .fence = offset == 0,
                                        .head = bytes_of(head)});
    return count(Counter::eager_rdma_messages);
  }
  struct {
    PacketHeader header;
    std::array<std::byte, kHeadBytes - sizeof(PacketHeader)> lead;
  } head{header, {}};
  const std::size_t lead = header.kind == PacketHeader::Kind::put
                               ? lead_of(payload, std::bit_cast<SymmetricAddress>(header.tag))
                               : 0;
  std::copy_n(payload.base, lead, head.lead.begin());
  const Request send{.kind = Request::Kind::send,
                     .local = {payload.base + lead, payload.bytes - lead},
                     .fence = header.kind == PacketHeader::Kind::ring_return,
                     .head = bytes_of(head).first(sizeof header + lead),
                     .is_borrowed = is_borrowed};
  if (is_borrowed) {
    route.last_direct = queue_.post_in_place(route.connection, send);
  } else {
    queue_.post_copy(route.connection, send);
  }
  if ((header.flags & PacketHeader::kHasOperations) == 0) count(Counter::sent_messages);
}

/// Returns how much of the transfer it has posted, which is nothing while it lacks a key.
std::size_t NetworkChannel::post_piece(Route& route, Operation& operation) {
  const Span rest = operation.local;
  if (!has_rdma_) {
    // Pieces of one length, since a short last one would cost a system call as well.
    const std::size_t most = shared_.device.traits().max_transfer - sizeof(PacketHeader);
    const std::size_t pieces = (rest.bytes + most - 1) / most;
    std::size_t bytes = rest.bytes;
    // An aligned word is not cut.
    if (pieces > 1)
      bytes = rest.bytes / pieces - (operation.remote.offset + rest.bytes / pieces) % 8;
    post_packet(route,
                {.tag = std::bit_cast<std::uint64_t>(operation.remote),
                 .kind = PacketHeader::Kind::put,
                 .flags = PacketHeader::kWakes | PacketHeader::kHasOperations},
                {rest.base, bytes}, !operation.copies);
    route.unconfirmed = route.connection.posted();
    return bytes;
  }

  if (!operation.packed_key.empty()) {
    const std::string packed = std::exchange(operation.packed_key, {});
    route.message_key = operation.attached.value().key =
        route.connection.attach(std::as_bytes(std::span(packed)));
  }
  std::size_t bytes = std::min(rest.bytes, shared_.device.traits().max_transfer);
  const auto remote =
      operation.attached ? operation.attached : locate(route, operation.remote, bytes);
  if (!remote) return 0;

  std::optional<Region> region;
  RegistrationCache::Lease lease;
  if (!operation.copies) region = shared_.pool.region_holding(rest.base);
  if (!region && route.left_to_copy == 0 &&
      rest.bytes >= (operation.is_for_message ? kPacketBytes : kSmallestCached)) {
    lease = shared_.pool.cache().acquire(rest);
    if (lease) region = *lease;
    if (!lease) route.left_to_copy = kCopiedAfterRefusal;
  }
  bytes = std::min(bytes, region ? rest.offset_of(region->memory.end()) : kPacketBytes);
  route.left_to_copy -= std::min(route.left_to_copy, bytes);

  const bool writes = operation.kind == Kind::write;
  const Request request{writes ? Request::Kind::write : Request::Kind::read,
                        {rest.base, bytes},
                        region ? region->key : nullptr,
                        *remote};
  if (region) {
    route.last_direct = queue_.post_in_place(route.connection, request, std::move(lease));
  } else if (writes) {
    queue_.post_copy(route.connection, request);
  } else {
    route.last_direct = queue_.post_for_result(route.connection, request, rest.base, bytes);
  }
  if (writes) route.note_write(*remote);
  return bytes;
}

bool NetworkChannel::post_atomic(Route& route, const Operation& operation) {
  const AtomicRequest& request = operation.atomic;
  void* fetched = operation.local.base;
  if (route.swap_attempt != 0) {
    if (!route.connection.has_finished(route.swap_attempt)) return false;
    route.swap_attempt = 0;
    if (std::exchange(route.swap_guess, route.swap_result) == route.swap_result) {
      if (fetched) store_fetched(fetched, route.swap_result, request.width);
      apply_atomic(request, &route.swap_guess);  // The next loop is likely on the same word.
      return true;
    }
  }
  const AtomicOp op = request.op;
  // A fetch is a read, since adding 0 could undo a signal that a processor has just set. And a read
  // could overtake an atomic.
  if (op == AtomicOp::fetch && route.connection.has_open_update()) return false;
  if (route.awaited_key || !has_room(route)) return false;
  std::size_t bytes = request.width;
  const auto remote = locate(route, operation.remote, bytes);
  if (!remote) return false;
  const auto post = [&](Request::Kind kind, std::uint64_t operand, std::uint64_t expected,
                        void* result) {
    return route.last_direct = queue_.post_for_result(
               route.connection, {kind, {}, nullptr, *remote, operand, expected}, result, bytes);
  };

  if (op == AtomicOp::fetch) {
    post(Request::Kind::read, 0, 0, fetched);
    route.connection.note_atomic_fetch();
    return true;
  }
  if (op == AtomicOp::add || op == AtomicOp::compare_swap) {
    post(op == AtomicOp::add ? Request::Kind::fetch_add : Request::Kind::compare_swap,
         request.operand, request.expected, fetched);
    return true;
  }
  // An adapter has no other atomic, and a write would not be atomic with these.
  std::uint64_t wanted = route.swap_guess;
  apply_atomic(request, &wanted);
  route.swap_attempt =
      post(Request::Kind::compare_swap, wanted, route.swap_guess, &route.swap_result);
  return false;
}

// ---- Keys ---------------------------------------------------------------------------------------

/// Cuts `bytes` at the end of the region. Without the region's key, it asks for that, for which the
/// connection must have room.
std::optional<RemoteAddress> NetworkChannel::locate(Route& route, SymmetricAddress address,
                                                    std::size_t& bytes) {
  if (const Route::RemoteRegion* region = route.region_of(address)) {
    const std::size_t offset = region->offset_of(address);
    bytes = std::min(bytes, region->bytes - offset);
    return RemoteAddress{region->address + offset, region->key};
  }
  route.awaited_key = address;
  post_packet(route,
              {.tag = std::bit_cast<std::uint64_t>(address),
               .kind = PacketHeader::Kind::key_request,
               .flags = PacketHeader::kWakes | PacketHeader::kHasOperations},
              {}, false);
  count(Counter::round_trips);
  return std::nullopt;
}

void NetworkChannel::take_key(int pe, Bytes key) {
  const Lock lock(queue_);
  const auto found = routes_.find(pe);
  PacketReader::require(found != routes_.end() && found->second.awaited_key,
                        "replies to no request");
  Route& route = found->second;
  const SymmetricAddress address = *std::exchange(route.awaited_key, std::nullopt);
  PacketReader reader(key);
  Route::RemoteRegion region{reader.take<RegionKey>()};
  if (!region.holds(address)) {
    fatal("network",
          "PE %d has no symmetric memory at offset %#zx of its %s.\nUse only memory that all PEs "
          "have allocated.",
          pe, std::size_t{address.offset},
          address.segment == Segment::heap      ? "heap"
          : address.segment == Segment::exposed ? "windows"
                                                : "global variables");
  }
  region.key = route.connection.attach(reader.rest());
  route.regions.emplace(Route::order_of(region.first), region);
  advance(route);
}

}  // namespace farside::net
