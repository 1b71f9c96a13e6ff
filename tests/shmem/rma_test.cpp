// Puts, gets and signals: what they move, in what order it arrives, and that it arrives unaided.
#include <sched.h>
#include <shmemx.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

/// `count` blocks of `block` elements, `dst` and `sst` elements apart.
struct Shape {
  std::size_t count;
  std::size_t block = 1;
  std::size_t dst = 1;
  std::size_t sst = 1;
};

bool is_get(Operation operation) {
  return operation == kGet || operation == kIget || operation == kIbget;
}

// Each case has a slot of its own, so that one barrier serves them all.
void check_transfers(std::vector<Case> cases, const Shape& shape, Place place = Place::kHeap) {
  constexpr std::size_t kMargin = sizeof(Cell);
  const std::size_t slot =
      2 * kMargin + shape.count * std::max(shape.dst, shape.sst) * sizeof(Cell);
  const BackwardContext context;
  const Buffer remote(cases.size() * slot, kUntouched, place);
  const Buffer signals(cases.size() * sizeof(std::uint64_t));
  Bytes local(cases.size() * slot, kUntouched);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (is_get(cases[i].call.operation)) std::memcpy(remote.at(i * slot), noise(my_pe(), i), slot);
    signals.as<std::uint64_t>()[i] = 100;
  }
  shmem_barrier_all();

  for (std::size_t i = 0; i < cases.size(); ++i) {
    Call& call = cases[i].call;
    const bool get = is_get(call.operation);
    Byte* const dest = (get ? &local[i * slot] : remote.at(i * slot)) + kMargin;
    call.dest = dest;
    call.source = get ? remote.at(i * slot) : noise(my_pe(), i);
    call.count = shape.count;
    call.block = shape.block;
    call.dst = static_cast<std::ptrdiff_t>(shape.dst);
    call.sst = static_cast<std::ptrdiff_t>(shape.sst);
    call.sig_addr = signals.as<std::uint64_t>() + i;
    call.signal = 7;
    call.sig_op = i % 3 == 0 ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD;
    context.aim(call, next_pe());
    cases[i].run();
    if (get && !call.nbi) {
      ASSERT_TRUE(same_bytes(dest, noise(next_pe(), i), shape.block * cases[i].type().size))
          << cases[i] << " returned before its data came";
    }
  }
  context.barrier();

  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Call& call = cases[i].call;
    const bool get = is_get(call.operation);
    const std::size_t size = cases[i].type().size;
    const Byte* const source = noise(get ? next_pe() : previous_pe(), i);
    Bytes expected(slot, kUntouched);
    for (std::size_t b = 0; b < shape.count; ++b) {
      std::memcpy(&expected[kMargin + b * shape.dst * size], source + b * shape.sst * size,
                  shape.block * size);
    }
    ASSERT_TRUE(same_bytes(get ? &local[i * slot] : remote.at(i * slot), expected.data(), slot))
        << cases[i];
    if (call.operation == kPutSignal) {
      ASSERT_EQ(shmem_signal_fetch(call.sig_addr), call.sig_op == SHMEM_SIGNAL_SET ? 7U : 107U)
          << cases[i];
    }
  }
}

TEST(Rma, EveryPutAndGetCopiesExactlyItsElements) {
  check_transfers(cases_of(kContiguous, {kPut, kGet}, kCtxForms | kNbiForms), {.count = 5});
}

TEST(Rma, EveryStridedPutAndGetLeavesTheGapsAlone) {
  check_transfers(cases_of(kStrided, {kIput, kIget}, kCtxForms), {.count = 3, .dst = 3, .sst = 2});
}

TEST(Rma, EveryBlockStridedPutAndGetLeavesTheGapsAlone) {
  check_transfers(cases_of(kStrided, {kIbput, kIbget}, kCtxForms),
                  {.count = 2, .block = 3, .dst = 4, .sst = 5});
}

