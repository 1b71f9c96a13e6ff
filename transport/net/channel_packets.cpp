// A channel's packets: when records share one, and how the replies come back.
#include <algorithm>
#include <chrono>

#include "base/counters.hpp"
#include "transport/net/network_channel.hpp"

namespace farside::net {
namespace {

using namespace std::chrono_literals;

/// After a longer pause the link is idle again, whatever it is.
constexpr auto kLongestGapInRun = 100us;
/// A shorter one is no wait for a peer.
constexpr auto kShortestSpin = 2us;
/// Enough for some data and the flag behind it.
constexpr unsigned kUnpackedForFlag = 4;
constexpr std::size_t kMostSpareBytes = 1 << 20;

}  // namespace

bool NetworkChannel::joins_timed_run(Route& route, bool has_polled) const {
  const auto now = std::chrono::steady_clock::now();
  const auto last = std::exchange(route.run_time, now);
  const auto gap = has_rdma_ && last == decltype(last){} ? 0ns : now - last;
  const bool has_spun =
      shared_.operations.has_beaten_since(route.arrivals_seen) && gap > kShortestSpin;
  if (has_polled || route.run_length == 0 || has_spun || gap > kLongestGapInRun) {
    if (!has_rdma_) {
      // On TCP each costs a system call, but a program that waits by spinning on its memory would
      // leave its data and flag unsent.
      route.unpacked = has_spun && !has_polled ? kUnpackedForFlag : 1;
    } else if (has_spun) {
      route.unpacked = kUnpackedWithRdma;
    } else if (route.run_length > route.unpacked) {
      // A stream's gap may be only the time that the progress thread took to send its packet.
      route.unpacked = kUnpackedForFlag;
    }
    route.resumes_stream = !has_spun && route.run_length > 1;
    route.run_length = 0;
  }
  return ++route.run_length > route.unpacked;
}

/// The time that sending takes is no gap in the run, or a slow device would never see a packet.
void NetworkChannel::start_gap(Route& route) {
  queue_.ring_unless_held();
  route.run_time = std::chrono::steady_clock::now();
}

/// After a non-blocking transfer. The first of a burst starts at once, and the others wait for one
/// doorbell, as small operations wait for one packet.
void NetworkChannel::hold_in_burst(Route& route, std::size_t bytes) {
  // Beside the time that a longer one takes, a doorbell is nothing.
  if (!holds_bursts_ || bytes > kPacketBytes || route.has_backlog() || route.packet) return;
  const bool has_polled = shared_.polls.has_beaten_since(burst_polls_seen_);
  const bool follows = std::exchange(burst_route_, &route) == &route && !has_polled;
  if (batch_sessions_ == 0 && !(follows && queue_.is_holding())) {
    const bool starts =
        !follows || std::chrono::steady_clock::now() - burst_time_ > kLongestGapInRun;
    if (starts) queue_.ring();
    burst_time_ = std::chrono::steady_clock::now();
    if (starts) return;
  }
  queue_.hold();
  note_active(route);
}

PacketBuilder& NetworkChannel::packet_for(Route& route, std::size_t data_bytes,
                                          std::size_t reply_bytes) {
  if (route.packet && route.packet->has_room_for(data_bytes, reply_bytes)) return *route.packet;
  close_packet(route);
  if (spare_packets_.empty())
    return *(route.packet = std::make_unique<PacketBuilder>(max_payload_));
  route.packet = std::move(spare_packets_.back());
  spare_packets_.pop_back();
  return *route.packet;
}

void NetworkChannel::add_put(const Path& path, SymmetricAddress dest, const void* source,
                             const Strided& shape) {
  packet_for(path.route, shape.block_bytes * shape.blocks, 0)
      .add_put(dest, source, shape, path.place);
  note_record(path, nullptr, shape);
  // Programs count on a get seeing their own earlier put, as it does with RDMA.
  if (path.place == 0) path.route.ahead = path.route.owed;
}

void NetworkChannel::add_get(const Path& path, void* dest, SymmetricAddress source,
                             const Strided& shape) {
  packet_for(path.route, 0, shape.block_bytes * shape.blocks).add_get(source, shape, path.place);
  note_record(path, dest, shape);
}

void NetworkChannel::note_record(const Path& path, void* fetched, const Strided& shape) {
  Route& route = path.route;
  route.owed = route.requests + 1;
  if (path.place > 0) path.target.relayed = route.owed;
  if (fetched) route.fetches.push({route.last_fetch = route.owed, fetched, shape});
  if (!fetched) ++route.updates;
  note_unsettled(route);
}

/// A program that has flushed a lone update is likely to flush the next one too. If the update asks
/// for the reply, that flush needs no packet of its own.
void NetworkChannel::anticipate_flush(Route& route) {
  if (route.had_lone_update && route.updates == 1 && !has_rdma_) request_reply(route, route.owed);
}

/// A packet that could not leave now stays open, and so gathers more.
void NetworkChannel::dispatch(Route& route, bool may_wait) {
  if (may_wait) count(Counter::packed_operations);
  if (!may_wait && !route.has_backlog() && has_room(route)) close_packet(route);
  if (route.packet) note_active(route);
}

void NetworkChannel::close_packet(Route& route) {
  if (!route.packet) return;
  PacketBuilder& packet = *spare_packets_.emplace_back(std::move(route.packet));
  if ((packet.flags & PacketHeader::kIsRequest) != 0) ++route.requests;
  submit(route, {.kind = Operation::Kind::send,
                 .local = packet.bytes(),
                 .copies = true,
                 .header = {.flags = packet.flags}});
  packet.clear();
  if (spare_packets_.size() * max_payload_ > kMostSpareBytes) spare_packets_.pop_back();
  if (route.run_length > 0) start_gap(route);
}

void NetworkChannel::request_reply(Route& route, RequestNumber request) {
  if (request <= route.requests) return;
  (route.packet ? *route.packet : packet_for(route, 0, 0)).flags |=
      PacketHeader::kIsRequest | PacketHeader::kWakes | PacketHeader::kHasOperations;
  close_packet(route);
}

bool NetworkChannel::try_send(int pe, std::size_t bytes, FunctionRef<void(std::byte*)> fill,
                              Dispatch when) {
  const Lock lock(queue_);
  Route& route = route_to(pe);
  if (route.packet && !route.packet->has_room_for(bytes, 0) && route.has_backlog()) {
    advance(route);
    if (route.has_backlog()) return false;
  }
  const bool may_wait = when == Dispatch::packed && bytes <= largest_packed_ && joins_run(route);
  PacketBuilder& packet = packet_for(route, bytes, 0);
  fill(packet.add_message(bytes));
  if (when == Dispatch::waking) packet.flags |= PacketHeader::kWakes;
  dispatch(route, may_wait);
  return true;
}

void NetworkChannel::send_urgent(int pe, const PacketHeader& header, Bytes payload) {
  const Lock lock(queue_);
  submit(find_route(pe),
         {.kind = Operation::Kind::send,
          .local = span_of(payload.data(), payload.size()),
          .copies = true,
          .header = header},
         true);
}

void NetworkChannel::take_reply(int pe, Bytes reply) {
  const Lock lock(queue_);
  const auto found = routes_.find(pe);
  PacketReader::require(
      found != routes_.end() && found->second.replies < found->second.posted_requests,
      "replies to no request");
  Route& route = found->second;
  ++route.replies;
  PacketReader reader(reply);
  for (; !route.fetches.empty() && route.fetches.front().request == route.replies;
       route.fetches.pop()) {
    auto& [request, dest, shape] = route.fetches.front();
    shape.source_stride = static_cast<std::ptrdiff_t>(shape.block_bytes);
    copy_strided(dest, reader.take(shape.block_bytes * shape.blocks).data(), shape);
  }
  PacketReader::require(reader.rest().empty(), "has a reply of the wrong length");
  if (route.has_backlog()) advance(route);
}

void NetworkChannel::use_ring(int pe, Bytes offer) {
  const Lock lock(queue_);
  Route& route = find_route(pe);
  route.ring.shape = {};
  if (offer.empty()) return;
  PacketReader reader(offer);
  const auto [address, slots, slot_bytes] = reader.take<RingOffer>();
  PacketReader::require(has_rdma_ && slot_bytes <= kPacketBytes, "offers an impossible ring");
  route.ring.shape = {slots, slot_bytes};
  // The peer has had the last ring back, and so all the writes to it.
  if (route.ring.start.address != 0) route.connection.detach(route.ring.start.key);
  route.ring.start = {address, route.connection.attach(reader.rest())};
}

void NetworkChannel::note_ring_reads(int pe, std::uint32_t theirs, std::uint32_t own,
                                     std::uint32_t batch) {
  const Lock lock(queue_);
  Route& route = find_route(pe);
  route.ring.their_reads = theirs;
  route.ring.own_reads = own;
  if (own - route.ring.reported_reads < batch) return;
  route.ring.reported_reads = own;
  submit(route, {.kind = Operation::Kind::send, .header = {.kind = PacketHeader::Kind::credit}},
         true);
}

}  // namespace farside::net
