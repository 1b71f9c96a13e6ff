// shmemx.h and farside/shmem.hpp.
#include <shmemx.h>

#include <array>
#include <farside/shmem.hpp>
#include <mutex>
#include <numeric>
#include <optional>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

TEST(Extensions, TheHeapsFiguresFollowItsBlocks) {
  const std::size_t used = shmemx_heap_used();
  const std::size_t bytes = shmemx_heap_size() - used + 1;
  void* block = shmem_malloc(bytes);
  EXPECT_EQ(shmemx_heap_used(), used + bytes + 63);
  EXPECT_GE(shmemx_heap_size(), shmemx_heap_used());
  EXPECT_GE(shmemx_heap_limit(), shmemx_heap_size());
  shmem_free(block);
  EXPECT_EQ(shmemx_heap_used(), used);
}

TEST(Extensions, EveryListedCounterCanBeReadAndNoOther) {
  std::uint64_t value = 0;
  int count = 0;
  while (const char* name = shmemx_counter_name(count)) {
    EXPECT_EQ(shmemx_counter_read(name, &value), 0) << name;
    ++count;
  }
  EXPECT_GE(count, 13);
  EXPECT_EQ(shmemx_counter_name(-1), nullptr);
  value = 7;
  EXPECT_EQ(shmemx_counter_read("round_trip", &value), 1);
  EXPECT_EQ(value, 7U);
}

TEST(Extensions, TheClockCountsSeconds) {
  const double start = shmemx_wtime();
  dawdle(2000);
  EXPECT_GE(shmemx_wtime() - start, 0.002);
  EXPECT_LT(shmemx_wtime() - start, 2000.0);
}

TEST(Cpp, AnArrayIsFilledAlignedAndFreedOnce) {
  struct alignas(256) Wide {
    int value;
  };
  const std::size_t used = shmemx_heap_used();
  {
    const farside::Library nested;
    Array<Wide> first(3, {my_pe()});
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first.data()) % 256, 0U);
    EXPECT_EQ(shmem_int_g(&first[2].value, next_pe()), next_pe());
    if (shares_memory()) {
      EXPECT_EQ(first.on(next_pe()).back().value, next_pe());
    }

    Array<Wide> second(1);
    second = std::move(first);
    EXPECT_EQ(second.size(), 3U);
    EXPECT_EQ(shmemx_heap_used(), used + 3 * sizeof(Wide));
    EXPECT_EQ(Array<int>(0).size(), 0U);
    EXPECT_THROW(Array<long>(SIZE_MAX / 4), std::bad_alloc);
  }
  EXPECT_EQ(shmemx_heap_used(), used);
}

TEST(Cpp, SpansTravelWholeAndNeverOverrun) {
  Array<int> array(6, -1);
  std::vector<int> sent(3);
  std::iota(sent.begin(), sent.end(), 10 * my_pe());
  put(array.span(0, 3), sent, next_pe());
  {
    const farside::Context context(SHMEM_TEAM_WORLD, SHMEM_CTX_PRIVATE);
    put_nbi(array.span(3, 3), std::span(sent).first(2), next_pe(), context.get());
  }
  shmem_barrier_all();

  std::array<int, 6> seen{};
  get(seen, array, next_pe());
  const int first = 10 * my_pe();
  EXPECT_EQ(seen, (std::array{first, first + 1, first + 2, first, first + 1, -1}));
  int last[1] = {};
  get_nbi(last, array.span(5, 1), next_pe());
  shmem_quiet();
  EXPECT_EQ(last[0], -1);

  EXPECT_THROW(get(sent, array, 0), std::length_error);
  EXPECT_THROW(array.span(4, 3), std::out_of_range);
}

TEST(Cpp, TeamsKnowTheirMembers) {
  const farside::Team last(SHMEM_TEAM_WORLD, last_pe(), 1, 1);
  EXPECT_EQ(static_cast<bool>(last), my_pe() == last_pe());
  EXPECT_EQ(last.n_pes(), last ? 1 : -1);

  const auto [row, column] = farside::Team::grid(SHMEM_TEAM_WORLD, 2);
  row.sync();
  EXPECT_EQ(row.my_pe(), my_pe() % 2);
  EXPECT_EQ(column.my_pe(), my_pe() / 2);
  EXPECT_THROW(farside::Team(SHMEM_TEAM_WORLD, 0, 1, n_pes() + 1), std::runtime_error);
  EXPECT_THROW(farside::Context{SHMEM_TEAM_INVALID}, std::runtime_error);
}

