// Holds the bytes that have arrived for collectives until their steps ask for them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "transport/transport.hpp"

namespace farside {

/// One stream of bytes for each tag and sender. It needs no setting up, so a message may arrive
/// before this PE has made the group that it is for.
class Mailbox {
 public:
  void deposit(std::uint64_t tag, int source, Bytes payload);

  /// Fills `dest` with as much as has arrived, and returns how much that was.
  std::size_t take(std::uint64_t tag, int source, std::span<std::byte> dest);

 private:
  struct Stream {
    std::deque<std::vector<std::byte>> pieces;
    std::size_t taken = 0;  ///< From the first piece.
  };

  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, int>, Stream> streams_;
};

}  // namespace farside
