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

  static Outcome end_under_hydra(const Words& arguments) {
    const std::string program = link("oshc++", source("programs/endings.cpp"));
    return run(Words{"mpiexec.hydra", "-hosts", "127.0.0.1", "-n", "3", program} + arguments);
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
      const Outcome outcome = end({"fail", way, "3", others});
      expect_job(outcome, 3, {"last words"});
      EXPECT_EQ(outcome.err, "oshrun: PE 1 exited with status 3.\n");
    }
  }
}

TEST_P(Exit, HydraGivesTheJobTheSameStatus) {
  expect_job(end_under_hydra({"fail", "return", "3", "wait"}), 3, {"last words"});
  expect_job(end_under_hydra({"global_exit_slowly", "5"}), 5,
             Words(3, "buffered") + Words{"handler ran"});
}

TEST_P(Exit, AFailingPesHandlersWaitForNobodyEither) {
  expect_job(end({"fail_with_handler", "clean_up"}), 3, {"cleaned up"});
  expect_job(end({"fail_with_handler", "barrier"}), 3, {});
}

TEST_P(Exit, ALeavingPesBarrierReturnsAndReleasesNobody) {
  for (const char* call : {"barrier_all", "sync_all", "barrier", "team_sync"}) {
    SCOPED_TRACE(call);
    expect_job(end({"meet_while_leaving", "return", "3", call}), 3, {"returned", "next handler"});
  }
  expect_job(end({"meet_while_leaving", "global_exit", "0", "barrier_all"}), 0,
             {"returned", "next handler"});
}

TEST_P(Exit, ALeavingPesOtherCollectivesEndTheirHandlerAndReleaseNobody) {
  for (const char* call : {"reduce", "malloc", "realloc", "split"}) {
    SCOPED_TRACE(call);
    expect_job(end({"meet_while_leaving", "return", "3", call}), 3, {"next handler"});
  }
  expect_job(end({"meet_while_leaving", "global_exit", "0", "reduce"}), 0, {"next handler"});
}

TEST_P(Exit, ALeavingPesWaitEndsOnlyItsHandler) {
  expect_job(end({"wait_while_leaving", "return", "3"}), 3, {"next handler"});
  expect_job(end({"wait_while_leaving", "global_exit", "0"}), 0, {"next handler"});
}

TEST_P(Exit, FinalizeAsAHandlerHeedsTheStatusOfAnotherThreadsExit) {
  expect_job(end({"finalize_in_handler", "thread", "3"}), 3, {});
  expect_job(end({"finalize_in_handler", "thread", "0"}), 0, Words(3, "finalized"));
}

TEST_P(Exit, AnyThreadMayFinalize) {
  expect_job(end({"finalize_in_thread"}), 0, Words(3, "finalized"));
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

TEST_P(Exit, AGlobalExitLetsTheCallersHandlersFinish) {
  const Outcome outcome = end({"global_exit_slowly", "5"});
  expect_job(outcome, 5, Words(3, "buffered") + Words{"handler ran"});
  EXPECT_EQ(outcome.err, "");
}

TEST_P(Exit, AGlobalExitRunsNoHandlerOnAThreadThatOnlyWaits) {
  const Outcome outcome = end({"global_exit_beside_threads", "5"});
  expect_job(outcome, 5, Words(3, "buffered"));
  EXPECT_EQ(outcome.err, "");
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
