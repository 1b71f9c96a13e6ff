// Non-blocking collectives that are open together, and while the program does something else.
// collectives_test.cpp holds each routine by itself to the model.
#include <shmemx.h>

#include <algorithm>
#include <complex>
#include <deque>
#include <numeric>
#include <thread>
#include <utility>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

long value_of(int rank, std::size_t index) { return (long{rank} << 32) + static_cast<long>(index); }

/// One collective on longs, in room of its own, whose result is checked when it is complete.
class Flight {
 public:
  enum Kind { kSync, kBroadcast, kSum, kFcollect, kAlltoall, kKinds };

  static std::size_t longs_for(std::size_t count) {
    return 2 * count * static_cast<std::size_t>(n_pes());
  }

  Flight(const Team& team, Kind kind, long* room, std::size_t count, int root = 0)
      : team_(team),
        kind_(kind),
        source_(room),
        dest_(room + longs_for(count) / 2),
        count_(count),
        root_(root) {
    const std::size_t given = kind == kAlltoall ? count * team.members.size() : count;
    for (std::size_t i = 0; i < given; ++i) source_[i] = value_of(team.rank, i);
  }

  void start() {
    const shmem_team_t team = team_.handle;
    const int status =
        kind_ == kSync        ? shmemx_team_sync_nb(team, &request)
        : kind_ == kBroadcast ? shmemx_broadcast_nb(team, dest_, source_, count_, root_, &request)
        : kind_ == kSum       ? shmemx_sum_reduce_nb(team, dest_, source_, count_, &request)
        : kind_ == kFcollect  ? shmemx_fcollect_nb(team, dest_, source_, count_, &request)
                              : shmemx_alltoall_nb(team, dest_, source_, count_, &request);
    ASSERT_EQ(status, 0);
    ASSERT_NE(request, SHMEMX_REQ_INVALID);
  }

  void block() const {
    const shmem_team_t team = team_.handle;
    ASSERT_EQ(kind_ == kSync        ? shmem_team_sync(team)
              : kind_ == kBroadcast ? shmem_broadcast(team, dest_, source_, count_, root_)
              : kind_ == kSum       ? shmem_sum_reduce(team, dest_, source_, count_)
              : kind_ == kFcollect  ? shmem_fcollect(team, dest_, source_, count_)
                                    : shmem_alltoall(team, dest_, source_, count_),
              0);
    check();
  }

  void wait() {
    ASSERT_EQ(shmemx_req_wait(&request), 0);
    check();
  }

  void test_until_complete() {
    for (int status = 0; (status = shmemx_req_test(&request)) != 0;) {
      ASSERT_EQ(status, 1);
      ASSERT_NE(request, SHMEMX_REQ_INVALID);
    }
    check();
  }

  shmemx_req_h request = SHMEMX_REQ_INVALID;

 private:
  void check() const {
    ASSERT_EQ(request, SHMEMX_REQ_INVALID);
    if (kind_ == kSync) return;
    const bool is_from_each = kind_ == kFcollect || kind_ == kAlltoall;
    const std::size_t first =
        kind_ == kAlltoall ? static_cast<std::size_t>(team_.rank) * count_ : 0;
    const int size = team_.size();
    std::vector<long> expected((is_from_each ? team_.members.size() : 1) * count_);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = is_from_each    ? value_of(static_cast<int>(i / count_), first + i % count_)
                    : kind_ == kSum ? size * (value_of(0, i) + value_of(size - 1, i)) / 2
                                    : value_of(root_, i);
    }
    ASSERT_TRUE(same_bytes(dest_, expected.data(), expected.size() * sizeof(long)))
        << "kind " << kind_ << ", " << count_ << " elements, " << size << " members";
  }

  const Team& team_;
  Kind kind_;
  long* source_;
  long* dest_;
  std::size_t count_;
  int root_;
};

