// The library's queries about itself, and the symmetric heap.
#include <pshmem.h>

#include <cstring>
#include <memory>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

static_assert(SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED &&
              SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED &&
              SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE);
static_assert(SHMEM_SYNC_SIZE >= SHMEM_BARRIER_SYNC_SIZE);
static_assert(SHMEM_SYNC_SIZE >= SHMEM_BCAST_SYNC_SIZE);
static_assert(SHMEM_SYNC_SIZE >= SHMEM_REDUCE_SYNC_SIZE);
static_assert(SHMEM_SYNC_SIZE >= SHMEM_COLLECT_SYNC_SIZE);
static_assert(SHMEM_SYNC_SIZE >= SHMEM_ALLTOALL_SYNC_SIZE);
static_assert(SHMEM_SYNC_SIZE >= SHMEM_ALLTOALLS_SYNC_SIZE);
static_assert(sizeof SHMEM_VENDOR_STRING <= SHMEM_MAX_NAME_LEN);

#define SAME_AS_DEPRECATED(name) static_assert(name == _##name)
SAME_AS_DEPRECATED(SHMEM_SYNC_VALUE);
SAME_AS_DEPRECATED(SHMEM_BCAST_SYNC_SIZE);
SAME_AS_DEPRECATED(SHMEM_REDUCE_SYNC_SIZE);
SAME_AS_DEPRECATED(SHMEM_BARRIER_SYNC_SIZE);
SAME_AS_DEPRECATED(SHMEM_COLLECT_SYNC_SIZE);
SAME_AS_DEPRECATED(SHMEM_REDUCE_MIN_WRKDATA_SIZE);
SAME_AS_DEPRECATED(SHMEM_MAJOR_VERSION);
SAME_AS_DEPRECATED(SHMEM_MINOR_VERSION);
SAME_AS_DEPRECATED(SHMEM_MAX_NAME_LEN);
SAME_AS_DEPRECATED(SHMEM_CMP_EQ);
SAME_AS_DEPRECATED(SHMEM_CMP_NE);
SAME_AS_DEPRECATED(SHMEM_CMP_LT);
SAME_AS_DEPRECATED(SHMEM_CMP_LE);
SAME_AS_DEPRECATED(SHMEM_CMP_GT);
SAME_AS_DEPRECATED(SHMEM_CMP_GE);

TEST(Setup, EachPeHasItsOwnNumber) {
  EXPECT_EQ(_my_pe(), shmem_my_pe());
  EXPECT_EQ(_num_pes(), shmem_n_pes());
  const Buffer number(sizeof(int));
  *number.as<int>() = shmem_my_pe();
  shmem_barrier_all();
  for (int pe = 0; pe < shmem_n_pes(); ++pe) EXPECT_EQ(shmem_int_g(number.as<int>(), pe), pe);
}

TEST(Setup, NameAndVersionMatchTheHeader) {
  int major = 0;
  int minor = 0;
  shmem_info_get_version(&major, &minor);
  EXPECT_EQ(major, 1);
  EXPECT_EQ(minor, 6);
  EXPECT_EQ(major, SHMEM_MAJOR_VERSION);
  EXPECT_EQ(minor, SHMEM_MINOR_VERSION);
  std::vector<char> name(SHMEM_MAX_NAME_LEN + 1, '!');
  shmem_info_get_name(name.data());
  EXPECT_EQ(name.back(), '!');
  EXPECT_STREQ(name.data(), SHMEM_VENDOR_STRING);
  EXPECT_STREQ(name.data(), _SHMEM_VENDOR_STRING);
}

TEST(Setup, OnlySymmetricAddressesOnRealPesAreAccessible) {
  const auto on_private_heap = std::make_unique<long>();
  const long on_stack = 0;
  for (const Place place : kPlaces) {
    const Buffer buffer(64, 0, place);
    for (int pe = -1; pe <= n_pes(); ++pe) {
      const int exists = pe >= 0 && pe < n_pes() ? 1 : 0;
      EXPECT_EQ(shmem_pe_accessible(pe), exists) << pe;
      EXPECT_EQ(shmem_addr_accessible(buffer.at(63), pe), exists) << pe;
      EXPECT_EQ(shmem_addr_accessible(on_private_heap.get(), pe), 0);
      EXPECT_EQ(shmem_addr_accessible(&on_stack, pe), 0);
      EXPECT_EQ(shmem_addr_accessible(nullptr, pe), 0);
    }
  }
}