TEST(Rma, StridesOfAnyShapeMatchTheModel) {
  const auto sized = [](std::vector<Case> cases) {
    std::erase_if(cases, [](const Case& routine) { return routine.type().name[0] > '9'; });
    return cases;
  };
  const std::vector<Case> elements = sized(cases_of(kStrided, {kIput, kIget}));
  const std::vector<Case> blocks = sized(cases_of(kStrided, {kIbput, kIbget}));
  check_transfers(elements, {.count = 40}, Place::kGlobals);
  check_transfers(elements, {.count = 20, .dst = 1, .sst = 7});
  check_transfers(elements, {.count = 20, .dst = 7, .sst = 1}, Place::kGlobals);
  check_transfers(elements, {.count = 1, .dst = 9, .sst = 4});
  check_transfers(elements, {.count = shares_memory() ? 1500U : 100U, .dst = 2, .sst = 3});
  check_transfers(blocks, {.count = 9, .block = 4, .dst = 4, .sst = 4});
  check_transfers(blocks, {.count = 9, .block = 4, .dst = 4, .sst = 6}, Place::kGlobals);
  check_transfers(blocks, {.count = 9, .block = 4, .dst = 6, .sst = 4});
  check_transfers(blocks, {.count = 3, .block = 1100, .dst = 1101, .sst = 1300});
  check_transfers(elements, {.count = 20, .dst = 3, .sst = 7}, Place::kTeam);
  check_transfers(elements, {.count = 700, .dst = 2, .sst = 3}, Place::kRegistered);
  check_transfers(blocks, {.count = 3, .block = 600, .dst = 601, .sst = 700}, Place::kRegistered);
}

TEST(Rma, EveryScalarPutAndGetMovesOneWholeValue) {
  std::vector<Case> cases = cases_of(kScalar, {kP, kG, kGFromConst}, kCtxForms);
  const auto value = [&](int pe, std::size_t i) {
    Random random(i, static_cast<std::uint64_t>(pe));
    return random_number(cases[i].type(), exact_bits(cases[i].type()), random);
  };
  constexpr std::size_t kSlot = 2 * sizeof(Cell);
  const BackwardContext context;
  const Buffer remote(cases.size() * kSlot, kUntouched);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].call.operation == kP) continue;
    store(cases[i].type(), remote.at(i * kSlot), value(my_pe(), i));
  }
  shmem_barrier_all();

  for (std::size_t i = 0; i < cases.size(); ++i) {
    Call& call = cases[i].call;
    const Cell mine = cell_of(cases[i].type(), value(my_pe(), i));
    Cell fetched;
    call.dest = remote.at(i * kSlot);
    call.value = &mine;
    call.fetched = &fetched;
    context.aim(call, next_pe());
    cases[i].run();
    if (call.operation == kP) continue;
    ASSERT_EQ(load(cases[i].type(), &fetched), value(next_pe(), i)) << cases[i];
  }
  context.barrier();

  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Type& type = cases[i].type();
    const int writer = cases[i].call.operation == kP ? previous_pe() : my_pe();
    ASSERT_EQ(load(type, remote.at(i * kSlot)), value(writer, i)) << cases[i];
    ASSERT_TRUE(all_bytes_are(kUntouched, remote.at(i * kSlot + type.size), kSlot - type.size))
        << cases[i];
  }
}

TEST(Rma, BytesArriveAtEverySizeAndAlignment) {
  std::vector<std::size_t> sizes(70);
  std::iota(sizes.begin(), sizes.end(), 1);
  for (std::size_t size = 128; size <= 64 * kKiB; size *= 2) {
    sizes.insert(sizes.end(), {size - 1, size, size + 1});
  }
  sizes.push_back(kMiB + 13);
  constexpr std::size_t kGap = 19;
  const std::size_t total = std::accumulate(sizes.begin(), sizes.end(), kGap * sizes.size());

  for (const Place place : kPlaces) {
    SCOPED_TRACE(name_of(place));
    const Buffer remote(total, kUntouched, place);
    Bytes expected(total, kUntouched);
    std::size_t offset = 0;
    for (const std::size_t size : sizes) {
      const auto put = size % 2 == 0 ? shmem_putmem_nbi : shmem_putmem;
      put(remote.at(offset), noise(my_pe(), size) + size % 7, size, next_pe());
      std::memcpy(&expected[offset], noise(previous_pe(), size) + size % 7, size);
      offset += size + kGap;
    }
    shmem_barrier_all();
    ASSERT_TRUE(same_bytes(remote.at(), expected.data(), total));

    Bytes fetched(total, kUntouched);
    offset = 0;
    for (const std::size_t size : sizes) {
      const auto get = size % 2 == 0 ? shmem_getmem : shmem_getmem_nbi;
      get(&fetched[offset], remote.at(offset), size, next_pe());
      std::memcpy(&expected[offset], noise(my_pe(), size) + size % 7, size);
      offset += size + kGap;
    }
    shmem_quiet();
    ASSERT_TRUE(same_bytes(fetched.data(), expected.data(), total));
  }
}

