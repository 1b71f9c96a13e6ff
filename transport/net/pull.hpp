// Moves a large private buffer between two PEs with no copy: its owner exposes it, and the other
// reads it. Both sides register through the cache. No call waits.
#pragma once

#include <optional>

#include "base/export.hpp"
#include "transport/net/lane.hpp"
#include "transport/net/wire.hpp"

namespace farside::net {

class Network;

/// Keeps a buffer registered.
class FARSIDE_PRIVATE Exposure {
 public:
  /// Nothing if it does not fit one registration.
  static std::optional<Exposure> of(Network& network, Span buffer);

  /// For the peer that will read the buffer.
  RegionCard card(Network& network) const;

 private:
  friend class Pull;

  Region region_;  ///< The buffer, and the key of the registration that holds it.
  RegistrationCache::Lease lease_;
};

class FARSIDE_PRIVATE Pull : Pinned {
 public:
  /// `dest` is no larger than what `source` describes.
  Pull(Network& network, int pe, const RegionCard& source, Exposure dest);

  /// Returns true once, when all has arrived.
  bool advance();

 private:
  Lane& lane_;
  std::size_t max_transfer_;
  Link* link_;
  RemoteAddress source_;
  Exposure dest_;
  std::size_t requested_ = 0;
  Ticket last_ = 0;
};

}  // namespace farside::net