TEST(Setup, AnInnerFinalizeIsABarrierAndFreesNothing) {
  const Buffer buffer(sizeof(long));
  const Team team(0, 1, n_pes());
  int level = SHMEM_THREAD_SINGLE;
  shmem_init();
  ASSERT_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level), 0);
  EXPECT_EQ(level, SHMEM_THREAD_MULTIPLE);
  if (my_pe() == 0) dawdle();
  shmem_long_p(buffer.as<long>(), my_pe() + 1, next_pe());
  shmem_finalize();
  EXPECT_EQ(*buffer.as<long>(), previous_pe() + 1);
  shmem_finalize();

  int initialized = 0;
  shmem_query_initialized(&initialized);
  EXPECT_NE(initialized, 0);
  level = SHMEM_THREAD_SINGLE;
  shmem_query_thread(&level);
  EXPECT_EQ(level, SHMEM_THREAD_MULTIPLE);
  EXPECT_EQ(shmem_long_g(buffer.as<long>(), next_pe()), my_pe() + 1);
  EXPECT_EQ(shmem_team_sync(team.handle), 0);
}

TEST(Setup, CacheRoutinesAndPcontrolDisturbNoData) {
  const Buffer buffer(sizeof(long));
  long* const word = buffer.as<long>();
  shmem_pcontrol(0);
  shmem_clear_cache_inv();
  shmem_clear_cache_line_inv(word);
  shmem_long_p(word, my_pe() + 1, next_pe());
  shmem_barrier_all();
  shmem_udcflush();
  shmem_udcflush_line(word);
  shmem_set_cache_line_inv(word);
  shmem_set_cache_inv();
  shmem_pcontrol(3, "for a profiler", 1.5);
  EXPECT_EQ(*word, previous_pe() + 1);
}

TEST(Setup, ProfilingNamesReachTheSameLibrary) {
  EXPECT_EQ(pshmem_my_pe(), shmem_my_pe());
  long* const word = static_cast<long*>(pshmem_calloc(1, sizeof(long)));
  pshmem_long_p(word, my_pe() + 1, next_pe());
  pshmem_barrier_all();
  EXPECT_EQ(shmem_long_g(word, next_pe()), my_pe() + 1);
  shmem_free(word);
}

TEST(Pointers, LoadsAndStoresThroughThemReachThePe) {
  for (const Place place : kPlaces) {
    SCOPED_TRACE(name_of(place));
    const Buffer buffer(static_cast<std::size_t>(n_pes() + 1) * sizeof(int), 0, place);
    int* const row = buffer.as<int>();
    row[n_pes()] = my_pe();
    shmem_barrier_all();
    for (int pe = 0; pe < n_pes(); ++pe) {
      int* const direct = static_cast<int*>(shmem_ptr(row, pe));
      EXPECT_EQ(shmem_team_ptr(SHMEM_TEAM_WORLD, row, pe), direct);
      const bool in_shared_team =
          shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
      if (direct == nullptr) {
        const bool is_mapped =
            place == Place::kRegistered
                ? pe == my_pe()
                : shares_memory() || (in_shared_team && place != Place::kGlobals);
        ASSERT_FALSE(is_mapped) << "PE " << pe;
        shmem_int_p(&row[my_pe()], my_pe() + 1, pe);
        continue;
      }
      EXPECT_EQ(direct[n_pes()], pe);
      EXPECT_EQ(shmem_ptr(&row[my_pe()], pe), &direct[my_pe()]);
      direct[my_pe()] = my_pe() + 1;
    }
    shmem_barrier_all();
    for (int pe = 0; pe < n_pes(); ++pe) EXPECT_EQ(row[pe], pe + 1);
  }
}

TEST(Pointers, ATeamPointerNumbersPesAsItsTeamDoes) {
  const Buffer buffer(sizeof(int));
  const Team backward(last_pe(), -1, n_pes());
  for (int pe = 0; pe < n_pes(); ++pe) {
    EXPECT_EQ(shmem_team_ptr(backward.handle, buffer.at(), pe),
              shmem_ptr(buffer.at(), last_pe() - pe));
  }
  for (int pe = 0; pe < shmem_team_n_pes(SHMEM_TEAM_SHARED); ++pe) {
    EXPECT_NE(shmem_team_ptr(SHMEM_TEAM_SHARED, buffer.at(), pe), nullptr);
  }
  EXPECT_EQ(shmem_team_ptr(SHMEM_TEAM_INVALID, buffer.at(), 0), nullptr);
}

/// Collective. Writes both ends of the next PE's block at once, as an allocation's barrier allows.
void expect_symmetric(void* block, std::size_t size, std::size_t alignment = alignof(max_align_t)) {
  ASSERT_NE(block, nullptr) << size << " bytes";
  ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U) << alignment;
  auto* const bytes = static_cast<Byte*>(block);
  const Byte mark = *noise(my_pe(), size);
  shmem_uchar_p(&bytes[0], mark, next_pe());
  if (size > 1) shmem_uchar_p(&bytes[size - 1], mark, next_pe());
  shmem_barrier_all();
  ASSERT_EQ(bytes[0], *noise(previous_pe(), size));
  ASSERT_EQ(bytes[size - 1], bytes[0]);
}