TEST(Rma, EveryPeReachesEveryPeAndItself) {
  for (const Place place : kPlaces) {
    const Buffer buffer(static_cast<std::size_t>(n_pes()) * sizeof(int), 0, place);
    int* const row = buffer.as<int>();
    for (int pe = 0; pe < n_pes(); ++pe) shmem_int_p(&row[my_pe()], 1000 * my_pe() + pe + 1, pe);
    shmem_barrier_all();
    for (int pe = 0; pe < n_pes(); ++pe) {
      EXPECT_EQ(row[pe], 1000 * pe + my_pe() + 1) << name_of(place);
      EXPECT_EQ(shmem_int_g(&row[my_pe()], pe), 1000 * my_pe() + pe + 1) << name_of(place);
    }
  }
}

TEST(Rma, TheSourceOfABlockingPutIsFreeAtOnce) {
  for (const std::size_t size : {std::size_t{8}, std::size_t{600}, 300 * kKiB}) {
    const Buffer remote(3 * size);
    const Buffer signal(sizeof(std::uint64_t));
    const Buffer symmetric_source(size);
    Bytes private_source(size);
    const auto send = [&](Byte* source, const auto& put) {
      std::memcpy(source, noise(my_pe()), size);
      put(source);
      std::memset(source, 0, size);
    };
    send(private_source.data(),
         [&](Byte* from) { shmem_putmem(remote.at(), from, size, next_pe()); });
    send(symmetric_source.at(),
         [&](Byte* from) { shmem_putmem(remote.at(size), from, size, next_pe()); });
    send(private_source.data(), [&](Byte* from) {
      shmem_putmem_signal(remote.at(2 * size), from, size, signal.as<std::uint64_t>(), 1,
                          SHMEM_SIGNAL_SET, next_pe());
    });
    shmem_barrier_all();
    for (std::size_t i = 0; i < 3; ++i) {
      EXPECT_TRUE(same_bytes(remote.at(i * size), noise(previous_pe()), size)) << "put " << i;
    }
  }
}

TEST(Rma, CallsOfLengthZeroTakeNullPointers) {
  std::vector<Case> cases = cases_of(kContiguous, {kPut, kGet}, kCtxForms | kNbiForms);
  for (const Case& strided : cases_of(kStrided, {kIput, kIget, kIbput, kIbget}, kCtxForms)) {
    cases.push_back(strided);
  }
  const BackwardContext context;
  const Buffer remote(sizeof(Cell), kUntouched);
  const Buffer other(sizeof(Cell));
  for (Case& routine : cases) {
    routine.call.dst = routine.call.sst = 1;
    routine.call.block = 1;
    context.aim(routine.call, next_pe());
    routine.run();
    routine.call.dest = remote.at();
    routine.call.source = other.at();
    routine.run();
  }
  shmem_long_ibput(nullptr, nullptr, 1, 1, 0, 3, next_pe());
  shmem_long_ibget(nullptr, nullptr, 1, 1, 0, 3, next_pe());
  context.barrier();
  EXPECT_TRUE(all_bytes_are(kUntouched, remote.at(), sizeof(Cell)));
}

TEST(Rma, InitialisedGlobalsKeepTheirValuesAndAreSymmetric) {
  static long values[] = {11, 22, 33};
  EXPECT_EQ(shmem_long_g(&values[2], next_pe()), 33);
  shmem_long_p(&values[1], my_pe(), next_pe());
  shmem_barrier_all();
  EXPECT_EQ(values[0], 11);
  EXPECT_EQ(values[1], previous_pe());
}

