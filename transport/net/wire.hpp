// What travels in packets. All PEs run one executable, so they agree on layout and byte order.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/export.hpp"
#include "transport/device.hpp"

namespace farside::net {

struct PacketHeader {
  /// All but errands are mail: numbered in one sequence, whichever way they travel.
  enum class Kind : std::uint8_t {
    errands,      ///< Work for the target's processor, which must not wait for the program.
    answer,       ///< To the question that ended a packet of errands.
    message,      ///< For the `Receiver`.
    credit,       ///< Carries nothing but `ring_reads`.
    ring_offer,   ///< A `RingOffer`.
    ring_recall,  ///< Asks for the ring back.
    ring_return,  ///< Nothing more is written to it.
  };

  std::uint64_t tag = 0;  ///< A message's, or the channel that errands and their answer belong to.
  std::int32_t source = 0;
  std::uint32_t sequence = 0;
  std::uint32_t ring_reads = 0;  ///< How many of the receiver's ring messages the sender has read.
  Kind kind = Kind::errands;
  Message::Kind message_kind = {};
  std::uint16_t unused = 0;
};

inline constexpr std::size_t kMaxPayload = kPacketBytes - sizeof(PacketHeader);

/// Followed by its words and then its data, padded to a multiple of 8 bytes.
struct Errand {
  enum class Kind : std::uint8_t {
    put,     ///< A stride if there are several blocks, and the data.
    atomic,  ///< The operand, and for compare-swap the expected value.
    // A question ends its packet, and its answer says that all earlier errands are done.
    fetch,        ///< As `atomic`.
    get,          ///< A stride if there are several blocks.
    describe,     ///< Asks for the `RegionCard` of the address.
    acknowledge,  ///< Asks for nothing else.
  };

  SymmetricAddress address{Segment::heap, 0};
  Kind kind = Kind::acknowledge;
  AtomicOp op = {};
  std::uint16_t block_bytes = 0;  ///< Or the width of an atomic.
  std::uint32_t blocks = 1;
};

/// The most data in one errand, or in its answer.
inline constexpr std::size_t kMaxErrandData = kMaxPayload - sizeof(Errand) - 8;

/// What a peer needs to reach a region. One with no bytes says that there is none.
struct RegionCard {
  SymmetricAddress first{Segment::heap, 0};
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t key_bytes = 0;
  std::array<std::byte, 992> key = {};

  Bytes packed_key() const { return Bytes(key).first(std::min(key_bytes, key.size())); }
};

RegionCard card_for(Device& device, const Region& region);

struct RingOffer {
  RegionCard card;
  std::uint32_t slots;
  std::uint32_t slot_bytes;
};

template <class T>
Bytes bytes_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would leak to the peer");
  return std::as_bytes(std::span(&value, 1));
}

/// Reads a packet from its front. Bytes that it does not have end the job.
class PacketReader {
 public:
  explicit PacketReader(Bytes packet) : rest_(packet) {}

  Bytes rest() const { return rest_; }

  Bytes take(std::size_t bytes) {
    require(bytes <= rest_.size(), "is shorter than it says");
    return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
  }

  template <class T>
  T take() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  static void require(bool holds, const char* fault) {
    if (!holds) [[unlikely]] {
      refuse(fault);
    }
  }

 private:
  [[noreturn, gnu::cold]] FARSIDE_PRIVATE static void refuse(const char* fault);

  Bytes rest_;
};

}  // namespace farside::net
