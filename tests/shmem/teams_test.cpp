// Teams, the contexts on them, sessions, and threads that use all three.
#include <algorithm>
#include <climits>
#include <functional>
#include <numeric>
#include <thread>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

/// A team beside its model: the members, by their numbers in the world.
struct Modelled {
  shmem_team_t handle;
  std::vector<int> members;

  int size() const { return static_cast<int>(members.size()); }
  int member(int rank) const { return members[static_cast<std::size_t>(rank)]; }
  int rank_of(int pe) const {
    const auto found = std::find(members.begin(), members.end(), pe);
    return found == members.end() ? -1 : static_cast<int>(found - members.begin());
  }
};

Modelled world() {
  std::vector<int> members(static_cast<std::size_t>(n_pes()));
  std::iota(members.begin(), members.end(), 0);
  return {SHMEM_TEAM_WORLD, members};
}

Modelled split_strided(const Modelled& parent, const Triplet& triplet) {
  Modelled child{SHMEM_TEAM_WORLD, {}};
  for (int i = 0; i < triplet.size; ++i) {
    child.members.push_back(parent.member(triplet.start + i * triplet.stride));
  }
  EXPECT_EQ(shmem_team_split_strided(parent.handle, triplet.start, triplet.stride, triplet.size,
                                     nullptr, 0, &child.handle),
            0);
  return child;
}

/// This PE's row and column.
std::pair<Modelled, Modelled> split_2d(const Modelled& parent, int xrange) {
  Modelled row{SHMEM_TEAM_INVALID, {}};
  Modelled column{SHMEM_TEAM_INVALID, {}};
  const int mine = parent.rank_of(my_pe());
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (rank / xrange == mine / xrange) row.members.push_back(parent.member(rank));
    if (rank % xrange == mine % xrange) column.members.push_back(parent.member(rank));
  }
  EXPECT_EQ(shmem_team_split_2d(parent.handle, xrange, nullptr, 0, &row.handle, nullptr, 0,
                                &column.handle),
            0);
  return {row, column};
}

/// Collective over the team. `scratch` has room for an int from each PE, and one more.
void expect_matches_model(const Modelled& team, const std::vector<Modelled>& others, int* scratch) {
  const int rank = team.rank_of(my_pe());
  ASSERT_EQ(team.handle != SHMEM_TEAM_INVALID, rank >= 0);
  if (rank < 0) return;
  ASSERT_EQ(shmem_team_my_pe(team.handle), rank);
  ASSERT_EQ(shmem_team_n_pes(team.handle), team.size());
  for (const Modelled& other : others) {
    for (int pe = -1; pe <= team.size(); ++pe) {
      const int expected = pe >= 0 && pe < team.size() ? other.rank_of(team.member(pe)) : -1;
      ASSERT_EQ(shmem_team_translate_pe(team.handle, pe, other.handle), expected) << "PE " << pe;
    }
    for (int pe = 0; pe < other.size(); ++pe) {
      ASSERT_EQ(shmem_team_translate_pe(other.handle, pe, team.handle),
                team.rank_of(other.member(pe)));
    }
  }
  scratch[0] = my_pe();
  ASSERT_EQ(shmem_team_sync(team.handle), 0);
  ASSERT_EQ(shmem_int_fcollect(team.handle, scratch + 1, scratch, 1), 0);
  ASSERT_EQ(std::vector(scratch + 1, scratch + 1 + team.size()), team.members);
}

std::size_t scratch_size() { return static_cast<std::size_t>(n_pes() + 1) * sizeof(int); }

TEST(Teams, ThePredefinedOnesHoldTheWorldAndThePesThatShareMemory) {
  const Buffer scratch(scratch_size());
  expect_matches_model(world(), {world()}, scratch.as<int>());
  Modelled shared{SHMEM_TEAM_SHARED, {}};
  for (int pe = 0; pe < shmem_team_n_pes(SHMEM_TEAM_SHARED); ++pe) {
    shared.members.push_back(shmem_team_translate_pe(SHMEM_TEAM_SHARED, pe, SHMEM_TEAM_WORLD));
  }
  expect_matches_model(shared, {world()}, scratch.as<int>());
  if (shares_memory()) {
    EXPECT_EQ(shared.members, world().members);
  }
  const Modelled backward = split_strided(shared, {shared.size() - 1, -1, shared.size()});
  expect_matches_model(backward, {world(), shared}, scratch.as<int>());
  shmem_team_destroy(backward.handle);
}

