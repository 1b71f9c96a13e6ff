#include "transport/net/wire.hpp"

#include "base/diagnostics.hpp"

namespace farside::net {

RegionCard card_for(Device& device, const Region& region) {
  const std::string key = device.pack(region.key);
  RegionCard card{.address = Span{}.offset_of(region.memory.base),
                  .bytes = region.memory.bytes,
                  .key_bytes = key.size()};
  if (key.size() > card.key.size()) {
    fatal("network", "the device's memory keys have %zu bytes, and %zu fit.\nUse fewer adapters.",
          key.size(), card.key.size());
  }
  std::memcpy(card.key.data(), key.data(), key.size());
  return card;
}

void PacketReader::refuse(const char* fault) {
  fatal("network",
        "a packet %s.\nEither a PE has overwritten the library's memory, or it has used symmetric "
        "memory that this PE never allocated.",
        fault);
}

}  // namespace farside::net
