// The race detector, on a wrong and a cured program of each kind.
#include <gmock/gmock.h>

#include <fstream>
#include <regex>
#include <sstream>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string program(const std::string& name) {
  return FARSIDE_SOURCE_DIR "/tests/races/programs/" + name;
}

/// Such as "a.c:12", for the first line that has the text.
std::string place(const std::string& name, const std::string& text) {
  std::ifstream file(program(name));
  int number = 1;
  for (std::string line; std::getline(file, line) && line.find(text) == std::string::npos;)
    ++number;
  return name + ':' + std::to_string(number);
}

enum class Api : bool { shmem, mpi };

std::string built(Api api, const Words& options) {
  return build(Words{tool("oshcc"), "-g", "-O1"} + options +
               Words{program(api == Api::shmem ? "shmem_races.c" : "mpi_races.c")});
}

Outcome run_checked(const Words& command, const Words& environment = {}) {
  return run_job(3, Words{"--check"} + command, {environment});
}

struct Case {
  enum Needs { kNothing, kLoadsAndStores, kOneNode };

  Api api;
  std::string name;
  std::string says;  ///< A regular expression.
  Needs needs = kLoadsAndStores;
};

void PrintTo(const Case& tried, std::ostream* stream) { *stream << tried.name; }

constexpr const char* kUnordered = "Nothing orders the two";
constexpr const char* kBuffer = "The buffer belongs to the operation";

std::vector<Case> shmem_cases() {
  constexpr Api kApi = Api::shmem;
  constexpr auto kCalls = Case::kNothing;
  return {
      {kApi, "put_and_load", "PE 1 reads it at"},
      {kApi, "put_and_put", kUnordered, kCalls},
      {kApi, "put_and_get", "PE 2 reads it in shmem_long_g at", kCalls},
      {kApi, "get_and_store", "PE 1 writes it at"},
      {kApi, "get_and_memset", "`array` .8 bytes at offset 24000. of PE 1"},
      {kApi, "neighbouring_bytes", "`x` .1 byte at offset 1. of PE 1", kCalls},
      {kApi, "strides", "`array` .8 bytes at offset 32.", kCalls},
      {kApi, "heap_block",
       "the block from shmem_calloc at shmem_races.c:[0-9]+ .8 bytes at offset 40."},
      {kApi, "through_pointer", "`x` .8 bytes at offset 0. of PE 1"},
      {kApi, "team_block", "the block from shmemx_team_malloc at .* offset 40. of PE 1"},
      {kApi, "registered_buffer", "the buffer from shmemx_register at .* offset 24. of PE 1"},
      {kApi, "meant_in_team_block", "the block from shmemx_team_malloc", kCalls},
      {kApi, "atomic_and_put", "PE 0 writes it atomically in shmem_long_atomic_add", kCalls},
      {kApi, "atomic_and_load", "PE 1 reads it at"},
      {kApi, "atomic_types", "Atomics of different types", kCalls},
      {kApi, "atomic_domains", "different predefined teams", kCalls},
      {kApi, "signal_operators", "Different operations", kCalls},
      {kApi, "result_before_quiet", kBuffer},
      {kApi, "source_before_quiet", kBuffer},
      {kApi, "result_sent_on", kBuffer, kCalls},
      {kApi, "result_twice", kBuffer, kCalls},
      {kApi, "sync_without_quiet", "PE 0 calls shmem_sync_all"},
      {kApi, "get_after_sync", "PE 0 calls shmem_sync_all", kCalls},
      {kApi, "two_puts", "Call shmem_fence", kCalls},
      {kApi, "fence_before_get", "a fence orders only puts and atomics", kCalls},
      {kApi, "fence_after_get", "a fence orders only puts and atomics", kCalls},
      {kApi, "quiet_of_other_context", "Call shmem_ctx_quiet before it", kCalls},
      {kApi, "fence_of_other_context", "on their context", kCalls},
      {kApi, "quiet_of_other_pe", "PE 0 calls shmem_sync_all"},
      {kApi, "flag_without_fence", "`x` .*PE 0 writes it in shmem_long_p"},
      {kApi, "volatile_flag", "`x` .*PE 1 reads it in shmem_long_g"},
      {kApi, "fence_to_third_pe", "`x` .*PE 2 reads it in shmem_long_g"},
      {kApi, "flag_passed_on", "`x` .*PE 2 reads it in shmem_long_g"},
      {kApi, "store_after_flag", kUnordered},
      {kApi, "flag_fetched", "`x` .*PE 2 reads it in shmem_long_g"},
      {kApi, "one_of_two_flags", "`array` .8 bytes at offset 16."},
      {kApi, "signal_covers_own_data", "`y`"},
      {kApi, "answer_before_load", "`x`"},
      {kApi, "ping_pong", "`flag`", kCalls},
      {kApi, "many_signals", "`array`"},
      {kApi, "different_locks", kUnordered, kCalls},
      {kApi, "outside_lock", "PE 1 reads it at"},
      {kApi, "published_under_lock", "`y`"},
      {kApi, "one_of_several_locks", "`x` .*PE 1 reads it at"},
      {kApi, "lock_held_across_barrier", kUnordered},
      {kApi, "team_without_reader", kUnordered},
      {kApi, "broadcast_from_reader", kUnordered},
      {kApi, "scan_downwards", kUnordered},
      {kApi, "reduction_without_quiet", "calls shmem_long_sum_reduce .* does not complete puts"},
      {kApi, "result_of_reduction", "PE 1 writes it in shmem_long_sum_reduce", kCalls},
      {kApi, "result_before_wait", "Call shmemx_req_wait on its request"},
      {kApi, "result_of_two_requests", "`x` .*shmemx_long_max_reduce_nb", kCalls},
      {kApi, "put_to_source_in_flight", "PE 1 reads it in shmemx_long_sum_reduce_nb", kCalls},
      {kApi, "put_after_start", "`x` .*PE 2 reads it in shmem_long_g", kCalls},
      {kApi, "get_before_wait", "`x` .*PE 2 reads it in shmem_long_g", kCalls},
      {kApi, "meant", "`array` .8 bytes at offset 504.", kCalls},
      {kApi, "meant_until_freed", "the block from shmem_calloc", kCalls},
      {kApi, "meant_flag", "`x`"},
      {kApi, "flag_stored_through_pointer", "`x`"},
      {kApi, "store_by_thread", "PE 1 writes it at"},
      {kApi, "private_context", "ctx is private to the thread that created it", kCalls},
      {kApi, "threads_in_collective", "another thread of this PE is in a collective", kCalls},
      {kApi, "overrun_of_global",
       "past the end of `ghost`: it covers 32 bytes from offset 8 of a variable of 32", kCalls},
  };
}

