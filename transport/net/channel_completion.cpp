// How a channel's operations are ordered and completed, and how a caller waits for that.
#include "transport/net/network_channel.hpp"

namespace farside::net {

using Kind = Operation::Kind;

void NetworkChannel::await_ticket(Route& route, Ticket ticket) {
  await([&] { return has_completed(route, ticket); });
  route.run_length = 0;
  burst_route_ = nullptr;
}

void NetworkChannel::await_shorter_backlog(Route& route) {
  await([&] { return route.backlog_bytes <= kMostBacklogBytes; });
}

void NetworkChannel::fence() {
  const Lock lock(queue_);
  ++fences_;  // Each route learns of it at its next operation.
  // Stores to a mapped peer pass the channel by, so only a wait keeps them behind the adapter.
  if (!mapped_.empty()) flush(mapped_, &Route::is_listed_mapped, Completion::local);
}

void NetworkChannel::fence(int pe) {
  const Lock lock(queue_);
  if (const auto found = routes_.find(pe); found != routes_.end()) fence(found->second);
}

/// Without RDMA there is one path, and it keeps its order.
void NetworkChannel::fence(Route& route) {
  if (!has_rdma_) return;
  submit(route, {Kind::fence});
  route.ahead = route.owed;
}

void NetworkChannel::flush(Completion completion) {
  const Lock lock(queue_);
  if (unsettled_.empty()) return;
  end_phase();
  flush(unsettled_, &Route::is_listed_unsettled, completion);
}

/// Those that are then settled leave the list.
void NetworkChannel::flush(std::vector<Route*>& routes, bool Route::*is_listed,
                           Completion completion) {
  // Only what is owed now, so that other threads cannot keep this one waiting for ever.
  std::vector<std::pair<Route*, Ticket>> tickets;
  tickets.reserve(routes.size());
  for (Route* route : routes) tickets.emplace_back(route, start_flush(*route, completion));
  for (const auto& [route, ticket] : tickets) await_ticket(*route, ticket);
  std::erase_if(routes, [&](Route* route) { return !(route->*is_listed = !route->is_settled()); });
}

void NetworkChannel::flush(int pe, Completion completion) {
  const Lock lock(queue_);
  const auto found = routes_.find(pe);
  if (found == routes_.end()) return;
  await_ticket(found->second, start_flush(found->second, completion));
}

Ticket NetworkChannel::start_flush(int pe, Completion completion) {
  const Lock lock(queue_);
  const auto found = routes_.find(pe);
  return found == routes_.end() ? 0 : start_flush(found->second, completion);
}

Ticket NetworkChannel::start_flush(Route& route, Completion completion) {
  if (route.relayed != 0 &&
      (completion == Completion::remote || route.relay->replies < route.relay->last_fetch)) {
    join_relay(route);
  }
  if (completion == Completion::remote && route.updates > 0) {
    route.had_lone_update = std::exchange(route.updates, 0) == 1;
  }
  if (route.is_settled()) return 0;
  if (completion == Completion::local) return issue_ticket(route, route.last_fetch);
  submit(route, {Kind::flush});
  return issue_ticket(route, route.owed);
}

/// For the device's work so far, and the reply to `request`.
Ticket NetworkChannel::issue_ticket(Route& route, RequestNumber request) {
  request_reply(route, request);
  has_completed(route, 0);  // Lest tickets that nobody asks about pile up.
  submit(route, {.kind = Kind::ticket, .after = request});
  return ++route.tickets;
}

bool NetworkChannel::has_completed(Route& route, Ticket ticket) {
  for (; !route.milestones.empty(); route.milestones.pop(), ++route.completed) {
    const auto& [serial, request, key] = route.milestones.front();
    if (!route.connection.has_finished(serial) || route.replies < request) break;
    if (key) route.connection.detach(*key);
  }
  return route.completed >= ticket;
}

bool NetworkChannel::is_complete(int pe, Ticket ticket) {
  if (ticket == 0) return true;
  const Lock lock(queue_);
  Route& route = routes_.at(pe);
  return has_completed(route, ticket) || (advance() && has_completed(route, ticket));
}

std::optional<int> NetworkChannel::find_silent_peer(Watchdog& watchdog) {
  const Lock lock(queue_);
  while (queue_.poll()) continue;
  advance();
  for (auto& [pe, route] : routes_) {
    const Connection& connection = route.connection;
    if (watchdog.should_ask(&route, route.unconfirmed) && connection.is_open()) confirm(route);
    const std::uint64_t progress = 1 + route.replies + connection.retired();
    if (watchdog.has_expired(&route, route.awaits_peer() ? progress : 0)) return pe;
  }
  return std::nullopt;
}

std::optional<Serial> NetworkChannel::count_arrived() {
  const Lock lock(queue_);
  while (queue_.poll()) continue;
  advance();
  Serial posted = 0;
  bool is_on_its_way = false;
  for (auto& [pe, route] : routes_) {
    confirm(route);
    is_on_its_way |= route.has_backlog() || route.packet || route.awaits_peer();
    posted += route.connection.posted();
  }
  return is_on_its_way ? std::nullopt : std::optional(posted);
}

/// Asks for a reply that follows all that has been posted, unless the route is busy anyway.
void NetworkChannel::confirm(Route& route) {
  if (route.unconfirmed == 0 || route.has_backlog() || route.replies < route.requests) return;
  route.unconfirmed = 0;
  submit(route, {Kind::fence});
  request_reply(route, route.requests + 1);
}

}  // namespace farside::net
