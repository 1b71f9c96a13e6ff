// What a PE does with bytes from the network: records, ring slots and silence.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "memheap/mpool.hpp"
#include "transport/net/eager_ring.hpp"
#include "transport/net/records.hpp"
#include "transport/net/watchdog.hpp"

namespace farside::net {
namespace {

using namespace std::chrono_literals;

class Records : public testing::Test, RecordHandler::Memory {
 protected:
  static constexpr std::size_t kHeapBytes = 1 << 16;

  Records() { pool_.grow_heap(kHeapBytes); }

  static SymmetricAddress at(std::size_t offset) { return {Segment::heap, offset}; }
  std::uint32_t* words() const { return reinterpret_cast<std::uint32_t*>(pool_.heap().base); }

  Bytes run(std::size_t cut = 0) {
    const Span records = packet_.bytes();
    packet_.clear();
    return handler_.run({records.base, records.bytes - cut},
                        [&](Bytes message) { messages_.emplace_back(message.size(), words()[0]); });
  }
  void put(SymmetricAddress dest, const Strided& shape, std::size_t cut = 0) {
    packet_.add_put(dest, source_, shape);
    run(cut);
  }
  void get(SymmetricAddress source, const Strided& shape) {
    packet_.add_get(source, shape);
    run();
  }
  void atomic(SymmetricAddress word, const AtomicRequest& request) {
    packet_.add_atomic(word, request, true);
    run();
  }

  const std::uint32_t source_[4] = {1, 2, 3, 4};
  PacketBuilder packet_{kPacketBytes};
  std::vector<std::pair<std::size_t, std::uint32_t>> messages_;  ///< With the first word just then.

 private:
  std::byte* find(SymmetricAddress address, std::size_t bytes, unsigned place) const override {
    return place == 0 ? pool_.find(address, bytes) : nullptr;
  }