std::vector<Case> mpi_cases() {
  constexpr Api kApi = Api::mpi;
  constexpr auto kCalls = Case::kNothing;
  return {
      {kApi, "put_and_load",
       "the window from MPI_Win_allocate at mpi_races.c:[0-9]+ .8 bytes at offset 24. of PE 1"},
      {kApi, "put_and_put", kUnordered, kCalls},
      {kApi, "get_and_store", "PE 0 reads it in MPI_Get"},
      {kApi, "barrier_in_epoch", "PE 0 calls MPI_Barrier .* does not complete puts", kCalls},
      {kApi, "two_puts", "not complete at its target", kCalls},
      {kApi, "holes_of_datatype", "8 bytes at offset 48"},
      {kApi, "accumulate_and_get", "writes it atomically in MPI_Accumulate", kCalls},
      {kApi, "operations", "Different operations", kCalls},
      {kApi, "types", "Atomics of different types", kCalls},
      {kApi, "result_before_fence", kBuffer},
      {kApi, "source_before_flush", kBuffer},
      {kApi, "result_is_compared", kBuffer},
      {kApi, "other_request", "PE 0 writes it in MPI_Rget"},
      {kApi, "local_flush", "PE 0 calls MPI_Barrier", kCalls},
      {kApi, "request_is_local", "PE 0 writes it in MPI_Rput"},
      {kApi, "flag_by_accumulate", "8 bytes at offset 0"},
      {kApi, "volatile_flag", "8 bytes at offset 0"},
      {kApi, "shared_locks", kUnordered, kCalls},
      {kApi, "outside_lock", "PE 1 reads it at"},
      {kApi, "load_before_wait", "PE 0 writes it in MPI_Put"},
      {kApi, "two_origins", "PE 2 writes it in MPI_Put", kCalls},
      {kApi, "shared_window", "from MPI_Win_allocate_shared .* of PE 1", Case::kOneNode},
      {kApi, "dynamic_window", "PE 1 reads it at"},
      {kApi, "meant", "`table` .8 bytes at offset 8. of PE 1", kCalls},
  };
}

