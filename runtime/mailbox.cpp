#include "runtime/mailbox.hpp"

#include <algorithm>

namespace farside {

void Mailbox::deposit(std::uint64_t tag, int source, Bytes payload) {
  const std::lock_guard lock(mutex_);
  streams_[{tag, source}].pieces.emplace_back(payload.begin(), payload.end());
}

std::size_t Mailbox::take(std::uint64_t tag, int source, std::span<std::byte> dest) {
  const std::lock_guard lock(mutex_);
  const auto found = streams_.find({tag, source});
  if (found == streams_.end()) return 0;

  auto& [pieces, taken] = found->second;
  std::size_t filled = 0;
  while (filled < dest.size() && !pieces.empty()) {
    const std::size_t bytes = std::min(dest.size() - filled, pieces.front().size() - taken);
    std::copy_n(pieces.front().data() + taken, bytes, dest.data() + filled);
    filled += bytes;
    taken += bytes;
    if (taken == pieces.front().size()) {
      pieces.pop_front();
      taken = 0;
    }
  }
  if (pieces.empty()) streams_.erase(found);
  return filled;
}

}  // namespace farside
