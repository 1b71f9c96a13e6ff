// Atomics, waits and tests, and locks.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

/// The operands of one atomic on one PE's word, which any PE can work out.
struct Operands {
  Number before;
  Number value;
  Number cond;
};

Operands operands_of(const Case& routine, std::size_t index, int owner, bool cond_matches) {
  const Type& type = routine.type();
  const Operation operation = routine.call.operation;
  const bool adds =
      operation == kAdd || operation == kFetchAdd || operation == kInc || operation == kFetchInc;
  const int bits = exact_bits(type) - (adds ? 1 : 0);
  Random random(index, static_cast<std::uint64_t>(owner));
  Operands operands{random_number(type, bits, random), random_number(type, bits, random), {}};
  operands.cond = operands.before;
  // The highest bit tells a comparison of the whole word from one of its lower half.
  if (!cond_matches)
    operands.cond = combine(type, kXor, operands.cond, {std::ldexp(1.0L, bits - 1)});
  return operands;
}

Number after(const Case& routine, const Operands& operands) {
  const auto with = [&](Operation operation, const Number& value) {
    return combine(routine.type(), operation, operands.before, value);
  };
  switch (routine.call.operation) {
    case kSet:
    case kSwap: return operands.value;
    case kCompareSwap: return operands.cond == operands.before ? operands.value : operands.before;
    case kInc:
    case kFetchInc: return with(kSum, {1});
    case kAdd:
    case kFetchAdd: return with(kSum, operands.value);
    case kAnd:
    case kFetchAnd: return with(kAnd, operands.value);
    case kOr:
    case kFetchOr: return with(kOr, operands.value);
    case kXor:
    case kFetchXor: return with(kXor, operands.value);
    default: return operands.before;
  }
}

enum class Fetches { kNo, kYes };

void check_atomics(Family family, std::initializer_list<Operation> operations, Fetches fetches,
                   bool cond_matches = true) {
  std::vector<Case> cases =
      cases_of(family, operations, fetches == Fetches::kYes ? kCtxForms | kNbiForms : kCtxForms);
  constexpr std::size_t kSlot = 32;
  const BackwardContext context;
  for (const Place place : kPlaces) {
    SCOPED_TRACE(name_of(place));
    // A team's memory differs only in the way to the word, so a sample of the routines shows it.
    if (place == Place::kTeam) {
      std::erase_if(cases,
                    [index = 0](const Case& /*routine*/) mutable { return index++ % 7 != 0; });
    }
    const Buffer slots(cases.size() * kSlot, kUntouched, place);
    // A 32-bit word lies in each half of a 64-bit one, once for each place.
    const auto margin = [&](std::size_t i) {
      return place == Place::kHeap ? 8 : 8 + cases[i].type().size;
    };
    for (std::size_t i = 0; i < cases.size(); ++i) {
      cases[i].call.dest = slots.at(i * kSlot + margin(i));
      store(cases[i].type(), cases[i].call.dest,
            operands_of(cases[i], i, my_pe(), cond_matches).before);
    }
    shmem_barrier_all();

    std::vector<Cell> fetched(cases.size());
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const Operands operands = operands_of(cases[i], i, next_pe(), cond_matches);
      const Cell value = cell_of(cases[i].type(), operands.value);
      const Cell cond = cell_of(cases[i].type(), operands.cond);
      cases[i].call.value = &value;
      cases[i].call.cond = &cond;
      cases[i].call.fetched = &fetched[i];
      context.aim(cases[i].call, next_pe());
      cases[i].run();
    }
    context.barrier();

    for (std::size_t i = 0; i < cases.size(); ++i) {
      const Type& type = cases[i].type();
      ASSERT_EQ(load(type, cases[i].call.dest),
                after(cases[i], operands_of(cases[i], i, my_pe(), cond_matches)))
          << cases[i];
      const std::size_t end = margin(i) + type.size;
      ASSERT_TRUE(all_bytes_are(kUntouched, slots.at(i * kSlot), margin(i))) << cases[i];
      ASSERT_TRUE(all_bytes_are(kUntouched, slots.at(i * kSlot + end), kSlot - end)) << cases[i];
      if (fetches == Fetches::kNo) continue;
      ASSERT_EQ(load(type, &fetched[i]), operands_of(cases[i], i, next_pe(), cond_matches).before)
          << cases[i];
      ASSERT_TRUE(all_bytes_are(0, fetched[i].bytes + type.size, sizeof(Cell) - type.size))
          << cases[i];
    }
  }
}