class Races : public testing::TestWithParam<Case> {
 protected:
  static void expect_found(const std::string& built_program, int late, const Words& options = {}) {
    const Outcome outcome =
        run_checked(options + Words{built_program, GetParam().name, "wrong", std::to_string(late)});
    EXPECT_EQ(outcome.status, 1) << "PE " << late << " was late. " << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex(GetParam().says)) << "PE " << late << " was late.";
  }
  static void expect_clean(const std::string& built_program, int late, const Words& options = {}) {
    const Outcome outcome =
        run_checked(options + Words{built_program, GetParam().name, "cured", std::to_string(late)});
    EXPECT_EQ(outcome.status, 0) << "PE " << late << " was late. " << outcome;
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("race")));
  }
};

TEST_P(Races, HaveOneVerdictWhoeverComesFirst) {
  const std::string checked = built(GetParam().api, {"--check"});
  for (int late = 0; late < 3; ++late) {
    expect_found(checked, late);
    expect_clean(checked, late);
  }
  if (GetParam().needs == Case::kOneNode) return;
  const Words network{"--transport", std::string("shm,") + UNRULY, "--mca", "node_size", "1"};
  expect_found(checked, -1, network);
  expect_clean(checked, -1, network);
}

TEST_P(Races, AreFoundBetweenCallsAndNeverInventedWithoutARebuild) {
  const std::string plain_program = built(GetParam().api, {});
  if (GetParam().needs == Case::kNothing) expect_found(plain_program, -1);
  expect_clean(plain_program, -1);
}

