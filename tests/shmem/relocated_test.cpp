// Constants that hold addresses. The loader fills them in, so each PE has values of its own.
#include <vector>

#include "tests/shmem/suite.hpp"

namespace farside::test {
namespace {

constexpr std::size_t kEntries = 4096;
long variables[kEntries];

/// Longer than a packet, and than a collective's note.
constexpr struct Table {
  constexpr Table() {
    for (std::size_t i = 0; i < kEntries; ++i) entries[i] = &variables[i];
  }
  const std::uint64_t* words() const { return reinterpret_cast<const std::uint64_t*>(entries); }
  long* entries[kEntries]{};
} kTable;

std::uint64_t own_variables;

/// Collective. What the table of `pe` holds.
std::vector<std::uint64_t> entries_of(int pe) {
  own_variables = reinterpret_cast<std::uintptr_t>(variables);
  shmem_barrier_all();
  std::vector<std::uint64_t> entries;
  for (std::uint64_t next = shmem_uint64_g(&own_variables, pe); entries.size() < kEntries;
       next += sizeof(long)) {
    entries.push_back(next);
  }
  return entries;
}

TEST(Relocated, EveryKindOfGetGivesTheTargetsAddresses) {
  const auto expected = entries_of(next_pe());
  EXPECT_EQ(shmem_uint64_g(kTable.words() + 1, next_pe()), expected[1]);
  EXPECT_EQ(shmem_uint64_atomic_fetch(kTable.words() + 2, next_pe()), expected[2]);

  std::vector<std::uint64_t> got(kEntries);
  shmem_uint64_get_nbi(got.data(), kTable.words(), kEntries, next_pe());
  shmem_quiet();
  EXPECT_EQ(got, expected);
  shmem_uint64_iget(got.data(), kTable.words(), 1, 7, 3, next_pe());
  EXPECT_EQ(got[2], expected[14]);

  EXPECT_EQ(shmem_addr_accessible(&kTable, next_pe()), 1);
  EXPECT_EQ(shmem_ptr(&kTable, my_pe()), &kTable);
  const auto* direct = static_cast<const std::uint64_t*>(shmem_ptr(&kTable, next_pe()));
  if (direct || shares_memory()) {
    ASSERT_NE(direct, nullptr);
    EXPECT_EQ(direct[kEntries - 1], expected.back());
  }
}

TEST(Relocated, ABroadcastGivesTheRootsAddresses) {
  const auto expected = entries_of(last_pe());
  const Buffer dest(sizeof kTable);
  shmem_broadcastmem(SHMEM_TEAM_WORLD, dest.at(), &kTable, sizeof kTable, last_pe());
  EXPECT_TRUE(same_bytes(dest.at(), expected.data(), sizeof kTable));
}

TEST(Relocated, APutSendsTheCallersAddresses) {
  const auto expected = entries_of(previous_pe());
  const Buffer dest(sizeof kTable);
  shmem_putmem(dest.at(), &kTable, sizeof kTable, next_pe());
  shmem_barrier_all();
  EXPECT_TRUE(same_bytes(dest.at(), expected.data(), sizeof kTable));
}

}  // namespace
}  // namespace farside::test