TEST(Atomics, EveryFetchSetAndSwapMovesOneWord) {
  check_atomics(kExtendedAtomics, {kFetch, kFetchFromConst, kSwap}, Fetches::kYes);
  check_atomics(kExtendedAtomics, {kSet}, Fetches::kNo);
}

TEST(Atomics, EveryCompareSwapSwapsOnlyOnAMatch) {
  check_atomics(kStandardAtomics, {kCompareSwap}, Fetches::kYes, /*cond_matches=*/true);
  check_atomics(kStandardAtomics, {kCompareSwap}, Fetches::kYes, /*cond_matches=*/false);
}

TEST(Atomics, EveryAddAndIncrementMatchesTheModel) {
  check_atomics(kStandardAtomics, {kFetchAdd, kFetchInc}, Fetches::kYes);
  check_atomics(kStandardAtomics, {kAdd, kInc}, Fetches::kNo);
}

TEST(Atomics, EveryBitwiseOperationMatchesTheModel) {
  check_atomics(kBitwiseAtomics, {kFetchAnd, kFetchOr, kFetchXor}, Fetches::kYes);
  check_atomics(kBitwiseAtomics, {kAnd, kOr, kXor}, Fetches::kNo);
}

TEST(Atomics, A32BitWordWrapsWithoutCarryingIntoItsNeighbour) {
  const Buffer buffer(4 * sizeof(std::uint32_t), 0xFF);
  auto* const words = buffer.as<std::uint32_t>();
  shmem_uint32_atomic_inc(&words[0], next_pe());
  EXPECT_EQ(shmem_uint32_atomic_fetch_add(&words[3], 3, next_pe()), UINT32_MAX);
  shmem_barrier_all();
  EXPECT_EQ(std::vector(words, words + 4),
            (std::vector<std::uint32_t>{0, UINT32_MAX, UINT32_MAX, 2}));
}

/// Collective. Every PE took as many tickets, and together they must be 0, 1, 2 and so on.
void expect_distinct_tickets(const std::vector<long>& mine) {
  const std::size_t total = mine.size() * static_cast<std::size_t>(n_pes());
  const Buffer all(total * sizeof(long));
  long* const tickets = all.as<long>();
  shmem_long_put(tickets + mine.size() * static_cast<std::size_t>(my_pe()), mine.data(),
                 mine.size(), 0);
  shmem_barrier_all();
  if (my_pe() != 0) return;
  std::vector<Byte> taken(total);
  for (std::size_t i = 0; i < total; ++i) {
    const auto ticket = static_cast<std::size_t>(tickets[i]);
    ASSERT_TRUE(ticket < total && taken[ticket]++ == 0) << "ticket " << tickets[i];
  }
}

TEST(Atomics, AddsFromTheOwnerAndAllOthersFetchDistinctValues) {
  const long rounds = shares_memory() ? 3000 : 150;
  for (const Place place : kPlaces) {
    const Buffer buffer(2 * sizeof(long), 0, place);
    long* const wide = buffer.as<long>();
    int* const narrow = reinterpret_cast<int*>(wide + 1);
    std::vector<long> wide_tickets(static_cast<std::size_t>(rounds));
    std::vector<long> narrow_tickets;
    for (long& ticket : wide_tickets) {
      if (narrow_tickets.size() % 2 == 0) {
        ticket = shmem_long_atomic_fetch_add(wide, 1, last_pe());
      } else {
        shmem_long_atomic_fetch_inc_nbi(&ticket, wide, last_pe());
      }
      narrow_tickets.push_back(shmem_int_atomic_fetch_inc(narrow, last_pe()));
      shmem_int_atomic_add(narrow + 1, -2, last_pe());
    }
    shmem_barrier_all();
    EXPECT_EQ(shmem_long_atomic_fetch(wide, last_pe()), rounds * n_pes());
    EXPECT_EQ(shmem_int_atomic_fetch(narrow + 1, last_pe()), -2 * rounds * n_pes());
    expect_distinct_tickets(wide_tickets);
    expect_distinct_tickets(narrow_tickets);
  }
}

