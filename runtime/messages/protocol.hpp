// The messenger's headers.
//
// A short message is `eager`, while its sender has credit. Any other begins with `ready_to_send`.
// The receiver that matches it reads a first part itself: all, a half or nothing. For the rest it
// says `clear_to_send`, and the sender either writes it and says `written`, or sends `fragment`s.
// A receiver that has read anything ends with `finished`.
#pragma once

#include <cstdint>

#include "runtime/messages/matching.hpp"
#include "transport/transport.hpp"

namespace farside {

// A context names its stream, and says whether its messages are a collective's.
inline constexpr unsigned kStreamShift = 60;
inline constexpr std::uint64_t kCollectiveBit = std::uint64_t{1} << (kStreamShift - 1);
static_assert(kStreams == 1U << (64 - kStreamShift));

constexpr unsigned stream_index(std::uint64_t context) { return context >> kStreamShift; }
constexpr std::uint64_t low_bits_of(std::uint64_t context) { return context % kCollectiveBit; }
constexpr std::uint64_t context_in(unsigned stream, std::uint64_t bits) {
  return std::uint64_t{stream} << kStreamShift | low_bits_of(bits);
}

struct Header {
  /// Where a comment names a subject, that is the low bits of the context.
  enum class Kind : std::uint32_t {
    eager,          ///< The data follows.
    ready_to_send,  ///< A `ReadyToSend` follows.
    clear_to_send,  ///< The send. A `ClearToSend` follows.
    fragment,       ///< The receive. Its next data follows.
    written,        ///< The receive.
    finished,       ///< The send.
    withdraw,       ///< The send, which is to be dropped if it is still unmatched.
    withdrawn,      ///< The send.
    declined,       ///< The send, which has a note and has found no receive in time.
    credit,         ///< The amount.
    active,         ///< What follows is for the context's handler.
    open_pipe,      ///< The pipe in which the sender's next messages come.
    close_pipe,     ///< It is the pipe's last message.
    // These two are in no order with the others.
    recall_pipe,  ///< Asks for `close_pipe`.
    exit,         ///< The status with which the job is ending.
  };

  Envelope envelope;
  std::int32_t pe;
  Kind kind;
};

/// How a peer can reach a buffer. The locator that is named here ends the message.
enum class Place : std::uint64_t {
  hidden,
  symmetric,  ///< A `SymmetricAddress`, on a node.
  foreign,    ///< A `shm::ForeignBuffer`, on a node.
  exposed,    ///< The descriptor of an `Exposure`.
};

struct ReadyToSend {
  std::uint64_t send;
  std::uint64_t bytes;
  Place place;
  std::uint64_t note_bytes = 0;  ///< An `Annotator`'s note lies between this and the locator.
};

struct ClearToSend {
  std::uint64_t receive;
  std::uint64_t first;  ///< The receiver reads what lies before.
  std::uint64_t end;    ///< Less than was announced, if the message is truncated.
  Place place;
};

}  // namespace farside
