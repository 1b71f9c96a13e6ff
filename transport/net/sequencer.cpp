#include "transport/net/sequencer.hpp"

#include <algorithm>

namespace farside::net {
namespace {

using Kind = PacketHeader::Kind;

/// A peer is busy after this many recent small messages. All counts halve once in a period.
constexpr std::uint32_t kBusy = 16;
constexpr std::uint32_t kDecayPeriod = 4096;

RingShape shape_from(const Settings& settings) {
  const std::size_t payload = std::min<std::size_t>(settings.eager_limit, 8000);
  return {std::min(settings.eager_rdma_num, 4096U),
          static_cast<std::uint32_t>(round_up(sizeof(SlotHead) + sizeof(Record) + payload, 8))};
}

}  // namespace

Sequencer::Sequencer(NetworkChannel::Shared& shared, NetworkChannel& first, Handler& handler)
    : shared_(shared),
      first_(first),
      handler_(handler),
      shape_(shape_from(shared.host.settings())),
      unmade_rings_(shared.device.traits().has_rdma && shape_.slots > 0
                        ? shared.host.settings().max_eager_rdma_peers
                        : 0) {}

bool Sequencer::read_rings() {
  bool worked = false;
  // By index: a packet may give a ring, or take one back.
  for (std::size_t i = 0; i < given_rings_.size(); ++i) {
    worked |= read_in_order(*given_rings_[i].first);
  }
  return worked;
}

void Sequencer::arrive(const PacketHeader& header, Bytes payload) {
  if (header.channel != 0) {
    return header.kind == Kind::credit ? void() : handler_.handle(header, payload);
  }
  Peer& from = peers_[header.source];
  from.pe = header.source;
  if (header.sequence == from.received + 1) {
    take(from, header, payload, false);
  } else {
    PacketReader::require(from.ring != nullptr, "is out of sequence");
    from.early.push({header, {payload.begin(), payload.end()}});
  }
  read_in_order(from);
}

/// Ends, since a sender that runs out of slots has to send.
bool Sequencer::read_in_order(Peer& from) {
  const std::uint32_t before = from.received;
  for (std::uint32_t slots_left = shape_.slots;;) {
    const std::uint32_t next = from.received + 1;
    if (!from.early.empty() && from.early.front().header.sequence == next) {
      const Kept kept = std::move(from.early.front());
      from.early.pop();
      take(from, kept.header, kept.payload, false);
      continue;
    }
    if (!from.ring || slots_left-- == 0) break;
    const Span slot{from.ring + shape_.offset_of(from.ring_reads), shape_.slot_bytes};
    const auto message = read_slot(slot, from.pe, next, from.ring_reads, snapshot_);
    if (!message) break;
    ++from.ring_reads;
    take(from, message->header, message->payload, true);
  }
  // The write that they wait for will wake nobody.
  if (!from.early.empty()) shared_.host.poll_soon();
  return from.received != before;
}

void Sequencer::take(Peer& from, const PacketHeader& header, Bytes payload, bool is_from_ring) {
  ++from.received;
  if (std::exchange(from.their_reads, header.ring_reads) != header.ring_reads || is_from_ring) {
    // At least 2, or credits would answer each other for ever.
    first_.note_ring_reads(from.pe, from.their_reads, static_cast<std::uint32_t>(from.ring_reads),
                           std::max(2U, shape_.slots / 2));
  }
  switch (header.kind) {
    case Kind::credit: return;
    case Kind::ring_offer: return first_.use_ring(from.pe, payload);
    case Kind::ring_recall:
      first_.use_ring(from.pe, {});
      return first_.send_urgent(from.pe, {.kind = Kind::ring_return});
    case Kind::ring_return: return take_ring_back(from);
    default:
      if ((header.flags & PacketHeader::kWakes) == 0 && shape_.fits(payload.size())) {
        note_small_message(from);
      }
      return handler_.handle(header, payload);
  }
}

// ---- Who has a ring -----------------------------------------------------------------------------

void Sequencer::note_small_message(Peer& from) {
  if (messages_until_decay_-- == 0) {
    for (auto& entry : peers_) entry.second.recent_messages /= 2;
    messages_until_decay_ = std::max(kDecayPeriod, static_cast<std::uint32_t>(peers_.size()));
  }
  if (++from.recent_messages < kBusy || from.ring) return;

  if (spare_rings_.empty() && unmade_rings_ > 0) {
    const auto made = shared_.pool.try_allocate(shape_.bytes(), Reach::peers);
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
    first_.send_urgent(holder.pe, {.kind = Kind::ring_recall});
  }
}

void Sequencer::offer_ring(Peer& to) {
  const Region ring = spare_rings_.back();
  spare_rings_.pop_back();
  given_rings_.emplace_back(&to, ring);
  to.ring = ring.memory.base;
  const std::string offer =
      with_key(RingOffer{Span{}.offset_of(to.ring), shape_.slots, shape_.slot_bytes},
               shared_.device, ring.key);
  first_.send_urgent(to.pe, {.kind = Kind::ring_offer}, std::as_bytes(std::span(offer)));
}

void Sequencer::take_ring_back(Peer& from) {
  PacketReader::require(std::exchange(from.is_recalled, false), "returns a ring unasked");
  from.ring = nullptr;
  const auto given = std::find_if(given_rings_.begin(), given_rings_.end(),
                                  [&](const auto& entry) { return entry.first == &from; });
  spare_rings_.push_back(given->second);
  given_rings_.erase(given);
}

}  // namespace farside::net