/// Starts collectives of all kinds and lengths, among blocking ones, and completes them in an order
/// of this PE's own.
void fly_mixture(const std::vector<const Team*>& teams, long* room,
                 const std::vector<std::size_t>& counts, std::uint64_t seed) {
  Random random(seed);
  std::deque<Flight> flights;
  std::vector<Flight*> open;
  for (const std::size_t count : counts) {
    const Team& team = *teams[random.below(teams.size())];
    const auto kind = static_cast<Flight::Kind>(random.below(Flight::kKinds));
    const int root = random.between(0, team.size() - 1);
    const bool blocks = random.below(5) == 0;
    long* const own_room = std::exchange(room, room + Flight::longs_for(count));
    if (!team.has_me()) continue;
    Flight& flight = flights.emplace_back(team, kind, own_room, count, root);
    blocks ? flight.block() : open.emplace_back(&flight)->start();
  }
  for (Random own(seed, static_cast<std::uint64_t>(my_pe()) + 1); !open.empty(); open.pop_back()) {
    std::swap(open[own.below(open.size())], open.back());
    own.below(2) == 0 ? open.back()->wait() : open.back()->test_until_complete();
  }
}

/// Mostly short ones, and some that take the rendezvous.
std::vector<std::size_t> mixed_counts(std::size_t number) {
  constexpr std::size_t kCounts[] = {1, 7, 0, 100, 1, 20000, 3, 700, 2, 5000, 1};
  std::vector<std::size_t> counts(number);
  for (std::size_t i = 0; i < number; ++i) counts[i] = kCounts[i % std::size(kCounts)];
  return counts;
}

std::size_t bytes_for(const std::vector<std::size_t>& counts) {
  return Flight::longs_for(std::accumulate(counts.begin(), counts.end(), std::size_t{0})) *
         sizeof(long);
}

TEST(Nonblocking, ManyAreOpenBesideBlockingCallsAndEndInAnyOrder) {
  const std::vector<std::size_t> counts = mixed_counts(90);
  const Buffer room(bytes_for(counts));
  const Team everyone(0, 1, n_pes());
  const Team backwards(last_pe(), -1, (n_pes() + 2) / 2);
  fly_mixture({&everyone, &everyone, &backwards}, room.as<long>(), counts, 1);
}

TEST(Nonblocking, ThreadsUseATeamEach) {
  const std::vector<std::size_t> counts = mixed_counts(22);
  const Buffer rooms[] = {Buffer(bytes_for(counts)), Buffer(bytes_for(counts))};
  const Team teams[] = {{0, 1, n_pes()}, {last_pe(), -1, n_pes()}};
  std::thread other([&] { fly_mixture({&teams[0]}, rooms[0].as<long>(), counts, 2); });
  fly_mixture({&teams[1]}, rooms[1].as<long>(), counts, 3);
  other.join();
}

TEST(Nonblocking, AnotherThreadMayWait) {
  const Buffer room(Flight::longs_for(500) * sizeof(long));
  const Team team(0, 1, n_pes());
  Flight sum(team, Flight::kSum, room.as<long>(), 500);
  sum.start();
  std::thread waiter([&] { sum.wait(); });
  shmem_team_sync(team.handle);
  waiter.join();
}

// Each PE starts only when the one before it has started everything, on a team that has never met.
// The run of broadcasts is longer than the one after which the library adds a barrier.
TEST(Nonblocking, StartingNeverWaits) {
  constexpr std::size_t kCount = 3000;
  const Buffer room(Flight::longs_for(Flight::kKinds * kCount + 40) * sizeof(long));
  const Buffer turn(sizeof(long));
  const Team team(0, 1, n_pes());
  std::deque<Flight> flights;
  long* next = room.as<long>();
  for (int i = 0; i < 40 + Flight::kKinds; ++i) {
    const std::size_t count = i < 40 ? 1 : kCount;
    flights.emplace_back(team, i < 40 ? Flight::kBroadcast : static_cast<Flight::Kind>(i - 40),
                         std::exchange(next, next + Flight::longs_for(count)), count, last_pe());
  }
  if (my_pe() > 0) shmem_wait_until(turn.as<long>(), SHMEM_CMP_EQ, 1L);
  for (Flight& flight : flights) flight.start();
  if (my_pe() < last_pe()) {
    EXPECT_EQ(shmemx_req_test(&flights[40 + Flight::kSync].request), 1);
    shmem_atomic_set(turn.as<long>(), 1L, next_pe());
  }
  for (Flight& flight : flights) flight.wait();
}