TEST(Rma, ConstantsAreSymmetricSources) {
  static const long primes[] = {2, 3, 5, 7};
  // One that holds an address lies in the part of the data that turns read-only after loading.
  static const struct {
    const long* address;
    long value;
  } relocated = {primes, 99};

  std::vector<long> copy(4);
  shmem_long_get(copy.data(), primes, 4, next_pe());
  EXPECT_EQ(copy, (std::vector<long>{2, 3, 5, 7}));
  shmem_long_iget(copy.data(), primes, 1, 2, 2, next_pe());
  EXPECT_EQ(copy, (std::vector<long>{2, 5, 5, 7}));
  shmem_long_get_nbi(copy.data(), &primes[3], 1, next_pe());
  shmem_quiet();
  EXPECT_EQ(copy[0], 7);
  EXPECT_EQ(shmem_long_g(&relocated.value, next_pe()), 99);
  EXPECT_EQ(shmem_long_atomic_fetch(&primes[1], next_pe()), 3);
  EXPECT_EQ(get_beside_complex_names(&primes[2], next_pe()), 5);
  EXPECT_EQ(shmem_addr_accessible(primes, next_pe()), 1);
}

TEST(Signals, EveryPutWithSignalCopiesAndThenSetsOrAdds) {
  check_transfers(cases_of(kContiguous, {kPutSignal}, kCtxForms | kNbiForms), {.count = 3});
}

TEST(Signals, TheDataIsThereWhenItsSignalIs) {
  constexpr std::size_t kSizes[] = {1, 8, 100, 4 * kKiB, 70 * kKiB, 300 * kKiB};
  for (const Place place : kPlaces) {
    const Buffer data(2 * std::accumulate(std::begin(kSizes), std::end(kSizes), std::size_t{0}), 0,
                      place);
    const Buffer signals(2 * sizeof kSizes, 0,
                         place == Place::kHeap ? Place::kGlobals : Place::kHeap);
    std::uint64_t* signal = signals.as<std::uint64_t>();
    Byte* dest = data.at();
    for (const auto put : {shmem_putmem_signal, shmem_putmem_signal_nbi}) {
      for (const std::size_t size : kSizes) {
        put(dest, noise(my_pe(), size), size, signal, size, SHMEM_SIGNAL_SET, next_pe());
        ASSERT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0), size);
        ASSERT_TRUE(same_bytes(dest, noise(previous_pe(), size), size)) << name_of(place);
        dest += size;
        ++signal;
      }
    }
  }
}

TEST(Signals, APutOfNothingStillSignals) {
  const Buffer buffer(sizeof(std::uint64_t));
  auto* const signal = buffer.as<std::uint64_t>();
  shmem_putmem_signal(nullptr, nullptr, 0, signal, 2, SHMEM_SIGNAL_ADD, next_pe());
  shmem_long_put_signal_nbi(nullptr, nullptr, 0, signal, 3, SHMEM_SIGNAL_ADD, next_pe());
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_GT, 3), 5U);
}

TEST(Signals, AddsFromAllPesAndAllRoutinesAreAtomic) {
  constexpr std::uint64_t kRounds = 100;
  constexpr std::uint64_t kLarge = std::uint64_t{1} << 33;
  const Buffer buffer(sizeof(std::uint64_t));
  const Buffer data(static_cast<std::size_t>(n_pes()) * kRounds);
  auto* const signal = buffer.as<std::uint64_t>();
  for (std::uint64_t i = 0; i < kRounds; ++i) {
    shmem_signal_add(signal, kLarge, 0);
    shmem_putmem_signal(data.at(static_cast<std::size_t>(my_pe()) * kRounds + i),
                        noise(my_pe()) + i, 1, signal, 1, SHMEM_SIGNAL_ADD, 0);
  }
  if (my_pe() != 0) return;
  const std::uint64_t total = static_cast<std::uint64_t>(n_pes()) * kRounds * (kLarge + 1);
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_GE, total), total);
  for (int pe = 0; pe < n_pes(); ++pe) {
    EXPECT_TRUE(same_bytes(data.at(static_cast<std::size_t>(pe) * kRounds), noise(pe), kRounds));
  }
}

