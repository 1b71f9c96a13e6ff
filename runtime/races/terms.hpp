// The few words that the race detector and its callers share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace farside::races {

/// Names a lock, a message or a collective call. All who take part work it out alike.
using Key = std::uint64_t;

enum class Sharing : bool { exclusive, shared };

/// A PE numbers its batches of operations from 1.
using BatchNumber = std::uint64_t;

/// What it takes to complete an operation.
enum class Kind : std::uint8_t {
  update,     ///< A put, or an atomic that fetches nothing. A fence orders it.
  request,    ///< The same, but its buffers can be freed apart from those of any other.
  signalled,  ///< An update of which whoever sees a part knows that all is complete.
  fetch,      ///< An atomic that is complete once its result has come. A fence orders it.
  read,       ///< A get. It is complete once its buffer is free, and no fence orders it.
  lone_read,  ///< The same, as a `request`.
};

constexpr bool is_fenced(Kind kind) { return kind < Kind::read; }
constexpr bool ends_with_buffers(Kind kind) { return kind >= Kind::fetch; }

inline constexpr std::size_t kMostAllowedRanges = 1024;

/// A place in the program.
using SiteNumber = std::uint16_t;
inline constexpr SiteNumber kNoSite = 0;

}  // namespace farside::races