// PE 0 has the team's board before the others do, which must not change what a broadcast is.
TEST(Nonblocking, BlockingBroadcastsFollowTheFirstCallOnATeam) {
  const Buffer room(Flight::longs_for(1) * sizeof(long));
  const Team team(0, 1, n_pes());
  shmemx_req_h request = SHMEMX_REQ_INVALID;
  shmemx_team_sync_nb(team.handle, &request);
  if (my_pe() == 0) dawdle(), shmemx_req_test(&request);
  for (int i = 0; i < 40; ++i) Flight(team, Flight::kBroadcast, room.as<long>(), 1).block();
  EXPECT_EQ(shmemx_req_wait(&request), 0);
}

TEST(Nonblocking, ASyncOrdersWhatCameBeforeTheStarts) {
  const Buffer word(sizeof(long));
  shmemx_req_h request = SHMEMX_REQ_INVALID;
  if (my_pe() == last_pe()) dawdle();
  *word.as<long>() = my_pe() + 1;
  ASSERT_EQ(shmemx_team_sync_nb(SHMEM_TEAM_WORLD, &request), 0);
  ASSERT_EQ(shmemx_req_wait(&request), 0);
  EXPECT_EQ(shmem_g(word.as<long>(), previous_pe()), previous_pe() + 1);
}

// The others stay out of the library until PE 0 has the result, which needs their part.
TEST(Nonblocking, TheyAdvanceWhileTheProgramComputes) {
  constexpr std::size_t kLong = 40000;
  const Buffer room(Flight::longs_for(kLong) * sizeof(long));
  const Buffer rounds(sizeof(long));
  shmemx_allow_races(rounds.at(), sizeof(long));
  const Team team(0, 1, n_pes());
  long round = 0;
  for (const std::size_t count : {std::size_t{1}, kLong}) {
    for (int kind = 0; kind < Flight::kKinds; ++kind) {
      Flight flight(team, static_cast<Flight::Kind>(kind), room.as<long>(), count, last_pe());
      ++round;
      if (my_pe() == 0) dawdle();
      flight.start();
      while (my_pe() > 0 && __atomic_load_n(rounds.as<long>(), __ATOMIC_ACQUIRE) < round) dawdle();
      flight.wait();
      for (int pe = 1; my_pe() == 0 && pe < n_pes(); ++pe) {
        shmem_atomic_set(rounds.as<long>(), round, pe);
      }
      shmem_barrier_all();
    }
  }
}

TEST(Nonblocking, ARequestOutlivesItsTeam) {
  constexpr std::size_t kCount = 2000;
  const Buffer room(Flight::longs_for(kCount) * sizeof(long));
  Team team(0, 1, n_pes());
  Flight sum(team, Flight::kSum, room.as<long>(), kCount);
  if (my_pe() == last_pe()) dawdle();
  sum.start();
  shmem_team_destroy(std::exchange(team.handle, SHMEM_TEAM_INVALID));
  sum.wait();
}

TEST(Nonblocking, AnInvalidRequestStaysSo) {
  shmemx_req_h request = SHMEMX_REQ_INVALID;
  EXPECT_EQ(shmemx_req_wait(&request), 0);
  EXPECT_LT(shmemx_req_test(&request), 0);
  EXPECT_EQ(request, SHMEMX_REQ_INVALID);
}

TEST(Nonblocking, ReductionsTakeStdComplex) {
  using Complex = std::complex<double>;
  const Buffer buffer(3 * sizeof(Complex));
  Complex* const values = buffer.as<Complex>();
  values[0] = {1, 2};
  shmemx_req_h requests[2];
  shmemx_sum_reduce_nb(SHMEM_TEAM_WORLD, &values[1], values, 1, &requests[0]);
  shmemx_complexd_sum_reduce_nb(SHMEM_TEAM_WORLD, &values[2], values, 1, &requests[1]);
  for (shmemx_req_h& request : requests) shmemx_req_wait(&request);
  EXPECT_EQ(values[1], Complex(n_pes(), 2 * n_pes()));
  EXPECT_EQ(values[2], values[1]);
}

}  // namespace
}  // namespace farside::test