TEST(Signals, SetAndAddWorkInEverySpelling) {
  const Buffer buffer(12 * sizeof(std::uint64_t));
  auto* const words = buffer.as<std::uint64_t>();
  std::fill_n(words, 12, 100);
  const BackwardContext context;
  Call aimed{};
  aimed.with_ctx = true;
  context.aim(aimed, next_pe());
  shmem_barrier_all();

  shmem_signal_set(&words[0], 5, next_pe());
  shmem_ctx_signal_set(aimed.ctx, &words[1], 6, aimed.pe);
  shmem_signal_add(&words[2], 7, next_pe());
  shmem_ctx_signal_add(aimed.ctx, &words[3], 8, aimed.pe);
  shmem_signal_set(&words[4], 5, next_pe());
  shmem_signal_set(aimed.ctx, &words[5], 6, aimed.pe);
  shmem_signal_add(&words[6], 7, next_pe());
  shmem_signal_add(aimed.ctx, &words[7], 8, aimed.pe);
  signal_generically(SHMEM_CTX_DEFAULT, &words[8], next_pe());
  context.barrier();
  constexpr std::uint64_t kExpected[] = {5, 6, 107, 108};
  for (int i = 0; i < 12; ++i) EXPECT_EQ(shmem_signal_fetch(&words[i]), kExpected[i % 4]) << i;
}

TEST(Signals, AWaitComparesWithoutSignAndReturnsTheValue) {
  constexpr std::uint64_t kHigh = (std::uint64_t{1} << 63) + 5;
  const Buffer buffer(sizeof(std::uint64_t));
  auto* const signal = buffer.as<std::uint64_t>();
  shmem_signal_set(signal, kHigh, next_pe());
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_GT, 1), kHigh);
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_GE, kHigh), kHigh);
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_EQ, kHigh), kHigh);
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 5), kHigh);
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_LE, kHigh), kHigh);
  EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_LT, UINT64_MAX), kHigh);
}

TEST(Order, AFenceDeliversDataBeforeAFlagOfAnyKind) {
  constexpr std::size_t kLargest = 64 * kKiB;
  for (const Place place : kPlaces) {
    const Buffer data(kLargest, 0, place);
    const Buffer words(2 * sizeof(std::uint64_t));
    std::uint64_t* const flag = words.as<std::uint64_t>();
    std::uint64_t* const checked = flag + 1;
    for (std::uint64_t round = 1; round <= 48; ++round) {
      const std::size_t size = kLargest >> (round % 16);
      const auto put = round % 2 == 0 ? shmem_putmem : shmem_putmem_nbi;
      put(data.at(), noise(my_pe(), round), size, next_pe());
      shmem_fence();
      switch (round % 3) {
        case 0: shmem_uint64_p(flag, round, next_pe()); break;
        case 1: shmem_uint64_atomic_inc(flag, next_pe()); break;
        default: shmem_signal_set(flag, round, next_pe());
      }
      shmem_uint64_wait_until(flag, SHMEM_CMP_EQ, round);
      ASSERT_TRUE(same_bytes(data.at(), noise(previous_pe(), round), size)) << "round " << round;
      shmem_uint64_atomic_inc(checked, previous_pe());
      shmem_uint64_wait_until(checked, SHMEM_CMP_EQ, round);
    }
  }
}

TEST(Order, AFenceOrdersUpdatesOfOneWord) {
  constexpr std::size_t kWords = 2048;
  const std::vector<long> ones(kWords, 1);
  const Buffer buffer(kWords * sizeof(long));
  long* const words = buffer.as<long>();
  shmem_ctx_t ctx = SHMEM_CTX_INVALID;
  ASSERT_EQ(shmem_ctx_create(0, &ctx), 0);
  shmem_ctx_long_put_nbi(ctx, words, ones.data(), kWords, next_pe());
  shmem_ctx_fence(ctx);
  for (std::size_t i = kWords - 40; i < kWords; ++i) {
    shmem_ctx_long_atomic_add(ctx, &words[i], 10, next_pe());
    shmem_ctx_fence(ctx);
    ASSERT_EQ(shmem_ctx_long_atomic_swap(ctx, &words[i], 20, next_pe()), 11);
    shmem_ctx_long_atomic_inc(ctx, &words[i], next_pe());
    shmem_ctx_fence(ctx);
    shmem_ctx_long_p(ctx, &words[i], 30, next_pe());
    shmem_ctx_fence(ctx);
    shmem_ctx_long_atomic_add(ctx, &words[i], 2, next_pe());
  }
  shmem_ctx_destroy(ctx);
  shmem_barrier_all();
  for (std::size_t i = 0; i < kWords; ++i) ASSERT_EQ(words[i], i < kWords - 40 ? 1 : 32) << i;
}

