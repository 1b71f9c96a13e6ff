// A channel's errands: when they are packed, and how their answers come back.
#include <algorithm>
#include <chrono>

#include "base/counters.hpp"
#include "transport/net/network_channel.hpp"

namespace farside::net {
namespace {

using namespace std::chrono_literals;

/// After a longer pause the link is idle again, whatever it is.
constexpr auto kLongestGapInRun = 100us;

/// An adapter works on this many requests at once, so it takes that many to make it busy. On TCP,
/// each costs a system call.
unsigned free_updates(const Traits& traits) { return traits.has_rdma ? 16 : 1; }

}  // namespace

/// Whether a small update should wait for others. The first ones after a wait go at once.
bool NetworkChannel::joins_run(Route& route) const {
  if (!commons_.host.settings().packing) return false;
  if (batch_sessions_ > 0) return true;
  if (!route.batch.empty() && route.run_length > free_updates(commons_.traits)) return true;

  const auto now = std::chrono::steady_clock::now();
  const std::uint64_t polls = commons_.polls.load(std::memory_order_relaxed);
  const bool has_paused = now - std::exchange(route.run_time, now) > kLongestGapInRun;
  if (std::exchange(route.run_polls, polls) != polls || has_paused) route.run_length = 0;
  return ++route.run_length > free_updates(commons_.traits);
}

void NetworkChannel::add_errand(Lock& lock, Route& route, const Order& order) {
  if (!route.batch.has_room_for(order)) {
    await(lock, [&] { return route.batch.has_room_for(order) || lane_.has_room(route.link); });
    if (!route.batch.has_room_for(order)) send_batch(route);
  }
  route.batch.add(order);
  route.owed = route.asked + 1;
  note_unsettled(route);
}

void NetworkChannel::pack(Lock& lock, Route& route, const Order& order) {
  add_errand(lock, route, order);
  count(Counter::packed_operations);
  // Programs count on a get seeing their own earlier put, as it does on the direct path.
  if (order.errand.kind == Errand::Kind::put) route.ahead = route.owed;
  if (std::exchange(route.is_listed_open, true)) return;
  if (open_.empty()) ++commons_.channels_with_batches;
  open_.push_back(&route);
  commons_.host.poll_soon();
}

void NetworkChannel::send_errand(Lock& lock, Route& route, const Order& order) {
  add_errand(lock, route, order);
  if (order.errand.kind == Errand::Kind::put) route.ahead = route.owed;
  await(lock, [&] { return route.batch.empty() || lane_.has_room(route.link); });
  send_batch(route);
}

Question NetworkChannel::ask(Lock& lock, Route& route, const Order& order,
                             const Route::Awaited& awaited) {
  // The question is added and sent in one go, so that nothing can follow it in its packet.
  for (;;) {
    await(lock, [&] {
      return route.asked - route.answered < Route::kMostQuestions && lane_.has_room(route.link);
    });
    if (route.batch.has_room_for(order)) break;
    send_batch(route);
  }
  add_errand(lock, route, order);
  route.awaited[++route.asked % Route::kMostQuestions] = awaited;
  send_batch(route);
  route.last_question = route.link.posted();
  count(Counter::round_trips);
  return route.asked;
}

void NetworkChannel::request_answer(Lock& lock, Route& route, Question question) {
  if (question > route.asked) ask(lock, route, {}, {});
}

/// The lane has room, unless the batch is empty.
void NetworkChannel::send_batch(Route& route) {
  if (route.batch.empty()) return;
  const PacketHeader header{.tag = number_, .source = commons_.host.pe()};
  lane_.post_copy(route.link, {.kind = Request::Kind::send, .local = {}},
                  {bytes_of(header), route.batch.bytes()});
  route.batch.clear();
}

bool NetworkChannel::send_batches() {
  if (open_.empty()) return false;
  const auto sent = std::erase_if(open_, [&](Route* route) {
    if (!route->batch.empty() && !lane_.has_room(route->link)) return false;
    send_batch(*route);
    route->is_listed_open = false;
    return true;
  });
  if (open_.empty()) {
    --commons_.channels_with_batches;
  } else {
    commons_.host.poll_soon();
  }
  return sent > 0;
}

void NetworkChannel::take_answer(int pe, Bytes answer) {
  const auto found = routes_.find(pe);
  PacketReader::require(found != routes_.end() && found->second.answered < found->second.asked,
                        "answers no question");
  Route& route = found->second;
  auto [dest, shape] = route.awaited[++route.answered % Route::kMostQuestions];
  PacketReader::require(answer.size() == shape.block_bytes * shape.blocks,
                        "has an answer of the wrong length");
  shape.source_stride = static_cast<std::ptrdiff_t>(shape.block_bytes);
  if (dest) copy_strided(dest, answer.data(), shape);
}

std::optional<int> NetworkChannel::find_silent_peer(Lock& lock, Watchdog& watchdog) {
  poll();
  for (auto& [pe, link] : lane_.links()) {
    Route& route = route_to(pe);
    const bool has_room = lane_.has_room(link);  // It also drives a connection that nobody awaits.
    if (watchdog.should_ask(&link, link.posted() == route.last_question ? 0 : link.posted()) &&
        has_room && route.batch.empty() && route.asked == route.answered) {
      ask(lock, route, {}, {});
    }
    const bool owes = route.answered < route.asked || link.is_waiting();
    if (watchdog.has_expired(&link, owes ? 1 + route.answered + link.retired() : 0)) return pe;
  }
  return std::nullopt;
}

}  // namespace farside::net
