#include "transport/net/pull.hpp"

#include <algorithm>

#include "transport/net/network.hpp"

namespace farside::net {

std::optional<Exposure> Exposure::of(Network& network, Span buffer) {
  Exposure exposure;
  RdmaPool& pool = network.rdma_pool();
  std::optional<Region> region = pool.region_holding(buffer.base);
  if (!region && (exposure.lease_ = pool.cache().acquire(buffer))) region = *exposure.lease_;
  if (!region || !region->memory.contains(buffer.base, buffer.bytes)) return std::nullopt;
  exposure.region_ = {buffer, region->key};
  return exposure;
}

RegionCard Exposure::card(Network& network) const { return card_for(network.device(), region_); }

Pull::Pull(Network& network, int pe, const RegionCard& source, Exposure dest)
    : lane_(network.first_lane()),
      max_transfer_(network.device().traits().max_transfer),
      dest_(std::move(dest)) {
  PacketReader::require(dest_.region_.memory.bytes <= source.bytes, "exposes less than it offers");
  const std::lock_guard lock(lane_.mutex);
  link_ = &lane_.link_to(pe);
  source_ = {source.address, link_->attach(source.packed_key())};
}

bool Pull::advance() {
  const auto [dest, key] = dest_.region_;
  const std::lock_guard lock(lane_.mutex);
  lane_.poll();
  while (requested_ < dest.bytes && lane_.has_room(*link_)) {
    const Span piece{dest.base + requested_, std::min(dest.bytes - requested_, max_transfer_)};
    last_ = lane_.post_in_place(
        *link_, {Request::Kind::read, piece, key, {source_.address + requested_, source_.key}});
    requested_ += piece.bytes;
  }
  if (requested_ < dest.bytes || !link_->has_finished(last_)) return false;
  link_->detach(source_.key);
  return true;
}

}  // namespace farside::net