// Each PE writes to the next one, completes that, and tells the one before, which goes and looks.
void check_completion(shmem_ctx_t ctx, void (*complete)(shmem_ctx_t, int pe)) {
  constexpr std::size_t kSize = 40 * kKiB;
  const Buffer data(kSize);
  const Buffer source(kSize);
  const Buffer words(2 * sizeof(long));
  long* const counter = words.as<long>();
  long* const told = counter + 1;
  std::memcpy(source.at(), noise(my_pe(), 1), kSize);
  shmem_barrier_all();

  Bytes fetched(kSize);
  shmem_ctx_putmem_nbi(ctx, data.at(), noise(my_pe()), kSize, next_pe());
  shmem_ctx_long_atomic_add(ctx, counter, 5, next_pe());
  shmem_ctx_getmem_nbi(ctx, fetched.data(), source.at(), kSize, next_pe());
  complete(ctx, next_pe());
  ASSERT_TRUE(same_bytes(fetched.data(), noise(next_pe(), 1), kSize));
  shmem_long_atomic_set(told, 1, previous_pe());

  shmem_long_wait_until(told, SHMEM_CMP_EQ, 1);
  const int target = (next_pe() + 1) % n_pes();
  EXPECT_EQ(shmem_long_atomic_fetch(counter, target), 5);
  shmem_getmem(fetched.data(), data.at(), kSize, target);
  EXPECT_TRUE(same_bytes(fetched.data(), noise(next_pe()), kSize));
}

TEST(Order, QuietMakesUpdatesVisibleToAThirdPe) {
  check_completion(SHMEM_CTX_DEFAULT, [](shmem_ctx_t, int) { shmem_quiet(); });
}

TEST(Order, PeQuietCompletesAllThatGoesToTheListedPes) {
  check_completion(SHMEM_CTX_DEFAULT, [](shmem_ctx_t, int pe) {
    const int listed[] = {my_pe(), pe};
    shmem_pe_quiet(nullptr, 0);
    shmem_pe_quiet(listed, 2);
  });
}

TEST(Order, QuietPeQuietAndDestroyCompleteAContext) {
  shmem_ctx_t created = SHMEM_CTX_INVALID;
  ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &created), 0);
  check_completion(created, [](shmem_ctx_t ctx, int) { shmem_ctx_quiet(ctx); });
  check_completion(created, [](shmem_ctx_t ctx, int pe) { shmem_ctx_pe_quiet(ctx, &pe, 1); });
  check_completion(created, [](shmem_ctx_t ctx, int) { shmem_ctx_destroy(ctx); });
}

TEST(Order, PeQuietNumbersPesAsItsContextDoes) {
  const BackwardContext context;
  const Buffer data(64 * kKiB);
  Call aimed{};
  aimed.with_ctx = true;
  context.aim(aimed, next_pe());
  shmem_ctx_putmem_nbi(aimed.ctx, data.at(), noise(my_pe()), 64 * kKiB, aimed.pe);
  shmem_ctx_pe_quiet(aimed.ctx, &aimed.pe, 1);
  shmem_sync_all();
  EXPECT_TRUE(same_bytes(data.at(), noise(previous_pe()), 64 * kKiB));
}

TEST(Order, APolledWordIsNeverTorn) {
  if (n_pes() == 1) GTEST_SKIP();
  constexpr std::uint64_t kEveryByte = 0x0101010101010101;
  const Buffer buffer(8 * sizeof(std::uint64_t));
  std::uint64_t* const words = buffer.as<std::uint64_t>();
  std::uint64_t* const done = &words[7];
  shmemx_allow_races(words, 5 * sizeof *words);
  if (my_pe() == 0) {
    const std::uint64_t rounds = shares_memory() ? 300'000 : 1500;
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const std::uint64_t value = round % 251 * kEveryByte;
      const std::uint64_t values[] = {value, value, value, value, value};
      if (round % 6 == 0) shmem_uint64_p(words, value, 1);
      if (round % 6 != 0) shmem_putmem(words, values, round % 6 * sizeof value, 1);
    }
    shmem_fence();
    shmem_uint64_atomic_set(done, 1, 1);
  } else if (my_pe() == 1) {
    do {
      for (int i = 0; i < 500; ++i) {
        const std::uint64_t seen = std::atomic_ref(words[i % 5]).load(std::memory_order_relaxed);
        ASSERT_EQ(seen, (seen & 0xFF) * kEveryByte) << "word " << i % 5;
      }
    } while (shmem_uint64_test(done, SHMEM_CMP_EQ, 1) == 0);
  }
}

