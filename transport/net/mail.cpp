#include "transport/net/mail.hpp"

#include <algorithm>

#include "base/counters.hpp"

namespace farside::net {
namespace {

using Kind = PacketHeader::Kind;

/// A peer is busy after this many recent small messages. All counts halve once in a period.
constexpr std::uint32_t kBusy = 16;
constexpr std::uint32_t kDecayPeriod = 4096;

RingShape shape_from(const Settings& settings) {
  const std::size_t payload = std::min<std::size_t>(settings.eager_limit, 8000);
  return {std::min(settings.eager_rdma_num, 4096U),
          static_cast<std::uint32_t>(round_up(sizeof(SlotHead) + payload, 8))};
}

}  // namespace

Mail::Mail(Host& host, Device& device, RdmaPool& pool, Lane& lane, Reader& reader)
    : host_(host),
      device_(device),
      pool_(pool),
      lane_(lane),
      reader_(reader),
      shape_(shape_from(host.settings())),
      unmade_rings_(
          device.traits().has_rdma && shape_.slots > 0 ? host.settings().max_eager_rdma_peers : 0) {
}

Mail::Peer& Mail::peer(int pe) {
  Peer& found = peers_[pe];
  found.pe = pe;
  return found;
}

std::vector<int> Mail::correspondents() const {
  std::vector<int> pes;
  for (const auto& entry : peers_) pes.push_back(entry.first);
  return pes;
}

// ---- Sending ------------------------------------------------------------------------------------

bool Mail::try_send(int pe, PacketHeader header, Bytes payload) {
  Peer& to = peer(pe);
  return to.backlog.empty() && try_post(to, header, payload);
}

void Mail::send(int pe, const PacketHeader& header, Bytes payload) {
  if (try_send(pe, header, payload)) return;
  Peer& to = peer(pe);
  if (to.backlog.empty()) backlogged_.push_back(&to);
  to.backlog.push_back({header, {payload.begin(), payload.end()}});
  host_.poll_soon();
}

bool Mail::try_post(Peer& to, PacketHeader header, Bytes payload) {
  const std::lock_guard lock(lane_.mutex);
  Link& link = lane_.link_to(to.pe);
  if (!lane_.has_room(link) && !(lane_.poll() && lane_.has_room(link))) return false;
  header.source = host_.pe();
  header.sequence = ++to.sent;
  header.ring_reads = static_cast<std::uint32_t>(to.reported_reads = to.ring_reads);

  const RingShape shape = to.their_shape;
  const std::uint32_t unread = static_cast<std::uint32_t>(to.ring_writes) - to.their_reads;
  if (unread < shape.slots && shape.fits(payload.size())) {
    const std::size_t offset = shape.offset_of(to.ring_writes);
    // A message passes its checksum while bytes that match the old ones are still on their way.
    // The fence keeps them from landing on the slot's next message.
    lane_.post_copy(link,
                    {.kind = Request::Kind::write,
                     .local = {},
                     .remote = {to.their_ring.address + offset, to.their_ring.key},
                     .fence = offset == 0},
                    {bytes_of(SlotHead::of(header, payload, to.ring_writes++)), payload});
    count(Counter::eager_rdma_messages);
  } else {
    lane_.post_copy(
        link, {.kind = Request::Kind::send, .local = {}, .fence = header.kind == Kind::ring_return},
        {bytes_of(header), payload});
    count(Counter::sent_messages);
  }
  return true;
}

bool Mail::send_backlogs() {
  bool worked = false;
  std::erase_if(backlogged_, [&](Peer* to) {
    while (!to->backlog.empty() &&
           try_post(*to, to->backlog.front().header, to->backlog.front().payload)) {
      to->backlog.pop_front();
      worked = true;
    }
    return to->backlog.empty();
  });
  if (!backlogged_.empty()) host_.poll_soon();
  return worked;
}

// ---- Receiving ----------------------------------------------------------------------------------

bool Mail::poll() {
  bool worked = send_backlogs();
  // By index: a message may give a ring, or take one back.
  for (std::size_t i = 0; i < given_rings_.size(); ++i) {
    worked |= read_in_order(*given_rings_[i].first);
  }
  return worked;
}

void Mail::arrive(const PacketHeader& header, Bytes payload) {
  Peer& from = peer(header.source);
  if (header.sequence == from.received + 1) {
    handle(from, header, payload);
  } else {
    PacketReader::require(from.ring != nullptr, "is out of sequence");
    from.early.push_back({header, {payload.begin(), payload.end()}});
  }
  read_in_order(from);
}

/// Ends, since a sender that runs out of slots has to send.
bool Mail::read_in_order(Peer& from) {
  const std::uint32_t before = from.received;
  for (std::uint32_t slots_left = shape_.slots;;) {
    const std::uint32_t next = from.received + 1;
    if (!from.early.empty() && from.early.front().header.sequence == next) {
      const Kept kept = std::move(from.early.front());
      from.early.pop_front();
      handle(from, kept.header, kept.payload);
      continue;
    }
    if (!from.ring || slots_left-- == 0) break;
    const Span slot{from.ring + shape_.offset_of(from.ring_reads), shape_.slot_bytes};
    const auto message = read_slot(slot, from.pe, next, from.ring_reads, snapshot_);
    if (!message) break;
    ++from.ring_reads;
    handle(from, message->header, message->payload);
  }
  // At least 2, or credits would answer each other for ever.
  if (from.ring_reads - from.reported_reads >= std::max(2U, shape_.slots / 2)) {
    try_send(from.pe, {.kind = Kind::credit}, {});
  }
  return from.received != before;
}

void Mail::handle(Peer& from, const PacketHeader& header, Bytes payload) {
  ++from.received;
  from.their_reads = header.ring_reads;
  switch (header.kind) {
    case Kind::answer:
    case Kind::message:
      if (shape_.fits(payload.size())) note_small_message(from);
      return reader_.read(header, payload);
    case Kind::credit: return;
    case Kind::ring_offer: return accept_ring(from, PacketReader(payload).take<RingOffer>());
    case Kind::ring_recall:
      from.their_shape = {};
      return send(from.pe, {.kind = Kind::ring_return}, {});
    case Kind::ring_return: return take_ring_back(from);
    case Kind::errands: break;
  }
  PacketReader::require(false, "is of an unknown kind");
}

// ---- Who has a ring -----------------------------------------------------------------------------

void Mail::accept_ring(Peer& from, const RingOffer& offer) {
  from.their_shape = {offer.slots, offer.slot_bytes};
  PacketReader::require(
      offer.slot_bytes <= kPacketBytes && from.their_shape.bytes() <= offer.card.bytes,
      "offers an impossible ring");
  const std::lock_guard lock(lane_.mutex);
  from.their_ring = {offer.card.address, lane_.link_to(from.pe).attach(offer.card.packed_key())};
}

void Mail::note_small_message(Peer& from) {
  if (messages_until_decay_-- == 0) {
    for (auto& entry : peers_) entry.second.recent_messages /= 2;
    messages_until_decay_ = std::max(kDecayPeriod, static_cast<std::uint32_t>(peers_.size()));
  }
  if (++from.recent_messages < kBusy || from.ring) return;

  if (spare_rings_.empty() && unmade_rings_ > 0) {
    const auto made = pool_.try_allocate(shape_.bytes(), Reach::peers);
    unmade_rings_ = made ? unmade_rings_ - 1 : 0;
    if (made) spare_rings_.push_back(*made);
  }
  if (!spare_rings_.empty()) return offer_ring(from);

  const auto idlest =
      std::min_element(given_rings_.begin(), given_rings_.end(), [](const auto& a, const auto& b) {
        return a.first->recent_messages < b.first->recent_messages;
      });
  if (idlest == given_rings_.end()) return;
  // The margin keeps a ring from passing back and forth between equals.
  Peer& holder = *idlest->first;
  if (from.recent_messages >= 2 * holder.recent_messages + kBusy && !holder.is_recalled) {
    holder.is_recalled = true;
    send(holder.pe, {.kind = Kind::ring_recall}, {});
  }
}

void Mail::offer_ring(Peer& to) {
  const Region ring = spare_rings_.back();
  spare_rings_.pop_back();
  given_rings_.emplace_back(&to, ring);
  to.ring = ring.memory.base;
  const RingOffer offer{card_for(device_, ring), shape_.slots, shape_.slot_bytes};
  send(to.pe, {.kind = Kind::ring_offer}, bytes_of(offer));
}

void Mail::take_ring_back(Peer& from) {
  PacketReader::require(std::exchange(from.is_recalled, false), "returns a ring unasked");
  from.ring = nullptr;
  const auto given = std::find_if(given_rings_.begin(), given_rings_.end(),
                                  [&](const auto& entry) { return entry.first == &from; });
  spare_rings_.push_back(given->second);
  given_rings_.erase(given);
}

}  // namespace farside::net
