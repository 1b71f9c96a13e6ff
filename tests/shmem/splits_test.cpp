// Splits by colour and in three dimensions, and collectives on teams in any order.
#include <shmemx.h>

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

using Pes = std::vector<int>;

/// Collective over the team. It meets once, so that a team whose members disagree cannot pass.
Pes members_of(shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return {};
  shmem_team_sync(team);
  Pes pes;
  for (int rank = 0; rank < shmem_team_n_pes(team); ++rank) {
    pes.push_back(shmem_team_translate_pe(team, rank, SHMEM_TEAM_WORLD));
  }
  for (int pe = 0; pe < n_pes(); ++pe) {
    const auto rank = std::ranges::find(pes, pe) - pes.begin();
    EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team),
              rank < std::ssize(pes) ? rank : -1);
  }
  return pes;
}

/// All PEs, in an order that mixes those of different nodes.
shmem_team_t shuffled_world(std::uint64_t seed) {
  shmem_team_t team = SHMEM_TEAM_INVALID;
  const int key = Random(seed, static_cast<std::uint64_t>(my_pe())).between(0, 1000);
  EXPECT_EQ(shmemx_team_split_color(SHMEM_TEAM_WORLD, 0, key, &team), 0);
  return team;
}

TEST(SplitColor, OrdersByKeyAndThenByRankInTheParent) {
  shmem_team_t parent = shuffled_world(1);
  const Pes all = members_of(parent);
  for (std::uint64_t round = 0; round < 8; ++round) {
    const auto pick = [&](int pe, std::array<int, 4> values) {
      return values[Random(round, static_cast<std::uint64_t>(pe), values[0] == 0).below(4)];
    };
    const auto color_of = [&](int pe) { return pick(pe, {0, 0, INT_MAX, SHMEMX_COLOR_UNDEFINED}); };
    const auto key_of = [&](int pe) { return pick(pe, {INT_MIN, 5, 5, INT_MAX}); };
    const int color = color_of(my_pe());
    Pes expected = all;
    std::erase_if(expected, [&](int pe) { return color < 0 || color_of(pe) != color; });
    std::ranges::stable_sort(expected, {}, key_of);

    shmem_team_t team = SHMEM_TEAM_WORLD;
    ASSERT_EQ(shmemx_team_split_color(parent, color, key_of(my_pe()), &team), 0);
    EXPECT_EQ(members_of(team), expected);
    shmem_team_destroy(team);
  }
  shmem_team_destroy(parent);
}

TEST(Split3d, GivesTheLinesThroughEachPeOfTheBox) {
  using Point = std::array<int, 3>;
  shmem_team_t parent = shuffled_world(2);
  const Pes all = members_of(parent);
  const int pes = n_pes();
  for (const Point& box :
       {Point{1, 1, 1}, {1, pes, 1}, {2, 1, pes / 2}, {2, 2, pes / 4}, {1, 3, pes / 3}}) {
    const int volume = box[0] * box[1] * box[2];
    if (volume == 0) continue;
    const auto point_of = [&](int rank) {
      return Point{rank % box[0], rank / box[0] % box[1], rank / (box[0] * box[1])};
    };
    std::array<shmem_team_t, 3> lines{parent, parent, parent};
    ASSERT_EQ(
        shmemx_team_split_3d(parent, box[0], box[1], box[2], lines.data(), &lines[1], &lines[2]),
        0);
    const int mine = shmem_team_my_pe(parent);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      Pes expected;
      for (int rank = 0; mine < volume && rank < volume; ++rank) {
        Point point = point_of(rank);
        point[axis] = point_of(mine)[axis];
        if (point == point_of(mine)) expected.push_back(all[static_cast<std::size_t>(rank)]);
      }
      EXPECT_EQ(members_of(lines[axis]), expected) << "axis " << axis;
      shmem_team_destroy(lines[axis]);
    }
  }
  shmem_team_destroy(parent);
}

