// Collectives on teams and on active sets, against simple models.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

constexpr std::size_t kGuard = 64;

/// Fills `size` bytes with repeats of their first `period`.
void repeat(Byte* bytes, std::size_t period, std::size_t size) {
  for (std::size_t done = period; done < size; done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, size - done));
  }
}

std::size_t sync_size_of(Operation operation) {
  std::size_t size = SHMEM_REDUCE_SYNC_SIZE;
  if (operation == kBroadcast) size = SHMEM_BCAST_SYNC_SIZE;
  if (operation == kCollect || operation == kFcollect) size = SHMEM_COLLECT_SYNC_SIZE;
  if (operation == kAlltoall) size = SHMEM_ALLTOALL_SYNC_SIZE;
  if (operation == kAlltoalls) size = SHMEM_ALLTOALLS_SYNC_SIZE;
  return size;
}

/// A pSync array of the least size allowed, and a guard behind it.
void reset_sync(long* sync, std::size_t size) {
  std::fill_n(sync, size, SHMEM_SYNC_VALUE);
  std::memset(sync + size, kUntouched, kGuard);
}

testing::AssertionResult sync_is_restored(const long* sync, std::size_t size) {
  const std::vector<long> expected(size, SHMEM_SYNC_VALUE);
  if (auto same = same_bytes(sync, expected.data(), size * sizeof(long)); !same) {
    return same << " in pSync";
  }
  return all_bytes_are(kUntouched, sync + size, kGuard) << " behind pSync";
}

constexpr std::size_t kSyncBytes = SHMEM_SYNC_SIZE * sizeof(long) + kGuard;

/// One element of one PE's source, such that no partial result overflows or is rounded.
Number contribution(const Case& routine, int size, int rank, std::size_t index, Random& random) {
  const Type& type = routine.type();
  const int bits = exact_bits(type);
  const auto any = [&] { return random_number(type, bits, random); };
  const bool chosen = (static_cast<std::size_t>(rank) + index) % static_cast<std::size_t>(size) < 2;
  switch (routine.call.operation) {
    case kAnd: return combine(type, kOr, any(), combine(type, kOr, any(), any()));
    case kOr: return combine(type, kAnd, any(), combine(type, kAnd, any(), any()));
    case kXor:
    case kMax:
    case kMin: return any();
    case kProd:
      if (chosen) return random_number(type, (bits - 1) / 2, random);
      return {type.kind == kUnsigned || random.below(2) == 0 ? 1.0L : -1.0L};
    default: {
      const int carry = static_cast<int>(std::bit_width(static_cast<unsigned>(size)));
      return random_number(type, std::max(1, bits - carry), random);
    }
  }
}

enum class Overlap { kNone, kInPlace };

/// Runs collectives one after another in the same buffers. Only a team's members synchronise, so
/// the other PEs run ahead into their next collective.
class Checker {
 public:
  explicit Checker(std::size_t capacity, Place source_place = Place::kHeap,
                   Place dest_place = Place::kHeap)
      : source_(capacity + kGuard, 0, source_place),
        dest_(capacity + 2 * kGuard, 0, dest_place),
        work_(capacity / 2 + (SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1) * sizeof(Cell) + kGuard),
        sync_(kSyncBytes, 0, source_place) {}

