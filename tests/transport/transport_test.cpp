#include "transport/transport.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "transport/atomic.hpp"
#include "transport/copy.hpp"
#include "transport/shm/inbox.hpp"

namespace farside {
namespace {

using Memory = std::vector<std::byte>;

Memory noise(std::size_t bytes, std::uint64_t seed) {
  std::minstd_rand random(seed + 1);
  Memory memory(bytes);
  for (std::byte& byte : memory) byte = static_cast<std::byte>(random());
  return memory;
}

TEST(CopyBytes, MovesExactlyItsBytesAtEverySizeAndAlignment) {
  const Memory source = noise(160, 1);
  const Memory blank = noise(160, 2);
  for (std::size_t bytes = 0; bytes <= 130; ++bytes) {
    for (std::size_t to = 8; to < 16; ++to) {
      for (std::size_t from = 0; from < 8; ++from) {
        Memory dest = blank;
        Memory expected = blank;
        copy_bytes(&dest[to], &source[from], bytes);
        std::copy_n(&source[from], bytes, &expected[to]);
        ASSERT_EQ(dest, expected) << bytes << " bytes from " << from << " to " << to;
      }
    }
  }
}

TEST(CopyBlock, IsMemmoveAtEveryDistanceNearAWholePage) {
  constexpr std::ptrdiff_t kSource = 4 * 4096;
  const Memory before = noise(11 * 4096, 1);
  for (const std::size_t bytes : {2048, 2049, 4096, 4100, 9000}) {
    for (const std::ptrdiff_t pages : {-3, -1, 0, 1, 3}) {
      for (const std::ptrdiff_t lead : {-1, 0, 1, 16, 63, 64}) {
        const std::ptrdiff_t dest = kSource + pages * 4096 + lead;
        Memory found = before;
        Memory expected = before;
        copy_block(found.data() + dest, found.data() + kSource, bytes);
        std::copy_n(before.begin() + kSource, bytes, expected.begin() + dest);
        ASSERT_EQ(found, expected) << bytes << " bytes, " << pages << " pages, " << lead;
      }
    }
  }
}

TEST(CopyStrided, MovesExactlyItsBlocksInEitherDirection) {
  constexpr std::size_t kMiddle = 3000;
  const Memory source = noise(2 * kMiddle, 1);
  const Memory blank = noise(2 * kMiddle, 2);
  for (const std::ptrdiff_t bytes : {1, 2, 3, 4, 8, 16, 65}) {
    for (const std::ptrdiff_t blocks : {0, 1, 4, 11}) {
      for (const std::ptrdiff_t to : {bytes, -bytes, bytes + 1, -3 * bytes}) {
        for (const std::ptrdiff_t from : {bytes, -bytes, 2 * bytes, std::ptrdiff_t{0}}) {
          Memory dest = blank;
          Memory expected = blank;
          copy_strided(
              &dest[kMiddle], &source[kMiddle],
              {static_cast<std::size_t>(bytes), static_cast<std::size_t>(blocks), to, from});
          for (std::ptrdiff_t i = 0; i < blocks; ++i) {
            std::copy_n(&source[kMiddle] + i * from, bytes, &expected[kMiddle] + i * to);
          }
          ASSERT_EQ(dest, expected) << blocks << " of " << bytes << ", by " << to << ", " << from;
        }
      }
    }
  }
}

template <class Word>
void expect_atomic_meanings() {
  // The sum carries out of the word, and a narrow request has bits above its width.
  constexpr auto kOld = static_cast<Word>(0xf0f0'1234'f0f0'5678);
  constexpr auto kOperand = static_cast<Word>(0xcccc'4321'cccc'8765);
  constexpr std::uint64_t kAbove = ~std::uint64_t{static_cast<Word>(-1)};
  struct Case {
    AtomicOp op;
    Word compared, returned, stored;
  };
  for (const Case& c : {Case{AtomicOp::fetch, 0, kOld, kOld},
                        {AtomicOp::set, 0, 0, kOperand},
                        {AtomicOp::swap, 0, kOld, kOperand},
                        {AtomicOp::compare_swap, kOld, kOld, kOperand},
                        {AtomicOp::compare_swap, kOld + 1, kOld, kOld},
                        {AtomicOp::add, 0, kOld, static_cast<Word>(kOld + kOperand)},
                        {AtomicOp::bit_and, 0, kOld, kOld & kOperand},
                        {AtomicOp::bit_or, 0, kOld, kOld | kOperand},
                        {AtomicOp::bit_xor, 0, kOld, kOld ^ kOperand}}) {
    SCOPED_TRACE(static_cast<int>(c.op));
    std::array<Word, 3> words{1, kOld, 2};
    const std::uint64_t earlier =
        apply_atomic({c.op, sizeof(Word), kOperand | kAbove, c.compared | kAbove}, &words[1]);
    EXPECT_EQ(earlier, c.returned);
    EXPECT_EQ(words, (std::array<Word, 3>{1, c.stored, 2}));
    store_fetched(&words[1], earlier, sizeof(Word));
    EXPECT_EQ(words, (std::array<Word, 3>{1, c.returned, 2}));
  }
}

TEST(Atomics, ChangeOnlyTheirFourBytes) { expect_atomic_meanings<std::uint32_t>(); }
TEST(Atomics, ChangeOnlyTheirEightBytes) { expect_atomic_meanings<std::uint64_t>(); }

TEST(Atomics, LoseNoUpdateAmongThreads) {
  std::uint64_t counter = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 50'000; ++i) apply_atomic({AtomicOp::add, 8, 1, 0}, &counter);
    });
  }
  threads.clear();
  EXPECT_EQ(counter, 200'000U);
}

/// Each writer numbers its messages, and all the rest follows from the writer and the number.
class InboxTest : public testing::Test {
 protected:
  static constexpr int kWriters = 4;

