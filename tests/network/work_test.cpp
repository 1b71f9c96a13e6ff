// Runs as a job, like the multi-PE suite. PE 0 counts the work that its operations on PE 1 take.
#include <shmemx.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <thread>

#include "tests/network/tally.hpp"

namespace farside::test {
namespace {

std::atomic<long> allocations{0};

// ---- Direct requests ----------------------------------------------------------------------------

TEST(Rdma, ASmallPutIsOneWorkRequest) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    shmem_long_p(buffer.as<long>(), 1, 1);
    shmem_quiet();
    const Tally tally;
    shmem_long_p(buffer.as<long>(), 2, 1);
    EXPECT_EQ(tally["work_requests"], 1);
    EXPECT_EQ(tally["round_trips"] + tally["registrations"] + tally["packed_operations"], 0);
  });
}

// The unruly component allocates for each request, so this is for real ones.
TEST(Adapter, SmallOperationsAllocateNothing) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    shmem_long_g(buffer.as<long>(), 1);
    const long before = allocations;
    shmem_long_p(buffer.as<long>(), 2, 1);
    const long sum =
        shmem_long_g(buffer.as<long>(), 1) + shmem_long_atomic_fetch_inc(buffer.as<long>(), 1);
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(sum, 4);
  });
}

TEST(Rdma, AGetAndAFetchAddAreOneRoundTripEach) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    shmem_long_g(buffer.as<long>(), 1);
    const Tally tally;
    EXPECT_EQ(shmem_long_atomic_fetch_add(buffer.as<long>(), 5, 1), 0);
    EXPECT_EQ(shmem_long_g(buffer.as<long>(), 1), 5);
    EXPECT_EQ(tally["work_requests"], 2);
    EXPECT_EQ(tally["round_trips"], 2);
  });
}

TEST(Rdma, BusyPeersUseTheEagerRing) {
  for (int i = 0; i < 50; ++i) shmem_sync_all();
  const Tally tally;
  for (int i = 0; i < 100; ++i) shmem_sync_all();
  EXPECT_GE(tally["eager_rdma_messages"], 100);
  EXPECT_EQ(tally["sent_messages"], 0);
}

TEST(Rdma, APrivateContextHasConnectionsOfItsOwnAndLeavesThemToTheNext) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    const Tally tally;
    for (int i = 0; i < 3; ++i) {
      shmem_ctx_t ctx = SHMEM_CTX_INVALID;
      ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
      EXPECT_EQ(shmem_ctx_long_atomic_fetch_inc(ctx, buffer.as<long>(), 1), i);
      shmem_ctx_destroy(ctx);
    }
    EXPECT_EQ(tally["connections"], 1);
  });
}

TEST(Progress, EachContextHasAChannelOfItsOwn) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    shmem_ctx_t contexts[2];
    for (shmem_ctx_t& ctx : contexts) ASSERT_EQ(shmem_ctx_create(0, &ctx), 0);
    shmem_ctx_long_p(contexts[0], buffer.as<long>(), 1, 1);
    shmem_ctx_quiet(contexts[0]);
    shmem_ctx_long_p(contexts[0], buffer.as<long>(), 2, 1);
    const Tally tally;
    shmem_ctx_quiet(contexts[1]);
    EXPECT_EQ(tally["round_trips"], 0) << "the put is not this context's to complete";
    for (shmem_ctx_t ctx : contexts) shmem_ctx_destroy(ctx);
  });
}

TEST(Rdma, PutsWithSignalsDoNotWaitForEachOther) {
  const Buffer buffer(8 + 100 * kKiB);
  for (const std::size_t longs : {1, 128}) {
    alone_on_first_pe([&] {
      const auto* source = reinterpret_cast<const long*>(noise(0, longs));
      const Tally tally;
      for (std::size_t i = 0; i < 100; ++i) {
        shmem_long_put_signal_nbi(buffer.as<long>() + 1 + i * longs, source + i * longs, longs,
                                  buffer.as<std::uint64_t>(), i + longs, SHMEM_SIGNAL_SET, 1);
      }
      shmem_quiet();
      EXPECT_LE(tally["round_trips"], 10) << longs;
    });
    if (my_pe() != 1) continue;
    EXPECT_EQ(shmem_signal_fetch(buffer.as<std::uint64_t>()), 99 + longs);
    EXPECT_TRUE(same_bytes(buffer.at(8), noise(0, longs), 800 * longs));
  }
}

