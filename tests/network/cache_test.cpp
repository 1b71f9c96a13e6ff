// What the registration cache keeps when PE 0 sends from private memory.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "tests/network/tally.hpp"

namespace farside::test {
namespace {

constexpr std::size_t kLarge = 512 * kKiB;

Byte* map_private(void* place = nullptr) {
  return static_cast<Byte*>(mmap(place, kLarge, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1, 0));
}

/// Sends what `local` holds to PE 1, and fetches it back by another way.
testing::AssertionResult arrives(const Buffer& buffer, const Byte* local) {
  shmem_putmem(buffer.at(), local, kLarge, 1);
  shmem_quiet();
  shmem_getmem(buffer.at(), buffer.at(), kLarge, 1);
  return same_bytes(buffer.at(), local, kLarge);
}

Byte* filled(Byte* local, std::uint64_t round) {
  return static_cast<Byte*>(std::memcpy(local, noise(0, round), kLarge));
}

TEST(Cache, ARepeatedPutRegistersOnce) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    Byte* local = map_private();
    const Tally tally;
    for (std::uint64_t round = 0; round < 4; ++round)
      EXPECT_TRUE(arrives(buffer, filled(local, round)));
    EXPECT_EQ(tally["rcache_misses"], 1);
    EXPECT_GE(tally["rcache_hits"], 3);
    EXPECT_EQ(tally["rcache_regions"], 1);
  });
}

TEST(Cache, NewPagesAtAnOldAddressAreNeverStale) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    Byte* local = map_private();
    EXPECT_TRUE(arrives(buffer, local)) << "untouched";
    EXPECT_TRUE(arrives(buffer, filled(local, 1))) << "first touched";
    const Tally tally;
    munmap(local, kLarge);
    EXPECT_TRUE(arrives(buffer, filled(map_private(local), 2))) << "mapped again";
    madvise(local + kLarge / 2, kLarge / 4, MADV_DONTNEED);
    EXPECT_TRUE(arrives(buffer, filled(local, 3))) << "partly discarded";
    EXPECT_EQ(tally["rcache_invalidations"], 2);

    for (std::uint64_t round = 4; round < 8; ++round) {
      const Bytes from_malloc(noise(0, round), noise(0, round) + kLarge);
      EXPECT_TRUE(arrives(buffer, from_malloc.data())) << "allocated again";
    }
  });
}

TEST(Cache, MemoryThatCannotBeWatchedOrRegisteredStillArrives) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    const int file = memfd_create("test", 0);
    auto* shared =
        static_cast<Byte*>(mmap(nullptr, kLarge, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    for (std::uint64_t round = 0; round < 2; ++round) {
      ASSERT_EQ(ftruncate(file, 0) + ftruncate(file, kLarge), 0);
      EXPECT_TRUE(arrives(buffer, filled(shared, round))) << "truncated";
    }
    Byte* read_only = filled(map_private(), 2);
    mprotect(read_only, kLarge, PROT_READ);
    EXPECT_TRUE(arrives(buffer, read_only)) << "read-only";
  });
}

TEST(Cache, ForkLeavesBothSidesTheirRegisteredMemory) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    Byte* local = filled(map_private(), 1);
    EXPECT_TRUE(arrives(buffer, local));
    const pid_t child = fork();
    if (child == 0) std::exit(std::memcmp(local, noise(0, 1), kLarge) == 0 ? 0 : 1);
    EXPECT_TRUE(arrives(buffer, filled(local, 2)));
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(std::system("exit 3"), 3 << 8);
  });
}

// It needs mpool_rdma_rcache_size_limit=128k.
TEST(SmallCache, ALargerTransferGoesInPieces) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    const Tally tally;
    Byte* local = filled(map_private(), 1);
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(arrives(buffer, local));
    shmem_getmem(filled(local, 2), buffer.at(), kLarge, 1);
    EXPECT_TRUE(same_bytes(local, noise(0, 1), kLarge));
    EXPECT_GT(tally["rcache_misses"], 1);
    EXPECT_LE(counter("rcache_bytes"), 128 * kKiB);
  });
}

// It needs leave_pinned=0.
TEST(NoCache, EachTransferRegistersAndLetsGo) {
  const Buffer buffer(kLarge);
  alone_on_first_pe([&] {
    const Tally tally;
    Byte* local = filled(map_private(), 1);
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(arrives(buffer, local));
    EXPECT_GE(tally["registrations"], 2);
    EXPECT_EQ(tally["rcache_hits"], 0);
    EXPECT_EQ(counter("rcache_regions"), 0U);
  });
}

}  // namespace
}  // namespace farside::test