TEST(Teams, SplitsOfSplitsMatchTheModel) {
  const Buffer scratch(scratch_size());
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    // The members of a team share their whole history, so they draw the same numbers.
    Random random(seed);
    std::vector<Modelled> mine{world()};
    for (int depth = 0; depth < 3; ++depth) {
      const Modelled parent = mine.back();
      if (random.below(3) != 0) {
        const Modelled child = split_strided(parent, random_triplet(random, parent.size()));
        expect_matches_model(child, mine, scratch.as<int>());
        if (child.handle == SHMEM_TEAM_INVALID) break;
        mine.push_back(child);
        continue;
      }
      auto [first, second] = split_2d(parent, random.between(1, parent.size() + 1));
      if (random.below(2) == 0) std::swap(first, second);
      for (const Modelled& child : {first, second}) {
        expect_matches_model(child, mine, scratch.as<int>());
        mine.push_back(child);
      }
    }
    for (std::size_t i = mine.size() - 1; i > 0; --i) shmem_team_destroy(mine[i].handle);
  }
}

TEST(Teams, A2dSplitGivesRowsAndColumnsForEveryRange) {
  const Buffer scratch(scratch_size());
  for (int xrange = 1; xrange <= n_pes() + 1; ++xrange) {
    const auto [row, column] = split_2d(world(), xrange <= n_pes() ? xrange : INT_MAX);
    expect_matches_model(row, {world(), column}, scratch.as<int>());
    expect_matches_model(column, {world(), row}, scratch.as<int>());
    shmem_team_destroy(row.handle);
    shmem_team_destroy(column.handle);
  }
}

TEST(Teams, ATeamOfOneTakesAnyStride) {
  const Buffer scratch(scratch_size());
  const Modelled backward = split_strided(world(), {last_pe(), -1, n_pes()});
  for (const int stride : {0, n_pes() + 5, INT_MAX, INT_MIN}) {
    const Modelled single = split_strided(backward, {last_pe(), stride, 1});
    expect_matches_model(single, {world(), backward}, scratch.as<int>());
    shmem_team_destroy(single.handle);
  }
  shmem_team_destroy(backward.handle);
}

TEST(Teams, AChildOutlivesItsParent) {
  const Buffer scratch(scratch_size());
  const Modelled parent = split_strided(world(), {last_pe(), -1, n_pes()});
  const Modelled child = split_strided(parent, {0, 2, (n_pes() + 1) / 2});
  shmem_team_destroy(parent.handle);
  const Modelled newcomer = split_strided(world(), {0, 1, n_pes()});
  expect_matches_model(child, {world(), newcomer}, scratch.as<int>());
  shmem_team_destroy(child.handle);
  shmem_team_destroy(newcomer.handle);
}

TEST(Teams, AnInvalidTripletFailsOnEveryPe) {
  const int n = n_pes();
  const Triplet invalid[] = {{-1, 1, 1},    {n, 1, 1},       {0, 1, 0},       {0, 1, -1},
                             {0, 1, n + 1}, {0, n, 2},       {0, -1, 2},      {n - 1, 1, 2},
                             {n, -1, 2},    {0, INT_MIN, 3}, {0, 1 << 30, 5}, {0, 1, INT_MAX}};
  for (const auto& [start, stride, size] : invalid) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, nullptr, 0, &team), 0)
        << start << ", " << stride << ", " << size;
    EXPECT_EQ(team, SHMEM_TEAM_INVALID);
  }
}

