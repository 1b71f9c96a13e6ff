// Runs as a job of 64 ranks on 8 pretend nodes. The messages that a collective takes must be those
// of its algorithm between the nodes, however it is called. The boards take none.
#include <shmem.h>
#include <shmemx.h>

#include <functional>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

constexpr long kNodes = 8;
constexpr long kOnNode = 8;
constexpr long kLog = 3;  // Of both.
constexpr long kRanks = kNodes * kOnNode;
constexpr long kBytes = sizeof(int);
constexpr int kRoot = 21;

/// A binomial tree of 8 carries half of the parts at each level.
constexpr long kPartsInTree = kLog * 8 / 2;

struct Cost {
  long messages;
  long bytes;
  long most_from_one_rank;
};

long counter(const char* name) {
  std::uint64_t value = 0;
  EXPECT_EQ(shmemx_counter_read(name, &value), 0) << name;
  return static_cast<long>(value);
}

class Tiers : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    shmem_init();
    wait(ask(MPI_Ibarrier, MPI_COMM_WORLD));  // It opens the boards of the non-blocking calls.
  }
  static void TearDownTestSuite() { shmem_finalize(); }
  void SetUp() override { ASSERT_EQ(ranks(), kRanks); }

  /// `expected` is what `dest` must begin with afterwards.
  void expect_cost(const Cost& cost, const Ints& expected, const std::function<void()>& call) {
    std::ranges::fill(dest, -1);
    barrier();
    const long messages = counter("collective_messages");
    const long bytes = counter("collective_bytes");
    call();
    const long own[] = {counter("collective_messages") - messages,
                        counter("collective_bytes") - bytes};
    long sums[2];
    long most = 0;
    MPI_Allreduce(own, sums, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(own, &most, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    EXPECT_EQ(sums[0], cost.messages);
    EXPECT_EQ(sums[1], cost.bytes);
    EXPECT_EQ(most, cost.most_from_one_rank);
    EXPECT_EQ(Ints(dest.begin(), dest.begin() + std::ssize(expected)), expected);
  }

  template <class Blocking, class Starting, class Preparing, class... Arguments>
  void expect_in_all_forms(const Cost& cost, const Ints& expected, Blocking blocking,
                           Starting starting, Preparing preparing, Arguments... arguments) {
    expect_cost(cost, expected, [&] { blocking(arguments..., MPI_COMM_WORLD); });
    expect_cost(cost, expected, [&] { wait(ask(starting, arguments..., MPI_COMM_WORLD)); });
    MPI_Request request = ask(preparing, arguments..., MPI_COMM_WORLD, MPI_INFO_NULL);
    const auto run = [&] {
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    };
    run();  // It opens the request's own boards.
    expect_cost(cost, expected, run);
    MPI_Request_free(&request);
  }

  /// Word i of rank r is 100 r + i.
  const Ints source = sequence(100 * me(), 100 * me() + kRanks);
  Ints dest = Ints(kRanks);
  const int sum = 100 * kRanks * (kRanks - 1) / 2;
};

TEST_F(Tiers, ABarrierDisseminatesAmongTheLeaders) {
  expect_in_all_forms({kNodes * kLog, 0, kLog}, {}, MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init);
}

TEST_F(Tiers, ABroadcastReachesEachOtherNodeOnce) {
  const bool is_root = me() == kRoot;
  int* buffer = is_root ? const_cast<int*>(source.data()) : dest.data();
  expect_in_all_forms({kNodes - 1, (kNodes - 1) * kBytes, kLog}, {is_root ? -1 : 100 * kRoot},
                      MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, buffer, 1, MPI_INT, kRoot);
}

TEST_F(Tiers, AReductionLeavesEachOtherNodeOnce) {
  expect_in_all_forms({kNodes - 1, (kNodes - 1) * kBytes, 1}, {me() == kRoot ? sum : -1},
                      MPI_Reduce, MPI_Ireduce, MPI_Reduce_init, source.data(), dest.data(), 1,
                      MPI_INT, MPI_SUM, kRoot);
}

TEST_F(Tiers, AnAllReduceDoublesAmongTheLeaders) {
  expect_in_all_forms({kNodes * kLog, kNodes * kLog * kBytes, kLog}, {sum}, MPI_Allreduce,
                      MPI_Iallreduce, MPI_Allreduce_init, source.data(), dest.data(), 1, MPI_INT,
                      MPI_SUM);
}

TEST_F(Tiers, AReduceScatterHalvesAmongTheLeadersAndScattersOnEachNode) {
  expect_in_all_forms({kNodes * (kLog + kOnNode - 1),
                       kNodes * ((kNodes - 1) * kOnNode + kPartsInTree) * kBytes, 2 * kLog},
                      {sum + int{kRanks} * me()}, MPI_Reduce_scatter_block,
                      MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init, source.data(),
                      dest.data(), 1, MPI_INT, MPI_SUM);
}

TEST_F(Tiers, AScanIsAnExclusiveOneAmongTheLeaders) {
  // A shift, and then doubling among the other seven.
  constexpr long kMessages = 7 + (7 - 1) + (7 - 2) + (7 - 4);
  expect_in_all_forms({kMessages, kMessages * kBytes, 1 + kLog}, {100 * me() * (me() + 1) / 2},
                      MPI_Scan, MPI_Iscan, MPI_Scan_init, source.data(), dest.data(), 1, MPI_INT,
                      MPI_SUM);
}

TEST_F(Tiers, AGatherAndAScatterTakeATreeOnEachNodeAndOneBetweenThem) {
  constexpr long kInTrees = (kNodes + kOnNode) * kPartsInTree * kBytes;
  expect_in_all_forms({kRanks - 1, kInTrees, 1},
                      me() == kRoot ? sequence(0, 100 * kRanks, 100) : Ints{-1}, MPI_Gather,
                      MPI_Igather, MPI_Gather_init, source.data(), 1, MPI_INT, dest.data(), 1,
                      MPI_INT, kRoot);
  expect_in_all_forms({kRanks - 1, kInTrees, 2 * kLog}, {100 * kRoot + me()}, MPI_Scatter,
                      MPI_Iscatter, MPI_Scatter_init, source.data(), 1, MPI_INT, dest.data(), 1,
                      MPI_INT, kRoot);
}

TEST_F(Tiers, AnAllGatherBringsEachNodeEachPartOnce) {
  // A range of 2 or 4 parts that wraps round is two messages.
  constexpr long kWrapped = 1 + 3;
  expect_in_all_forms(
      {kNodes * kLog + kWrapped, kNodes * (kNodes - 1) * kOnNode * kBytes, kLog + 2},
      sequence(0, 100 * kRanks, 100), MPI_Allgather, MPI_Iallgather, MPI_Allgather_init,
      source.data(), 1, MPI_INT, dest.data(), 1, MPI_INT);
}

TEST_F(Tiers, AnAllToAllOfShortBlocksGoesByWayOfTheLeaders) {
  constexpr long kRows = 2 * kNodes * kPartsInTree * kRanks;
  constexpr long kBetween = kNodes * kLog * (kNodes / 2) * kOnNode * kOnNode;
  expect_in_all_forms({kNodes * (2 * (kOnNode - 1) + kLog), (kRows + kBetween) * kBytes, 2 * kLog},
                      sequence(me(), me() + 100 * kRanks, 100), MPI_Alltoall, MPI_Ialltoall,
                      MPI_Alltoall_init, source.data(), 1, MPI_INT, dest.data(), 1, MPI_INT);
}

}  // namespace
}  // namespace farside::test