  Mpool pool_{Mpool::make_file(), kHeapBytes, Globals::of_process()};
  RecordHandler handler_{*this, kPacketBytes};
};

TEST_F(Records, RunInOrderAndShareOneReply) {
  packet_.add_message(0);
  packet_.add_put(at(24), source_, {4, 4, -8, 4});
  packet_.add_atomic(at(8), {AtomicOp::add, 4, 10, 0}, false);
  std::memset(packet_.add_message(3), 1, 3);
  EXPECT_EQ(packet_.flags & PacketHeader::kIsRequest, 0);
  EXPECT_TRUE(run().empty());
  EXPECT_EQ(std::vector(words(), words() + 8),
            (std::vector<std::uint32_t>{4, 0, 13, 0, 2, 0, 1, 0}));
  EXPECT_EQ(messages_, (decltype(messages_){{0, 0}, {3, 4}}));

  packet_.add_atomic(at(0), {AtomicOp::compare_swap, 4, 7, 4}, true);
  packet_.add_get(at(0), {4, 2, 4, 8});
  EXPECT_NE(packet_.flags & PacketHeader::kIsRequest, 0);
  const std::uint32_t expected[] = {4, 7, 13};
  EXPECT_TRUE(std::ranges::equal(run(), bytes_of(expected)));
}

TEST_F(Records, MemoryOutsideTheSegmentsIsRefused) {
  constexpr const char* kOutside = "outside the symmetric segments";
  EXPECT_DEATH(put(at(kHeapBytes - 3), {4, 1, 0, 0}), kOutside);
  EXPECT_DEATH(put(at(8), {4, 4, -4, 4}), kOutside);
  EXPECT_DEATH(put(at(0), {4, 3, 1L << 55, 4}), kOutside);
  EXPECT_DEATH(put(at(0), {4, 3, INT64_MIN, 4}), kOutside);
  EXPECT_DEATH(get({Segment::constants, 0}, {4, 1, 0, 0}), kOutside);
  EXPECT_DEATH(atomic(at(kHeapBytes - 4), {AtomicOp::add, 8, 1, 0}), kOutside);
}

TEST_F(Records, BadLengthsAndCodesAreRefused) {
  EXPECT_DEATH(put(at(0), {16, 1, 0, 0}, 8), "shorter than it says");
  EXPECT_DEATH(get(at(0), {256, 64, 0, 0}), "impossible length");
  EXPECT_DEATH(atomic(at(0), {AtomicOp::add, 1, 1, 0}), "unknown atomic");
  EXPECT_DEATH(atomic(at(0), {AtomicOp{99}, 4, 1, 0}), "unknown atomic");
  EXPECT_DEATH(atomic(at(4), {AtomicOp::add, 8, 1, 0}), "misaligned");
  packet_.add_message(0)[-8] = std::byte{99};
  EXPECT_DEATH(run(), "unknown record");
  packet_.clear();
  packet_.add_get(at(0), {kPacketBytes, 1, 0, 0});
  EXPECT_DEATH(get(at(0), {1, 1, 0, 0}), "impossible length") << "the reply is full";
}

std::vector<std::byte> slot_with(std::uint32_t sequence, std::uint64_t writes, Bytes payload) {
  const SlotHead head = SlotHead::of({.source = 3, .sequence = sequence}, payload, writes);
  std::vector<std::byte> slot(bytes_of(head).begin(), bytes_of(head).end());
  slot.insert(slot.end(), payload.begin(), payload.end());
  slot.resize(sizeof head + 64);
  return slot;
}

TEST(EagerRing, AMessageIsReadOnlyWhenWholeWhateverTheOrderOfItsBytes) {
  std::minstd_rand random(1);
  std::vector<std::byte> slot = slot_with(0, 0, {});
  std::array<std::byte, 64> snapshot;
  for (std::uint32_t sequence = 1; sequence <= 300; ++sequence) {
    std::vector<std::byte> payload(random() % 65);
    for (std::byte& byte : payload) byte = static_cast<std::byte>(random() % 3);
    const std::vector<std::byte> written = slot_with(sequence, sequence, payload);
    std::vector<std::size_t> order(sizeof(SlotHead) + payload.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);

    for (const std::size_t index : order) {
      slot[index] = written[index];
      const auto message = read_slot({slot.data(), slot.size()}, 3, sequence, sequence, snapshot);
      ASSERT_EQ(message.has_value(), std::equal(&slot[0], &slot[0] + order.size(), &written[0]));
      ASSERT_TRUE(!message || std::ranges::equal(message->payload, payload));
    }
  }
}

TEST(EagerRing, AnOldMessageOrAnotherSendersIsNotRead) {
  std::vector<std::byte> slot = slot_with(5, 2, {});
  std::array<std::byte, 64> snapshot;
  const Span span{slot.data(), slot.size()};
  EXPECT_TRUE(read_slot(span, 3, 5, 2, snapshot));
  EXPECT_FALSE(read_slot(span, 4, 5, 2, snapshot));
  EXPECT_FALSE(read_slot(span, 3, 5, 34, snapshot)) << "the sequence has wrapped round";
}

TEST(Watchdog, ExpiresOnlyAfterAnUnbrokenSilence) {
  Watchdog watchdog(2s);
  Watchdog::Clock::time_point now{1h};
  const auto expires_after = [&](std::chrono::milliseconds gap, std::uint64_t progress) {
    return watchdog.begin_round(now += gap) && watchdog.has_expired(&now, progress);
  };
  for (int i = 0; i < 9; ++i) EXPECT_FALSE(expires_after(500ms, 0)) << "nothing is owed";
  for (unsigned i = 1; i < 9; ++i) EXPECT_FALSE(expires_after(500ms, i)) << "it is only slow";
  EXPECT_FALSE(expires_after(1min, 8)) << "this PE was not waiting";
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(expires_after(500ms, 8));
  EXPECT_TRUE(expires_after(500ms, 8));
}

}  // namespace
}  // namespace farside::net
