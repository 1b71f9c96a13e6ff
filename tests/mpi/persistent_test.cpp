// Persistent collectives and partitioned communication.
#include <algorithm>
#include <numeric>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

TEST(PersistentCollectives, EachStartTakesTheNewDataInAnyOrderAndOutlivesItsHandles) {
  int input[2] = {}, sum[2] = {}, prefix = 0, news = 0;
  Ints swapped(2 * ranks());
  Requests requests;
  {
    const Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
    const Datatype sparse = committed(ask(MPI_Type_create_resized, MPI_INT, 0, 8));
    MPI_Info none = MPI_INFO_NULL;
    requests = {
        ask(MPI_Allreduce_init, input, sum, 2, MPI_INT, MPI_SUM, comm, none),
        ask(MPI_Scan_init, input, &prefix, 1, MPI_INT, MPI_SUM, comm, none),
        ask(MPI_Bcast_init, &news, 1, MPI_INT, last(), comm, none),
        ask(MPI_Alltoall_init, MPI_IN_PLACE, 0, MPI_INT, swapped.data(), 1, sparse, comm, none),
        ask(MPI_Barrier_init, comm, none)};
  }
  for (int round = 1; round <= 4; ++round) {
    input[0] = round, input[1] = me(), news = round * me();
    std::fill(swapped.begin(), swapped.end(), round + me());
    std::rotate(requests.begin(), requests.begin() + me() % 5, requests.end());
    MPI_Startall(5, requests.data());
    wait_all(requests);
    EXPECT_EQ((Ints{sum[0], sum[1], prefix, news}),
              (Ints{round * ranks(), ranks() * last() / 2, round * (me() + 1), round * last()}));
    for (int rank = 0; rank < ranks(); ++rank) {
      EXPECT_EQ((Ints{swapped[2 * rank], swapped[2 * rank + 1]}),
                (Ints{round + rank, round + me()}));
    }
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST(PersistentCollectives, EachStartMovesAllOfLongBlocks) {
  constexpr int kBlock = 70'001;
  Ints source(kBlock * ranks()), dest(source.size()), expected(source.size());
  MPI_Request request = ask(MPI_Alltoall_init, source.data(), kBlock, MPI_INT, dest.data(), kBlock,
                            MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL);
  for (int round = 1; round <= 2; ++round) {
    std::iota(source.begin(), source.end(), round + me());
    for (int rank = 0; rank < ranks(); ++rank) {
      std::iota(&expected[rank * kBlock], &expected[rank * kBlock] + kBlock,
                round + rank + me() * kBlock);
    }
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(dest == expected) << round;
  }
  MPI_Request_free(&request);
}

// The sender has 3 partitions, and the receiver 2, with gaps between its elements.
TEST(Partitioned, APartitionArrivesBeforeTheOthersAreReady) {
  for (const int third : {0, 2, 20000}) {
    Ints sent(3 * third), got(6 * third);
    const Datatype sparse = committed(ask(MPI_Type_create_resized, MPI_INT, 0, 8));
    Requests both{ask(MPI_Psend_init, sent.data(), 3, third, MPI_INT, next(), 7, MPI_COMM_WORLD,
                      MPI_INFO_NULL),
                  ask(MPI_Precv_init, got.data(), 2, 3 * third / 2, sparse, previous(), 7,
                      MPI_COMM_WORLD, MPI_INFO_NULL)};
    for (int round = 0; round < 2; ++round) {
      std::iota(sent.begin(), sent.end(), me() + round);
      MPI_Startall(2, both.data());
      MPI_Pready_range(1, 2, both[0]);
      while (!ask(MPI_Parrived, both[1], 1)) continue;
      EXPECT_TRUE(third == 0 || got[6 * third - 2] == previous() + round + 3 * third - 1);
      EXPECT_FALSE(ask(MPI_Parrived, both[1], 0));
      barrier();
      MPI_Pready(0, both[0]);
      EXPECT_EQ(envelope_of(ask(MPI_Wait, &both[1])), (Envelope{previous(), 7, 12 * third}));
      wait_all(both);
      for (int i = 0; i < 3 * third; ++i) ASSERT_EQ(got[2 * i], previous() + round + i);
    }
    for (MPI_Request& request : both) MPI_Request_free(&request);
  }
}

TEST(Partitioned, PairsFormInTheOrderOfTheirMakingAndMistakesAreRefused) {
  const NotedErrors errors;
  int sent[2] = {10, 20}, got[2] = {};
  Requests all;
  for (int i : {0, 1}) {
    all.push_back(
        ask(MPI_Psend_init, &sent[i], 1, 1, MPI_INT, next(), 0, MPI_COMM_WORLD, MPI_INFO_NULL));
    all.push_back(
        ask(MPI_Precv_init, &got[i], 1, 1, MPI_INT, previous(), 0, MPI_COMM_WORLD, MPI_INFO_NULL));
  }
  EXPECT_EQ(errors.raised(MPI_Pready(0, all[0])), MPI_ERR_REQUEST);
  MPI_Startall(4, all.data());
  MPI_Pready(0, all[2]);
  EXPECT_EQ(errors.raised(MPI_Pready(0, all[2])), MPI_ERR_ARG);
  EXPECT_EQ(errors.raised(MPI_Pready(1, all[0])), MPI_ERR_ARG);
  EXPECT_EQ(errors.raised(MPI_Pready(0, all[1])), MPI_ERR_REQUEST);
  MPI_Pready(0, all[0]);
  wait_all(all);
  EXPECT_EQ((Ints{got[0], got[1]}), (Ints{10, 20}));
  for (MPI_Request& request : all) MPI_Request_free(&request);
}

}  // namespace
}  // namespace farside::test
