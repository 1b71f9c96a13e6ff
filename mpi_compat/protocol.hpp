// The letters that ranks exchange.
//
// A short message is one `eager` letter, while its sender has credit. Any other begins with an
// `offer`. The receiver that matches it either fetches the data itself and says `taken`, or says
// `accept` and gets `fragment`s. Or, to have two cores copy, it says `share` and fetches the first
// half. The sender writes the second and says `written`, or sends it as fragments, and awaits
// `taken`.
#pragma once

#include <cstdint>

#include "memheap/segments.hpp"
#include "mpi_compat/matching.hpp"

namespace farside::mpi {

struct Letter {
  enum class Kind : std::uint32_t {
    eager,      ///< The data follows.
    offer,      ///< An `Offer` follows, and a region card or a foreign buffer.
    accept,     ///< An `Acceptance` follows.
    share,      ///< An `Acceptance` follows, and the foreign buffer of the receive.
    written,    ///< `context` is the receive.
    taken,      ///< `context` is the send.
    fragment,   ///< `context` is the receive, and the next data follows.
    withdraw,   ///< `context` is the send, whose offer is to be dropped if it is still unmatched.
    withdrawn,  ///< `context` is the send.
    credit,     ///< `context` is the amount.
    window,     ///< `context` is the window's, and the rest is its own affair.
  };

  Envelope envelope;
  std::int32_t pe;
  Kind kind;
};

struct Offer {
  enum class Place : std::uint32_t { hidden, symmetric, exposed, foreign };

  std::int64_t bytes;
  SymmetricAddress address;
  std::uint32_t send;
  Place place;
};

/// Where the sender's half of a shared copy begins.
constexpr std::int64_t middle_of(std::int64_t bytes) { return bytes / 2 / 64 * 64; }

struct Acceptance {
  std::int64_t bytes;  ///< Fewer than were offered, if the message is truncated.
  std::uint32_t send;
  std::uint32_t receive;
};

}  // namespace farside::mpi