// Makes no call into the library, as a PE that computes would not.
void spin_until_set(std::uint64_t& word) {
  while (std::atomic_ref(word).load(std::memory_order_acquire) == 0) sched_yield();
}

void operate_while_the_target_computes(Place place) {
  constexpr std::size_t kSize = 100 * kKiB;
  const Buffer data(kSize, 0, place);
  const Buffer words(3 * sizeof(std::uint64_t), 0, place);
  std::uint64_t* const done = words.as<std::uint64_t>();
  if (my_pe() == 0) {
    dawdle();
    Bytes fetched(kSize);
    shmem_putmem(data.at(), noise(0), kSize, last_pe());
    shmem_quiet();
    shmem_getmem(fetched.data(), data.at(), kSize, last_pe());
    EXPECT_TRUE(same_bytes(fetched.data(), noise(0), kSize));
    EXPECT_EQ(shmem_uint64_atomic_fetch_xor(done + 1, 6, last_pe()), 0U);
    EXPECT_EQ(shmem_int_atomic_fetch_inc(reinterpret_cast<int*>(done + 2), last_pe()), 0);
    shmem_quiet();
    shmem_uint64_p(done, 1, last_pe());
    shmem_quiet();
  }
  if (my_pe() == last_pe()) {
    spin_until_set(*done);
    EXPECT_EQ(done[1], 6U);
  }
}

TEST(Progress, OperationsCompleteWhileTheTargetComputes) {
  for (const Place place : kPlaces) operate_while_the_target_computes(place);
}

TEST(Progress, APutOrSignalArrivesThoughItsSenderThenBlocksOnAPipe) {
  if (n_pes() == 1) GTEST_SKIP();
  constexpr std::size_t kSize = 100 * kKiB;
  for (int way = 0; way < 4; ++way) {
    const Buffer data(kSize);
    const Buffer words(2 * sizeof(std::uint64_t));
    std::uint64_t* const flag = words.as<std::uint64_t>();
    std::uint64_t* const answer = flag + 1;
    if (my_pe() == 0) {
      int ends[2];
      ASSERT_EQ(pipe(ends), 0);
      std::thread waker([&] {
        spin_until_set(*answer);
        close(ends[1]);
      });
      switch (way) {
        case 0: shmem_uint64_p(flag, 1, last_pe()); break;
        case 1: shmem_uint64_atomic_inc(flag, last_pe()); break;
        case 2: shmem_signal_set(flag, 1, last_pe()); break;
        default:
          shmem_putmem_signal(data.at(), noise(0), kSize, flag, 1, SHMEM_SIGNAL_SET, last_pe());
      }
      char byte = 0;
      EXPECT_EQ(read(ends[0], &byte, 1), 0);
      waker.join();
      close(ends[0]);
    } else if (my_pe() == last_pe()) {
      EXPECT_EQ(shmem_signal_wait_until(flag, SHMEM_CMP_NE, 0), 1U);
      shmem_uint64_p(answer, 1, 0);
    }
  }
}

TEST(Progress, APeThatPollsItsOwnCounterDoesNotStarveTheOthers) {
  constexpr long kRounds = 50;
  const Buffer buffer(sizeof(long));
  long* const counter = buffer.as<long>();
  if (my_pe() == 0) {
    while (shmem_long_atomic_fetch_add(counter, 0, 0) < kRounds * last_pe()) {
    }
  } else {
    for (long i = 0; i < kRounds; ++i) shmem_long_atomic_fetch_inc(counter, 0);
  }
  shmem_barrier_all();
  EXPECT_EQ(shmem_long_atomic_fetch(counter, 0), kRounds * last_pe());
}

}  // namespace
}  // namespace farside::test