TEST(Splits, ThatCannotBeMadeFailAndGiveInvalidTeams) {
  const auto is_refused = [](shmem_team_t parent, int xrange, int yrange, int zrange) {
    shmem_team_t x = SHMEM_TEAM_WORLD;
    shmem_team_t y = x;
    shmem_team_t z = x;
    return shmemx_team_split_3d(parent, xrange, yrange, zrange, &x, &y, &z) != 0 &&
           x == SHMEM_TEAM_INVALID && y == x && z == x;
  };
  EXPECT_TRUE(is_refused(SHMEM_TEAM_INVALID, 1, 1, 1));
  EXPECT_TRUE(is_refused(SHMEM_TEAM_WORLD, 1, 0, 1));
  EXPECT_TRUE(is_refused(SHMEM_TEAM_WORLD, -1, -1, 1));
  EXPECT_TRUE(is_refused(SHMEM_TEAM_WORLD, n_pes(), 1, 2));
  EXPECT_TRUE(is_refused(SHMEM_TEAM_WORLD, 1, INT_MAX, INT_MAX));

  shmem_team_t team = SHMEM_TEAM_WORLD;
  EXPECT_NE(shmemx_team_split_color(SHMEM_TEAM_INVALID, 0, 0, &team), 0);
  EXPECT_EQ(team, SHMEM_TEAM_INVALID);
}

/// Collective over the job, which the team holds. Element i of a PE's source is i + 7 * PE.
void expect_collectives(shmem_team_t team, std::size_t count) {
  const Pes pes = members_of(team);
  const auto rank = static_cast<std::size_t>(shmem_team_my_pe(team));
  const std::size_t all = count * pes.size();
  const Buffer sources(all * sizeof(long));
  const Buffer dests(all * sizeof(long));
  long* source = sources.as<long>();
  long* dest = dests.as<long>();
  std::iota(source, source + all, 7L * my_pe());

  const auto element = [&](std::size_t owner, std::size_t i) {
    return static_cast<long>(i) + 7L * pes[owner];
  };
  const auto sum_below = [&](std::size_t end, std::size_t i) {
    long sum = 0;
    for (std::size_t owner = 0; owner < end; ++owner) sum += element(owner, i);
    return sum;
  };
  const auto expect = [&](const char* name, std::size_t length, auto value_at) {
    for (std::size_t i = 0; i < length; ++i) ASSERT_EQ(dest[i], value_at(i)) << name << ' ' << i;
    std::fill_n(dest, length, -1);
    shmem_team_sync(team);
  };

  for (const std::size_t root : {pes.size() / 2, pes.size() - 1}) {
    shmem_long_broadcast(team, dest, source, count, static_cast<int>(root));
    expect("broadcast", count, [&](std::size_t i) { return element(root, i); });
  }
  shmem_long_sum_reduce(team, dest, source, count);
  expect("reduce", count, [&](std::size_t i) { return sum_below(pes.size(), i); });
  shmem_long_sum_inscan(team, dest, source, count);
  expect("inscan", count, [&](std::size_t i) { return sum_below(rank + 1, i); });
  shmem_long_sum_exscan(team, dest, source, count);
  expect("exscan", count, [&](std::size_t i) { return sum_below(rank, i); });
  shmem_long_fcollect(team, dest, source, count);
  expect("fcollect", all, [&](std::size_t i) { return element(i / count, i % count); });
  shmem_long_collect(team, dest, source, rank % 2 == 0 ? count : 0);
  expect("collect", (pes.size() + 1) / 2 * count,
         [&](std::size_t i) { return element(i / count * 2, i % count); });
  shmem_long_alltoall(team, dest, source, count);
  expect("alltoall", all,
         [&](std::size_t i) { return element(i / count, rank * count + i % count); });

  std::vector<std::size_t> offsets(pes.size(), rank * sizeof(long));
  std::vector<std::size_t> sizes(pes.size(), sizeof(long));
  std::size_t total = 0;
  shmemx_team_alltoallv_packed(dest, all * sizeof(long), &total, source, offsets.data(),
                               sizes.data(), team, nullptr);
  expect("alltoallv", pes.size(), [&](std::size_t i) { return element(i, i); });

  shmem_ctx_t context = SHMEM_CTX_INVALID;
  ASSERT_EQ(shmem_team_create_ctx(team, 0, &context), 0);
  for (std::size_t owner = 0; owner < pes.size(); ++owner) {
    EXPECT_EQ(shmem_ctx_long_g(context, source, static_cast<int>(owner)), element(owner, 0));
  }
  shmem_ctx_destroy(context);
}

TEST(SplitColor, EveryCollectiveFollowsTheTeamsOrder) {
  for (const std::size_t count : {1, 40, 9000}) {
    SCOPED_TRACE(count);
    shmem_team_t team = shuffled_world(count);
    expect_collectives(team, count);
    shmem_team_destroy(team);
  }
}

}  // namespace
}  // namespace farside::test