TEST(Atomics, DifferentOperationsOnOneWordExcludeEachOther) {
  const std::uint64_t rounds = shares_memory() ? 1000 : 30;
  const std::uint64_t my_bit = std::uint64_t{1} << (32 + my_pe() % 32);
  const Buffer buffer(sizeof(std::uint64_t));
  auto* const word = buffer.as<std::uint64_t>();
  if (n_pes() > 32) GTEST_SKIP();
  for (std::uint64_t i = 0; i < rounds; ++i) {
    ASSERT_EQ(shmem_uint64_atomic_fetch_or(word, my_bit, 0) & my_bit, 0U);
    std::uint64_t seen = shmem_uint64_atomic_fetch_inc(word, 0) + 1;
    for (std::uint64_t guess = ~seen; guess != seen;) {
      guess = seen;
      seen = shmem_uint64_atomic_compare_swap(word, guess, guess + 1, 0);
    }
    const std::uint64_t old = i % 2 == 0 ? shmem_uint64_atomic_fetch_xor(word, my_bit, 0)
                                         : shmem_uint64_atomic_fetch_and(word, ~my_bit, 0);
    ASSERT_EQ(old & my_bit, my_bit);
  }
  shmem_barrier_all();
  EXPECT_EQ(shmem_uint64_atomic_fetch(word, 0), 2 * rounds * static_cast<std::uint64_t>(n_pes()));
}

TEST(Atomics, SwapsLoseAndDuplicateNoValue) {
  const long rounds = shares_memory() ? 2000 : 100;
  const Buffer buffer(sizeof(long));
  long* const word = buffer.as<long>();
  std::vector<long> out;
  for (long i = 1; i <= rounds; ++i) {
    out.push_back(shmem_long_atomic_swap(word, my_pe() * rounds + i, 0));
  }
  shmem_barrier_all();
  // What went in is 0 to the highest value. Let the one that stayed stand in for the highest.
  std::replace(out.begin(), out.end(), rounds * n_pes(), shmem_long_atomic_fetch(word, 0));
  expect_distinct_tickets(out);
}

constexpr int kComparisons[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                                SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};

bool holds(long double variable, int cmp, long double value) {
  switch (cmp) {
    case SHMEM_CMP_EQ: return variable == value;
    case SHMEM_CMP_NE: return variable != value;
    case SHMEM_CMP_GT: return variable > value;
    case SHMEM_CMP_GE: return variable >= value;
    case SHMEM_CMP_LT: return variable < value;
    default: return variable <= value;
  }
}

/// Values that compare wrongly when they are read with the wrong sign or width.
std::vector<long double> telling_values(const Type& type) {
  const long double top = std::ldexp(1.0L, exact_bits(type) - 1);
  return {1, top + 1, type.kind == kSigned ? -1 : 2 * top - 1};
}

TEST(Waits, EveryWaitAndTestOnOneVariableComparesInItsOwnType) {
  const Buffer variable(sizeof(Cell), kUntouched);
  for (Case& routine : cases_of(kWaitsOnOne, {kTest})) {
    const std::vector<long double> values = telling_values(routine.type());
    for (std::size_t pair = 0; pair < 9; ++pair) {
      store(routine.type(), variable.at(), {values[pair / 3]});
      const Cell value = cell_of(routine.type(), {values[pair % 3]});
      routine.call.dest = variable.at();
      routine.call.value = &value;
      for (const int cmp : kComparisons) {
        routine.call.cmp = cmp;
        routine.call.operation = kTest;
        const bool expected = holds(values[pair / 3], cmp, values[pair % 3]);
        ASSERT_EQ(routine.run(), expected ? 1U : 0U) << routine << ", cmp " << cmp;
        routine.call.operation = kWaitUntil;
        if (expected) routine.run();
      }
    }
  }
}

