// A rank that hangs mentions the message that has come in place of the one it waits for.
#include <gmock/gmock.h>

#include "tests/support/command.hpp"

namespace farside::test {
namespace {

TEST(WrongTag, TheDeadlockReportMentionsTheWaitingMessage) {
  const Outcome outcome = run_job(4, {"--check", WRONG_TAG});
  EXPECT_EQ(outcome.status, 1);
  for (const std::string line :
       {"PE 0: in MPI_Sendrecv.* rank 1 with tag 7 .one of 2 bytes from rank 1 with tag 8",
        "PE 1: in MPI_Recv.* rank 0 with tag 7 .one of 4 bytes from rank 0 with tag 5",
        "PE 2: in MPI_Probe.* rank 1 with tag 7 .one of 4 bytes from rank 0 with tag 7",
        "PE 3: in MPI_Probe.* any rank with tag 7 .one of 1048576 bytes from rank 0 with tag 6"}) {
    EXPECT_THAT(lines_of(outcome.err),
                testing::Contains(testing::ContainsRegex(line + " has come, and no receive")));
  }
}

}  // namespace
}  // namespace farside::test
