// What is particular to a team's memory. The other files run each routine on it, as a `Place`.
#include <shmemx.h>

#include <array>
#include <cstring>
#include <deque>
#include <thread>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

long* longs_of(const Team& team, std::size_t count) {
  return static_cast<long*>(shmemx_team_malloc(team.handle, count * sizeof(long)));
}

int member_after(const Team& team, int steps = 1) {
  return team.members[static_cast<std::size_t>((team.rank + team.size() + steps) % team.size())];
}

/// The even PEs, and the odd ones backwards.
std::deque<Team> two_teams() {
  std::deque<Team> teams;
  teams.emplace_back(0, 2, (n_pes() + 1) / 2);
  if (n_pes() > 1) teams.emplace_back(n_pes() / 2 * 2 - 1, -2, n_pes() / 2);
  return teams;
}

TEST(TeamMemory, TeamsAllocateOnTheirOwnAndTheHeapStaysSymmetric) {
  const std::deque<Team> teams = two_teams();
  const Team& team = teams[static_cast<std::size_t>(my_pe() % 2)];
  const std::size_t used = shmemx_heap_used();
  std::vector<long*> blocks;
  for (int i = 0; i < 2 + my_pe() % 2; ++i) {
    const std::size_t count = my_pe() % 2 == 0 ? 3 : 1000;
    long* block = blocks.emplace_back(longs_of(team, count));
    ASSERT_TRUE(all_bytes_are(0, block, count * sizeof(long)));
    shmem_team_sync(team.handle);
    shmem_long_p(&block[2], 100 * i + my_pe(), member_after(team));
  }
  EXPECT_EQ(shmemx_heap_used(), used);
  const Buffer world(sizeof(int));
  shmem_int_p(world.as<int>(), my_pe(), next_pe());
  shmem_barrier_all();
  EXPECT_EQ(*world.as<int>(), previous_pe());

  for (int i = 0; long* block : blocks) {
    EXPECT_EQ(block[2], 100 * i++ + member_after(team, -1));
    for (int pe = 0; pe < n_pes(); ++pe) {
      const bool is_member = pe % 2 == my_pe() % 2;
      EXPECT_EQ(shmem_addr_accessible(block, pe), is_member);
      const bool is_near = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
      EXPECT_EQ(shmem_ptr(block, pe) != nullptr, is_member && is_near);
    }
    shmemx_team_free(team.handle, block);
    EXPECT_EQ(shmem_addr_accessible(block, my_pe()), 0);
  }
}

TEST(TeamMemory, ATeamsContextLockAndCollectiveWorkOnIt) {
  constexpr long kRounds = 10;
  const std::deque<Team> teams = two_teams();
  const Team& team = teams[static_cast<std::size_t>(my_pe() % 2)];
  long* words = longs_of(team, 4);
  shmem_ctx_t ctx = SHMEM_CTX_INVALID;
  ASSERT_EQ(shmem_team_create_ctx(team.handle, 0, &ctx), 0);
  for (long i = 0; i < kRounds; ++i) {
    shmem_set_lock(&words[0]);
    shmem_ctx_long_p(ctx, &words[1], shmem_ctx_long_g(ctx, &words[1], 0) + 1, 0);
    shmem_ctx_quiet(ctx);
    shmem_clear_lock(&words[0]);
    shmem_ctx_long_atomic_inc(ctx, &words[2], team.size() - 1);
  }
  shmem_ctx_quiet(ctx);
  shmem_team_sync(team.handle);
  shmem_long_sum_reduce(team.handle, &words[3], &words[2], 1);
  EXPECT_EQ(words[1], team.rank == 0 ? kRounds * team.size() : 0);
  EXPECT_EQ(words[3], kRounds * team.size());
}

TEST(TeamMemory, AFailureIsOneOnAllMembers) {
  const Team team(0, 1, n_pes());
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{1} << 50, SIZE_MAX}) {
    EXPECT_EQ(shmemx_team_malloc(team.handle, bytes), nullptr) << bytes;
  }
  shmemx_team_free(team.handle, nullptr);
  long word = 0;
  EXPECT_NE(shmemx_register(team.handle, my_pe() == last_pe() ? nullptr : &word, sizeof word), 0);
  EXPECT_EQ(shmem_addr_accessible(&word, my_pe()), 0);
  EXPECT_EQ(shmemx_team_malloc(SHMEM_TEAM_INVALID, 8), nullptr);
  EXPECT_NE(shmemx_register(SHMEM_TEAM_INVALID, &word, sizeof word), 0);
  EXPECT_NE(longs_of(team, 1), nullptr);
}

TEST(TeamMemory, ItEndsWithItsTeam) {
  long word = 0;
  long* block = nullptr;
  {
    const Team team(0, 1, n_pes());
    block = longs_of(team, 1);
    ASSERT_EQ(shmemx_register(team.handle, &word, sizeof word), 0);
    shmem_long_p(&word, my_pe() + 1, next_pe());
  }
  EXPECT_EQ(word, previous_pe() + 1);
  EXPECT_EQ(shmem_addr_accessible(block, my_pe()), 0);
  EXPECT_EQ(shmem_addr_accessible(&word, my_pe()), 0);
}