TEST(Rdma, APeerServesManyConnectionsAtOnce) {
  const Buffer buffer(4);
  alone_on_first_pe([&] {
    std::vector<shmem_ctx_t> contexts(18);
    for (shmem_ctx_t& ctx : contexts) ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    for (int i = 0; i < 36; ++i) {
      EXPECT_EQ(shmem_ctx_int_atomic_fetch_inc(contexts[i % 18], buffer.as<int>(), 1), i);
    }
    for (shmem_ctx_t ctx : contexts) shmem_ctx_destroy(ctx);
  });
}

// More sends than the target has receives, so that the adapter must send them again.
TEST(Rdma, FencedUpdatesSurviveATargetThatIsStoppedForAWhile) {
  const Buffer buffer(16);
  static int process;
  process = getpid();
  alone_on_first_pe([&] {
    shmem_long_g(buffer.as<long>(), 1);
    const pid_t target = shmem_int_g(&process, 1);
    kill(target, SIGSTOP);
    const std::jthread waker([&] {
      dawdle(300'000);
      kill(target, SIGCONT);
    });
    for (int i = 0; i < 24; ++i) {
      dawdle(200);
      shmem_long_p(buffer.as<long>(), i, 1);
      shmem_fence();
      shmem_int_atomic_inc(buffer.as<int>() + 2, 1);
    }
    shmem_quiet();
    EXPECT_EQ(shmem_int_g(buffer.as<int>() + 2, 1), 24);
  });
}

// It needs max_eager_rdma_peers=1 and 3 PEs.
TEST(OneRing, PassesToThePeerThatHasBecomeBusiest) {
  for (const int partner : {1, 2, 1}) {
    const Team pair(0, partner, 2);
    if (!pair.has_me()) continue;
    // PE 0 decides when the ring has come, since both must stop together.
    static int is_in_ring;
    int rounds = 0;
    for (is_in_ring = 0; is_in_ring == 0 && rounds < 20000; ++rounds) {
      const Tally tally;
      shmem_team_sync(pair.handle);
      is_in_ring = my_pe() != 0 && rounds > 100 && tally["eager_rdma_messages"] > 0;
      shmem_int_max_reduce(pair.handle, &is_in_ring, &is_in_ring, 1);
    }
    EXPECT_EQ(is_in_ring, 1) << "PE " << partner;
  }
}

// ---- Progress and packing -----------------------------------------------------------------------

TEST(Progress, EveryKindOfOperationIsServedWhileTheTargetComputes) {
  const Buffer buffer(64);
  alone_on_first_pe([&] {
    const int source[] = {1, 2, 3, 4};
    int fetched[4] = {};
    shmem_int_iput(buffer.as<int>(), source, 2, 1, 4, 1);
    shmem_quiet();
    EXPECT_EQ(shmem_int_atomic_fetch_add(buffer.as<int>(), 10, 1), 1);
    shmem_int_iget(fetched, buffer.as<int>(), 1, 2, 4, 1);
    EXPECT_EQ(std::vector(fetched, fetched + 4), (std::vector{11, 2, 3, 4}));
  });
}

// The contexts outnumber those of earlier tests, so the last has no connection and no key yet.
TEST(Progress, CallsThatFetchNothingNowReturnWhileTheTargetIsStopped) {
  constexpr std::size_t kBytes = 256 * kKiB;
  const Buffer buffer(3 * kBytes);
  static int process;
  process = getpid();
  long* words = buffer.as<long>();
  alone_on_first_pe([&] {
    std::vector<shmem_ctx_t> contexts(24);
    for (shmem_ctx_t& each : contexts) ASSERT_EQ(shmem_ctx_create(0, &each), 0);
    shmem_ctx_t ctx = contexts.back();
    const pid_t target = shmem_int_g(&process, 1);
    kill(target, SIGSTOP);
    dawdle(20'000);

    long fetched[3] = {-1, -1, -1};
    Bytes got(kBytes, 1);
    for (long i = 1; i <= 200; ++i) {
      shmem_ctx_long_p(ctx, words, i, 1);
      shmem_ctx_long_atomic_set(ctx, words + 1, i, 1);
      shmem_ctx_ulong_atomic_xor(ctx, buffer.as<unsigned long>() + 2, 1UL << i % 64, 1);
      shmem_ctx_int_atomic_inc(ctx, buffer.as<int>() + 6, 1);
      shmem_ctx_fence(ctx);
    }
    shmem_ctx_long_atomic_swap_nbi(ctx, &fetched[0], words + 1, 7, 1);
    shmem_ctx_long_atomic_fetch_add_nbi(ctx, &fetched[1], words + 4, 5, 1);
    shmem_ctx_long_get_nbi(ctx, &fetched[2], words + 5, 1, 1);
    shmem_ctx_iput64(ctx, words + 8, noise(0), 2, 1, 16, 1);
    shmem_ctx_putmem(ctx, words + 64, noise(0), 4 * kKiB, 1);
    shmem_ctx_getmem_nbi(ctx, got.data(), buffer.at(kBytes), kBytes, 1);
    shmem_ctx_putmem_signal_nbi(ctx, buffer.at(2 * kBytes), noise(0), kBytes,
                                buffer.as<std::uint64_t>() + 6, 9, SHMEM_SIGNAL_SET, 1);

    kill(target, SIGCONT);
    for (shmem_ctx_t each : contexts) shmem_ctx_destroy(each);
    EXPECT_EQ(std::vector(fetched, fetched + 3), (std::vector<long>{200, 0, 0}));
    EXPECT_EQ(got, Bytes(kBytes, 0));
  });
  if (my_pe() != 1) return;
  EXPECT_EQ(std::vector(words, words + 7), (std::vector<long>{200, 7, ~0x1feL, 200, 5, 0, 9}));
  EXPECT_TRUE(same_bytes(words + 64, noise(0), 4 * kKiB));
  EXPECT_TRUE(same_bytes(buffer.at(2 * kBytes), noise(0), kBytes));
}

// A store to a mapped peer takes no time, and so would overtake the adapter.
TEST(AdapterAtomics, OnANodeTheyDoNotWaitButAFenceHoldsStoresBehindThem) {
  const Buffer buffer(16);
  long* words = buffer.as<long>();
  alone_on_first_pe([&] {
    for (long i = 1; i <= 50; ++i) {
      shmem_long_atomic_inc(words, 0);
      shmem_fence();
      ASSERT_EQ(shmem_long_g(words, 0), i);
    }
    long fetched = -1;
    shmem_long_atomic_fetch_add_nbi(&fetched, words, 1, 0);
    EXPECT_EQ(fetched, -1);
    shmem_quiet();
    EXPECT_EQ(fetched, 50);
  });
}

TEST(Progress, AFenceKeepsAPutBehindANonBlockingAtomicFetch) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    for (long i = 0; i < 100; ++i) {
      long fetched = -1;
      shmem_long_atomic_fetch_nbi(&fetched, buffer.as<long>(), 1);
      shmem_fence();
      shmem_long_p(buffer.as<long>(), i + 1, 1);
      shmem_quiet();
      ASSERT_EQ(fetched, i);
    }
  });
}

