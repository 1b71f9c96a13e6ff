// When PE 0's small operations on PE 1 share a packet or a doorbell, and when they leave.
#include <shmemx.h>

#include <array>
#include <cstring>
#include <numeric>

#include "tests/network/tally.hpp"

namespace farside::test {
namespace {

TEST(Packing, ABatchLeavesThoughItsSenderMakesNoFurtherCall) {
  const Buffer buffer(8 * 101);
  long* words = buffer.as<long>();
  if (my_pe() == 0) {
    shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    const Tally tally;
    for (long i = 0; i < 100; ++i) shmem_long_p(words + i, i + 1, 1);
    EXPECT_EQ(tally["packed_operations"], 100);
    spin_until(words[100], 1);
    shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
  } else if (my_pe() == 1) {
    for (long i = 0; i < 100; ++i) spin_until(words[i], i + 1);
    shmem_long_p(words + 100, 1, 0);
  }
}

TEST(Packing, ABurstLeavesThoughItsSenderMakesNoFurtherCall) {
  constexpr std::size_t kPuts = 5;
  const Buffer buffer(kPuts * kKiB + 8);
  long* words = buffer.as<long>();
  long& answer = words[kPuts * kKiB / 8];
  for (long round = 1; round <= 20; ++round) {
    const std::vector<long> source(kKiB / 8, round);
    if (my_pe() == 0) {
      for (std::size_t i = 0; i < kPuts; ++i) {
        shmem_putmem_nbi(buffer.at(i * kKiB), source.data(), kKiB, 1);
      }
      spin_until(answer, round);
    } else if (my_pe() == 1) {
      for (std::size_t i = 0; i < kPuts * kKiB / 8; ++i) spin_until(words[i], round);
      shmem_long_p(&answer, round, 0);
    }
    shmem_barrier_all();
  }
}

// Here a doorbell takes longer than the gap that ends a run, as it may on an emulated adapter.
TEST(SlowDoorbell, AStreamIsStillPacked) {
  constexpr long kCalls = 2000;
  const Buffer buffer(16);
  long* word = buffer.as<long>();
  alone_on_first_pe([&] {
    std::vector<long> local(kCalls);
    const auto count_packed = [&](const std::function<void(long*)>& call) {
      const Tally tally;
      call(local.data());
      dawdle(1000);
      for (long& each : local) call(&each);
      shmem_quiet();
      return tally["packed_operations"];
    };
    EXPECT_GT(count_packed([&](long*) { shmem_long_p(word, 1, 1); }), kCalls / 2);
    EXPECT_GT(count_packed([&](long* each) { shmem_long_put_nbi(word, each, 1, 1); }), kCalls / 2);
    EXPECT_GT(count_packed([&](long* each) { shmem_long_get_nbi(each, word, 1, 1); }), kCalls / 2);
    EXPECT_GT(count_packed([&](long* each) {
                shmem_long_put_signal(word, each, 1, buffer.as<std::uint64_t>() + 1, 1,
                                      SHMEM_SIGNAL_SET, 1);
              }),
              kCalls);
  });
}

TEST(SlowDoorbell, PausesInAStreamAskForNoReplies) {
  constexpr int kPauses = 40;
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    const auto put = [&](int calls) {
      for (int i = 0; i < calls; ++i) shmem_long_p(buffer.as<long>(), i, 1);
      // The pause starts only when the progress thread has sent the packet.
      dawdle(5000);
    };
    const auto round_trips_after_stream = [&](int calls_between_pauses) {
      put(1000);
      const Tally tally;
      for (int pause = 0; pause < kPauses; ++pause) put(calls_between_pauses);
      return tally["round_trips"];
    };
    EXPECT_LT(round_trips_after_stream(3), kPauses / 2);
    // Lone puts do ask, since the reply lets them go by RDMA again.
    EXPECT_GT(round_trips_after_stream(1), 0);
  });
}

TEST(SlowDoorbell, ABurstThatResumesAfterAPauseSharesOneAgain) {
  const Buffer buffer(kKiB);
  alone_on_first_pe([&] {
    const auto put = [&] { shmem_putmem_nbi(buffer.at(), buffer.at(), kKiB, 1); };
    bool is_held = false;
    // The caller may lose its core between two puts, so one try need not show it.
    for (int tries = 0; tries < 1000 && !is_held; ++tries) {
      shmem_long_g(buffer.as<long>(), 1);
      put();
      dawdle(1000);
      // A request counts when its doorbell rings.
      const Tally tally;
      put();
      put();
      is_held = tally["work_requests"] == 1;
      shmem_quiet();
    }
    EXPECT_TRUE(is_held);
  });
}

TEST(Packing, AFenceKeepsALargePutBehindPackedOnes) {
  constexpr std::size_t kBytes = 64 * kKiB;
  const Buffer buffer(kBytes);
  for (std::uint64_t round = 0; round < 20; ++round) {
    if (my_pe() == 0) {
      shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
      shmem_long_p(buffer.as<long>(), -1, 1);
      shmem_int_atomic_set(buffer.as<int>() + 2, -1, 1);
      shmem_fence();
      shmem_putmem(buffer.at(), noise(0, round), kBytes, 1);
      shmem_fence();
      shmem_char_p(buffer.as<char>() + kBytes - 1, 'x', 1);
      shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
    }
    shmem_barrier_all();
    if (my_pe() == 1) {
      ASSERT_TRUE(same_bytes(buffer.at(), noise(0, round), kBytes - 1));
      ASSERT_EQ(*buffer.at(kBytes - 1), 'x');
    }
    shmem_barrier_all();
  }
}