TEST(Heap, EveryAllocatorGivesAlignedSymmetricMemory) {
  constexpr long kBothHints = SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE;
  std::vector<void*> blocks;
  const auto check = [&](void* block, std::size_t size) {
    expect_symmetric(block, size);
    blocks.push_back(block);
  };
  for (const std::size_t size : {1, 3, 24, 4097}) {
    check(shmem_malloc(size), size);
    check(shmalloc(size), size);
    check(shmem_calloc(size, 3), size * 3);
    check(shmem_realloc(nullptr, size), size);
    check(shrealloc(nullptr, size), size);
    check(shmem_malloc_with_hints(size, 0), size);
    check(shmem_malloc_with_hints(size, SHMEM_MALLOC_ATOMICS_REMOTE), size);
    check(shmem_malloc_with_hints(size, kBothHints), size);
  }
  for (void* block : blocks) shmem_free(block);
}

TEST(Heap, AlignmentHoldsOnEveryPe) {
  std::vector<void*> blocks;
  for (std::size_t alignment = sizeof(void*); alignment <= 2 * kMiB; alignment *= 2) {
    blocks.push_back(blocks.size() % 2 == 0 ? shmem_align(alignment, 40)
                                            : shmemalign(alignment, 40));
    expect_symmetric(blocks.back(), 40, alignment);
  }
  for (void* block : blocks) shfree(block);
}

TEST(Heap, CallocClearsReusedMemoryBeforeAnyPutCanLand) {
  for (const std::size_t size : {std::size_t{100}, 70 * kKiB + 1, kMiB + 5}) {
    { const Buffer dirty(size, 0xFF); }
    if (my_pe() != 0) dawdle();
    auto* const block = static_cast<Byte*>(shmem_calloc(1, size));
    ASSERT_NE(block, nullptr);
    if (my_pe() == 0) {
      for (int pe = last_pe(); pe >= 0; --pe) shmem_uchar_p(&block[size - 1], 7, pe);
    }
    shmem_barrier_all();
    EXPECT_TRUE(all_bytes_are(0, block, size - 1));
    EXPECT_EQ(block[size - 1], 7);
    shmem_free(block);
  }
}