  /// A collect takes up to `count` elements from each PE, and none from some.
  void exchange(Case routine, const Team& team, std::size_t count) {
    ++round_;
    if (!team.has_me()) return;
    Random random(round_);
    Call& call = routine.call;
    call.count = count;
    call.pe = random.between(0, team.size() - 1);
    call.dst = call.operation == kAlltoalls ? random.between(1, 3) : 1;
    call.sst = call.operation == kAlltoalls ? random.between(1, 3) : 1;
    const std::size_t size = routine.type().size;
    const std::size_t dst = static_cast<std::size_t>(call.dst) * size;
    const std::size_t sst = static_cast<std::size_t>(call.sst) * size;
    const bool personal = call.operation == kAlltoall || call.operation == kAlltoalls;
    const std::size_t blocks = call.operation == kBroadcast ? 1 : team.members.size();

    Bytes expected(blocks * count * dst + 2 * kGuard, kUntouched);
    Byte* next = &expected[kGuard];
    for (int rank = 0; rank < team.size(); ++rank) {
      std::size_t given = count;
      if (call.operation == kCollect) {
        given = random.below(3) == 0 ? 0 : count - random.below(count / 4 + 1);
        if (rank == team.rank) call.count = given;
      }
      // On an active set, a broadcast leaves the root's dest alone.
      const bool skips_root = routine.routines->legacy && team.rank == call.pe;
      if (call.operation == kBroadcast && (rank != call.pe || skips_root)) continue;
      const Byte* from = noise(rank, round_);
      if (personal) from += static_cast<std::size_t>(team.rank) * count * sst;
      if (dst == sst && dst == size) {
        std::memcpy(next, from, given * size);
      } else {
        for (std::size_t i = 0; i < given; ++i) std::memcpy(next + i * dst, from + i * sst, size);
      }
      next += given * dst;
    }

    const std::size_t source_size = (personal ? blocks : 1) * call.count * sst;
    std::memcpy(source_.at(), noise(team.rank, round_), source_size);
    std::memset(dest_.at(), kUntouched, expected.size());
    call.source = source_.at();
    run(routine, team);
    ASSERT_TRUE(same_bytes(source_.at(), noise(team.rank, round_), source_size))
        << describe(routine, team);
    // A PE that is still reading this source now gets a wrong result.
    std::memset(source_.at(), 0, source_size);
    ASSERT_TRUE(same_bytes(dest_.at(), expected.data(), expected.size()))
        << describe(routine, team);
  }

  /// A reduction or a scan. The elements repeat with a prime period, which keeps the model quick.
  void reduce(Case routine, const Team& team, std::size_t count, Overlap overlap) {
    ++round_;
    if (!team.has_me()) return;
    const Type& type = routine.type();
    const Operation operation = routine.call.operation;
    const bool scans = operation == kInscan || operation == kExscan;
    const int contributors = !scans ? team.size() : team.rank + (operation == kInscan ? 1 : 0);
    const std::size_t period = std::min<std::size_t>(count, 13);
    const std::size_t bytes = count * type.size;
    Byte* const dest = dest_.at(kGuard);
    Byte* const source = overlap == Overlap::kInPlace ? dest : source_.at();
    std::memset(dest_.at(), kUntouched, bytes + 2 * kGuard);

    std::vector<Number> expected(period);
    Random random(round_);
    for (int rank = 0; rank < team.size(); ++rank) {
      for (std::size_t i = 0; i < period; ++i) {
        const Number given = contribution(routine, team.size(), rank, i, random);
        if (rank == team.rank) store(type, source + i * type.size, given);
        if (rank >= contributors) continue;
        expected[i] =
            rank == 0 ? given : combine(type, scans ? kSum : operation, expected[i], given);
      }
    }
    repeat(source, period * type.size, bytes);
    const Bytes given(source, source + bytes);

    routine.call.source = source;
    routine.call.count = count;
    run(routine, team);
    if (overlap == Overlap::kNone) {
      ASSERT_TRUE(same_bytes(source, given.data(), bytes)) << describe(routine, team);
      std::memset(source, 0, bytes);
    }
    const bool repeats = same_bytes(dest + period * type.size, dest, bytes - period * type.size);
    for (std::size_t i = 0; i < (repeats ? period : count); ++i) {
      ASSERT_EQ(load(type, dest + i * type.size), expected[i % period])
          << "element " << i << " of " << describe(routine, team);
    }
    ASSERT_TRUE(all_bytes_are(kUntouched, dest_.at(), kGuard)) << describe(routine, team);
    ASSERT_TRUE(all_bytes_are(kUntouched, dest + bytes, kGuard)) << describe(routine, team);
  }