TEST(Packing, AStridedTransferIsAFewPackets) {
  const Buffer buffer(16 * 1024);
  alone_on_first_pe([&] {
    std::vector<long> fetched(1024);
    const Tally tally;
    shmem_iput64(buffer.at(), noise(0), 2, 1, 1024, 1);
    shmem_quiet();
    shmem_iget64(fetched.data(), buffer.at(), 1, 2, 1024, 1);
    EXPECT_LE(tally["work_requests"], 8);
    EXPECT_TRUE(same_bytes(fetched.data(), noise(0), 8 * 1024));
  });
}

TEST(Tcp, TheFirstUpdateGoesAtOnceAndThoseThatFollowTravelTogether) {
  constexpr long kUpdates = 100'000;
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    shmem_long_g(buffer.as<long>(), 1);
    const Tally tally;
    shmem_long_atomic_inc(buffer.as<long>(), 1);
    EXPECT_EQ(tally["work_requests"], 1);
    for (long i = 1; i < kUpdates; ++i) shmem_long_atomic_inc(buffer.as<long>(), 1);
    EXPECT_EQ(shmem_long_atomic_fetch(buffer.as<long>(), 1), kUpdates);
    EXPECT_LT(tally["work_requests"], kUpdates / 10);
  });
}

TEST(Tcp, AnUpdateAndItsQuietAreOnePacketWhileTheyAlternate) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    const auto cost_of = [&](int updates, const char* counter) {
      const Tally tally;
      for (int i = 0; i < updates; ++i) {
        i == 0 ? shmem_long_p(buffer.as<long>(), 7, 1)
               : shmem_long_atomic_inc(buffer.as<long>(), 1);
      }
      shmem_quiet();
      const auto cost = tally[counter];
      EXPECT_EQ(shmem_long_g(buffer.as<long>(), 1), 6 + updates);
      return cost;
    };
    cost_of(1, "work_requests");
    EXPECT_EQ(cost_of(1, "work_requests"), 1);
    EXPECT_EQ(cost_of(2, "round_trips"), 2);
    EXPECT_EQ(cost_of(2, "round_trips"), 1);
  });
}

TEST(Tcp, APutAndItsSignalAreOnePacket) {
  const Buffer buffer(16);
  alone_on_first_pe([&] {
    for (const int op : {SHMEM_SIGNAL_SET, SHMEM_SIGNAL_ADD}) {
      shmem_long_g(buffer.as<long>(), 1);
      const Tally tally;
      shmem_putmem_signal(buffer.at(8), noise(0), 8, buffer.as<std::uint64_t>(), 3, op, 1);
      EXPECT_EQ(tally["work_requests"], 1);
      EXPECT_EQ(tally["packed_operations"], 0);
    }
    EXPECT_EQ(shmem_long_g(buffer.as<long>(), 1), 6);
  });
}

// Its first bytes travel apart from the rest.
TEST(Tcp, ALongPutFromTheStartOfAPageArrivesWhole) {
  constexpr std::size_t kBytes = 64 * kKiB;
  alignas(4096) std::array<std::byte, kBytes> source;
  const Buffer buffer(kBytes + 8);
  for (std::size_t offset = 0; offset < 8; ++offset) {
    std::memcpy(source.data(), noise(0, offset), kBytes);
    if (my_pe() == 0) shmem_putmem(buffer.at(offset), source.data(), kBytes, 1);
    shmem_barrier_all();
    if (my_pe() == 1) {
      EXPECT_TRUE(same_bytes(buffer.at(offset), source.data(), kBytes)) << offset;
    }
    shmem_barrier_all();
  }
}

TEST(Tcp, ScatteredReadsSharePacketsAndSoDoTheirReplies) {
  constexpr long kWords = 20'000;
  const Buffer buffer(8 * kWords);
  long* words = buffer.as<long>();
  std::iota(words, words + kWords, 0);
  const Tally target;
  alone_on_first_pe([&] {
    const auto scattered = [](long i) { return i * 7919 % kWords; };
    for (const bool adds : {false, true}) {
      std::vector<long> fetched(kWords);
      const Tally tally;
      for (long i = 0; i < kWords; ++i) {
        if (adds) shmem_long_atomic_fetch_add_nbi(&fetched[i], words + scattered(i), 1, 1);
        if (!adds) shmem_long_get_nbi(&fetched[i], words + scattered(i), 1, 1);
      }
      shmem_quiet();
      EXPECT_LE(tally["work_requests"], 500);
      for (long i = 0; i < kWords; ++i) ASSERT_EQ(fetched[i], scattered(i));
    }
  });
  EXPECT_LE(target["work_requests"], 1000);
}

TEST(Tcp, APeThatPollsItsOwnFlagAnswersAtOnce) {
  const Buffer buffer(8);
  long* flag = buffer.as<long>();
  if (my_pe() > 1) return;
  for (const bool by_load : {false, true}) {
    const Tally tally;
    for (long turn = by_load ? 401 : 1, end = turn + 400; turn < end; ++turn) {
      if (turn % 2 == my_pe()) {
        shmem_long_p(flag, turn, 1 - my_pe());
      } else if (by_load) {
        spin_until(*flag, turn);
      } else {
        while (shmem_long_atomic_fetch(flag, my_pe()) != turn) continue;
      }
    }
    // A response that is already there when the put returns is like the next of a run.
    EXPECT_LE(tally["packed_operations"], 20) << by_load;
  }
}

}  // namespace
}  // namespace farside::test
