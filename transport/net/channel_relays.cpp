// Packing by node. In a large job a packet for each peer would never fill, and each would need a
// connection. So small operations that are scattered widely go to one PE of their target's node,
// its relay, which maps the others. A PE's few regular partners are reached directly, since they
// may be polling for the operation while their relay computes.
//
// One target never has unconfirmed operations on both paths, so neither can overtake the other.
#include "transport/net/network_channel.hpp"

namespace farside::net {
namespace {

/// A phase with more targets is wide. A partner is regular after so many others in a row.
constexpr std::size_t kFewTargets = 8;
constexpr unsigned kRegularPhases = 3;

}  // namespace

NetworkChannel::Path NetworkChannel::path_with_relays(int pe, SymmetricAddress address) {
  if (address.segment != Segment::exposed) {
    Route& target = find_route(pe);
    const auto [relay, place] = shared_.directory.relay_of(pe);
    if (!is_regular(target) && place > 0 && target.is_settled()) {
      if (!target.relay) target.relay = &find_route(relay);
      count(Counter::relayed_operations);
      return {*target.relay, target, place};
    }
  }
  Route& target = route_to(pe);
  return {target, target};
}

bool NetworkChannel::is_regular(Route& route) {
  if (shared_.polls.has_beaten_since(polls_seen_)) end_phase();
  if (std::exchange(route.phase, phase_) != phase_) targets_.push_back(&route);
  return targets_.size() <= kFewTargets && route.narrow_phases >= kRegularPhases;
}

void NetworkChannel::end_phase() {
  for (Route* route : targets_) {
    route->narrow_phases =
        targets_.size() > kFewTargets ? 0 : std::min(route->narrow_phases + 1, kRegularPhases);
  }
  targets_.clear();
  ++phase_;
}

/// What is given to the route from now on follows what its relay was given.
void NetworkChannel::join_relay(Route& route) {
  const RequestNumber request = std::exchange(route.relayed, 0);
  if (request == 0 || route.relay->replies >= request) return;
  request_reply(*route.relay, request);
  submit(route, {.kind = Operation::Kind::join, .after = request});
}

}  // namespace farside::net
