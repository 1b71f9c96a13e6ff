// Runs as a job on pretend nodes. What a PE needs to reach many others must grow slowly.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tests/network/tally.hpp"

namespace farside::test {
namespace {

// ---- With 16 PEs on 4 nodes ---------------------------------------------------------------------

constexpr int kOnNode = 4;

/// Reached from PE 0 through the first PE of its node.
constexpr int kRelay = kOnNode;
constexpr int kBehindRelay = kRelay + 1;

/// A phase with so many targets that none of them is a regular partner afterwards.
void scatter_widely(int* word) {
  for (int pe = 0; pe < n_pes(); ++pe) shmem_int_atomic_add(word, 0, pe);
  shmem_quiet();
}

// It comes first, since connections stay.
TEST(Relays, AllToAllAtomicAddsNeedAtMostEightConnections) {
  constexpr long kUpdates = 200;
  const Buffer buffer(8 * static_cast<std::size_t>(n_pes()));
  long* sums = buffer.as<long>();
  for (int round = 0; round < 5; ++round) {
    for (long i = 0; i < kUpdates; ++i) {
      for (int pe = 0; pe < n_pes(); ++pe) shmem_long_atomic_add(sums + my_pe(), my_pe() + pe, pe);
    }
    shmem_barrier_all();
  }
  for (int pe = 0; pe < n_pes(); ++pe) EXPECT_EQ(sums[pe], 5 * kUpdates * (my_pe() + pe));
  EXPECT_LE(counter("connections"), 8U);
}

TEST(Relays, PutsGetsAndFetchesReachTheirOwnTargets) {
  const auto pes = static_cast<std::size_t>(n_pes());
  for (const Place place : kPlaces) {
    const Buffer buffer(8 * (pes + 1), 0, place);
    long* words = buffer.as<long>();
    const Tally tally;
    for (int pe = 0; pe < n_pes(); ++pe) shmem_long_p(words + my_pe(), 100 * my_pe() + pe, pe);
    shmem_barrier_all();
    std::vector<long> got(pes);
    std::vector<int> fetched(pes);
    for (int pe = 0; pe < n_pes(); ++pe) {
      shmem_long_get_nbi(&got[pe], words + next_pe(), 1, pe);
      shmem_int_atomic_fetch_inc_nbi(&fetched[pe], buffer.as<int>() + 2 * pes, pe);
    }
    shmem_barrier_all();
    for (int pe = 0; pe < n_pes(); ++pe) {
      EXPECT_EQ(words[pe], 100 * pe + my_pe());
      EXPECT_EQ(got[pe], 100 * next_pe() + pe);
      EXPECT_LT(fetched[pe], n_pes());
    }
    EXPECT_EQ(buffer.as<int>()[2 * pes], n_pes());
    if (place == Place::kHeap || place == Place::kGlobals) {
      EXPECT_GE(tally["relayed_operations"], 2 * 9) << name_of(place);
    } else {
      EXPECT_EQ(tally["relayed_operations"], 0)
          << "A relay does not map what is " << name_of(place);
    }
  }
}

TEST(Relays, AFenceOrdersRelayedAndDirectUpdates) {
  constexpr std::size_t kBytes = 64 * kKiB;
  const Buffer buffer(kBytes + 8);
  int* spare = reinterpret_cast<int*>(buffer.at(kBytes));
  for (std::uint64_t round = 0; round < 10; ++round) {
    if (my_pe() == 0) {
      scatter_widely(spare);
      const Tally tally;
      shmem_long_p(buffer.as<long>(), -1, kBehindRelay);
      EXPECT_EQ(tally["relayed_operations"], 1);
      shmem_fence();
      shmem_putmem_nbi(buffer.at(), noise(0, round), kBytes, kBehindRelay);
      shmem_fence();
      shmem_char_p(buffer.as<char>() + kBytes - 1, 'x', kBehindRelay);
    }
    shmem_barrier_all();
    if (my_pe() == kBehindRelay) {
      ASSERT_TRUE(same_bytes(buffer.at(), noise(0, round), kBytes - 1));
      ASSERT_EQ(*buffer.at(kBytes - 1), 'x');
    }
    shmem_barrier_all();
  }
}

// The relay is slow, so whatever does not wait for it overtakes it.
TEST(Relays, AQuietOrAGetOnTheTargetAloneWaitsForItsRelay) {
  const Buffer buffer(16);
  static int process;
  process = getpid();
  alone_on_first_pe([&] {
    const pid_t relay = shmem_int_g(&process, kRelay);
    for (const long value : {1, 2}) {
      scatter_widely(buffer.as<int>() + 2);
      kill(relay, SIGSTOP);
      dawdle(20'000);
      std::atomic<bool> has_woken = false;
      const std::jthread waker([&] {
        dawdle(100'000);
        has_woken = true;
        kill(relay, SIGCONT);
      });
      shmem_long_p(buffer.as<long>(), value, kBehindRelay);
      if (value == 1) {
        shmem_pe_quiet(&kBehindRelay, 1);
        EXPECT_TRUE(has_woken);
      }
      EXPECT_EQ(shmem_long_g(buffer.as<long>(), kBehindRelay), value);
    }
  });
}

TEST(Relays, AnUpdateArrivesWhileSenderRelayAndTargetAllCompute) {
  const Buffer buffer(24);
  long* words = buffer.as<long>();
  if (my_pe() == 0) {
    scatter_widely(buffer.as<int>() + 4);
    const Tally tally;
    shmem_long_p(words, 1, kBehindRelay);
    EXPECT_EQ(tally["relayed_operations"], 1);
    spin_until(words[1], 1);
  } else if (my_pe() == kBehindRelay) {
    spin_until(words[0], 1);
    for (const int pe : {0, kRelay}) shmem_long_p(words + 1, 1, pe);
  } else if (my_pe() == kRelay) {
    spin_until(words[1], 1);
  }
}

TEST(Relays, ARegularPartnerIsReachedDirectly) {
  const Buffer buffer(16);
  alone_on_first_pe([&] {
    scatter_widely(buffer.as<int>() + 2);
    for (const bool is_regular : {false, true}) {
      const Tally tally;
      for (long i = 0; i < 10; ++i) {
        shmem_long_p(buffer.as<long>(), i, kBehindRelay);
        shmem_quiet();
      }
      EXPECT_EQ(tally["relayed_operations"] == 0, is_regular);
    }
  });
}

// ---- With many nodes of one PE ------------------------------------------------------------------

// It comes first, since the start-up has not made a connection to this peer.
TEST(Peers, AFirstPutDoesNotWaitForTheLauncher) {
  const Buffer buffer(8);
  constexpr int kStranger = 11;
  if (my_pe() == 0) {
    const Tally tally;
    kill(getppid(), SIGSTOP);
    dawdle(20'000);
    shmem_long_p(buffer.as<long>(), 5, kStranger);
    EXPECT_EQ(tally["connections"], 0);
    kill(getppid(), SIGCONT);
    shmem_quiet();
    EXPECT_GE(tally["connections"], 1);
  }
  shmem_barrier_all();
  EXPECT_EQ(*buffer.as<long>(), my_pe() == kStranger ? 5 : 0);
}

// It needs max_connections=4.
TEST(ConnectionLimit, IdleConnectionsMakeRoom) {
  const Buffer buffer(8);
  alone_on_first_pe([&] {
    const Tally tally;
    for (int round = 0; round < 3; ++round) {
      for (int pe = 2; pe < n_pes(); ++pe) {
        EXPECT_EQ(shmem_long_atomic_fetch_inc(buffer.as<long>(), pe), round);
        shmem_long_atomic_fetch_inc(buffer.as<long>(), 1);
        EXPECT_LE(counter("open_connections"), 4U);
      }
    }
    EXPECT_GE(tally["connections"], 2 * (n_pes() - 2));
  });
}

}  // namespace
}  // namespace farside::test
