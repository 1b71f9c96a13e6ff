// The uneven all-to-alls.
#include <shmemx.h>

#include <algorithm>
#include <cstring>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

using Sizes = std::vector<std::size_t>;

constexpr std::size_t kGap = 3;

/// Who sends what to whom, which every PE can work out. A third of the blocks are empty.
struct Plan {
  std::vector<int> members;
  std::size_t most;

  std::size_t size(int from, int to) const {
    Random random(most, static_cast<std::uint64_t>(from), static_cast<std::uint64_t>(to));
    return random.below(3) == 0 ? 0 : most - random.below(most);
  }
  /// The blocks of a source overlap, which is allowed.
  static std::size_t offset(int to) { return static_cast<std::size_t>(n_pes() - to); }
  std::size_t room() const { return (most + kGap) * static_cast<std::size_t>(n_pes()); }
};

/// The arguments of one exchange, and what it must leave in the target. Making it is collective
/// over the job.
struct Trial {
  Trial(const Plan& plan, bool is_packed)
      : source(plan.most + Plan::offset(0)),
        target(plan.room(), kUntouched),
        expected(plan.room(), kUntouched) {
    std::memcpy(source.at(), noise(my_pe()), plan.most + Plan::offset(0));
    for (const int pe : plan.members) {
      const std::size_t size = plan.size(pe, my_pe());
      const std::size_t place =
          is_packed ? total : static_cast<std::size_t>(last_pe() - pe) * (plan.most + kGap) + 1;
      std::copy_n(noise(pe) + Plan::offset(my_pe()), size, expected.data() + place);
      s_sizes.push_back(plan.size(my_pe(), pe));
      s_offsets.push_back(s_sizes.back() > 0 ? Plan::offset(pe) : SIZE_MAX);
      t_offsets.push_back(size > 0 ? place : SIZE_MAX);
      expected_sizes.push_back(size);
      total += size;
    }
  }

  testing::AssertionResult has_arrived() const {
    return same_bytes(target.at(), expected.data(), expected.size());
  }

  Buffer source;
  Buffer target;
  Bytes expected;
  Sizes s_offsets, s_sizes, t_offsets, expected_sizes;
  std::size_t total = 0;
};

/// `where` is a team or an active set, and then pSync. Only its members call the routines.
template <class... Where>
void expect_exchanges(const Plan& plan, auto placed, auto packed, Where... where) {
  SCOPED_TRACE(plan.most);
  const bool is_member = std::ranges::count(plan.members, my_pe()) > 0;
  if (Trial trial(plan, false); is_member) {
    Sizes t_sizes(plan.members.size(), 1);
    placed(trial.target.at(), trial.t_offsets.data(), t_sizes.data(), trial.source.at(),
           trial.s_offsets.data(), trial.s_sizes.data(), where...);
    *trial.source.at(Plan::offset(0)) ^= 1;  // The source is the caller's again.
    EXPECT_EQ(t_sizes, trial.expected_sizes);
    EXPECT_TRUE(trial.has_arrived());
  }
  if (Trial trial(plan, true); is_member) {
    std::size_t t_size = 1;
    packed(trial.target.at(), trial.total, &t_size, trial.source.at(), trial.s_offsets.data(),
           trial.s_sizes.data(), where...);
    EXPECT_EQ(t_size, trial.total);
    EXPECT_TRUE(trial.has_arrived());
  }
}

TEST(Alltoallv, DeliversBlocksOfAnySizeOnATeam) {
  Random random(1);
  for (const std::size_t most : {std::size_t{1}, std::size_t{100}, 9 * kKiB, 200 * kKiB}) {
    const Triplet triplet =
        most == 100 ? random_triplet(random, n_pes()) : Triplet{last_pe(), -1, n_pes()};
    const Team team(triplet.start, triplet.stride, triplet.size);
    expect_exchanges({team.members, most}, shmemx_team_alltoallv, shmemx_team_alltoallv_packed,
                     team.handle, nullptr);
  }
}

TEST(Alltoallv, RunsOnTwoActiveSetsAtOnce) {
  static long p_sync[SHMEM_ALLTOALL_SYNC_SIZE];
  Plan plan{{}, 500};
  for (int pe = my_pe() % 2; pe < n_pes(); pe += 2) plan.members.push_back(pe);
  expect_exchanges(plan, shmemx_alltoallv, shmemx_alltoallv_packed, my_pe() % 2, 1,
                   static_cast<int>(plan.members.size()), p_sync);
}

TEST(Alltoallv, GoesFromARegisteredBufferToATeamsBlock) {
  constexpr std::size_t kBlock = 70 * kKiB + 1;
  const Team even(0, 2, (n_pes() + 1) / 2);
  if (!even.has_me()) return;
  const std::size_t room = kBlock * even.members.size();
  Bytes source(noise(my_pe()), noise(my_pe()) + kBlock);
  ASSERT_EQ(shmemx_register(even.handle, source.data(), kBlock), 0);
  auto* target = static_cast<Byte*>(shmemx_team_malloc(even.handle, room));
  Sizes offsets(even.members.size(), 0);
  Sizes sizes(even.members.size(), kBlock);
  std::size_t total = 0;
  shmemx_team_alltoallv_packed(target, room, &total, source.data(), offsets.data(), sizes.data(),
                               even.handle, nullptr);
  EXPECT_EQ(total, room);
  for (std::size_t rank = 0; rank < even.members.size(); ++rank) {
    EXPECT_TRUE(same_bytes(target + rank * kBlock, noise(even.members[rank]), kBlock));
  }
  shmemx_team_free(even.handle, target);
  shmemx_unregister(even.handle, source.data());
}

TEST(Alltoallv, NeedsNoBuffersForNothing) {
  Sizes zeros(static_cast<std::size_t>(n_pes()));
  std::size_t total = 1;
  shmemx_team_alltoallv_packed(nullptr, 0, &total, nullptr, zeros.data(), zeros.data(),
                               SHMEM_TEAM_WORLD, nullptr);
  EXPECT_EQ(total, 0U);
}

// The sizes that come back take the place of those that were given. Source and target interleave.
TEST(Alltoallv, CallsFollowEachOtherWithNoBarrierAndMayShareArrays) {
  const auto pes = static_cast<std::size_t>(n_pes());
  const Buffer buffer(4 * pes * sizeof(int));
  int* words = buffer.as<int>();
  Sizes offsets(pes);
  for (std::size_t pe = 0; pe < pes; ++pe) offsets[pe] = 4 * pe * sizeof(int);
  for (int round = 0; round < 6; ++round) {
    if (round % n_pes() == my_pe()) dawdle();
    const auto count_from = [&](int pe) { return static_cast<std::size_t>((pe + round) % 3); };
    Sizes sizes(pes, count_from(my_pe()) * sizeof(int));
    for (std::size_t pe = 0; pe < pes; ++pe) std::fill_n(words + 4 * pe, 2, 10 * my_pe() + round);
    shmemx_team_alltoallv(words + 2, offsets.data(), sizes.data(), words, offsets.data(),
                          sizes.data(), SHMEM_TEAM_WORLD, nullptr);
    for (int pe = 0; pe < n_pes(); ++pe) {
      ASSERT_EQ(sizes[static_cast<std::size_t>(pe)], count_from(pe) * sizeof(int));
      for (std::size_t i = 0; i < count_from(pe); ++i) {
        ASSERT_EQ(words[4 * static_cast<std::size_t>(pe) + 2 + i], 10 * pe + round);
      }
    }
  }
}

}  // namespace
}  // namespace farside::test
