// Which path each operation takes.
#include "transport/net/network_channel.hpp"

#include <algorithm>

#include "transport/shm/node.hpp"

namespace farside::net {
namespace {

using Kind = Operation::Kind;

/// Larger blocks are not worth the time of the target's processor, if its adapter can do the work.
constexpr std::size_t kLargestPackedWithRdma = 256;
/// Up to here, copying is cheaper than waiting for the device to let go of the program's buffer.
constexpr std::size_t kLargestCopied = 2 * kPacketBytes;
/// And up to here, it is cheaper than looking for the buffer's key.
constexpr std::size_t kLargestAlwaysCopied = 1024;

Strided one_block(std::size_t bytes) {
  const auto stride = static_cast<std::ptrdiff_t>(bytes);
  return {bytes, 1, stride, stride};
}

/// Of the regions from `first` on, for as long as their exposures have ended.
void drop_keys(Route& route, SymmetricAddress first,
               FunctionRef<bool(SymmetricAddress exposure)> has_ended) {
  route.latest_region = {};
  for (auto region = route.regions.lower_bound(Route::order_of(first));
       region != route.regions.end() && has_ended(region->second.exposure);
       region = route.regions.erase(region)) {
    route.connection.detach(region->second.key);
  }
}

/// Calls `visit(part, dest_offset, source_offset)` for parts of at most `most` blocks.
template <class Visit>
void for_each_part(const Strided& shape, std::size_t most, Visit visit) {
  most = std::min<std::size_t>(most, UINT16_MAX);
  for (std::size_t done = 0; done < shape.blocks; done += most) {
    Strided part = shape;
    part.blocks = std::min(most, shape.blocks - done);
    const auto blocks = static_cast<std::ptrdiff_t>(done);
    visit(part, blocks * shape.dest_stride, blocks * shape.source_stride);
  }
}

bool is_contiguous(const Strided& shape) {
  const auto block = static_cast<std::ptrdiff_t>(shape.block_bytes);
  return shape.blocks <= 1 || block == 0 ||
         (shape.dest_stride == block && shape.source_stride == block);
}

}  // namespace

NetworkChannel::NetworkChannel(Shared& shared, std::size_t number, Region memory)
    : shared_(shared),
      number_(number),
      has_rdma_(shared.device.traits().has_rdma),
      packs_(shared.host.settings().packing),
      holds_bursts_(packs_ && shared.device.traits().has_doorbell),
      max_payload_(max_payload(shared.device.traits())),
      max_record_data_(max_payload_ - PacketBuilder::kLongestHead),
      largest_packed_(has_rdma_ ? kLargestPackedWithRdma
                                : std::min(kLargestCopied, max_record_data_)),
      queue_(shared.device, memory, shared.directory, shared.limit) {}

Route& NetworkChannel::look_up_route(int pe) {
  latest_pe_ = pe;
  return *(latest_route_ = &routes_.try_emplace(pe, pe, number_).first->second);
}

void NetworkChannel::catch_up(Route& route) {
  if (route.relayed != 0) join_relay(route);
  if (std::exchange(route.fences_seen, fences_) != fences_) fence(route);
}

/// Of the request that has just been posted.
[[gnu::always_inline]] inline void NetworkChannel::await_result(Route& route, Serial serial) {
  queue_.ring();
  route.last_direct = serial;
  await([&] { return route.connection.has_finished(serial); });
  route.run_length = 0;
  burst_route_ = nullptr;
}

/// Whether one request can do a short operation at once, as it usually can with RDMA. That needs no
/// `Operation`, which costs as much to make and take apart as all the rest.
[[gnu::always_inline]] inline bool NetworkChannel::can_post_now(Route& route,
                                                                SymmetricAddress address,
                                                                std::size_t bytes,
                                                                RemoteAddress& remote) {
  if (!has_rdma_ || !route.is_clear()) return false;
  const Route::RemoteRegion* region = route.region_of(address);
  if (!region || bytes > region->bytes - region->offset_of(address)) return false;
  remote = {region->address + region->offset_of(address), region->key};
  if (!has_room(route)) return false;
  note_unsettled(route);
  return true;
}

/// Returns the ticket that the caller must wait for.
[[gnu::always_inline]] inline Ticket NetworkChannel::start_put(const Path& path,
                                                               SymmetricAddress dest, Span source,
                                                               Buffer buffer) {
  Route& route = path.route;
  const bool is_small = source.bytes <= largest_packed_;
  const bool may_wait = is_small && joins_run(route);
  RemoteAddress remote;
  if (!is_small || may_wait || path.place > 0 || !can_post_now(route, dest, source.bytes, remote)) {
    return pack_or_queue_put(path, dest, source, buffer, may_wait);
  }
  queue_.post_copy(route.connection, {Request::Kind::write, source, nullptr, remote});
  route.note_write(remote);
  return 0;
}

Ticket NetworkChannel::pack_or_queue_put(const Path& path, SymmetricAddress dest, Span source,
                                         Buffer buffer, bool may_wait) {
  Route& route = path.route;
  const bool is_small = source.bytes <= largest_packed_;
  // Rather than wait for the records that it may not overtake, a small put follows them.
  const bool follows = is_small && route.ahead > route.replies && route.backlog.empty();
  if (may_wait || follows || path.place > 0 || (is_small && !has_rdma_)) {
    add_put(path, dest, source.base, one_block(source.bytes));
    // The reply opens the way for RDMA again. In a stream the next put would close it, and taking
    // the reply would cause the next pause.
    if (has_rdma_ && !may_wait && route.run_length <= 1 && !route.resumes_stream) {
      request_reply(route, route.ahead);
    }
    if (!may_wait) anticipate_flush(route);
    dispatch(route, may_wait);
    return 0;
  }
  const bool returns = buffer == Buffer::on_return;
  const bool copies = source.bytes <= (returns ? kLargestCopied : kLargestAlwaysCopied);
  transfer(route, {Kind::write, source, copies, false, dest});
  return returns && !copies ? issue_ticket(route, 0) : 0;
}

void NetworkChannel::put(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
                         Buffer buffer) {
  if (bytes == 0) return;
  const Lock lock(queue_);
  const Path path = path_to(pe, dest, bytes <= largest_packed_);
  if (const Ticket ticket = start_put(path, dest, span_of(source, bytes), buffer)) {
    return await_ticket(path.route, ticket);
  }
  if (buffer == Buffer::after_flush) hold_in_burst(path.route, bytes);
  note_unpacked(path.route);
  limit_backlog(path.route);
}

void NetworkChannel::put_with_signal(int pe, SymmetricAddress dest, const void* source,
                                     std::size_t bytes, Buffer buffer, SymmetricAddress word,
                                     const AtomicRequest& update) {
  const Lock lock(queue_);
  const bool is_small = bytes <= largest_packed_;
  const Path data = path_to(pe, dest, is_small);
  Ticket ticket = 0;
  if (is_small && !has_rdma_) {
    add_put(data, dest, source, one_block(bytes));  // The signal decides when the packet leaves.
  } else {
    ticket = start_put(data, dest, span_of(source, bytes), buffer);
  }
  fence(data.target);

  // An adapter's atomic set is a loop of round trips, and a processor's holds up the RDMA after the
  // next fence.
  const bool writes = update.op == AtomicOp::set;
  const Path signal = path_to(pe, word, writes || !is_by_device(update));
  if (writes) {
    start_put(signal, word, span_of(&update.operand, sizeof update.operand), Buffer::on_return);
  } else {
    start_atomic(signal, word, update, nullptr, true);
  }
  if (data.route.packet) note_active(data.route);
  if (ticket != 0) await_ticket(data.route, ticket);
  note_unpacked(data.route);
  limit_backlog(data.route);
  limit_backlog(signal.route);
}

void NetworkChannel::get(int pe, void* dest, SymmetricAddress source, std::size_t bytes,
                         Buffer buffer) {
  if (bytes == 0) return;
  const Lock lock(queue_);
  const bool is_small = bytes <= largest_packed_;
  const bool returns = buffer == Buffer::on_return;
  const Path path = path_to(pe, source, is_small && !returns);
  RemoteAddress remote;
  if (!is_small || !returns || !can_post_now(path.route, source, bytes, remote)) {
    return pack_or_queue_get(path, span_of(dest, bytes), source, buffer);
  }
  await_result(path.route,
               queue_.post_for_result(path.route.connection,
                                      {Request::Kind::read, {}, nullptr, remote}, dest, bytes));
}

void NetworkChannel::pack_or_queue_get(const Path& path, Span dest, SymmetricAddress source,
                                       Buffer buffer) {
  Route& route = path.route;
  const bool is_small = dest.bytes <= largest_packed_;
  const bool may_wait = is_small && buffer == Buffer::after_flush && joins_run(route);
  if (may_wait || path.place > 0 || (is_small && (!has_rdma_ || route.ahead > route.replies))) {
    add_get(path, dest.base, source, one_block(dest.bytes));
    dispatch(route, may_wait);
  } else {
    transfer(route, {Kind::read, dest, false, false, source});
  }
  if (buffer == Buffer::on_return) {
    return await_ticket(route, start_flush(route, Completion::local));
  }
  hold_in_burst(route, dest.bytes);
  note_unpacked(route);
  limit_backlog(route);
}

void NetworkChannel::put_strided(int pe, SymmetricAddress dest, const void* source,
                                 const Strided& shape) {
  if (is_contiguous(shape)) {
    return put(pe, dest, source, shape.block_bytes * shape.blocks, Buffer::on_return);
  }
  const Lock lock(queue_);
  Route& route = route_to(pe);
  const bool packs = shape.block_bytes <= largest_packed_;
  const bool copies = shape.block_bytes <= kLargestCopied;
  for_each_part(
      shape, packs ? max_record_data_ / shape.block_bytes : 1,
      [&](const Strided& part, std::ptrdiff_t to, std::ptrdiff_t from) {
        const SymmetricAddress remote = dest + static_cast<std::size_t>(to);
        const std::byte* local = static_cast<const std::byte*>(source) + from;
        limit_backlog(route);
        if (packs) return add_put({route, route}, remote, local, part);
        transfer(route, {Kind::write, span_of(local, part.block_bytes), copies, false, remote});
      });
  if (packs) dispatch(route, joins_run(route));
  if (!copies) await_ticket(route, issue_ticket(route, 0));
}

void NetworkChannel::get_strided(int pe, void* dest, SymmetricAddress source,
                                 const Strided& shape) {
  if (is_contiguous(shape)) {
    return get(pe, dest, source, shape.block_bytes * shape.blocks, Buffer::on_return);
  }
  const Lock lock(queue_);
  Route& route = route_to(pe);
  const bool packs = shape.block_bytes <= largest_packed_;
  for_each_part(shape, packs ? max_record_data_ / shape.block_bytes : 1,
                [&](const Strided& part, std::ptrdiff_t to, std::ptrdiff_t from) {
                  const SymmetricAddress remote = source + static_cast<std::size_t>(from);
                  std::byte* local = static_cast<std::byte*>(dest) + to;
                  limit_backlog(route);
                  if (packs) return add_get({route, route}, local, remote, part);
                  transfer(route, {Kind::read, {local, part.block_bytes}, false, false, remote});
                });
  await_ticket(route, start_flush(route, Completion::local));
}

void NetworkChannel::atomic(int pe, SymmetricAddress word, const AtomicRequest& request,
                            void* fetched, Buffer buffer) {
  const Lock lock(queue_);
  const bool returns = fetched && buffer == Buffer::on_return;
  const Path path = path_to(pe, word, !returns && !is_by_device(request));
  Route& route = path.route;
  const bool adds = request.op == AtomicOp::add;
  RemoteAddress remote;
  if (returns && is_by_device(request) && (adds || request.op == AtomicOp::compare_swap) &&
      can_post_now(route, word, request.width, remote)) {
    const auto kind = adds ? Request::Kind::fetch_add : Request::Kind::compare_swap;
    return await_result(
        route, queue_.post_for_result(
                   route.connection, {kind, {}, nullptr, remote, request.operand, request.expected},
                   fetched, request.width));
  }
  if (is_by_device(request) && shared_.node && shared_.node->contains(pe) &&
      !std::exchange(route.is_listed_mapped, true)) {
    mapped_.push_back(&route);
  }
  start_atomic(path, word, request, fetched, !returns);
  if (!returns) return limit_backlog(route);
  await_ticket(route, start_flush(route, Completion::local));
}

void NetworkChannel::start_atomic(const Path& path, SymmetricAddress word,
                                  const AtomicRequest& request, void* fetched, bool may_pack) {
  Route& route = path.route;
  if (is_by_device(request)) {
    transfer(route, {.kind = Kind::atomic,
                     .local = span_of(fetched, request.width),
                     .remote = word,
                     .atomic = request});
  } else {
    const bool may_wait = may_pack && joins_run(route);
    packet_for(route, 0, request.width).add_atomic(word, request, fetched != nullptr, path.place);
    note_record(path, fetched, one_block(request.width));
    if (!may_wait) anticipate_flush(route);
    dispatch(route, may_wait);
  }
}

/// An operation that is no single record.
void NetworkChannel::transfer(Route& route, Operation&& operation) {
  note_unsettled(route);
  // A small put that follows, such as a signal, should take the same path.
  if (operation.local.bytes > largest_packed_) route.run_length = 0;
  if (has_rdma_) {
    request_reply(route, operation.after = route.ahead);
    // Or a stream of transfers could keep the open packet behind the backlog for ever.
    if (route.has_backlog()) close_packet(route);
    submit(route, std::move(operation));
  } else if (operation.kind == Kind::write) {
    close_packet(route);
    if (!operation.is_for_message) route.owed = route.requests + 1;
    submit(route, std::move(operation));
  } else {
    const auto [dest, bytes] = operation.local;
    for (std::size_t done = 0; done < bytes; done += max_record_data_) {
      add_get({route, route}, dest + done, operation.remote + done,
              one_block(std::min(max_record_data_, bytes - done)));
    }
    dispatch(route, false);
  }
}

Ticket NetworkChannel::start_get(int pe, Span dest, Bytes descriptor, std::size_t offset) {
  return start_transfer(pe, {Kind::read, dest}, descriptor, offset);
}

Ticket NetworkChannel::start_put(int pe, Bytes descriptor, std::size_t offset, Span source) {
  return start_transfer(pe, {Kind::write, source}, descriptor, offset);
}

Ticket NetworkChannel::start_transfer(int pe, Operation&& operation, Bytes descriptor,
                                      std::size_t offset) {
  if (operation.local.bytes == 0) return 0;
  const Lock lock(queue_);
  Route& route = route_to(pe);
  PacketReader reader(descriptor);
  if (descriptor.size() == sizeof(SymmetricAddress)) {
    operation.remote = reader.take<SymmetricAddress>() + offset;
  } else {
    PacketReader::require(has_rdma_, "has a key for a device that takes none");
    operation.attached = {reader.take<std::uint64_t>() + offset};
    operation.packed_key.assign(reinterpret_cast<const char*>(reader.rest().data()),
                                reader.rest().size());
  }
  const bool writes = operation.kind == Kind::write;
  operation.is_for_message = true;
  transfer(route, std::move(operation));
  return issue_ticket(route, has_rdma_ || writes ? 0 : route.last_fetch);
}

void NetworkChannel::forget(int pe, SymmetricAddress exposed) {
  const Lock lock(queue_);
  const auto found = routes_.find(pe);
  if (found == routes_.end() || exposed.segment != Segment::exposed) return;
  drop_keys(found->second, exposed, [&](SymmetricAddress exposure) {
    return exposure.segment == exposed.segment && exposure.offset == exposed.offset;
  });
}

void NetworkChannel::forget_exposures() {
  const Lock lock(queue_);
  for (auto& [pe, route] : routes_) {
    drop_keys(route, {Segment::exposed, 0},
              [](SymmetricAddress exposure) { return exposure.segment == Segment::exposed; });
  }
}

void NetworkChannel::expect_batch(bool expected) {
  const Lock lock(queue_);
  batch_sessions_ += expected ? 1 : -1;
  if (!expected) advance();
}

}  // namespace farside::net
