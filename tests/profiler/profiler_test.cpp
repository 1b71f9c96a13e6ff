#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <sstream>

#include "tests/launch/cluster.hpp"
#include "tools/profiler/page.hpp"

namespace farside::test {
namespace {

using profiler::Record;
using profiler::Summary;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// ---- Real jobs ----------------------------------------------------------------------------------

class Profiler : public testing::Test {
 protected:
  std::string profile(const Words& command, int status = 0) {
    Words words{"--profile-page", folder_.path("page.html")};
    words.insert(words.end(), command.begin(), command.end());
    const Outcome outcome = run_job(3, words);
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.err;
  }

  /// The captions of the heat map's squares.
  Words squares() const {
    Words captions;
    for (const std::string& line : lines_of(folder_.read("page.html"))) {
      if (!line.starts_with("<rect") || line.find("<title>") == std::string::npos) continue;
      const std::size_t start = line.find("<title>") + 7;
      captions.push_back(line.substr(start, line.find("</title>") - start));
    }
    return captions;
  }

  /// Each is a routine, its calls and its bytes, as the page's table has them.
  void expect_rows(const Words& rows) const {
    std::string page = folder_.read("page.html");
    const std::string border = "</td><td>";
    for (std::size_t at = 0; (at = page.find(border, at)) != std::string::npos;) {
      page.replace(at, border.size(), " ");
    }
    for (const std::string& row : rows) EXPECT_THAT(page, HasSubstr(">" + row + " "));
  }

  Words files() const {
    Words names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      names.push_back(entry.path().filename());
    }
    return names;
  }