 private:
  testing::Message describe(const Case& routine, const Team& team) const {
    testing::Message message;
    message << routine << ", round " << round_ << ", " << routine.call.count << " elements"
            << (routine.call.source == routine.call.dest ? " in place" : "") << ", on PEs";
    for (const int pe : team.members) message << " " << pe;
    return message;
  }

  void run(Case& routine, const Team& team) {
    Call& call = routine.call;
    call.dest = dest_.at(kGuard);
    call.team = team.handle;
    call.start = team.members[0];
    const int stride = team.size() == 1 ? 1 : team.members[1] - team.members[0];
    call.log_stride = std::countr_zero(static_cast<unsigned>(stride));
    call.size = team.size();
    call.work = work_.at();
    call.sync = sync_.as<long>();
    const std::size_t work_size =
        std::max<std::size_t>(call.count / 2 + 1, SHMEM_REDUCE_MIN_WRKDATA_SIZE) *
        routine.type().size;
    std::memset(work_.at(work_size), kUntouched, kGuard);
    reset_sync(call.sync, sync_size_of(call.operation));

    // Every member's dest must be ready before any member calls.
    ASSERT_EQ(shmem_team_sync(team.handle), 0);
    call.request = &request_;
    ASSERT_EQ(routine.run(), 0U) << describe(routine, team);
    ASSERT_EQ(request_ != SHMEMX_REQ_INVALID, call.nbi) << describe(routine, team);
    if (call.nbi) {
      ASSERT_EQ(shmemx_req_wait(&request_), 0) << describe(routine, team);
    }
    ASSERT_TRUE(sync_is_restored(call.sync, sync_size_of(call.operation)))
        << describe(routine, team);
    ASSERT_TRUE(all_bytes_are(kUntouched, work_.at(work_size), kGuard))
        << "behind pWrk of " << describe(routine, team);
  }

  Buffer source_;
  Buffer dest_;
  Buffer work_;
  Buffer sync_;
  shmemx_req_h request_ = SHMEMX_REQ_INVALID;
  std::uint64_t round_ = 0;
};

/// Random teams, and others that are also active sets.
class TeamPool {
 public:
  explicit TeamPool(std::uint64_t seed) : random_(seed) {
    teams_.emplace_back(0, 1, n_pes());
    sets_.emplace_back(0, 1, n_pes());
    for (int i = 0; i < 7; ++i) {
      const auto [start, stride, size] = random_triplet(random_, n_pes());
      teams_.emplace_back(start, stride, size);
      const int first = random_.between(0, std::min(2, last_pe()));
      const int step = i < 4 ? 1 : 1 << (i / 3);
      const int most = (last_pe() - first) / step + 1;
      sets_.emplace_back(first, step, random_.between((most + 1) / 2, most));
    }
  }

  const Team& pick(const Case& routine) {
    const std::deque<Team>& choices = routine.routines->legacy ? sets_ : teams_;
    return choices[random_.below(choices.size())];
  }

 private:
  Random random_;
  std::deque<Team> teams_;
  std::deque<Team> sets_;
};

/// Those that block, and the others where there are any.
std::vector<Case> collectives_of(Family family, std::initializer_list<Operation> operations) {
  std::vector<Case> cases = cases_of(family, operations, family == kScans ? kPlainForm : kNbiForms);
  std::erase_if(cases, [](const Case& routine) {
    const Call& call = routine.call;
    return call.nbi && (call.operation == kCollect || call.operation == kAlltoalls);
  });
  return cases;
}

constexpr std::initializer_list<Operation> kExchangeOperations = {kBroadcast, kCollect, kFcollect,
                                                                  kAlltoall, kAlltoalls};

