// Mail from two peers, sent or written to a ring: messages, credits, and offers and returns of
// rings.
#include "transport/net/mail.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/pool.hpp"

namespace farside::test {
namespace {

using namespace net;

/// One step of the input. It is followed by its payload.
struct Step {
  enum Flag : std::uint8_t {
    kFromSecondPeer = 1,
    kThroughRing = 2,
    kOvertakes = 4,  ///< The next step of this peer takes the sequence number before this one's.
    kIsAnswered = 8,
    kIsDamaged = 16,  ///< The payload overwrites the slot's head.
    kIsLong = 32,     ///< Zeros before the last 8 bytes make it as long as a `RingOffer`.
  };

  std::uint8_t flags;
  PacketHeader::Kind kind;
  std::uint8_t ring_reads;
  std::uint8_t repeats;
  std::uint8_t payload_bytes;
};

/// What a peer knows of its traffic with the PE under test.
struct Peer {
  std::uint32_t sent = 0;
  std::uint32_t skipped = 0;
  std::uint32_t last_read = 0;
  std::uint64_t ring_writes = 0;
  RingOffer ring = {};
};
using Peers = std::map<int, Peer>;

/// Completes every request at once, and passes offers of rings on to the peers.
class InstantQueue final : public Queue {
 public:
  explicit InstantQueue(Peers& peers) : peers_(peers) {}

  std::unique_ptr<Endpoint> connect(int pe, const std::string& /*card*/) override {
    return std::make_unique<Connection>(peers_[pe], tokens_);
  }

  std::size_t poll(std::span<void*> tokens) override {
    const std::size_t count = std::min(tokens.size(), tokens_.size());
    std::copy_n(tokens_.begin(), count, tokens.begin());
    tokens_.erase(tokens_.begin(), tokens_.begin() + static_cast<std::ptrdiff_t>(count));
    return count;
  }

 private:
  struct Connection final : Endpoint {
    Connection(Peer& to, std::deque<void*>& completed) : peer(to), tokens(completed) {}
    bool is_connected() override { return true; }
    std::uint64_t attach(Bytes /*packed_key*/) override { return 1; }

    void post(const Request& request) override {
      check(request.local.bytes <= kPacketBytes, "a packet fits in its buffer");
      if (request.token) tokens.push_back(request.token);
      if (request.kind != Request::Kind::send) return;
      PacketReader packet({request.local.base, request.local.bytes});
      const PacketHeader::Kind kind = packet.take<PacketHeader>().kind;
      if (kind == PacketHeader::Kind::ring_offer) peer.ring = packet.take<RingOffer>();
      if (kind == PacketHeader::Kind::ring_recall) peer.ring = {};
    }

    Peer& peer;
    std::deque<void*>& tokens;
  };

  Peers& peers_;
  std::deque<void*> tokens_;
};

/// All that surrounds a `Mail`. It has one ring to give, so the peers compete for it.
class Surroundings final : public Host, public Device, public Mail::Reader {
 public:
  Surroundings() {
    settings_.eager_limit = 128;
    settings_.eager_rdma_num = 4;
    settings_.max_eager_rdma_peers = 1;
  }

  const Settings& settings() const override { return settings_; }
  int pe() const override { return 0; }
  int pes() const override { return 3; }
  const Secret& secret() const override { std::abort(); }
  Region allocate(std::size_t /*bytes*/) override { std::abort(); }
  void receive(Bytes /*packet*/) override { std::abort(); }
  void poll_soon() override {}
  void lose(int /*pe*/, const std::string& /*cause*/) override { std::abort(); }
  void fail(const std::string& /*message*/) override { std::abort(); }

  MemoryKey register_memory(Span pages, Reach /*reach*/) override { return pages.base; }
  void deregister_memory(MemoryKey /*key*/) override {}
  const Traits& traits() const override { return traits_; }
  std::string listen() override { std::abort(); }
  std::string pack(MemoryKey /*key*/) override { return "key"; }
  std::unique_ptr<Queue> open_queue() override { return std::make_unique<InstantQueue>(peers); }
  bool poll() override { std::abort(); }
  bool arm() override { std::abort(); }
  int descriptor() const override { std::abort(); }

  void read(const PacketHeader& header, Bytes /*payload*/) override {
    std::uint32_t& last_read = peers.at(header.source).last_read;
    check(std::exchange(last_read, header.sequence) < header.sequence, "mail is read in order");
  }

  Peers peers;

 private:
  Settings settings_{};
  Traits traits_{.name = "none", .max_inline = 64};
};

void write_to_ring(Peer& from, const PacketHeader& header, Bytes payload, bool is_damaged) {
  const RingShape shape{from.ring.slots, from.ring.slot_bytes};
  auto* slot =
      reinterpret_cast<std::byte*>(from.ring.card.address + shape.offset_of(from.ring_writes));
  const SlotHead head = SlotHead::of(header, payload, from.ring_writes++);
  std::memcpy(slot, &head, sizeof head);
  std::copy(payload.begin(), payload.end(), is_damaged ? slot : slot + sizeof head);
}

void take_step(Mail& mail, Peers& peers, const Step& step, Bytes payload) {
  const int source = (step.flags & Step::kFromSecondPeer) != 0 ? 2 : 1;
  Peer& from = peers[source];
  std::uint32_t sequence = std::exchange(from.skipped, 0);
  if (sequence == 0 && (step.flags & Step::kOvertakes) != 0) from.skipped = ++from.sent;
  if (sequence == 0) sequence = ++from.sent;
  const PacketHeader header{
      .source = source, .sequence = sequence, .ring_reads = step.ring_reads, .kind = step.kind};

  if ((step.flags & Step::kThroughRing) != 0 &&
      RingShape{from.ring.slots, from.ring.slot_bytes}.fits(payload.size())) {
    write_to_ring(from, header, payload, (step.flags & Step::kIsDamaged) != 0);
  } else {
    mail.arrive(header, payload);
  }
  if ((step.flags & Step::kIsAnswered) != 0) {
    mail.send(source, {.kind = PacketHeader::Kind::answer}, payload);
    mail.poll();
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static std::vector<std::byte> bounce_buffers(Lane::kMemoryBytes);
  Surroundings around;
  RdmaPool pool(small_pool(), around, around.settings(), {});
  Lane lane(around, {{bounce_buffers.data(), bounce_buffers.size()}, &around},
            [](int /*pe*/) { return std::string(); });
  Mail mail(around, around, pool, lane, around);

  std::vector<std::byte> payload;
  is_refused([&] {
    for (PacketReader steps(std::as_bytes(std::span(input))); !steps.rest().empty();) {
      const auto step = steps.take<Step>();
      const Bytes given = steps.take(step.payload_bytes);
      payload.assign(given.begin(), given.end());
      if ((step.flags & Step::kIsLong) != 0 && payload.size() >= 8) {
        const std::size_t missing = sizeof(RingOffer) - payload.size();
        payload.insert(payload.end() - 8, missing, std::byte{0});
      }
      for (int i = 0; i <= step.repeats % 32; ++i) take_step(mail, around.peers, step, payload);
    }
    mail.poll();
  });
}

}  // namespace farside::test
