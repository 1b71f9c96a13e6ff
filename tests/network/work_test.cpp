// Runs as a job, like the multi-PE suite. PE 0 counts the work that its operations on PE 1 take.
#include <shmemx.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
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

// ---- Progress -----------------------------------------------------------------------------------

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