TEST(Teams, TheInvalidTeamHasItsDefinedUses) {
  EXPECT_EQ(shmem_team_my_pe(SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_n_pes(SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD), -1);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID), -1);
  shmem_team_destroy(SHMEM_TEAM_INVALID);

  shmem_team_config_t config{77};
  EXPECT_NE(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
  EXPECT_EQ(config.num_contexts, 77);

  shmem_team_t made[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_WORLD, SHMEM_TEAM_WORLD};
  EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_INVALID, 0, 1, 1, nullptr, 0, &made[0]), 0);
  EXPECT_NE(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, nullptr, 0, &made[1], nullptr, 0, &made[2]),
            0);
  for (const shmem_team_t team : made) EXPECT_EQ(team, SHMEM_TEAM_INVALID);

  shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
  EXPECT_NE(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx), 0);
  EXPECT_EQ(ctx, SHMEM_CTX_INVALID);
}

TEST(Teams, AConfigurationCountsOnlyUnderItsMask) {
  const auto contexts_of = [](shmem_team_t team) {
    shmem_team_config_t config{-1};
    EXPECT_EQ(shmem_team_get_config(team, 0, nullptr), 0);
    EXPECT_EQ(shmem_team_get_config(team, 0, &config), 0);
    EXPECT_EQ(config.num_contexts, -1);
    EXPECT_EQ(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
    return config.num_contexts;
  };
  EXPECT_EQ(contexts_of(Team(0, 1, n_pes(), 3).handle), 3);
  const shmem_team_config_t five{5};
  shmem_team_t row = SHMEM_TEAM_INVALID;
  shmem_team_t column = SHMEM_TEAM_INVALID;
  ASSERT_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, &five, 0, &row, &five, SHMEM_TEAM_NUM_CONTEXTS,
                                &column),
            0);
  EXPECT_EQ(contexts_of(row), 0);
  EXPECT_EQ(contexts_of(column), 5);
  shmem_team_destroy(row);
  shmem_team_destroy(column);
}

TEST(Teams, ThousandsLiveAtOnce) {
  const Buffer scratch(scratch_size());
  std::vector<Modelled> teams;
  const Modelled all = world();
  for (int i = 0; i < 1050; ++i) {
    const auto [row, column] = split_2d(all, 1 + i % n_pes());
    teams.insert(teams.end(), {row, column});
  }
  for (std::size_t i = 0; i < teams.size(); i += 41) {
    expect_matches_model(teams[i], {teams.back()}, scratch.as<int>());
  }
  for (const Modelled& team : teams) shmem_team_destroy(team.handle);
}

TEST(Contexts, EveryMixOfOptionsGivesAWorkingContextOnTheWorld) {
  const std::vector<long> mixes{0,
                                SHMEM_CTX_SERIALIZED,
                                SHMEM_CTX_PRIVATE,
                                SHMEM_CTX_NOSTORE,
                                SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE,
                                SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE | SHMEM_CTX_SERIALIZED};
  const Buffer counter(sizeof(long));
  std::vector<shmem_ctx_t> contexts{SHMEM_CTX_DEFAULT};
  for (const long options : mixes) {
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    ASSERT_EQ(shmem_ctx_create(options, &ctx), 0);
    ASSERT_NE(ctx, SHMEM_CTX_INVALID);
    contexts.push_back(ctx);
  }
  for (long expected = 0; const shmem_ctx_t ctx : contexts) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    EXPECT_EQ(shmem_ctx_get_team(ctx, &team), 0);
    EXPECT_EQ(team, SHMEM_TEAM_WORLD);
    EXPECT_EQ(shmem_ctx_long_atomic_fetch_inc(ctx, counter.as<long>(), next_pe()), expected++);
    if (ctx != SHMEM_CTX_DEFAULT) shmem_ctx_destroy(ctx);
  }
}

TEST(Contexts, OnePeMakesAndDestroysManyByItself) {
  const Buffer counter(sizeof(long));
  for (int i = 0; my_pe() == 0 && i < 100; ++i) {
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;
    ASSERT_EQ(shmem_ctx_create(0, &ctx), 0);
    shmem_ctx_long_atomic_inc(ctx, counter.as<long>(), last_pe());
    shmem_ctx_destroy(ctx);
  }
  shmem_sync_all();
  EXPECT_EQ(*counter.as<long>(), my_pe() == last_pe() ? 100 : 0);
}

