// Ordered packets between PEs: through an eager ring where the sender has one with a free slot,
// and by send and receive otherwise. A write wakes nobody, so mail is for PEs that will poll.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "memheap/rdma_pool.hpp"
#include "transport/net/eager_ring.hpp"
#include "transport/net/lane.hpp"

namespace farside::net {

/// One thread at a time calls these, without the lane's mutex. No call waits.
class Mail : Pinned {
 public:
  class Reader {
   public:
    /// Takes an answer or a message.
    virtual void read(const PacketHeader& header, Bytes payload) = 0;

   protected:
    ~Reader() = default;
  };

  Mail(Host& host, Device& device, RdmaPool& pool, Lane& lane, Reader& reader);

  /// Returns false if the lane has no room.
  bool try_send(int pe, PacketHeader header, Bytes payload);

  /// Keeps a copy if the lane has no room, so that a handler never waits. Each peer's unanswered
  /// questions are bounded, and so is this.
  void send(int pe, const PacketHeader& header, Bytes payload);

  /// Takes a packet that came by send and receive.
  void arrive(const PacketHeader& header, Bytes payload);

  /// Reads the rings, and sends what was kept. Returns whether there was anything.
  bool poll();

  /// The peers that mail has gone to or come from.
  std::vector<int> correspondents() const;

 private:
  struct Kept {
    PacketHeader header;
    std::vector<std::byte> payload;
  };

  struct Peer {
    int pe = 0;

    // To the peer.
    std::uint32_t sent = 0;
    RingShape their_shape = {};  ///< Without slots if this PE has no ring there.
    RemoteAddress their_ring = {};
    std::uint64_t ring_writes = 0;
    std::uint32_t their_reads = 0;
    std::deque<Kept> backlog = {};

    // From the peer.
    std::uint32_t received = 0;
    std::byte* ring = nullptr;
    bool is_recalled = false;
    std::uint64_t ring_reads = 0;
    std::uint64_t reported_reads = 0;
    std::uint32_t recent_messages = 0;
    std::deque<Kept> early = {};  ///< These overtook a message in the ring.
  };

  Peer& peer(int pe);
  bool try_post(Peer& to, PacketHeader header, Bytes payload);
  bool send_backlogs();
  bool read_in_order(Peer& from);
  void handle(Peer& from, const PacketHeader& header, Bytes payload);
  void accept_ring(Peer& from, const RingOffer& offer);
  void note_small_message(Peer& from);
  void offer_ring(Peer& to);
  void take_ring_back(Peer& from);

  Host& host_;
  Device& device_;
  RdmaPool& pool_;
  Lane& lane_;
  Reader& reader_;
  std::unordered_map<int, Peer> peers_;
  std::vector<Peer*> backlogged_;

  const RingShape shape_;
  std::size_t unmade_rings_;
  std::vector<Region> spare_rings_;
  std::vector<std::pair<Peer*, Region>> given_rings_;
  std::uint32_t messages_until_decay_ = 0;
  std::array<std::byte, kMaxPayload> snapshot_;
};

}  // namespace farside::net
