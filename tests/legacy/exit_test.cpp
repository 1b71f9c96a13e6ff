// How a job ends, whichever way its PEs leave.
#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

class Exit : public InLinkMode {
 protected:
  static std::string link(const std::string& wrapper, const std::string& path) {
    const std::string object = build({tool(wrapper), "-c", path}, "program.o");
    return build(Words{tool(wrapper), object} + GetParam().options);
  }

  static Outcome end(const Words& arguments, const Words& environment = {}) {
    return run_job(3, Words{link("oshc++", source("programs/endings.cpp"))} + arguments,
                   {.environment = environment, .limit = std::chrono::seconds(20)});
  }

  static Outcome run_scenario(const Words& arguments) {
    return run_job(3, Words{link("oshcc", source("../shmem/scenarios.c"))} + arguments);
  }
};
INSTANTIATE_TEST_SUITE_P(, Exit, testing::ValuesIn(basic_link_modes()),
                         testing::PrintToStringParamName());

TEST_P(Exit, ASlowPeCanStillReadFromOneThatHasLeft) {
  for (const char* start : {"start_pes", "shmem_init"}) {
    for (const char* way : {"return", "exit", "thread"}) {
      SCOPED_TRACE(std::string(start) + " " + way);
      expect_job(end({"leave_early", way, "0", start}), 0, {"read 7 and 8", "read 7 and 8"});
    }
  }
}

TEST_P(Exit, AStatusThatTheSystemCutsTo0FinalizesToo) {
  expect_job(end({"leave_early", "exit", "256", "start_pes"}), 0, {"read 7 and 8", "read 7 and 8"});
}

TEST_P(Exit, LaterCallsOfStartPesDoNothing) {
  expect_job(end({"start_repeatedly"}), 0, {"finalized", "finalized", "finalized"});
}

TEST_P(Exit, ALibrarysInitAndFinalizeLeaveAStartPesProgramRunning) {
  expect_job(end({"nest_init"}), 0, {"main 3", "main 3", "main 3"});
}

TEST_P(Exit, AFailureWaitsForNobodyAndGivesTheJobItsStatus) {
  for (const char* way : {"return", "exit", "thread"}) {
    for (const char* others : {"wait", "computation", "gone"}) {
      SCOPED_TRACE(std::string(way) + " " + others);
      expect_job(end({"fail", way, "3", others}), 3, {"last words"});
    }
  }
}

TEST_P(Exit, AFailingPesHandlersWaitForNobodyEither) {
  expect_job(end({"fail_with_handler", "clean_up"}), 3, {"cleaned up"});
  expect_job(end({"fail_with_handler", "barrier"}), 3, {});
}

TEST_P(Exit, HandlersAndDestructorsCanCommunicate) {
  Words lines;
  for (const char* place : {"early handler", "late handler", "global", "static", "destructor"}) {
    lines.insert(lines.end(), 3, place + std::string(" 3"));
  }
  expect_job(end({"communicate_at_exit"}), 0, lines);
  expect_job(end({"communicate_at_exit"}, {"START_BEFORE_MAIN=1"}), 0, lines);
}

TEST_P(Exit, AHandlerMayCleanUpWhetherOrNotMainHasFinalized) {
  for (const char* before : {"nothing", "finalize"}) {
    SCOPED_TRACE(before);
    expect_job(end({"clean_up_at_exit", before}), 0, {"cleaned up", "cleaned up", "cleaned up"});
  }
}

TEST_P(Exit, AForkedChildsExitDoesNothingToTheJob) {
  for (const char* status : {"0", "3"}) {
    SCOPED_TRACE(status);
    expect_job(end({"exit_in_child", status}), 0,
               Words(4, "cleaned up") + Words{"main 3", "main 3", "main 3"});
  }
}

TEST_P(Exit, AGlobalExitEndsPesThatHaveLeftMain) {
  for (const int status : {0, 5}) {
    const Outcome outcome = end({"global_exit_late", std::to_string(status)});
    expect_job(outcome, status, {"handler ran"});
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_P(Exit, AGlobalExitEndsPesWhereverTheyAre) {
  for (const char* place : {"barrier", "lock", "computation"}) {
    SCOPED_TRACE(place);
    expect_job(run_scenario({"global_exit", place, "0"}), 0, {"unflushed words"});
  }
}

TEST_P(Exit, FinalizationIsSilentAndCompletesAllTraffic) {
  expect_job(run_scenario({"only_start_pes"}), 0, {});
  expect_job(run_scenario({"flood_then_finalize"}), 0, {});
  expect_job(run_scenario({"fail_after_finalize"}), 1,
             {"PE 0 has 12", "PE 1 has 10", "PE 2 has 11"});
}

}  // namespace
}  // namespace farside::test
