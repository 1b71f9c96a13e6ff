// What travels in packets.
#pragma once

#include <cstdint>

#include "transport/device.hpp"
#include "transport/packet_reader.hpp"

namespace farside::net {

using farside::bytes_of;
using farside::PacketReader;

struct PacketHeader {
  enum class Kind : std::uint8_t {
    records,      ///< For the target's processor, which takes them in order.
    put,          ///< Data for the address in `tag`, sent from the program's own buffer.
    reply,        ///< What a request's records fetched, for the channel in `tag`.
    key_request,  ///< Asks for the key of the address in `tag`.
    key,          ///< A `RegionKey`, for the channel in `tag`.
    credit,       ///< Carries nothing but `ring_reads`. It is also a connection's last.
    ring_offer,   ///< A `RingOffer`.
    ring_recall,  ///< Asks for the ring back.
    ring_return,  ///< Nothing more is written to it.
  };
  enum Flag : std::uint8_t {
    kIsRequest = 1,      ///< Its reply also says that the channel's earlier packets are done.
    kWakes = 2,          ///< It must not wait for the target's program, so it uses no ring.
    kHasOperations = 4,  ///< It is not counted as a message.
  };

  std::uint64_t tag = 0;
  std::int32_t source = 0;
  std::uint32_t sequence = 0;    ///< Only channel 0 uses rings, and so numbers its packets.
  std::uint32_t ring_reads = 0;  ///< How many of the receiver's ring messages the sender has read.
  Kind kind = Kind::records;
  std::uint8_t flags = 0;
  std::uint16_t channel = 0;  ///< The sender's.
};
static_assert(sizeof(PacketHeader) == 24);

/// An active message. It is followed by its words and then its data, padded to 8 bytes.
struct Record {
  enum class Kind : std::uint8_t {
    message,  ///< Data for the `Receiver`.
    put,      ///< The address, a stride if there are several blocks, and the data.
    get,      ///< The same without the data.
    atomic,   ///< The address, the operand, and for compare-swap the expected value.
    fetch,    ///< The same.
  };

  static constexpr unsigned kLastPlace = 4095;

  Kind kind;
  AtomicOp op;
  std::uint16_t blocks;
  std::uint32_t block_bytes : 20;  ///< Or the width of an atomic.
  std::uint32_t place : 12;  ///< Of the target on the receiver's node, from 1; or 0 for itself.
};

/// What a peer needs to reach a region, followed by the device's packed key. One with no bytes says
/// that there is none.
struct RegionKey {
  SymmetricAddress first{Segment::heap, 0};
  SymmetricAddress exposure{Segment::heap, 0};  ///< The one that it is a part of, if any.
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

/// Followed by the device's packed key.
struct RingOffer {
  std::uint64_t address;
  std::uint32_t slots;
  std::uint32_t slot_bytes;
};

/// `head`, and then the packed key.
template <class Head>
std::string with_key(const Head& head, Device& device, MemoryKey key) {
  return std::string(reinterpret_cast<const char*>(bytes_of(head).data()), sizeof head) +
         device.pack(key);
}

inline Span span_of(const void* base, std::size_t bytes) {
  return {static_cast<std::byte*>(const_cast<void*>(base)), bytes};
}

}  // namespace farside::net
