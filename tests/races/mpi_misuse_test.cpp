// What --check finds in MPI's collectives, buffers, windows, threads and handles.
#include <gmock/gmock.h>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string built(const Words& compiler, const std::string& name) {
  return build(compiler + Words{"--check", "-Wall", "-Wextra",
                                FARSIDE_SOURCE_DIR "/tests/races/programs/" + name});
}

Outcome run_case(const std::string& name, const char* version) {
  return run_job(3, {"--check", built({tool("mpicc"), "-g"}, "mpi_misuse.c"), name, version, "0"});
}

struct Case {
  std::string name;
  std::string says;  ///< A regular expression.
};

void PrintTo(const Case& tried, std::ostream* stream) { *stream << tried.name; }

std::vector<Case> cases() {
  return {
      {"broadcast_reach", "data race on the window.*PE 1 reads it at"},
      {"scatter_reach", "data race on the window.*PE 1 reads it at"},
      {"reduce_reach", "data race on the window.*PE 1 reads it at"},
      {"gather_reach", "data race on the window.*PE 1 reads it at"},
      {"scan_reach", "data race on the window.*PE 1 reads it at"},
      {"duplication", "data race on the window.*PE 1 reads it at"},
      {"put_after_start", "data race on the window.*PE 1 reads it at"},
      {"result_in_flight", "writes it in MPI_Iallreduce.*The buffer belongs to the operation"},
      {"source_of_second_run", "reads it in MPI_Start.*The buffer belongs to the operation"},
      {"broadcast_into_window", "PE 1 writes it in MPI_Bcast"},
      {"file_from_window", "PE 1 reads it in MPI_File_write"},
      {"file_in_flight", "writes it in MPI_File_iread"},
      {"aliased_reduction", "MPI_Allreduce: sendbuf and recvbuf overlap.*MPI_IN_PLACE"},
      {"aliased_gather", "MPI_Gather: sendbuf and recvbuf overlap"},
      {"aliased_locally", "inbuf and inoutbuf overlap"},
      {"aliased_packing", "inbuf and outbuf overlap"},
      {"aliased_columns", "MPI_Gather: sendbuf and recvbuf overlap"},
      {"aliased_fetch", "origin_addr and result_addr overlap"},
      {"overlapping_blocks", "recvbuf has parts that overlap"},
      {"overlapping_type", "buffer has parts that overlap"},
      {"past_global", "end of `four`: 4 of MPI_INT cover 16 bytes, and there is room for 12"},
      {"past_last_block", "recvbuf runs past the end of `four`: 6 of MPI_INT"},
      {"past_stack", "recvbuf runs past the end of its variable: 5 of MPI_INT"},
      {"past_scalar", "buffer runs past the end of its variable: 2 of MPI_INT"},
      {"past_malloc", "its allocation: 2 of MPI_INT cover 8 bytes, and there is room for 4"},
      {"past_calloc", "its allocation: 8 of MPI_CHAR"},
      {"past_alloc_mem", "MPI_Win_create: base runs past the end of its allocation"},
      {"past_symmetric", "its allocation: 4 of MPI_INT"},
      {"past_structs", "`four`: 3 of a type of 8 bytes"},
      {"wrong_c_type", "floating-point numbers of 8 bytes, but the call takes it for 2 of MPI_INT"},
      {"free_in_fence", "MPI_Win_free: a call of MPI_Put in a fence epoch"},
      {"lock_in_fence", "MPI_Win_lock: a call of MPI_Put in a fence epoch"},
      {"false_noprecede", "NOPRECEDE, but this fence completes a call of MPI_Put"},
      {"lone_nosucceed", "rank 1 gives MPI_MODE_NOSUCCEED, but rank 0 does not"},
      {"false_noput", "rank 1 has given MPI_MODE_NOPUT"},
      {"finalize_in_epoch", "MPI_Win_allocate at mpi_misuse.c:[0-9]+ is still in an epoch"},
      {"request_in_fence", "only a passive epoch allows requests"},
      {"target_type", "has 2 of MPI_INT, but the target has 2 of MPI_FLOAT"},
      {"shorter_origin", "has 1 of MPI_INT, but the target has 2 of MPI_FLOAT"},
      {"accumulated_no_op", "op is MPI_NO_OP"},
      {"swapped_real", "datatype is a floating-point type"},
      {"attached_twice", "attached to win already"},
      {"not_attached", "not in this rank's part of the window"},
      {"funneled", "not the thread that initialized MPI"},
      {"serialized", "another thread is in MPI_(Recv|Ssend)"},
      {"lone_duplicate", "calls.*MPI_Comm_dup"},
  };
}

using MpiMisuse = testing::TestWithParam<Case>;

TEST_P(MpiMisuse, IsReportedUntilItIsCured) {
  const Outcome wrong = run_case(GetParam().name, "wrong");
  EXPECT_EQ(wrong.status, 1) << wrong;
  EXPECT_THAT(wrong.err, ContainsRegex(GetParam().says));
  expect_job(run_case(GetParam().name, "cured"), 0, {});
}

INSTANTIATE_TEST_SUITE_P(, MpiMisuse, testing::ValuesIn(cases()),
                         [](const auto& tried) { return tried.param.name; });

TEST(MpiLeaks, DrawOneWarningAndNoFailure) {
  const Outcome outcome = run_case("leaks", "wrong");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(lines_of(outcome.err),
              testing::ElementsAre(
                  ContainsRegex("PE 1.*MPI_Finalize: some handles were never freed"),
                  ContainsRegex("2 datatypes, one from MPI_Type_contiguous at mpi_misuse.c:[0-9]+"),
                  ContainsRegex("1 group from MPI_Comm_group at .* Call MPI_Group_free")));
  expect_job(run_case("leaks", "cured"), 0, {});
}

TEST(MpiBufferMacros, LeaveAProgramsOwnWrapperAlone) {
  expect_job(run_job(1, {"--check", built({tool("mpicc")}, "mpi_own_wrapper.c")}), 0, {"2 calls"});
}

TEST(MpiBuffers, AreKnownInCppWithEitherCompiler) {
  std::vector<Words> compilers{{tool("mpicxx")}};
  // One compiler's programs cannot use another's sanitizer.
  if (std::string(SANITIZERS).empty()) compilers.push_back({tool("mpicxx"), "-cxx=clang++"});
  for (const Words& compiler : compilers) {
    const std::string program = built(compiler + Words{"-std=c++17"}, "mpi_vector.cpp");
    EXPECT_THAT(run_job(1, {"--check", program, "count"}).err, HasSubstr("end of its allocation"));
    EXPECT_THAT(run_job(1, {"--check", program, "type"}).err, HasSubstr("for 3 of MPI_FLOAT"));
    expect_job(run_job(1, {"--check", program, "cured"}), 0, {});
  }
}

}  // namespace
}  // namespace farside::test