/// Runs a wait or test on many variables, unless it would block, and compares it with the model.
void check_many(Case& routine, const std::vector<std::size_t>& satisfied, std::size_t included) {
  std::vector<std::size_t> indices(routine.call.count + 1, SIZE_MAX);
  routine.call.indices = routine.call.count == 0 ? nullptr : indices.data();
  const Operation operation = routine.call.operation;
  if (operation == kWaitAll && satisfied.size() < included) return;
  if ((operation == kWaitAny || operation == kWaitSome) && satisfied.empty() && included > 0)
    return;

  const std::size_t result = routine.run();
  if (operation == kTestAll) {
    ASSERT_EQ(result, satisfied.size() == included ? 1U : 0U) << routine;
  } else if (operation == kTestAny || operation == kWaitAny) {
    ASSERT_TRUE(satisfied.empty() ? result == SIZE_MAX
                                  : std::binary_search(satisfied.begin(), satisfied.end(), result))
        << routine << " gave " << result;
  } else if (operation == kTestSome || operation == kWaitSome) {
    ASSERT_EQ(result, satisfied.size()) << routine;
    ASSERT_EQ(indices.back(), SIZE_MAX) << routine;
    indices.resize(result);
    std::sort(indices.begin(), indices.end());
    ASSERT_EQ(indices, satisfied) << routine;
  }
}

std::vector<Case> waits_and_tests_on_many() {
  return cases_of(kWaitsOnMany, {kWaitAll, kWaitAny, kWaitSome, kTestAll, kTestAny, kTestSome},
                  kVectorForms);
}

TEST(Waits, EveryWaitAndTestOnManyVariablesMatchesTheModel) {
  constexpr std::size_t kMost = 5;
  const Buffer variables(kMost * sizeof(Cell));
  Random random(7, static_cast<std::uint64_t>(my_pe()));
  for (Case& routine : waits_and_tests_on_many()) {
    const Type& type = routine.type();
    const std::vector<long double> choices = telling_values(type);
    for (std::size_t round = 0; round < 12; ++round) {
      Cell cells[kMost];
      Byte* const values = reinterpret_cast<Byte*>(cells);
      int status[kMost] = {};
      Call& call = routine.call;
      call.dest = variables.at();
      call.value = values;
      call.count = 1 + random.below(kMost);
      call.cmp = kComparisons[round % 6];
      call.status = round < 6 ? status : nullptr;
      std::vector<std::size_t> satisfied;
      std::size_t included = 0;
      for (std::size_t i = 0; i < call.count; ++i) {
        const long double variable = choices[random.below(3)];
        store(type, variables.at(i * type.size), {variable});
        store(type, values + i * type.size, {choices[random.below(3)]});
        // Any status but 0 excludes its variable.
        if (call.status != nullptr) status[i] = random.below(2) == 0 ? 0 : random.between(-1, 2);
        if (status[i] != 0) continue;
        ++included;
        const Number value = load(type, call.vector ? values + i * type.size : values);
        if (holds(variable, call.cmp, value.real)) satisfied.push_back(i);
      }
      check_many(routine, satisfied, included);
    }
  }
}

TEST(Waits, AnEmptySetReturnsAtOnce) {
  const Buffer variables(2 * sizeof(Cell));
  const Cell zeros[2];
  const int excluded[] = {1, 1};
  for (Case& routine : waits_and_tests_on_many()) {
    Call& call = routine.call;
    call.cmp = SHMEM_CMP_NE;
    call.value = call.vector ? nullptr : zeros;
    check_many(routine, {}, 0);
    call.dest = variables.at();
    call.value = zeros;
    call.status = excluded;
    call.count = 2;
    check_many(routine, {}, 0);
  }
}

