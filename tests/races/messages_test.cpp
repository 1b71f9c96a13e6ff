// What --check finds in MPI's messages, on a wrong and a cured program of each kind.
#include <gmock/gmock.h>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

struct Mistake {
  enum Kind { kError, kLoadsAndStores, kDeadlock, kWarning };

  std::string name;
  std::string says;  ///< A regular expression.
  Kind kind = kError;
};

void PrintTo(const Mistake& tried, std::ostream* stream) { *stream << tried.name; }

std::vector<Mistake> mistakes() {
  using enum Mistake::Kind;
  return {
      {"put_after_send", "data race on the window", kLoadsAndStores},
      {"put_after_bsend", "data race on the window", kLoadsAndStores},
      {"put_after_sendrecv", "data race on the window", kLoadsAndStores},
      {"put_after_partitions", "data race on the window", kLoadsAndStores},
      {"load_before_wait", "data race on the window", kLoadsAndStores},
      {"standard_send_tells_nothing", "data race on the window", kLoadsAndStores},
      {"put_after_posting", "data race on the window", kLoadsAndStores},
      {"changed_source",
       "reads it in MPI_Isend|send buffer of MPI_Isend at mpi_messages.c:[0-9]+, of 8 bytes, was "
       "changed"},
      {"changed_scattered_source", "reads it in MPI_Start|send buffer of MPI_Start"},
      {"changed_partition", "reads it in MPI_Pready|send buffer of MPI_Start"},
      {"result_before_wait", "The buffer belongs to the operation", kLoadsAndStores},
      {"result_of_exchange", "writes it in MPI_Isendrecv", kLoadsAndStores},
      {"two_receives", "`words` .4 bytes at offset 4."},
      {"receive_into_target", "writes it in MPI_Recv"},
      {"reuse_after_cancel_and_free", "The buffer belongs to the operation"},
      {"aliased_buffers", "sendbuf, of 8 bytes, and recvbuf, of 8, overlap"},
      {"types_of_one_size",
       "rank 0 sent 2 of MPI_INT in MPI_Send, with tag 0, but the receive in MPI_Recv at "
       "mpi_messages.c:[0-9]+ is for 4 of MPI_UNSIGNED"},
      {"bytes_for_numbers", "is for 8 of MPI_BYTE"},
      {"part_of_a_struct", "is for 2 of a mixed type of 12 bytes"},
      {"types_of_partitions", "sent 2 of MPI_INT in MPI_Psend_init"},
      {"ready_too_soon", "ready mode before its receive was posted"},
      {"both_send_first", "in MPI_Send .*--check buffers no send.*MPI_Sendrecv", kDeadlock},
      {"overwritten_request",
       "started in MPI_Isend at mpi_messages.c:[0-9]+ has never been completed"},
      {"unfinished_collective", "started in MPI_Ibarrier"},
      {"lost_send",
       "never received: PE 0 sends it with tag 0 in MPI_Send at mpi_messages.c:[0-9]+"},
      {"lost_buffered_send", "never received: .* in MPI_Bsend"},
      {"lost_freed_send", "never received: .* in MPI_Isend"},
      {"lost_awaited_send", "from MPI_Isend at mpi_messages.c:[0-9]+, which is never received",
       kDeadlock},
      {"unfreed_request", "from MPI_Recv_init at mpi_messages.c:[0-9]+ has never been freed",
       kWarning},
      {"lost_match", "matched in MPI_Mprobe at mpi_messages.c:[0-9]+ has never been received",
       kWarning},
  };
}

class Messages : public testing::TestWithParam<Mistake> {
 protected:
  static Outcome run(const Words& build_options, const char* form, int late, const Words& options) {
    const std::string program =
        build(Words{tool("mpicc"), "-g", "-O1"} + build_options +
              Words{FARSIDE_SOURCE_DIR "/tests/races/programs/mpi_messages.c"});
    return run_job(2, Words{"--check"} + options +
                          Words{program, GetParam().name, form, std::to_string(late)});
  }
  static void expect_found(const Words& build_options, int late, const Words& options = {}) {
    const Outcome outcome = run(build_options, "wrong", late, options);
    EXPECT_EQ(outcome.status, GetParam().kind == Mistake::kWarning ? 0 : 1) << outcome;
    EXPECT_THAT(outcome.err, testing::ContainsRegex(GetParam().says))
        << "PE " << late << " was late.";
  }
  static void expect_clean(const Words& build_options, int late, const Words& options = {}) {
    const Outcome outcome = run(build_options, "cured", late, options);
    EXPECT_EQ(outcome.status, 0) << "PE " << late << " was late. " << outcome;
    EXPECT_THAT(outcome.err, testing::Not(testing::ContainsRegex("race|request|message")));
  }
};

TEST_P(Messages, HaveOneVerdictOnEachTransport) {
  const Words network{"--transport", UNRULY};
  expect_clean({"--check"}, 0);
  expect_clean({"--check"}, 1, network);
  // Finding deadlock takes time.
  if (GetParam().kind == Mistake::kDeadlock) return;
  expect_found({"--check"}, 1);
  expect_found({"--check"}, 0, network);
}

TEST_P(Messages, AreCheckedWithoutARebuild) {
  if (GetParam().kind != Mistake::kLoadsAndStores) expect_found({}, -1);
  expect_clean({}, -1);
}

INSTANTIATE_TEST_SUITE_P(, Messages, testing::ValuesIn(mistakes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace farside::test
