#include "transport/net/lane.hpp"

#include <algorithm>
#include <utility>

#include "base/counters.hpp"

namespace farside::net {
namespace {

constexpr std::size_t kLargestInline = 512;

/// Requests that hold nothing need a completion only to free their places in the endpoint.
constexpr Ticket kSignalInterval = kEndpointDepth / 4;

void join(std::byte* dest, std::initializer_list<Bytes> pieces) {
  for (const Bytes piece : pieces) dest = std::copy(piece.begin(), piece.end(), dest);
}

}  // namespace

Lane::Lane(Device& device, Region memory, CardOf card_of)
    : max_inline_(std::min(device.traits().max_inline, kLargestInline)),
      key_(memory.key),
      card_of_(std::move(card_of)),
      queue_(device.open_queue()) {
  for (std::size_t i = 0; i < kBounceBuffers; ++i) {
    spare_.push_back(memory.memory.base + i * kPacketBytes);
  }
}

Link& Lane::link_to(int pe) {
  if (const auto found = links_.find(pe); found != links_.end()) return found->second;
  count(Counter::connections);
  return links_.try_emplace(pe, pe, queue_->connect(pe, card_of_(pe))).first->second;
}

Ticket Lane::post(Link& link, Request& request, Link::Pending holds) {
  const Ticket ticket = ++link.posted_;
  if (request.key || ticket - link.last_signalled_ >= kSignalInterval) {
    Link::Pending& pending = link.pending_[ticket % kEndpointDepth];
    pending = std::move(holds);
    pending.link = &link;
    request.token = &pending;
    link.last_signalled_ = ticket;
    ++signalled_;
  }
  if (request.kind == Request::Kind::fetch_add || request.kind == Request::Kind::compare_swap) {
    link.last_atomic_ = ticket;
  }
  request.fence |= std::exchange(link.is_fenced_, false);
  link.endpoint_->post(request);
  count(Counter::work_requests);
  if (request.kind >= Request::Kind::read) count(Counter::round_trips);
  return ticket;
}

Span Lane::take_bounce(std::size_t bytes) {
  const Span bounce{spare_.back(), bytes};
  spare_.pop_back();
  return bounce;
}

Ticket Lane::post_in_place(Link& link, Request request, RegistrationCache::Lease lease) {
  return post(link, request, {.lease = std::move(lease)});
}

void Lane::post_copy(Link& link, Request request, std::initializer_list<Bytes> pieces) {
  std::size_t bytes = 0;
  for (const Bytes piece : pieces) bytes += piece.size();
  if (bytes <= max_inline_) {
    std::array<std::byte, kLargestInline> joined;
    join(joined.data(), pieces);
    request.local = {joined.data(), bytes};
    post(link, request, {});
  } else {
    request.local = take_bounce(bytes);
    request.key = key_;
    join(request.local.base, pieces);
    post(link, request, {.bounce = request.local});
  }
}

Ticket Lane::post_for_result(Link& link, Request request, void* dest, std::size_t bytes) {
  request.local = take_bounce(bytes);
  request.key = key_;
  return post(link, request, {.bounce = request.local, .copy_to = dest});
}

bool Lane::poll() {
  if (signalled_ == 0) return false;
  std::array<void*, 16> tokens;
  const std::size_t completed = queue_->poll(tokens);
  for (void* token : std::span(tokens).first(completed)) {
    retire_through(*static_cast<Link::Pending*>(token));
  }
  return completed > 0;
}

/// The requests between two signalled ones hold nothing.
void Lane::retire_through(Link::Pending& last) {
  Link& link = *last.link;
  while (&link.pending_[++link.retired_ % kEndpointDepth] != &last) continue;
  if (last.copy_to) copy_bytes(last.copy_to, last.bounce.base, last.bounce.bytes);
  if (last.bounce.base) spare_.push_back(last.bounce.base);
  last = {};
  --signalled_;
}

}  // namespace farside::net
