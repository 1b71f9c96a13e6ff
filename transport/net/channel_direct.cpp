// A channel's direct requests, which the target's adapter does without its processor.
#include <algorithm>

#include "base/diagnostics.hpp"
#include "transport/net/network_channel.hpp"

namespace farside::net {
namespace {

/// Up to here, copying is cheaper than waiting for the device to let go of the program's buffer.
constexpr std::size_t kLargestCopied = 2 * kPacketBytes;
/// From here, copying is dearer than asking the registration cache.
constexpr std::size_t kSmallestCached = 8 * kPacketBytes;
/// When the cache has no room, this much is copied before it is asked again.
constexpr std::size_t kCopiedAfterRefusal = 32 * kPacketBytes;

std::uint64_t result_of(AtomicRequest request, std::uint64_t before) {
  apply_atomic(request, &before);
  return before;
}

}  // namespace

/// As much of the range as lies in one region. A region's key is fetched on first use.
NetworkChannel::Piece NetworkChannel::locate(Lock& lock, Route& route, SymmetricAddress address,
                                             std::size_t bytes) {
  const auto holds_address = [&](const Route::RemoteRegion& region) {
    return region.first.segment == address.segment &&
           std::uint64_t{address.offset} - region.first.offset < region.bytes;
  };
  auto found = std::find_if(route.regions.begin(), route.regions.end(), holds_address);
  if (found == route.regions.end()) {
    RegionCard card;
    const Order order{{address, Errand::Kind::describe}};
    settle(lock, {&route, 0, ask(lock, route, order, {&card, {sizeof card, 1, 0, 0}})});
    if (!holds_address({card.first, card.bytes, {}})) {
      fatal("network",
            "PE %d has no symmetric memory at offset %#zx of its %s.\nUse only memory that all PEs "
            "have allocated.",
            route.link.pe(), std::size_t{address.offset},
            address.segment == Segment::heap ? "heap" : "global variables");
    }
    const RemoteAddress start{card.address, route.link.attach(card.packed_key())};
    found = route.regions.insert(route.regions.begin(), {card.first, card.bytes, start});
  }
  const std::size_t offset = address.offset - found->first.offset;
  return {{found->start.address + offset, found->start.key},
          std::min({bytes, found->bytes - offset, commons_.traits.max_transfer})};
}

void NetworkChannel::let_errands_lead(Lock& lock, Route& route) {
  const Question question = route.ahead;
  if (question <= route.answered) return;
  request_answer(lock, route, question);
  settle(lock, {&route, 0, question});
}

/// Returns the last request that still needs `local`, or 0.
Ticket NetworkChannel::transfer(Lock& lock, Route& route, Request::Kind kind,
                                SymmetricAddress remote, Span local, Buffer buffer) {
  let_errands_lead(lock, route);
  const bool writes = kind == Request::Kind::write;
  const bool prefers_copy =
      writes && local.bytes <= (buffer == Buffer::on_return ? kLargestCopied : kPacketBytes / 8);
  Ticket busy = 0;
  for (std::size_t done = 0, copy_until = 0; done < local.bytes;) {
    const Span rest{local.base + done, local.bytes - done};
    const Piece piece = locate(lock, route, remote + done, rest.bytes);
    await_room(lock, route);

    std::optional<Region> region;
    RegistrationCache::Lease lease;
    if (!prefers_copy) region = commons_.pool.region_holding(rest.base);
    if (!region && rest.bytes >= kSmallestCached && done >= copy_until) {
      lease = commons_.pool.cache().acquire(rest);
      if (lease) region = *lease;
      if (!lease) copy_until = done + kCopiedAfterRefusal;
    }

    Request request{.kind = kind, .local = {rest.base, piece.bytes}, .remote = piece.start};
    std::size_t& bytes = request.local.bytes;
    bytes = std::min(bytes, region ? rest.offset_of(region->memory.end()) : kPacketBytes);
    if (region) {
      request.key = region->key;
      route.last_direct = busy = lane_.post_in_place(route.link, request, std::move(lease));
    } else if (writes) {
      lane_.post_copy(route.link, request, {{rest.base, bytes}});
    } else {
      route.last_direct = busy = lane_.post_for_result(route.link, request, rest.base, bytes);
    }
    if (writes) {
      route.has_unflushed_writes = true;
      route.last_written = piece.start;
    }
    note_unsettled(route);
    done += bytes;
  }
  return busy;
}

void NetworkChannel::atomic_by_device(Lock& lock, Route& route, SymmetricAddress word,
                                      const AtomicRequest& request, void* fetched, Buffer buffer) {
  let_errands_lead(lock, route);
  const RemoteAddress remote = locate(lock, route, word, sizeof(std::uint64_t)).start;
  const auto post = [&](Request::Kind kind, std::uint64_t operand, std::uint64_t expected,
                        void* result) {
    await_room(lock, route);
    note_unsettled(route);
    return route.last_direct = lane_.post_for_result(
               route.link, {kind, {}, nullptr, remote, operand, expected}, result, sizeof operand);
  };

  const AtomicOp op = request.op;
  if (op == AtomicOp::add || op == AtomicOp::fetch || op == AtomicOp::compare_swap) {
    const Ticket ticket =
        post(op == AtomicOp::compare_swap ? Request::Kind::compare_swap : Request::Kind::fetch_add,
             op == AtomicOp::fetch ? 0 : request.operand, request.expected, fetched);
    if (fetched && buffer == Buffer::on_return) settle(lock, {&route, ticket, 0});
    return;
  }

  // An adapter has no other atomic, and a write would not be atomic with these.
  std::uint64_t before = route.last_atomic_value;
  for (bool is_done = false; !is_done;) {
    const std::uint64_t guess = before;
    route.last_atomic_value = result_of(request, guess);
    const Ticket ticket =
        post(Request::Kind::compare_swap, route.last_atomic_value, guess, &before);
    settle(lock, {&route, ticket, 0});
    is_done = before == guess;
  }
  if (fetched) store_fetched(fetched, before, sizeof before);
}

}  // namespace farside::net