TEST(Collectives, EveryExchangeMovesExactlyItsElements) {
  constexpr std::size_t kCount = 3;
  Checker checker(static_cast<std::size_t>(n_pes()) * 3 * kCount * sizeof(Cell), Place::kGlobals);
  TeamPool teams(1);
  for (const Case& routine : collectives_of(kExchanges, kExchangeOperations)) {
    checker.exchange(routine, teams.pick(routine), kCount);
  }
}

TEST(Collectives, TeamMemoryAndRegisteredBuffersServeAsOperands) {
  constexpr std::size_t kCount = 9000;
  const std::size_t capacity = static_cast<std::size_t>(n_pes()) * 3 * kCount * sizeof(int);
  const Team everyone(0, 1, n_pes());
  for (const auto& [from, to] :
       {std::pair{Place::kTeam, Place::kRegistered}, {Place::kRegistered, Place::kTeam}}) {
    Checker checker(capacity, from, to);
    const auto on_ints = [](std::vector<Case> cases) {
      std::erase_if(cases, [](const Case& each) { return each.type().name != std::string("int"); });
      EXPECT_FALSE(cases.empty());
      return cases;
    };
    for (const Case& routine : on_ints(cases_of(kExchanges, kExchangeOperations))) {
      checker.exchange(routine, everyone, kCount);
    }
    for (const Case& routine : on_ints(cases_of(kArithmeticReductions, {kSum}))) {
      checker.reduce(routine, everyone, kCount, Overlap::kNone);
    }
  }
}

// Long enough for a vector loop and its tail, in any type.
void check_every_reduction(Family family, std::initializer_list<Operation> operations) {
  constexpr std::size_t kCount = 301;
  Checker checker(kCount * sizeof(Cell), Place::kHeap, Place::kGlobals);
  const Team everyone(0, 1, n_pes());
  Random random(2);
  for (const Case& routine : collectives_of(family, operations)) {
    checker.reduce(routine, everyone, kCount,
                   random.below(2) == 0 ? Overlap::kInPlace : Overlap::kNone);
  }
}

TEST(Collectives, EveryBitwiseReductionMatchesTheModel) {
  check_every_reduction(kBitwiseReductions, {kAnd, kOr, kXor});
}

TEST(Collectives, EveryMaximumAndMinimumMatchesTheModel) {
  check_every_reduction(kOrderReductions, {kMax, kMin});
}

TEST(Collectives, EverySumAndProductMatchesTheModel) {
  check_every_reduction(kArithmeticReductions, {kSum, kProd});
}

TEST(Collectives, EveryScanMatchesTheModel) { check_every_reduction(kScans, {kInscan, kExscan}); }

constexpr std::size_t kLargest = kMiB + kMiB / 8;

/// Zero, and one size for each power of two up to `limit`: itself, or a little more. Algorithms
/// change somewhere between them.
std::vector<std::size_t> sizes_up_to(std::size_t limit, Random& random) {
  std::vector<std::size_t> sizes{0};
  for (std::size_t power = 1; power <= limit; power *= 2) {
    const bool exact = power < kMiB && random.below(3) == 0;
    sizes.push_back(power + (exact ? 0 : random.below(power / 8 + 1)));
  }
  return sizes;
}

const Case& pick(const std::vector<Case>& cases, bool legacy, Random& random) {
  for (;;) {
    const Case& routine = cases[random.below(cases.size())];
    if (routine.routines->legacy == legacy) return routine;
  }
}

std::size_t divide_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit; }

void check_exchanges_of_all_sizes(bool legacy) {
  Checker checker(kLargest + static_cast<std::size_t>(n_pes()) * 3 * sizeof(Cell));
  TeamPool teams(3);
  Random random(4, legacy ? 1 : 0);
  for (const Operation operation : kExchangeOperations) {
    const std::vector<Case> cases = cases_of(kExchanges, {operation});
    // A network may carry each strided element by itself.
    const std::size_t strided_limit = shares_memory() ? 128 * kKiB : 2 * kKiB;
    for (const std::size_t size :
         sizes_up_to(operation == kAlltoalls ? strided_limit : kMiB, random)) {
      const Case& routine = pick(cases, legacy, random);
      const Team& team = teams.pick(routine);
      const std::size_t blocks = operation == kBroadcast ? 1 : team.members.size();
      checker.exchange(routine, team, divide_up(size, blocks * routine.type().size));
    }
  }
}