std::string name_of(const testing::TestParamInfo<Case>& info) { return info.param.name; }
INSTANTIATE_TEST_SUITE_P(Shmem, Races, testing::ValuesIn(shmem_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Mpi, Races, testing::ValuesIn(mpi_cases()), name_of);

Words missing_quiet(const std::string& built_program) {
  return {built_program, "sync_without_quiet", "wrong", "-1"};
}

void expect_whole_report(const std::string& built_program) {
  const auto at = [](const char* text) { return place("shmem_races.c", text); };
  const Outcome outcome = run_checked(missing_quiet(built_program));
  EXPECT_THAT(
      outcome.err,
      testing::StartsWith("farside: data race on `ghost` (8 bytes at offset 16) of PE 1:\n"
                          "  PE 0 writes it in shmem_long_put at " +
                          at("put(&ghost[2]") + ", and PE 1 reads it at " + at("sink = ghost[2]") +
                          ".\n"
                          "  PE 0 calls shmem_sync_all at " +
                          at("  shmem_sync_all();") +
                          ", which does not complete puts. Call shmem_quiet before it, or use "
                          "shmem_barrier_all.\n"));
}

TEST(RaceReport, NamesTheVariableTheLinesAndTheCure) {
  expect_whole_report(built(Api::shmem, {"--check"}));
}

TEST(RaceReport, IsTheSameInAStaticProgram) {
  for (const LinkMode& mode : basic_link_modes()) {
    if (mode.linkage != Linkage::shared)
      expect_whole_report(built(Api::shmem, mode.options + Words{"--check"}));
  }
}

TEST(RaceReport, ComesFromEveryLanguageAndCompiler) {
  const std::string in_cpp =
      "`halo::ghost` (16 bytes at offset 0) of PE 1:\n  PE 0 writes it in shmem_long_put at " +
      place("race.cpp", "i == 1");
  std::vector<std::pair<Words, std::string>> builds{
      {{tool("oshc++"), program("race.cpp")}, in_cpp},
      {{tool("oshfort"), program("race.f90")},
       "`ghost` (8 bytes at offset 16) of PE 1:\n  PE 0 writes it in SHMEM_PUT64 at " +
           place("race.f90", "shmem_put64") + ", and PE 1 reads it at " +
           place("race.f90", "= ghost")}};
  // One compiler's programs cannot use another's sanitizer.
  if (std::string(SANITIZERS).empty()) {
    builds.push_back(
        {{tool("oshc++"), "-cxx=clang++", "-gdwarf-4", "-march=native", program("race.cpp")},
         in_cpp});
  }
  for (const auto& [command, report] : builds) {
    const std::string checked = build(command + Words{"-g", "--check"});
    EXPECT_THAT(run_checked({checked}).err, HasSubstr(report));
    expect_job(run_checked({checked, "cured"}), 0, {});
  }
}

std::string example(const std::string& name) { return FARSIDE_SOURCE_DIR "/examples/" + name; }

TEST(RaceReport, IsWhatTheTutorialShows) {
  std::stringstream halo;
  halo << std::ifstream(example("halo.c")).rdbuf();
  const auto run_with = [&](const std::string& call) {
    const ScratchFolder folder;
    const std::regex waits("(  if [^\n]*shmem_signal_wait_until[^\n]*\n)+");
    const std::string edited = folder.write("halo.c", std::regex_replace(halo.str(), waits, call));
    return run_checked({build({tool("oshcc"), "--check", "-g", edited, "-lm"})});
  };
  EXPECT_THAT(run_with("  shmem_sync_all();\n").err,
              ContainsRegex(
                  "the block from shmem_calloc at halo.c:43 .*put_signal at halo.c:2[14], and "
                  "PE . reads it at halo.c:33.*calls shmem_sync_all at halo.c:26, which does not"));
  EXPECT_EQ(run_with("  shmem_barrier_all();\n").status, 0);
}

TEST(Examples, HaveNoRaces) {
  for (const Words& command : {Words{tool("oshcc"), example("hello.c")},
                               {tool("oshcc"), example("ring.c")},
                               {tool("oshcc"), example("halo.c"), "-lm"},
                               {tool("oshcc"), example("overlap.c")},
                               {tool("oshcc"), example("sort.c")},
                               {tool("oshcc"), example("hybrid.c")},
                               {tool("oshc++"), "-std=c++20", example("histogram.cpp")}}) {
    const Outcome outcome = run_checked({build(command + Words{"--check", "-O2"})});
    EXPECT_EQ(outcome.status, 0) << command.back() << outcome;
    EXPECT_EQ(outcome.err, "") << command.back();
  }
}

// A record for each round would be 1 MiB. A sanitizer keeps freed memory for a while.
TEST(RaceDetector, NeedsNoMoreMemoryForALongerRun) {
  const Outcome outcome =
      run_checked({built(Api::shmem, {"--check"}), "long_run", "cured", "-1"},
                  {"ASAN_OPTIONS=quarantine_size_mb=0:thread_local_quarantine_size_kb=0"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), testing::SizeIs(3));
  for (const std::string& kib : lines_of(outcome.out)) EXPECT_LT(std::stol(kib), 256);
}

TEST(RaceSetting, AllReportsEachPairOnceAndGoesOn) {
  const Outcome outcome = run_checked({built(Api::shmem, {"--check"}), "two_races", "wrong", "0"},
                                      {"FARSIDE_RACES= All"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "went on\n");
  const Words lines = lines_of(outcome.err);
  // Either PE of a pair may be the one that comes second.
  for (const char* race : {"data race on `x`", "data race on `array`"}) {
    EXPECT_THAT(lines, testing::Contains(HasSubstr(race)).Times(testing::AnyOf(1, 2))) << outcome;
  }
}

TEST(RaceSetting, NothingIsLookedForUnlessAskedFor) {
  const Words command = missing_quiet(built(Api::shmem, {"--check"}));
  expect_job(run_checked(command, {"FARSIDE_RACES=off"}), 0, {});
  expect_job(run_job(3, command), 0, {});
}

}  // namespace
}  // namespace farside::test