  ScratchFolder folder_;
};

TEST_F(Profiler, CountsCallsAndBytesAndWhereTheyWent) {
  EXPECT_THAT(
      profile({PROFILED, "transfers"}),
      AllOf(HasSubstr("3 PEs, profiled for"), ContainsRegex("shmem_long_put +15 +1.172 KiB "),
            ContainsRegex("shmem_putmem +3 +- "), ContainsRegex("shmem_long_ibget +3 +144 bytes "),
            ContainsRegex("shmem_signal_add +3 +24 bytes "),
            ContainsRegex("shmem_long_sum_reduce +3 +168 bytes "),
            ContainsRegex("shmem_barrier_all +3 +- "), Not(HasSubstr("warning"))));
  EXPECT_THAT(squares(), ElementsAre("PE 0 to PE 1: 456 bytes in 7 calls",
                                     "PE 1 to PE 2: 456 bytes in 7 calls",
                                     "PE 2 to PE 0: 456 bytes in 7 calls"));
  EXPECT_THAT(files(), ElementsAre("page.html"));
}

TEST_F(Profiler, AContextsPesAreShownByTheirNumbersInTheJob) {
  EXPECT_THAT(profile({PROFILED, "backwards"}), Not(HasSubstr("translate")));
  EXPECT_THAT(squares(), ElementsAre("PE 1 to PE 2: 8 bytes in 1 calls"));
}

TEST_F(Profiler, AnUnevenExchangeCountsWhatEachMemberReceives) {
  profile({PROFILED, "exchanges"});
  expect_rows({"shmemx_alltoallv 2 8 bytes", "shmemx_team_alltoallv 2 8 bytes",
               "shmemx_alltoallv_packed 3 18 bytes", "shmemx_team_alltoallv_packed 3 18 bytes",
               "shmemx_team_split_color 3 -", "shmemx_team_split_3d 3 -"});
}

TEST_F(Profiler, ANonBlockingCollectiveHasItsBytesWhereItStarts) {
  profile({PROFILED, "requests"});
  expect_rows({"shmemx_long_sum_reduce_nb 3 168 bytes", "shmemx_broadcastmem_nb 3 15 bytes",
               "shmemx_long_fcollect_nb 3 48 bytes", "shmemx_long_alltoall_nb 3 72 bytes",
               "shmemx_team_sync_nb 3 -", "shmemx_req_wait 15 -", "shmemx_req_test 3 -"});
}

TEST_F(Profiler, SeesTeamMemoryAndWhatGoesThere) {
  profile({PROFILED, "team_memory"});
  expect_rows({"shmemx_team_malloc 3 -", "shmemx_team_free 3 -", "shmemx_register 3 -",
               "shmemx_unregister 3 -", "shmem_long_put 3 96 bytes", "shmem_long_p 3 24 bytes"});
}

TEST_F(Profiler, ThreadsLoseNothingAndAChildAddsNothing) {
  EXPECT_THAT(profile({PROFILED, "threads"}), ContainsRegex("atomic_fetch_inc +18000 +140.6 KiB "));
}

TEST_F(Profiler, PcontrolPausesItAndSavesARecordThatOutlastsAKill) {
  EXPECT_THAT(profile({PROFILED, "control"}, 137),
              AllOf(ContainsRegex("shmem_long_g +3 "), Not(HasSubstr("shmem_long_p "))));
}

TEST_F(Profiler, MpiRanksAreShownAsPes) {
  EXPECT_THAT(profile({PROFILED, "messages"}),
              AllOf(ContainsRegex("MPI_Start +6 +48 bytes "),
                    ContainsRegex("MPI_Iallgather +3 +24 bytes "), Not(HasSubstr("MPI_Group_"))));
  EXPECT_THAT(squares(), ElementsAre("PE 0 to PE 2: 20 bytes in 1 calls",
                                     "PE 1 to PE 2: 48 bytes in 2 calls"));
}

TEST_F(Profiler, LeavesQueriesAlone) {
  EXPECT_THAT(profile({PROFILED, "queries"}), ContainsRegex("MPI_Barrier +3 "));
  EXPECT_THAT(folder_.read("page.html"),
              Not(ContainsRegex("_my_pe|_n_pes|shmem_ptr|Comm_rank|Type_size|Wtime")));
}

TEST_F(Profiler, SeesFortran) {
  const std::string source = folder_.write("old.f90", R"(
    integer, save :: here(4), there(4)
    call start_pes(0)
    call shmem_integer_put(there, here, 4, 0)
    end
  )");
  ASSERT_EQ(run({tool("oshfort"), source, "-o", folder_.path("old")}).status, 0);
  EXPECT_THAT(profile({folder_.path("old")}), ContainsRegex("SHMEM_INTEGER_PUT +3 +48 bytes "));
}

TEST_F(Profiler, SaysWhyAStaticProgramHasNoProfile) {
  const std::string source = FARSIDE_SOURCE_DIR "/examples/hello.c";
  ASSERT_EQ(run({tool("oshcc"), "-static-farside", source, "-o", folder_.path("hello")}).status, 0);
  EXPECT_THAT(profile({folder_.path("hello")}), HasSubstr("-static-farside cannot be profiled"));
  EXPECT_THAT(files(), ElementsAre("hello"));
}

TEST_F(Profiler, RefusesAPageThatCannotBeWrittenBeforeTheJobRuns) {
  for (const std::string& page : {folder_.path("missing/page.html"), folder_.path()}) {
    const Outcome outcome = run_job(1, {"--profile-page", page, "echo", "ran"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("cannot write the profile to '" + page + "'"));
  }
}

TEST_F(Profiler, WorksAcrossNodesUnderAnotherLauncher) {
  const Outcome outcome =
      run_on_node1({tool("oshrun"), "--launcher", "hydra", "--host", "node1,node2,node3",
                    "--profile-page", folder_.path("page.html")},
                   {PROFILED, "transfers"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("shmem_long_put +15 "));
  EXPECT_THAT(folder_.read("page.html"), HasSubstr("<td>2</td><td>node3</td>"));
}

// ---- The reports --------------------------------------------------------------------------------

Record record_of(int pe, int pes, std::uint64_t waited) {
  return {pe, pes, "host", 1000, {{"wait", {2, 0, waited}}}, {{pes - 1, {1, 8, 0}}}};
}

TEST(Reports, ImbalanceIsTheLongestTimeOverTheMean) {
  const Summary summary("a", {record_of(0, 3, 100), record_of(1, 3, 700), record_of(2, 3, 100)});
  EXPECT_THAT(summary.row_of(summary.routines.at(0)),
              ElementsAre("wait", "6", "-", "900 ns", "150 ns", "30.0%", "2.33", "PE 1"));
  EXPECT_THAT(summary.overview(),
              ElementsAre("3 PEs, profiled for 1 us.",
                          "Outside the library: 700 ns on average, from 300 ns on PE 1 to 900 ns "
                          "on PE 0. Imbalance 1.29."));
}

TEST(Reports, MissingPesAreOwnedUpToAndManyAreBanded) {
  const Summary summary("a", {record_of(0, 1000, 1), record_of(15, 1000, 1)});
  EXPECT_THAT(as_page(summary), AllOf(HasSubstr("Only 2 of the PEs left a record"),
                                      HasSubstr("PEs 0-15 to PEs 992-999: 16 bytes in 2 calls")));
}

TEST(Reports, NamesStayText) {
  Record record = record_of(0, 1, 1);
  record.host = "<b>\"x y\"\n&";
  std::stringstream file;
  record.write(file);
  const std::string page = as_page(Summary("<script>'", {Record::read(file).value()}));
  EXPECT_THAT(page, AllOf(HasSubstr("<title>Profile of &#60;script&#62;&#39;</title>"),
                          HasSubstr("<td>&#60;b&#62;&#34;x y&#34;\n&#38;</td>"),
                          Not(HasSubstr("<script")), Not(HasSubstr("<b>"))));
}

TEST(Reports, ACutRecordIsNone) {
  std::stringstream whole;
  record_of(0, 1, 1).write(whole);
  std::stringstream cut(whole.str().substr(0, whole.str().size() - 5));
  EXPECT_FALSE(Record::read(cut));
}

}  // namespace
}  // namespace farside::test
