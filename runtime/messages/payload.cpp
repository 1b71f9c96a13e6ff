#include "runtime/messages/payload.hpp"

#include <algorithm>
#include <array>

namespace farside {

void Payload::gather_into(const Payload& dest, std::size_t bytes) const {
  if (dest.is_contiguous()) return pack(0, bytes, dest.base_);
  std::array<std::byte, 8192> stage;
  for (std::size_t done = 0; done < bytes; done += stage.size()) {
    const std::size_t part = std::min(bytes - done, stage.size());
    pack(done, part, stage.data());
    dest.unpack(done, part, stage.data());
  }
}

}  // namespace farside