  bool push(int writer, std::uint64_t number) {
    const Bytes payload = payload_of(writer, number);
    return inbox_->try_write(1 + payload.size(), [&](std::byte* place) {
      *place = static_cast<std::byte>(writer);
      std::ranges::copy(payload, place + 1);
    });
  }
  bool pop() {
    return inbox_->read([&](Bytes message) {
      const auto writer = static_cast<int>(message[0]);
      const std::uint64_t number = received_.at(static_cast<std::size_t>(writer))++;
      EXPECT_TRUE(std::ranges::equal(message.subspan(1), payload_of(writer, number)));
    });
  }

  std::array<std::uint64_t, kWriters> received_{};

 private:
  Bytes payload_of(int writer, std::uint64_t number) const {
    return Bytes(text_).subspan(number % 97 + static_cast<std::size_t>(writer),
                                number % 50 == 1 ? shm::Inbox::kMaxPayload - 1 : number % 50);
  }

  const Memory text_ = noise(2 * shm::Inbox::kMaxPayload, 1);
  const std::unique_ptr<shm::Inbox> inbox_ = std::make_unique<shm::Inbox>();
};

TEST_F(InboxTest, WhenFullRefusesMessagesUntilOneIsRead) {
  EXPECT_FALSE(pop());
  std::uint64_t sent = 0;
  while (push(0, sent)) ASSERT_LT(++sent, 10'000U);
  EXPECT_TRUE(pop());
  EXPECT_TRUE(push(0, sent++));
  EXPECT_FALSE(push(0, sent));
  while (pop()) continue;
  EXPECT_EQ(received_[0], sent);
}

TEST_F(InboxTest, KeepsEachWritersMessagesWholeAndInOrder) {
  constexpr std::uint64_t kEach = 2000;
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([this, writer] {
      for (std::uint64_t number = 0; number < kEach; ++number) {
        while (!push(writer, number)) std::this_thread::yield();
      }
    });
  }
  for (std::uint64_t left = kWriters * kEach; left > 0; --left) {
    while (!pop()) std::this_thread::yield();
  }
  writers.clear();
  EXPECT_FALSE(pop());
  for (const std::uint64_t count : received_) EXPECT_EQ(count, kEach);
}

TEST(Pipes, ARackLendsEachOnceAndTheNextWriterGoesOnWhereTheLastStopped) {
  const auto rack = std::make_unique<shm::PipeRack>();
  for (unsigned index = 0; index < shm::PipeRack::kPipes; ++index) ASSERT_EQ(rack->claim(), index);
  EXPECT_TRUE(rack->is_exhausted());
  EXPECT_EQ(rack->claim(), std::nullopt);
  shm::Pipe& pipe = rack->pipes[7];
  for (std::uint64_t round = 0; round < 100; ++round) {
    rack->release(7);
    ASSERT_EQ(rack->claim(), 7U);
    const Memory record = noise(1 + round * 163, round);
    ASSERT_TRUE(shm::PipeWriter(pipe).try_write(
        record.size(), [&](std::byte* place) { std::ranges::copy(record, place); }));
    ASSERT_TRUE(pipe.read([&](Bytes read) { EXPECT_TRUE(std::ranges::equal(read, record)); }));
    ASSERT_FALSE(pipe.may_have_record());
  }
}

}  // namespace
}  // namespace farside