TEST(Cpp, TeamsComeByColourAndFromABox) {
  const auto alike = farside::Team::of_color(SHMEM_TEAM_WORLD, my_pe() % 2, -my_pe());
  EXPECT_EQ(alike.my_pe(), (last_pe() - my_pe()) / 2);
  EXPECT_FALSE(farside::Team::of_color(SHMEM_TEAM_WORLD, SHMEMX_COLOR_UNDEFINED));

  const auto [x, y, z] = farside::Team::box(SHMEM_TEAM_WORLD, 1, 1, n_pes());
  EXPECT_EQ((std::array{x.n_pes(), y.n_pes(), z.my_pe()}), (std::array{1, 1, my_pe()}));
  EXPECT_THROW(farside::Team::box(SHMEM_TEAM_WORLD, 2, n_pes(), 1), std::runtime_error);
}

TEST(Cpp, ATeamsArrayAndRegistrationAreItsMembersAlone) {
  const farside::Team even(SHMEM_TEAM_WORLD, 0, 2, (n_pes() + 1) / 2);
  const int next = my_pe() + 2 < n_pes() ? my_pe() + 2 : 0;
  std::vector<int> own(3, -1);
  const int* block = nullptr;
  {
    farside::Team::Array<int> array(even.get(), 3, my_pe());
    farside::Team::Registration registration(even.get(), own);
    ASSERT_EQ(array.size(), even ? 3U : 0U);
    if (!even) return;
    EXPECT_EQ(shmem_int_g(&array[2], next), next);
    put(own, array, next);
    shmem_quiet();
    even.sync();
    std::array<int, 3> seen{};
    get(seen, own, next);
    EXPECT_EQ(seen, (std::array{my_pe(), my_pe(), my_pe()}));

    const auto moved_array = std::move(array);
    const auto moved_registration = std::move(registration);
    block = moved_array.data();
    EXPECT_TRUE(shmem_addr_accessible(block, next) && shmem_addr_accessible(own.data(), next));
  }
  EXPECT_FALSE(shmem_addr_accessible(block, next));
  EXPECT_FALSE(shmem_addr_accessible(own.data(), next));
  EXPECT_THROW(farside::Team::Array<long>(even.get(), SIZE_MAX / 4), std::bad_alloc);
}

TEST(Cpp, ARequestIsCompleteAtItsEndAndBeforeItsReuse) {
  using Request = farside::Team::Request;
  static_assert(!std::is_copy_constructible_v<Request>);
  const Array<int> one(1, 1);
  Array<int> sums(4);
  const auto start = [&](std::size_t index, Request& request) {
    if (my_pe() == 0) dawdle();
    shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, &sums[index], one.data(), 1, request.out());
  };
  {
    Request request;
    EXPECT_TRUE(request.test());
    start(0, request);
    start(1, request);
    EXPECT_EQ(sums[0], n_pes());

    Request moved = std::move(request);
    while (!moved.test()) continue;
    EXPECT_EQ(sums[1], n_pes());

    start(2, moved);
    moved = Request();
    EXPECT_EQ(sums[2], n_pes());
    start(3, moved);
  }
  EXPECT_EQ(sums[3], n_pes());
}

TEST(Cpp, ALockExcludes) {
  Lock lock;
  Array<long> sum(1);
  for (int round = 0; round < 5; ++round) {
    const std::scoped_lock held(lock);
    shmem_long_p(sum.data(), shmem_long_g(sum.data(), 0) + 1, 0);
  }
  shmem_barrier_all();
  EXPECT_EQ(shmem_long_g(sum.data(), 0), 5 * n_pes());

  std::unique_lock held(lock, std::defer_lock);
  if (my_pe() == 0) held.lock();
  shmem_barrier_all();
  if (my_pe() != 0) {
    EXPECT_FALSE(held.try_lock());
  }
  shmem_barrier_all();
}

TEST(Cpp, AnExceptionOnOnePeWaitsForNoOther) {
  std::optional<Array<long>> elsewhere;
  long* block = nullptr;
  try {
    Array<long> array(1);
    block = array.data();
    if (my_pe() == 0) throw std::runtime_error("only here");
    elsewhere = std::move(array);
  } catch (const std::runtime_error&) {
    shmem_barrier_all();
    return shmem_free(block);
  }
  shmem_barrier_all();
}

}  // namespace
}  // namespace farside::test