TEST(Contexts, OneOnATeamUsesItsNumbersAndEndsWithIt) {
  Random random(5);
  for (int round = 0; round < 12; ++round) {
    const auto [start, stride, size] = random_triplet(random, n_pes());
    const Buffer word(sizeof(int));
    int expected = 0;
    {
      const Team team(start, stride, size, 1);
      shmem_ctx_t ctx = SHMEM_CTX_INVALID;
      ASSERT_EQ(shmem_team_create_ctx(team.handle, 0, &ctx) == 0, team.has_me());
      shmem_team_t owner = SHMEM_TEAM_WORLD;
      ASSERT_EQ(shmem_ctx_get_team(ctx, &owner) == 0, team.has_me());
      ASSERT_EQ(owner, team.handle);
      if (team.has_me()) {
        shmem_ctx_int_p(ctx, word.as<int>(), my_pe() + 1, (team.rank + 1) % size);
        expected = team.members[static_cast<std::size_t>((team.rank + size - 1) % size)] + 1;
      }
    }
    // Destroying the team destroyed the context, which completed its put.
    shmem_sync_all();
    ASSERT_EQ(*word.as<int>(), expected) << start << ", " << stride << ", " << size;
  }
}

TEST(Contexts, TheInvalidContextHasItsDefinedUses) {
  shmem_ctx_fence(SHMEM_CTX_INVALID);
  shmem_ctx_quiet(SHMEM_CTX_INVALID);
  shmem_ctx_session_start(SHMEM_CTX_INVALID, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
  shmem_ctx_session_stop(SHMEM_CTX_INVALID);
  shmem_ctx_destroy(SHMEM_CTX_INVALID);
  shmem_team_t team = SHMEM_TEAM_WORLD;
  EXPECT_NE(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team), 0);
  EXPECT_EQ(team, SHMEM_TEAM_INVALID);
}

TEST(Sessions, ABatchKeepsOrderAndCompletionAsTheyAre) {
  constexpr long kWords = 300;
  shmem_ctx_t created = SHMEM_CTX_INVALID;
  ASSERT_EQ(shmem_ctx_create(0, &created), 0);
  for (const shmem_ctx_t ctx : {SHMEM_CTX_DEFAULT, created}) {
    const Buffer buffer((kWords + 1) * sizeof(long));
    long* const words = buffer.as<long>();
    // The count is only a hint, and far too low.
    const shmem_ctx_session_config_t config{10};
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_start(ctx, 0, nullptr, 0);
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &config, SHMEM_CTX_SESSION_TOTAL_OPS);
    for (long i = 0; i < kWords; ++i) shmem_ctx_long_p(ctx, &words[i], i, next_pe());
    shmem_ctx_fence(ctx);
    for (long i = 0; i < kWords; ++i) shmem_ctx_long_atomic_add(ctx, &words[i], i, next_pe());
    shmem_ctx_quiet(ctx);
    shmem_sync_all();
    for (long i = 0; i < kWords; ++i) ASSERT_EQ(words[i], 2 * i);

    shmem_ctx_long_atomic_add(ctx, &words[kWords], 4, next_pe());
    shmem_ctx_fence(ctx);
    EXPECT_EQ(shmem_ctx_long_atomic_fetch_inc(ctx, &words[kWords], next_pe()), 4);
    shmem_ctx_long_atomic_inc(ctx, &words[kWords], next_pe());
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_stop(ctx);
    shmem_long_wait_until(&words[kWords], SHMEM_CMP_EQ, 6);
  }
  shmem_ctx_destroy(created);
}

constexpr int kThreads = 3;

void in_threads(const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  for (int index = 0; index < kThreads; ++index) threads.emplace_back(work, index);
  for (std::thread& thread : threads) thread.join();
}

