// What a PE does with bytes from the network: errands, ring slots and silence.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "transport/net/eager_ring.hpp"
#include "transport/net/errands.hpp"
#include "transport/net/watchdog.hpp"

namespace farside::net {
namespace {

using namespace std::chrono_literals;

class Errands : public testing::Test, ErrandRunner::Regions {
 protected:
  static constexpr std::size_t kHeapBytes = 1 << 16;

  Errands() { pool_.grow_heap(kHeapBytes); }

  static SymmetricAddress at(std::size_t offset) { return {Segment::heap, offset}; }
  std::uint32_t* words() const { return reinterpret_cast<std::uint32_t*>(pool_.heap().base); }

  std::optional<Bytes> run(std::initializer_list<Order> orders, std::size_t cut = 0) {
    ErrandBatch batch;
    for (const Order& order : orders) batch.add(order);
    return runner_.run(batch.bytes().first(batch.bytes().size() - cut));
  }

  const std::uint32_t source_[4] = {1, 2, 3, 4};

 private:
  RegionCard describe(SymmetricAddress /*address*/) override { return {}; }

  Mpool pool_{Mpool::make_file(), kHeapBytes, Globals::share()};
  ErrandRunner runner_{pool_, *this};
};

TEST_F(Errands, RunInOrderAndOnlyAQuestionIsAnswered) {
  EXPECT_FALSE(run({Order::put(at(24), source_, {4, 4, -8, 4}),
                    Order::atomic(at(8), {AtomicOp::add, 4, 10, 0}, false)}));
  EXPECT_EQ(std::vector(words(), words() + 8),
            (std::vector<std::uint32_t>{4, 0, 13, 0, 2, 0, 1, 0}));

  const auto answer = run({Order::atomic(at(0), {AtomicOp::compare_swap, 4, 7, 4}, false),
                           Order::get(at(0), {4, 2, 4, 8})});
  const std::uint32_t expected[] = {7, 13};
  EXPECT_TRUE(std::ranges::equal(answer.value(), bytes_of(expected)));
}

TEST_F(Errands, MemoryOutsideTheSegmentsIsRefused) {
  constexpr const char* kOutside = "outside the symmetric segments";
  EXPECT_DEATH(run({Order::put(at(kHeapBytes - 3), source_, {4, 1, 0, 0})}), kOutside);
  EXPECT_DEATH(run({Order::put(at(8), source_, {4, 4, -4, 4})}), kOutside);
  EXPECT_DEATH(run({Order::put(at(0), source_, {4, 3, 1L << 55, 4})}), kOutside);
  EXPECT_DEATH(run({Order::put(at(0), source_, {4, 3, INT64_MIN, 4})}), kOutside);
  EXPECT_DEATH(run({Order::get({Segment::constants, 0}, {4, 1, 0, 0})}), kOutside);
  EXPECT_DEATH(run({Order::atomic(at(kHeapBytes - 4), {AtomicOp::add, 8, 1, 0}, true)}), kOutside);
}

TEST_F(Errands, BadLengthsAndCodesAreRefused) {
  EXPECT_DEATH(run({Order::put(at(0), source_, {16, 1, 0, 0})}, 8), "shorter than it says");
  EXPECT_DEATH(run({Order::get(at(0), {256, 64, 0, 0})}), "impossible length");
  EXPECT_DEATH(run({Order::atomic(at(0), {AtomicOp::add, 2, 1, 0}, false)}), "unknown atomic");
  EXPECT_DEATH(run({Order::atomic(at(0), {AtomicOp{99}, 4, 1, 0}, false)}), "unknown atomic");
  EXPECT_DEATH(run({Order::atomic(at(4), {AtomicOp::add, 8, 1, 0}, false)}), "misaligned");
  EXPECT_DEATH(run({Order{{at(0), Errand::Kind{99}}}}), "unknown errand");
  EXPECT_DEATH(run({Order{}, Order{}}), "goes on after its question");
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
