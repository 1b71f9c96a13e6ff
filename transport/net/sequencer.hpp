// Puts each peer's packets in order, whether they come by send and receive or through an eager
// ring, and decides who has a ring. A write wakes nobody, so rings are for PEs that will poll.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "transport/net/network_channel.hpp"

namespace farside::net {

/// One thread at a time calls these, with no channel's lock. No call waits.
class Sequencer : Pinned {
 public:
  class Handler {
   public:
    /// Takes every packet that is not about rings.
    virtual void handle(const PacketHeader& header, Bytes payload) = 0;

   protected:
    ~Handler() = default;
  };

  /// `first` is channel 0, which is the one that writes to rings.
  Sequencer(NetworkChannel::Shared& shared, NetworkChannel& first, Handler& handler);

  /// Takes a packet that came by send and receive.
  void arrive(const PacketHeader& header, Bytes payload);

  /// Reads the rings, and returns whether they held anything.
  bool poll() { return !given_rings_.empty() && read_rings(); }

 private:
  struct Kept {
    PacketHeader header;
    std::vector<std::byte> payload;
  };

  struct Peer {
    int pe = 0;
    std::uint32_t received = 0;
    std::uint32_t their_reads = 0;
    std::byte* ring = nullptr;
    bool is_recalled = false;
    std::uint64_t ring_reads = 0;
    std::uint32_t recent_messages = 0;
    Fifo<Kept> early = {};  ///< These overtook a packet in the ring.
  };

  bool read_rings();
  bool read_in_order(Peer& from);
  void take(Peer& from, const PacketHeader& header, Bytes payload, bool is_from_ring);
  void note_small_message(Peer& from);
  void offer_ring(Peer& to);
  void take_ring_back(Peer& from);

  NetworkChannel::Shared& shared_;
  NetworkChannel& first_;
  Handler& handler_;
  std::unordered_map<int, Peer> peers_;

  const RingShape shape_;
  std::size_t unmade_rings_;
  std::vector<Region> spare_rings_;
  std::vector<std::pair<Peer*, Region>> given_rings_;
  std::uint32_t messages_until_decay_ = 0;
  alignas(8) std::array<std::byte, kPacketBytes> snapshot_;
};

}  // namespace farside::net