// The threads move their own data, and all add to one counter.
void check_threads_on_contexts(bool each_has_its_own) {
  constexpr std::size_t kSize = 3000;
  const long rounds = shares_memory() ? 500 : 40;
  const Buffer data(kThreads * kSize);
  const Buffer counter(sizeof(long));
  in_threads([&](int thread) {
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    if (each_has_its_own) {
      ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    }
    Byte* const slot = data.at(static_cast<std::size_t>(thread) * kSize);
    Bytes fetched(kSize);
    for (long round = 0; round < rounds; ++round) {
      const Byte* const sent =
          noise(my_pe(), static_cast<std::uint64_t>(round * kThreads + thread));
      shmem_ctx_putmem_nbi(ctx, slot, sent, kSize, next_pe());
      shmem_ctx_long_atomic_inc(ctx, counter.as<long>(), 0);
      shmem_ctx_quiet(ctx);
      shmem_ctx_getmem(ctx, fetched.data(), slot, kSize, next_pe());
      ASSERT_TRUE(same_bytes(fetched.data(), sent, kSize));
    }
    if (each_has_its_own) shmem_ctx_destroy(ctx);
  });
  shmem_barrier_all();
  EXPECT_EQ(shmem_long_atomic_fetch(counter.as<long>(), 0), rounds * kThreads * n_pes());
}

TEST(Threads, WorkSideBySideOnPrivateContexts) { check_threads_on_contexts(true); }

TEST(Threads, ShareTheDefaultContext) { check_threads_on_contexts(false); }

TEST(Threads, OneThatBlocksHoldsUpNoOther) {
  const Buffer buffer(2 * sizeof(long));
  long* const flag = buffer.as<long>();
  long* const arrivals = flag + 1;
  in_threads([&](int thread) {
    if (thread == 0) {
      shmem_long_wait_until(flag, SHMEM_CMP_NE, 0);
      shmem_long_atomic_inc(arrivals, 0);
    } else if (thread == 1) {
      // PE 0 enters the barrier last, once every PE's waiting thread has been woken.
      if (my_pe() == 0) shmem_long_wait_until(arrivals, SHMEM_CMP_EQ, n_pes());
      shmem_barrier_all();
    } else {
      dawdle();
      shmem_long_atomic_set(flag, my_pe() + 1, next_pe());
      shmem_quiet();
    }
  });
  EXPECT_EQ(*flag, previous_pe() + 1);
}

TEST(Threads, TakeDifferentLocksAtOnce) {
  constexpr long kRounds = 20;
  const Buffer buffer(2 * sizeof(long) * kThreads);
  long* const locks = buffer.as<long>();
  long* const counters = locks + kThreads;
  in_threads([&](int thread) {
    for (long round = 0; round < kRounds; ++round) {
      shmem_set_lock(&locks[thread]);
      shmem_long_p(&counters[thread], shmem_long_g(&counters[thread], 0) + 1, 0);
      shmem_clear_lock(&locks[thread]);
    }
  });
  shmem_barrier_all();
  for (int i = 0; i < kThreads; ++i) EXPECT_EQ(shmem_long_g(&counters[i], 0), kRounds * n_pes());
}

TEST(Threads, RunCollectivesAndSplitsOnDifferentTeamsAtOnce) {
  constexpr std::size_t kLongest = 5000;
  const Buffer buffer(kThreads * kLongest * sizeof(int));
  const Modelled parents[kThreads] = {world(), split_strided(world(), {0, 1, n_pes()}),
                                      split_strided(world(), {last_pe(), -1, n_pes()})};
  in_threads([&](int thread) {
    const Modelled& parent = parents[thread];
    int* const values = buffer.as<int>() + static_cast<std::size_t>(thread) * kLongest;
    Random random(static_cast<std::uint64_t>(thread));
    for (int round = 0; round < 15; ++round) {
      const std::size_t count = round % 3 == 0 ? kLongest : 2;
      std::fill_n(values, count, round + 100 * thread);
      ASSERT_EQ(shmem_team_sync(parent.handle), 0);
      ASSERT_EQ(shmem_int_sum_reduce(parent.handle, values, values, count), 0);
      ASSERT_EQ(static_cast<std::size_t>(
                    std::count(values, values + count, n_pes() * (round + 100 * thread))),
                count);
      const Modelled child = split_strided(parent, random_triplet(random, n_pes()));
      expect_matches_model(child, {parent}, values);
      shmem_team_destroy(child.handle);
    }
  });
  shmem_team_destroy(parents[1].handle);
  shmem_team_destroy(parents[2].handle);
}

}  // namespace
}  // namespace farside::test