TEST(Collectives, ExchangesAreRightAtEverySizeOnRandomTeams) {
  check_exchanges_of_all_sizes(false);
}

TEST(Collectives, ExchangesAreRightAtEverySizeOnRandomActiveSets) {
  check_exchanges_of_all_sizes(true);
}

void check_reductions_of_all_sizes(const std::vector<Case>& cases, bool legacy) {
  Checker checker(kLargest + sizeof(Cell));
  TeamPool teams(5);
  Random random(6, cases.size(), legacy ? 1 : 0);
  for (const Overlap overlap : {Overlap::kNone, Overlap::kInPlace}) {
    for (const std::size_t size : sizes_up_to(kMiB, random)) {
      const Case& routine = pick(cases, legacy, random);
      checker.reduce(routine, teams.pick(routine), divide_up(size, routine.type().size), overlap);
    }
  }
}

std::vector<Case> all_reductions() {
  std::vector<Case> cases = cases_of(kArithmeticReductions, {kSum, kProd});
  for (const Case& routine : cases_of(kOrderReductions, {kMax, kMin})) cases.push_back(routine);
  for (const Case& routine : cases_of(kBitwiseReductions, {kXor})) cases.push_back(routine);
  return cases;
}

TEST(Collectives, ReductionsAreRightAtEverySizeOnRandomTeams) {
  check_reductions_of_all_sizes(all_reductions(), false);
}

TEST(Collectives, ReductionsAreRightAtEverySizeOnRandomActiveSets) {
  check_reductions_of_all_sizes(all_reductions(), true);
}

TEST(Collectives, InclusiveScansAreRightAtEverySizeOnRandomTeams) {
  check_reductions_of_all_sizes(cases_of(kScans, {kInscan}), false);
}

TEST(Collectives, ExclusiveScansAreRightAtEverySizeOnRandomTeams) {
  check_reductions_of_all_sizes(cases_of(kScans, {kExscan}), false);
}