// A token goes round the PEs once for each routine, so that most calls begin before it arrives.
TEST(Waits, EveryWaitBlocksUntilAnotherPeWrites) {
  std::vector<Case> cases = cases_of(kWaitsOnMany, {kWaitAll, kWaitAny, kWaitSome}, kVectorForms);
  for (const Case& routine : cases_of(kWaitsOnOne, {kWaitUntil})) cases.push_back(routine);
  for (const Case& routine : cases_of(kWaitsForChange, {kWait})) cases.push_back(routine);
  const Buffer variables(cases.size() * sizeof(Cell));
  const Cell zero;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Type& type = cases[i].type();
    const Number token{std::ldexp(1.0L, exact_bits(type) - 1)};
    const Cell sent = cell_of(type, token);
    std::size_t index = 0;
    Call& call = cases[i].call;
    call.dest = variables.at(i * sizeof(Cell));
    call.count = 1;
    call.indices = &index;
    call.cmp = SHMEM_CMP_GT;
    call.value = &zero;
    if (my_pe() == 0) shmem_putmem(call.dest, &sent, type.size, next_pe());
    ASSERT_EQ(cases[i].run(), call.operation == kWaitSome ? 1U : 0U) << cases[i];
    ASSERT_EQ(load(type, call.dest), token) << cases[i];
    if (my_pe() != 0) shmem_putmem(call.dest, &sent, type.size, next_pe());
  }
}

TEST(Waits, AWaitForAllOutlastsTheSlowestPe) {
  const auto count = static_cast<std::size_t>(n_pes());
  const Buffer buffer(count * sizeof(int));
  int* const flags = buffer.as<int>();
  if (my_pe() == n_pes() / 2) dawdle();
  for (int pe = 0; pe < n_pes(); ++pe) shmem_int_atomic_set(&flags[my_pe()], 1, pe);
  shmem_int_wait_until_all(flags, count, nullptr, SHMEM_CMP_EQ, 1);
  EXPECT_EQ(std::vector(flags, flags + count), std::vector(count, 1));
}

TEST(Waits, AnyReturnsEverySatisfiedIndexInTheEnd) {
  constexpr std::size_t kCount = 6;
  const Buffer buffer(2 * kCount * sizeof(long));
  const long zeros[kCount] = {};
  long* const variables = buffer.as<long>();
  variables[2] = 1;
  for (Case& routine : cases_of(kWaitsOnMany, {kWaitAny, kTestAny}, kVectorForms)) {
    if (routine.type().name != std::string("long")) continue;
    routine.call.dest = variables;
    routine.call.value = zeros;
    routine.call.count = kCount;
    routine.call.cmp = SHMEM_CMP_EQ;
    // Calls on another array in between must not pin a position that all arrays share.
    for (const std::size_t other_count : {0, 1, 2, 6}) {
      unsigned seen = 0;
      for (int i = 0; i < 1000 && seen != 0b111011; ++i) {
        seen |= 1U << (routine.run() % 32);
        shmem_long_test_any(variables + kCount, other_count, nullptr, SHMEM_CMP_EQ, 0);
      }
      ASSERT_EQ(seen, 0b111011U) << routine << " beside an array of " << other_count;
    }
  }
}

/// Not atomic, and with no quiet: clearing the lock must complete it.
void increment_by_get_and_put(long* counter, int pe) {
  shmem_long_p(counter, shmem_long_g(counter, pe) + 1, pe);
}