TEST(Heap, ReallocKeepsContentsAndPutsThatWereOnTheirWay) {
  std::size_t size = 10;
  void* block = shmem_malloc(size);
  std::vector<void*> obstacles;
  for (const std::size_t new_size : {11, 5000, 300'000, 300'000, 700, 8, 90'000}) {
    // An obstacle may force a move.
    obstacles.push_back(shmem_malloc(size));
    if (my_pe() == 0) dawdle(200);
    shmem_putmem(block, noise(my_pe(), new_size), size, next_pe());
    block = new_size % 2 == 0 ? shmem_realloc(block, new_size) : shrealloc(block, new_size);
    ASSERT_NE(block, nullptr);
    ASSERT_TRUE(same_bytes(block, noise(previous_pe(), new_size), std::min(size, new_size)))
        << "from " << size << " to " << new_size;
    size = new_size;
  }
  EXPECT_EQ(shmem_realloc(block, 0), nullptr);
  for (void* obstacle : obstacles) shmem_free(obstacle);
}

// The other PEs make none of these calls, so one that synchronised would never return.
TEST(Heap, SizeZeroAndFreeingNullDoNotSynchronise) {
  const Buffer done(sizeof(long));
  if (my_pe() == 0) {
    EXPECT_EQ(shmem_malloc(0), nullptr);
    EXPECT_EQ(shmem_malloc_with_hints(0, SHMEM_MALLOC_SIGNAL_REMOTE), nullptr);
    EXPECT_EQ(shmem_calloc(0, 8), nullptr);
    EXPECT_EQ(shmem_calloc(8, 0), nullptr);
    EXPECT_EQ(shmem_align(64, 0), nullptr);
    EXPECT_EQ(shmem_realloc(nullptr, 0), nullptr);
    shmem_free(nullptr);
    for (int pe = 0; pe < n_pes(); ++pe) shmem_long_atomic_set(done.as<long>(), 1, pe);
  }
  shmem_long_wait_until(done.as<long>(), SHMEM_CMP_EQ, 1);
}

TEST(Heap, RunningOutGivesNullEverywhereAndHarmsNothing) {
  constexpr std::size_t kTooMuch = std::size_t{1} << 50;
  const Buffer kept(1000, kUntouched);
  EXPECT_EQ(shmem_malloc(kTooMuch), nullptr);
  EXPECT_EQ(shmem_realloc(kept.at(), kTooMuch), nullptr);
  // These wrap round to small sizes when they are rounded up or multiplied without care.
  EXPECT_EQ(shmem_malloc(SIZE_MAX), nullptr);
  EXPECT_EQ(shmem_realloc(kept.at(), SIZE_MAX - 3), nullptr);
  EXPECT_EQ(shmem_align(4096, SIZE_MAX - 2048), nullptr);
  EXPECT_EQ(shmem_calloc(SIZE_MAX / 8 + 2, 8), nullptr);
  const Buffer later(1000);
  expect_symmetric(later.at(), 1000);
  EXPECT_TRUE(all_bytes_are(kUntouched, kept.at(), 1000));
}

TEST(Heap, FreedMemoryIsUsedAgain) {
  constexpr std::size_t kRounds = 100;
  std::uintptr_t lowest = UINTPTR_MAX;
  std::uintptr_t highest = 0;
  for (std::size_t round = 0; round < kRounds; ++round) {
    void* const block = shmem_malloc(kMiB);
    ASSERT_NE(block, nullptr);
    lowest = std::min(lowest, reinterpret_cast<std::uintptr_t>(block));
    highest = std::max(highest, reinterpret_cast<std::uintptr_t>(block));
    if (round % 3 == 0) shmem_free(block);
    if (round % 3 == 1) shfree(block);
    if (round % 3 == 2) shmem_realloc(block, 0);
  }
  EXPECT_LT(highest - lowest, kRounds / 10 * kMiB);
}

TEST(Heap, RandomAllocationsNeverOverlapOrLoseData) {
  struct Block {
    void* address = nullptr;
    std::size_t size = 0;
    std::uint64_t round = 0;
  };
  std::vector<Block> blocks(24);
  Random random(11);
  for (std::uint64_t round = 0; round < 200; ++round) {
    Block& block = blocks[random.below(blocks.size())];
    const std::size_t size = 1 + random.below(std::size_t{8} << random.below(14));
    const Byte* const contents = noise(previous_pe(), block.round);
    shmem_barrier_all();
    ASSERT_TRUE(same_bytes(block.address, contents, block.size)) << "round " << round;
    if (random.below(2) == 0) {
      block.address = shmem_realloc(block.address, size);
      ASSERT_TRUE(same_bytes(block.address, contents, std::min(size, block.size)));
      shmem_sync_all();
    } else {
      shmem_free(block.address);
      block.address = shmem_align(std::size_t{8} << random.below(10), size);
    }
    block.size = size;
    block.round = round;
    shmem_putmem(block.address, noise(my_pe(), round), size, next_pe());
  }
  shmem_barrier_all();
  for (const Block& block : blocks) {
    EXPECT_TRUE(same_bytes(block.address, noise(previous_pe(), block.round), block.size));
    shmem_free(block.address);
  }
}

// The objects lie end to end and have odd sizes, so wherever the heap grew, one of them crosses.
TEST(Heap, GrowthKeepsPointersValidAndTransfersWhole) {
  constexpr std::size_t kPiece = kMiB + 4099;
  const Buffer first(sizeof(long));
  *first.as<long>() = my_pe() + 1;
  const long* const direct = static_cast<long*>(shmem_ptr(first.at(), next_pe()));

  std::vector<Byte*> objects;
  Bytes fetched(my_pe() == 0 ? kPiece : 0);
  for (std::size_t pieces = 1; pieces <= 16; pieces *= 2) {
    const std::size_t size = pieces * kPiece;
    auto* const object = static_cast<Byte*>(shmem_malloc(size));
    objects.push_back(object);
    expect_symmetric(object, size);
    shmem_sync_all();
    // One pair of PEs is enough to move it all, and keeps the test quick.
    for (std::size_t i = 0; my_pe() == 0 && i < pieces; ++i) {
      shmem_putmem_nbi(object + i * kPiece, noise(0, pieces + i), kPiece, last_pe());
    }
  }
  shmem_barrier_all();

  for (std::size_t pieces = 1; const Byte* object : objects) {
    for (std::size_t i = 0; i < pieces; ++i) {
      const Byte* const piece = object + i * kPiece;
      if (my_pe() == last_pe()) {
        ASSERT_TRUE(same_bytes(piece, noise(0, pieces + i), kPiece));
      }
      if (my_pe() != 0) continue;
      shmem_getmem(fetched.data(), piece, kPiece, last_pe());
      ASSERT_TRUE(same_bytes(fetched.data(), noise(0, pieces + i), kPiece));
    }
    pieces *= 2;
  }
  EXPECT_EQ(shmem_ptr(first.at(), next_pe()), direct);
  EXPECT_EQ(direct != nullptr ? *direct : shmem_long_g(first.as<long>(), next_pe()), next_pe() + 1);
  for (Byte* object : objects) shmem_free(object);
}

}  // namespace
}  // namespace farside::test