TEST(Progress, WhatHasToWaitStartsThoughItsSenderMakesNoFurtherCall) {
  const Buffer buffer(32);
  long* words = buffer.as<long>();
  if (my_pe() == 0) {
    shmem_int_atomic_inc(buffer.as<int>(), 1);
    shmem_fence();
    for (const long value : {5, 6}) shmem_long_atomic_set(words + 1, value, 1);
    shmem_fence();
    shmem_long_p(words + 2, 1, 1);
    spin_until(words[3], 1);
  } else if (my_pe() == 1) {
    spin_until(words[2], 1);
    EXPECT_EQ(std::vector(words, words + 2), (std::vector<long>{1, 6}));
    shmem_long_p(words + 3, 1, 0);
  }
}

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
      dawdle(1000);
    };
    put(1000);
    const Tally tally;
    for (int pause = 0; pause < kPauses; ++pause) put(3);
    EXPECT_LT(tally["round_trips"], kPauses / 2);
    // Lone puts do ask, since the reply lets them go by RDMA again.
    for (int pause = 0; pause < 3; ++pause) put(1);
    EXPECT_GT(tally["round_trips"], 0);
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
      const std::uint64_t before = counter("work_requests");
      put();
      put();
      is_held = counter("work_requests") - before == 1;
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

// ---- The registration cache ---------------------------------------------------------------------

constexpr std::size_t kLarge = 512 * kKiB;

Byte* map_private(void* place = nullptr) {
  return static_cast<Byte*>(mmap(place, kLarge, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1, 0));
}