TEST(RegisteredBuffers, TheyMayHaveAnyAlignmentAndShareTheirPages) {
  constexpr std::size_t kSizes[] = {1, 7, 300, 20 * kKiB + 1};
  Bytes memory(21 * kKiB + 100, kUntouched);
  Bytes expected = memory;
  std::vector<Byte*> buffers;
  std::size_t offset = static_cast<std::size_t>(my_pe()) % 8 * 3 + 1;
  for (const std::size_t size : kSizes) {
    ASSERT_EQ(shmemx_register(SHMEM_TEAM_WORLD, buffers.emplace_back(&memory[offset]), size), 0);
    shmem_putmem(buffers.back(), noise(my_pe(), size), size, next_pe());
    std::memcpy(&expected[offset], noise(previous_pe(), size), size);
    offset += size + static_cast<std::size_t>(my_pe()) % 2;
  }
  for (std::size_t i = 0; const std::size_t size : kSizes) {
    shmem_barrier_all();
    Bytes fetched(size);
    shmem_getmem(fetched.data(), buffers[i], size, next_pe());
    EXPECT_TRUE(same_bytes(fetched.data(), noise(my_pe(), size), size));
    ASSERT_EQ(shmemx_unregister(SHMEM_TEAM_WORLD, buffers[i++]), 0);
  }
  EXPECT_TRUE(same_bytes(memory.data(), expected.data(), memory.size()));
}

TEST(RegisteredBuffers, OneMayServeSeveralTeams) {
  const std::deque<Team> teams = two_teams();
  const Team& team = teams[static_cast<std::size_t>(my_pe() % 2)];
  std::array<long, 4> words{};
  ASSERT_EQ(shmemx_register(team.handle, words.data(), sizeof words), 0);
  ASSERT_EQ(shmemx_register(SHMEM_TEAM_WORLD, &words[2], sizeof(long)), 0);
  shmem_long_p(&words[1], my_pe(), member_after(team));
  shmem_long_atomic_add(&words[2], 1, 0);
  ASSERT_EQ(shmemx_unregister(SHMEM_TEAM_WORLD, &words[2]), 0);
  shmem_long_p(&words[3], my_pe(), member_after(team));
  ASSERT_EQ(shmemx_unregister(team.handle, words.data()), 0);
  const long sender = member_after(team, -1);
  EXPECT_EQ(words, (std::array<long, 4>{0, sender, my_pe() == 0 ? n_pes() : 0, sender}));
}

TEST(RegisteredBuffers, AtomicsOnANodesBlockThatTheWorldHasRegisteredExcludeEachOther) {
  constexpr long kRounds = 100;
  auto* word = static_cast<long*>(shmemx_team_malloc(SHMEM_TEAM_SHARED, sizeof(long)));
  ASSERT_EQ(shmemx_register(SHMEM_TEAM_WORLD, word, sizeof *word), 0);
  for (long i = 0; i < kRounds; ++i) shmem_long_atomic_fetch_inc(word, 0);
  ASSERT_EQ(shmemx_unregister(SHMEM_TEAM_WORLD, word), 0);
  EXPECT_EQ(*word, my_pe() == 0 ? kRounds * n_pes() : 0);
  shmemx_team_free(SHMEM_TEAM_SHARED, word);
}

TEST(RegisteredBuffers, SymmetricMemoryKeepsItsTwins) {
  for (const Place place : kPlaces) {
    const Buffer buffer(64, 0, place);
    long* words = buffer.as<long>();
    ASSERT_EQ(shmemx_register(SHMEM_TEAM_WORLD, &words[1], sizeof(long)), 0) << name_of(place);
    shmem_long_p(&words[1], my_pe(), next_pe());
    ASSERT_EQ(shmemx_unregister(SHMEM_TEAM_WORLD, &words[1]), 0);
    EXPECT_EQ(words[1], previous_pe());
    if (n_pes() == 1) continue;
    EXPECT_NE(shmemx_register(SHMEM_TEAM_WORLD, &words[my_pe() % 2], sizeof(long)), 0);
  }
}

TEST(Threads, OneUsesTeamMemoryWhileAnotherMakesAndFreesSome) {
  constexpr long kRounds = 40;
  const Buffer block(sizeof(long), 0, Place::kTeam);
  // It is touched only while private: ThreadSanitizer sees no order that goes by way of other PEs.
  long counter = 0;
  ASSERT_EQ(shmemx_register(SHMEM_TEAM_WORLD, &counter, sizeof counter), 0);
  const Team team(0, 1, n_pes());
  std::thread other([&] {
    for (long i = 0; i < kRounds / 10; ++i) {
      long word = 0;
      ASSERT_EQ(shmemx_register(team.handle, &word, sizeof word), 0);
      shmemx_team_free(team.handle, longs_of(team, 1));
      shmem_long_atomic_inc(&counter, next_pe());
      ASSERT_EQ(shmemx_unregister(team.handle, &word), 0);
    }
  });
  for (long i = 0; i < kRounds; ++i) {
    shmem_long_atomic_inc(block.as<long>(), next_pe());
    shmem_long_atomic_inc(&counter, next_pe());
  }
  other.join();
  ASSERT_EQ(shmemx_unregister(SHMEM_TEAM_WORLD, &counter), 0);
  EXPECT_EQ(*block.as<long>(), kRounds);
  EXPECT_EQ(counter, kRounds + kRounds / 10);
}

}  // namespace
}  // namespace farside::test
