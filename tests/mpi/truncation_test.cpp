// What MPI_Error_string says of a message that did not fit.
#include <gmock/gmock.h>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using testing::HasSubstr;

std::string string_of(int code) {
  char text[MPI_MAX_ERROR_STRING];
  ask(MPI_Error_string, code, text);
  return text;
}

std::string truncation(const std::string& origin, int sent, int room) {
  return "the message from rank " + origin + " is truncated: it has " + std::to_string(sent) +
         " bytes, and count and datatype leave room for only " + std::to_string(room) + '.';
}

/// Its ranks are not the PEs' numbers.
class Truncation : public testing::Test {
 protected:
  Truncation() { MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN); }

  const Comm comm = ask(MPI_Comm_split, MPI_COMM_WORLD, 0, -me());
  const int dest = (rank_in(comm) + 1) % ranks();
  const int source = (rank_in(comm) + ranks() - 1) % ranks();
  const std::string origin = std::to_string(source) + " with tag 7";
  char room[8] = {};
};

TEST_F(Truncation, NamesBothLengthsTheSourceAndTheTag) {
  for (const int bytes : {12, 300'000}) {
    const Bytes sent(bytes);
    MPI_Request send = ask(MPI_Isend, sent.data(), bytes, MPI_BYTE, dest, 7, comm);
    EXPECT_THAT(string_of(MPI_Recv(room, 2, MPI_INT, source, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE)),
                HasSubstr(truncation(origin, bytes, 8)));
    wait(send);
    EXPECT_THAT(string_of(MPI_Sendrecv(sent.data(), bytes, MPI_BYTE, dest, 7, room, 3, MPI_BYTE,
                                       MPI_ANY_SOURCE, 7, comm, MPI_STATUS_IGNORE)),
                HasSubstr(truncation(origin, bytes, 3)));
  }
}

TEST_F(Truncation, IsExplainedByTheCodeInAStatus) {
  const Bytes sent(20);
  MPI_Request both[]{ask(MPI_Irecv, room, 5, MPI_BYTE, source, 7, comm),
                     ask(MPI_Isend, sent.data(), 20, MPI_BYTE, dest, 7, comm)};
  MPI_Status statuses[2];
  EXPECT_EQ(MPI_Waitall(2, both, statuses), MPI_ERR_IN_STATUS);
  EXPECT_THAT(string_of(statuses[0].MPI_ERROR), HasSubstr(truncation(origin, 20, 5)));
  EXPECT_THAT(string_of(statuses[1].MPI_ERROR), testing::Not(HasSubstr("truncated")));
}

TEST_F(Truncation, OfPartitionsCountsThemAll) {
  const Bytes sent(20);
  MPI_Request both[]{
      ask(MPI_Precv_init, room, 2, 4, MPI_BYTE, source, 7, comm, MPI_INFO_NULL),
      ask(MPI_Psend_init, sent.data(), 2, 10, MPI_BYTE, dest, 7, comm, MPI_INFO_NULL)};
  MPI_Startall(2, both);
  MPI_Pready_range(0, 1, both[1]);
  EXPECT_THAT(string_of(MPI_Waitall(2, both, MPI_STATUSES_IGNORE)),
              HasSubstr(truncation(origin, 20, 8)));
  for (MPI_Request& request : both) MPI_Request_free(&request);
}

TEST_F(Truncation, InACollectiveNamesTheRankAndNoTag) {
  const int size = ranks(), periodic = 1;
  const Comm ring = ask(MPI_Cart_create, comm, 1, &size, &periodic, 0);
  const Bytes sent(12);
  const int sent_counts[]{1, 6}, counts[]{2, 1}, places[]{0, 6};
  const auto expected = HasSubstr(truncation(std::to_string(source), 6, 2));
  EXPECT_THAT(string_of(MPI_Neighbor_alltoallv(sent.data(), sent_counts, places, MPI_BYTE, room,
                                               counts, places, MPI_BYTE, ring)),
              expected);
  MPI_Request request = ask(MPI_Ineighbor_alltoallv, sent.data(), sent_counts, places, MPI_BYTE,
                            room, counts, places, MPI_BYTE, ring);
  EXPECT_THAT(string_of(MPI_Wait(&request, MPI_STATUS_IGNORE)), expected);
}

}  // namespace
}  // namespace farside::test
