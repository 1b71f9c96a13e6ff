// Which path each operation takes, and how the paths are ordered and completed.
#include "transport/net/network_channel.hpp"

#include <algorithm>

namespace farside::net {
namespace {

/// Larger blocks are not worth the time of the target's processor, if its adapter can do the work.
constexpr std::size_t kLargestPacked = 256;

std::size_t largest_errand(const Traits& traits) {
  return traits.has_rdma ? kLargestPacked : kMaxErrandData;
}

Strided one_block(std::size_t bytes) { return {bytes, 1, 0, 0}; }

Span span_of(const void* base, std::size_t bytes) {
  return {static_cast<std::byte*>(const_cast<void*>(base)), bytes};
}

/// Calls `visit(part, dest_offset, source_offset)` for parts of at most `most` blocks.
template <class Visit>
void for_each_part(const Strided& shape, std::size_t most, Visit visit) {
  for (std::size_t done = 0; done < shape.blocks; done += most) {
    Strided part = shape;
    part.blocks = std::min(most, shape.blocks - done);
    const auto blocks = static_cast<std::ptrdiff_t>(done);
    visit(part, blocks * shape.dest_stride, blocks * shape.source_stride);
  }
}

bool is_contiguous(const Strided& shape) {
  const auto block = static_cast<std::ptrdiff_t>(shape.block_bytes);
  return shape.blocks == 1 || (shape.dest_stride == block && shape.source_stride == block);
}

}  // namespace

Route& NetworkChannel::route_to(int pe) {
  auto found = routes_.find(pe);
  if (found == routes_.end()) found = routes_.try_emplace(pe, lane_.link_to(pe)).first;
  Route& route = found->second;
  if (std::exchange(route.fences_seen, fences_) != fences_) fence(route);
  return route;
}

void NetworkChannel::put(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
                         Buffer buffer) {
  Lock lock(lane_.mutex);
  Route& route = route_to(pe);
  if (bytes <= largest_errand(commons_.traits)) {
    const auto order = [&] { return Order::put(dest, source, one_block(bytes)); };
    if (joins_run(route)) return pack(lock, route, order());
    if (!commons_.traits.has_rdma) return send_errand(lock, route, order());
    if (route.ahead > route.answered) {
      // It follows the errands that it may not overtake. Their answer opens the direct path again.
      add_errand(lock, route, order());
      route.ahead = ask(lock, route, {}, {});
      return;
    }
  }
  const Ticket busy =
      transfer(lock, route, Request::Kind::write, dest, span_of(source, bytes), buffer);
  if (buffer == Buffer::on_return) settle(lock, {&route, busy, 0});
}

void NetworkChannel::get(int pe, void* dest, SymmetricAddress source, std::size_t bytes,
                         Buffer buffer) {
  Lock lock(lane_.mutex);
  Route& route = route_to(pe);
  Debt debt{&route, 0, 0};
  if (bytes <= largest_errand(commons_.traits) &&
      (!commons_.traits.has_rdma || route.ahead > route.answered)) {
    debt.question =
        ask(lock, route, Order::get(source, one_block(bytes)), {dest, one_block(bytes)});
  } else {
    debt.ticket = transfer(lock, route, Request::Kind::read, source, span_of(dest, bytes), buffer);
  }
  if (buffer == Buffer::on_return) settle(lock, debt);
}

void NetworkChannel::put_strided(int pe, SymmetricAddress dest, const void* source,
                                 const Strided& shape) {
  if (is_contiguous(shape)) {
    return put(pe, dest, source, shape.block_bytes * shape.blocks, Buffer::on_return);
  }
  Lock lock(lane_.mutex);
  Route& route = route_to(pe);
  const bool packs = shape.block_bytes <= largest_errand(commons_.traits);
  Ticket busy = 0;
  for_each_part(shape, packs ? kMaxErrandData / shape.block_bytes : 1,
                [&](const Strided& part, std::ptrdiff_t to, std::ptrdiff_t from) {
                  const SymmetricAddress remote = dest + static_cast<std::size_t>(to);
                  const std::byte* local = static_cast<const std::byte*>(source) + from;
                  if (packs) return pack(lock, route, Order::put(remote, local, part));
                  busy =
                      std::max(busy, transfer(lock, route, Request::Kind::write, remote,
                                              span_of(local, part.block_bytes), Buffer::on_return));
                });
  if (packs && !joins_run(route)) {
    await(lock, [&] { return route.batch.empty() || lane_.has_room(route.link); });
    send_batch(route);
  }
  settle(lock, {&route, busy, 0});
}

void NetworkChannel::get_strided(int pe, void* dest, SymmetricAddress source,
                                 const Strided& shape) {
  if (is_contiguous(shape)) {
    return get(pe, dest, source, shape.block_bytes * shape.blocks, Buffer::on_return);
  }
  Lock lock(lane_.mutex);
  Route& route = route_to(pe);
  const bool packs = shape.block_bytes <= largest_errand(commons_.traits);
  Debt debt{&route, 0, 0};
  for_each_part(shape, packs ? kMaxErrandData / shape.block_bytes : 1,
                [&](const Strided& part, std::ptrdiff_t to, std::ptrdiff_t from) {
                  const SymmetricAddress remote = source + static_cast<std::size_t>(from);
                  std::byte* local = static_cast<std::byte*>(dest) + to;
                  if (packs) {
                    debt.question = ask(lock, route, Order::get(remote, part), {local, part});
                  } else {
                    debt.ticket = transfer(lock, route, Request::Kind::read, remote,
                                           {local, part.block_bytes}, Buffer::on_return);
                  }
                });
  settle(lock, debt);
}

void NetworkChannel::atomic(int pe, SymmetricAddress word, const AtomicRequest& request,
                            void* fetched, Buffer buffer) {
  Lock lock(lane_.mutex);
  Route& route = route_to(pe);
  if (commons_.atomics_by_device && request.width == sizeof(std::uint64_t)) {
    return atomic_by_device(lock, route, word, request, fetched, buffer);
  }
  const Order order = Order::atomic(word, request, fetched != nullptr);
  if (!fetched)
    return joins_run(route) ? pack(lock, route, order) : send_errand(lock, route, order);
  const Question question = ask(lock, route, order, {fetched, one_block(request.width)});
  if (buffer == Buffer::on_return) settle(lock, {&route, 0, question});
}

void NetworkChannel::fence() {
  const Lock lock(lane_.mutex);
  ++fences_;  // Each route learns of it at its next operation.
}

void NetworkChannel::fence(int pe) {
  const Lock lock(lane_.mutex);
  if (const auto found = routes_.find(pe); found != routes_.end()) fence(found->second);
}

void NetworkChannel::fence(Route& route) {
  if (route.has_unflushed_writes || !route.link.has_finished(route.last_direct)) route.link.fence();
  route.ahead = route.owed;
}

void NetworkChannel::flush() {
  Lock lock(lane_.mutex);
  if (unsettled_.empty()) return;
  // Only what is owed now, so that other threads cannot keep this one waiting for ever.
  std::vector<Debt> debts;
  debts.reserve(unsettled_.size());
  for (Route* route : unsettled_) debts.push_back({route, 0, 0});
  for (Debt& debt : debts) debt = start_flush(lock, *debt.route);
  for (const Debt& debt : debts) settle(lock, debt);
  forget_settled();
}

void NetworkChannel::flush(int pe) {
  Lock lock(lane_.mutex);
  const auto found = routes_.find(pe);
  if (found != routes_.end()) settle(lock, start_flush(lock, found->second));
}

NetworkChannel::Debt NetworkChannel::start_flush(Lock& lock, Route& route) {
  const Question question = route.owed;
  request_answer(lock, route, question);
  await(lock, [&] { return !route.has_unflushed_writes || lane_.has_room(route.link); });
  if (std::exchange(route.has_unflushed_writes, false)) {
    route.last_direct = lane_.post_for_result(
        route.link, {.kind = Request::Kind::flush, .local = {}, .remote = route.last_written},
        nullptr, 1);
  }
  return {&route, route.last_direct, question};
}

void NetworkChannel::settle(Lock& lock, const Debt& debt) {
  if (debt.ticket == 0 && debt.question == 0) return;
  Route& route = *debt.route;
  await(lock,
        [&] { return route.link.has_finished(debt.ticket) && route.answered >= debt.question; });
  route.run_length = 0;
}

void NetworkChannel::note_unsettled(Route& route) {
  if (!std::exchange(route.is_listed_unsettled, true)) unsettled_.push_back(&route);
}

void NetworkChannel::forget_settled() {
  std::erase_if(unsettled_,
                [](Route* route) { return !(route->is_listed_unsettled = !route->is_settled()); });
}

void NetworkChannel::expect_batch(bool expected) {
  const Lock lock(lane_.mutex);
  batch_sessions_ += expected ? 1 : -1;
  if (!expected) send_batches();
}

bool NetworkChannel::poll() {
  const bool completed = lane_.poll();
  return send_batches() || completed;
}

}  // namespace farside::net