/// Sends what `local` holds to PE 1, and fetches it back by another way.
testing::AssertionResult arrives(const Buffer& buffer, const Byte* local) {
  shmem_putmem(buffer.at(), local, kLarge, 1);
  shmem_quiet();
  shmem_getmem(buffer.at(), buffer.at(), kLarge, 1);
  return same_bytes(buffer.at(), local, kLarge);
}

Byte* filled(Byte* local, std::uint64_t round) {
  return static_cast<Byte*>(std::memcpy(local, noise(0, round), kLarge));
}

TEST(Cache, ARepeatedPutRegistersOnce) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    Byte* local = map_private();
    const Tally tally;
    for (std::uint64_t round = 0; round < 4; ++round)
      EXPECT_TRUE(arrives(buffer, filled(local, round)));
    EXPECT_EQ(tally["rcache_misses"], 1);
    EXPECT_GE(tally["rcache_hits"], 3);
    EXPECT_EQ(tally["rcache_regions"], 1);
  });
}

TEST(Cache, NewPagesAtAnOldAddressAreNeverStale) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    Byte* local = map_private();
    EXPECT_TRUE(arrives(buffer, local)) << "untouched";
    EXPECT_TRUE(arrives(buffer, filled(local, 1))) << "first touched";
    const Tally tally;
    munmap(local, kLarge);
    EXPECT_TRUE(arrives(buffer, filled(map_private(local), 2))) << "mapped again";
    madvise(local + kLarge / 2, kLarge / 4, MADV_DONTNEED);
    EXPECT_TRUE(arrives(buffer, filled(local, 3))) << "partly discarded";
    EXPECT_EQ(tally["rcache_invalidations"], 2);

    for (std::uint64_t round = 4; round < 8; ++round) {
      const Bytes from_malloc(noise(0, round), noise(0, round) + kLarge);
      EXPECT_TRUE(arrives(buffer, from_malloc.data())) << "allocated again";
    }
  });
}

TEST(Cache, MemoryThatCannotBeWatchedOrRegisteredStillArrives) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    const int file = memfd_create("test", 0);
    auto* shared =
        static_cast<Byte*>(mmap(nullptr, kLarge, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    for (std::uint64_t round = 0; round < 2; ++round) {
      ASSERT_EQ(ftruncate(file, 0) + ftruncate(file, kLarge), 0);
      EXPECT_TRUE(arrives(buffer, filled(shared, round))) << "truncated";
    }
    Byte* read_only = filled(map_private(), 2);
    mprotect(read_only, kLarge, PROT_READ);
    EXPECT_TRUE(arrives(buffer, read_only)) << "read-only";
  });
}

TEST(Cache, ForkLeavesBothSidesTheirRegisteredMemory) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    Byte* local = filled(map_private(), 1);
    EXPECT_TRUE(arrives(buffer, local));
    const pid_t child = fork();
    if (child == 0) std::exit(std::memcmp(local, noise(0, 1), kLarge) == 0 ? 0 : 1);
    EXPECT_TRUE(arrives(buffer, filled(local, 2)));
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(std::system("exit 3"), 3 << 8);
  });
}

// It needs mpool_rdma_rcache_size_limit=128k.
TEST(SmallCache, ALargerTransferGoesInPieces) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    const Tally tally;
    Byte* local = filled(map_private(), 1);
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(arrives(buffer, local));
    shmem_getmem(filled(local, 2), buffer.at(), kLarge, 1);
    EXPECT_TRUE(same_bytes(local, noise(0, 1), kLarge));
    EXPECT_GT(tally["rcache_misses"], 1);
    EXPECT_LE(counter("rcache_bytes"), 128 * kKiB);
  });
}

// It needs leave_pinned=0.
TEST(NoCache, EachTransferRegistersAndLetsGo) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    const Tally tally;
    Byte* local = filled(map_private(), 1);
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(arrives(buffer, local));
    EXPECT_GE(tally["registrations"], 2);
    EXPECT_EQ(tally["rcache_hits"], 0);
    EXPECT_EQ(counter("rcache_regions"), 0U);
  });
}

}  // namespace
}  // namespace farside::test

// These count for the library too, which allocates in no other way.
void* operator new(std::size_t bytes) {
  if (gettid() == getpid()) ++farside::test::allocations;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*unused*/) noexcept {
  return operator new(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