TEST(Collectives, CallsOfLengthZeroTakeNullPointers) {
  const shmem_team_t world = SHMEM_TEAM_WORLD;
  EXPECT_EQ(shmem_long_broadcast(world, nullptr, nullptr, 0, last_pe()), 0);
  EXPECT_EQ(shmem_long_collect(world, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_long_fcollect(world, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_long_alltoall(world, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_long_alltoalls(world, nullptr, nullptr, 2, 3, 0), 0);
  EXPECT_EQ(shmem_long_sum_reduce(world, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_long_sum_inscan(world, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_long_sum_exscan(world, nullptr, nullptr, 0), 0);
}

TEST(Collectives, APeThatGivesNothingToACollectNeedsNoSource) {
  const Buffer buffer(2 * sizeof(long));
  long* const source = buffer.as<long>();
  long* const dest = source + 1;
  *source = 42;
  const bool gives = my_pe() == n_pes() / 2;
  EXPECT_EQ(shmem_long_collect(SHMEM_TEAM_WORLD, dest, gives ? source : nullptr, gives ? 1 : 0), 0);
  EXPECT_EQ(*dest, 42);
}

TEST(Collectives, AConstantServesAsTheSource) {
  static const int constants[5000] = {3, 5};
  for (const std::size_t count : {2, 5000}) {
    const Buffer buffer(3 * sizeof constants, kUntouched);
    int* const copy = buffer.as<int>();
    int* const sum = copy + count;
    int* const scan = sum + count;
    EXPECT_EQ(shmem_int_broadcast(SHMEM_TEAM_WORLD, copy, constants, count, last_pe()), 0);
    EXPECT_EQ(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, sum, constants, count), 0);
    EXPECT_EQ(shmem_int_sum_inscan(SHMEM_TEAM_WORLD, scan, constants, count), 0);
    EXPECT_TRUE(same_bytes(copy, constants, count * sizeof(int)));
    EXPECT_EQ(sum[1], 5 * n_pes());
    EXPECT_EQ(scan[1], 5 * (my_pe() + 1));
  }
}

// Each call has a dest of its own, so nothing but the collectives keeps the PEs in step: the root
// of a broadcast may be many calls ahead of the others.
TEST(Collectives, BackToBackCallsOnOverlappingTeamsShareNoScratch) {
  constexpr std::size_t kRounds = 400;
  const Team teams[] = {{0, 1, n_pes()},
                        {0, 1, (n_pes() + 2) / 2},
                        {last_pe(), -1, (n_pes() + 2) / 2},
                        {0, 2, (n_pes() + 1) / 2}};
  const auto slot = static_cast<std::size_t>(n_pes());
  const Buffer dests(kRounds * slot * sizeof(long));
  const Buffer source_buffer(sizeof(long));
  long* const source = source_buffer.as<long>();
  Random random(8);
  for (std::size_t round = 0; round < kRounds; ++round) {
    // Runs of one call on one team alternate with mixtures.
    const bool in_run = round / 40 % 2 == 0;
    const Team& team = teams[in_run ? round / 80 % 4 : random.below(4)];
    const std::size_t kind = in_run ? round / 80 % 4 : random.below(4);
    if (!team.has_me()) continue;
    if (round % 40 == 0 && team.rank == team.size() - 1) dawdle();
    std::vector<long> given;
    for (const int pe : team.members) given.push_back(static_cast<long>(round) * 1000 + pe);
    *source = given[static_cast<std::size_t>(team.rank)];
    long* const dest = dests.as<long>() + round * slot;
    std::vector<long> expected;
    if (kind == 0) {
      shmem_long_broadcast(team.handle, dest, source, 1, 0);
      expected = {given[0]};
    } else if (kind == 1) {
      shmem_long_sum_inscan(team.handle, dest, source, 1);
      expected = {std::accumulate(given.begin(), given.begin() + team.rank + 1, 0L)};
    } else if (kind == 2) {
      shmem_long_sum_reduce(team.handle, dest, source, 1);
      expected = {std::accumulate(given.begin(), given.end(), 0L)};
    } else {
      shmem_long_collect(team.handle, dest, source, 1);
      expected = given;
    }
    ASSERT_EQ(std::vector(dest, dest + expected.size()), expected) << "round " << round;
  }
}

TEST(Collectives, ARoundedSumHasTheSameBitsOnEveryPeAndEveryTime) {
  constexpr std::size_t kPeriod = 61;
  // The magnitudes differ widely, so that any other order of adding gives other bits.
  const auto term = [](int pe, std::size_t index) {
    Random random(index, static_cast<std::uint64_t>(pe));
    const double fraction = random.between(-1'000'000, 1'000'000) / 777.0;
    return std::ldexp(fraction, random.between(-12, 12));
  };
  for (const std::size_t count : {std::size_t{1}, kPeriod, 40 * kPeriod, 2200 * kPeriod}) {
    const std::size_t bytes = count * sizeof(double);
    const std::size_t period = std::min(count, kPeriod);
    const Buffer source(bytes);
    const Buffer dest(bytes);
    for (std::size_t i = 0; i < period; ++i) source.as<double>()[i] = term(my_pe(), i);
    repeat(source.at(), period * sizeof(double), bytes);
    Bytes first(bytes);
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (my_pe() == attempt % n_pes()) dawdle();
      shmem_double_sum_reduce(SHMEM_TEAM_WORLD, dest.as<double>(), source.as<double>(), count);
      shmem_sync_all();
      if (attempt == 0) shmem_getmem(first.data(), dest.at(), bytes, next_pe());
      ASSERT_TRUE(same_bytes(dest.at(), first.data(), bytes)) << "attempt " << attempt;
      shmem_sync_all();
    }
    for (std::size_t i = 0; i < period; ++i) {
      double sum = 0;
      for (int pe = 0; pe < n_pes(); ++pe) sum += term(pe, i);
      ASSERT_NEAR(dest.as<double>()[i], sum, 1e-7 * n_pes());
    }
  }
}

enum class Completes { kStoresOnly, kPuts };

/// Collective over `team`. `meet` must hold each member until all have called it.
template <class Meet>
void check_meeting(const Team& team, long* words, Completes completes, const Meet& meet) {
  if (!team.has_me()) return;
  const auto member = [&](int offset) {
    return team.members[static_cast<std::size_t>((team.rank + offset) % team.size())];
  };
  for (long round = 1; round <= 2L * team.size() + 4; ++round) {
    // Two words in turn, since a fast PE may write again before a slow one has looked.
    long* const word = &words[round % 2];
    if (round == team.rank + 1) dawdle(200);
    if (completes == Completes::kPuts) shmem_long_p(word, round, member(1));
    if (completes == Completes::kStoresOnly) *word = round;
    meet();
    for (int offset = 0; offset < team.size(); ++offset) {
      ASSERT_EQ(shmem_long_g(word, member(offset)), round) << "at PE " << member(offset);
    }
  }
}

TEST(Barriers, NoPeLeavesOneOnTheWorldBeforeAllArrive) {
  const Team all(0, 1, n_pes());
  const Buffer words(4 * sizeof(long));
  check_meeting(all, words.as<long>(), Completes::kPuts, shmem_barrier_all);
  check_meeting(all, words.as<long>() + 2, Completes::kStoresOnly, shmem_sync_all);
}

TEST(Barriers, NoMemberLeavesATeamSyncBeforeAllArrive) {
  int (*const spellings[])(shmem_team_t) = {shmem_team_sync, sync_team_generically,
                                            [](shmem_team_t team) { return shmem_sync(team); }};
  Random random(9);
  for (const auto sync : spellings) {
    const auto [start, stride, size] = random_triplet(random, n_pes());
    const Team team(start, stride, size);
    const Buffer words(2 * sizeof(long));
    check_meeting(team, words.as<long>(), Completes::kStoresOnly,
                  [&] { EXPECT_EQ(sync(team.handle), 0); });
  }
}

TEST(Barriers, AnActiveSetReusesOnePsyncAndRestoresIt) {
  using SetRoutine = void (*)(int, int, int, long*);
  const SetRoutine routines[] = {shmem_barrier, shmem_sync, sync_set_generically};
  for (const SetRoutine routine : routines) {
    const bool is_barrier = routine == routines[0];
    std::size_t sync_size = SHMEM_SYNC_SIZE;
    if (is_barrier) sync_size = SHMEM_BARRIER_SYNC_SIZE;
    for (const int log_stride : {0, 1}) {
      const Buffer sync(kSyncBytes, 0, log_stride == 0 ? Place::kGlobals : Place::kHeap);
      reset_sync(sync.as<long>(), sync_size);
      const Buffer words(2 * sizeof(long));
      // With a stride, the even and the odd PEs meet at the same time through the same array.
      const int stride = 1 << log_stride;
      std::deque<Team> sets;
      for (int start = 0; start < std::min(stride, n_pes()); ++start) {
        sets.emplace_back(start, stride, (last_pe() - start) / stride + 1);
      }
      const Team& set = sets[static_cast<std::size_t>(my_pe() % stride)];
      check_meeting(set, words.as<long>(), is_barrier ? Completes::kPuts : Completes::kStoresOnly,
                    [&] { routine(set.members[0], log_stride, set.size(), sync.as<long>()); });
      shmem_barrier_all();
      EXPECT_TRUE(sync_is_restored(sync.as<long>(), sync_size));
    }
  }
}

}  // namespace
}  // namespace farside::test
