// The sizes at which one algorithm takes over from another.
#pragma once

#include <algorithm>
#include <cstddef>

namespace farside::tuning {

/// Up to here, the rounds of a reduction cost more than its bytes.
inline constexpr std::size_t kShortVectorBytes = 8 << 10;
/// The last halving and the first doubling move as much as one exchange, which adds twice as much.
inline constexpr std::size_t kLastExchangeBytes = 128 << 10;

/// From here, each part of a gather, scatter or reduce-scatter goes straight to its rank, and those
/// of an all-gather go round a ring.
inline constexpr std::size_t kLongPartBytes = 32 << 10;

constexpr bool are_long_parts(std::size_t total_bytes, int ranks) {
  return total_bytes >= static_cast<std::size_t>(ranks) * kLongPartBytes;
}

/// Up to here, the blocks of an all-to-all are relayed, so that fewer messages carry them.
inline constexpr std::size_t kShortBlockBytes = 256;
/// The most that a node's leader relays of them.
inline constexpr std::size_t kMostRelayedBytes = 4 << 20;
/// The sends that a rank has open at once, when it has one for every other.
inline constexpr int kOpenSends = 32;

/// So few ranks of a node copy a long private buffer faster as messages, once each, than by
/// staging it.
inline constexpr int kFewRanks = 3;
inline constexpr std::size_t kSingleCopyBytes = 16 << 10;

/// How many of a group's persistent collectives get boards.
inline constexpr unsigned kTwinsWithBoards = 32;

/// A long vector is pipelined in segments of this size. Each costs a handshake.
constexpr std::size_t segment_bytes(std::size_t bytes) {
  return std::clamp<std::size_t>(bytes / 8, 1 << 20, 4 << 20);
}

/// So much of a local copy is done between two polls.
constexpr std::size_t slice_bytes(std::size_t bytes) {
  return std::max<std::size_t>(bytes / 8, 128 << 10);
}

}  // namespace farside::tuning