TEST(Locks, OnlyOnePeIsInsideAtATime) {
  constexpr long kRounds = 60;
  for (const Place place : kPlaces) {
    const Buffer buffer(2 * sizeof(long), 0, place);
    long* const lock = buffer.as<long>();
    long* const counter = lock + 1;
    for (long i = 0; i < kRounds; ++i) {
      if (i % 3 != 0 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
      const long seen = shmem_long_g(counter, last_pe());
      if (i % 20 == 0) dawdle(100);
      shmem_long_p(counter, seen + 1, last_pe());
      shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    EXPECT_EQ(shmem_long_g(counter, last_pe()), kRounds * n_pes()) << name_of(place);
  }
}

TEST(Locks, ATestTakesOnlyAFreeLock) {
  const Buffer buffer(sizeof(long));
  long* const lock = buffer.as<long>();
  for (int holder = 0; holder < n_pes(); ++holder) {
    if (my_pe() == holder) {
      EXPECT_EQ(shmem_test_lock(lock), 0);
    }
    shmem_barrier_all();
    if (my_pe() != holder) {
      EXPECT_EQ(shmem_test_lock(lock), 1);
    }
    shmem_barrier_all();
    if (my_pe() == holder) shmem_clear_lock(lock);
    shmem_barrier_all();
  }
}

TEST(Locks, ManyAreHeldAtOnceWithoutInterfering) {
  constexpr int kLocks = 200;
  const Buffer buffer(2 * sizeof(long) * kLocks);
  long* const locks = buffer.as<long>();
  long* const counters = locks + kLocks;
  for (int i = my_pe(); i < kLocks; i += n_pes()) ASSERT_EQ(shmem_test_lock(&locks[i]), 0) << i;
  shmem_barrier_all();
  for (int i = my_pe(); i < kLocks; i += n_pes()) shmem_clear_lock(&locks[i]);

  // Hand over hand, so that a PE waits for one lock while others queue for the one that it holds.
  shmem_set_lock(&locks[0]);
  for (int i = 0; i < kLocks; ++i) {
    if (i + 1 < kLocks) shmem_set_lock(&locks[i + 1]);
    increment_by_get_and_put(&counters[i], i % n_pes());
    shmem_clear_lock(&locks[i]);
  }
  shmem_barrier_all();
  for (int i = my_pe(); i < kLocks; i += n_pes()) ASSERT_EQ(counters[i], n_pes()) << i;
}

/// Collective. `queue[0]` holds the lock while the others ask for it in turn, `gap` apart. Then it
/// lets go and asks again at once.
bool served_in_turn(const std::vector<int>& queue, int gap_in_microseconds) {
  const Buffer buffer(3 * sizeof(long));
  long* const lock = buffer.as<long>();
  long* const go = lock + 1;
  long* const served = lock + 2;
  const auto turn =
      static_cast<std::size_t>(std::find(queue.begin(), queue.end(), my_pe()) - queue.begin());
  const auto call_next = [&] {
    shmem_long_atomic_set(go, 1, queue[(turn + 1) % queue.size()]);
    shmem_quiet();
  };
  if (turn == 0) {
    shmem_set_lock(lock);
    call_next();
  }
  shmem_long_wait_until(go, SHMEM_CMP_EQ, 1);
  dawdle(gap_in_microseconds);
  if (turn == 0) {
    shmem_clear_lock(lock);
  } else {
    call_next();
  }
  shmem_set_lock(lock);
  const auto position = static_cast<std::size_t>(shmem_long_atomic_fetch_inc(served, 0));
  shmem_clear_lock(lock);
  return everywhere((position + 1) % queue.size() == turn);
}

// Nothing shows that a PE has joined the queue, so a round that a stalled PE spoils is repeated
// with longer gaps. An unfair lock is unlikely to get any round right.
TEST(Locks, WaitersAreServedFirstComeFirstServed) {
  std::vector<int> queue(static_cast<std::size_t>(n_pes()));
  std::iota(queue.begin(), queue.end(), 0);
  Random random(3);
  for (std::size_t i = queue.size(); i > 1; --i) std::swap(queue[i - 1], queue[random.below(i)]);
  bool fair = false;
  for (int gap = 1000; gap < 1'000'000 && !fair; gap *= 3) fair = served_in_turn(queue, gap);
  EXPECT_TRUE(fair);
}

}  // namespace
}  // namespace farside::test
