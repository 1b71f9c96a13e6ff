// The Fortran module `shmem`: its results, what it refuses, and how it lives beside other code.
#include <gmock/gmock.h>

#include <fstream>
#include <regex>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string results_program() {
  Words command{tool("oshfort"), "-O2", "-ffree-line-length-none"};
  for (const std::string part : {"checks", "transfers", "extensions", "main"}) {
    command.push_back(source("module/" + part + ".F90"));
  }
  return build(command);
}

std::string mistakes_program(const Words& options = {}) {
  return build(Words{tool("oshfort"), "-g", source("module/mistakes.f90")} + options);
}

const Words kMixedLines{"0 11 21 41", "1 10 20 41"};

TEST(Module, GivesItsResultsOnOneNode) {
  for (const int pes : {2, 3, 4}) {
    expect_job(run_job(pes, {results_program()}), 0, Words(pes, "passed"));
  }
}

TEST(Module, GivesItsResultsOverTheUnrulyNetwork) {
  const Outcome outcome = run_job(3, {"--shuffle=1", results_program()});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(outcome.out), Words(3, "passed")) << outcome;
}

#ifdef HAS_UCX
TEST(Module, GivesItsResultsOverUcx) {
  const Outcome outcome = run_job(3, {"--transport", "ucx", results_program()},
                                  {{"UCX_TLS=tcp,self", "UCX_NET_DEVICES=lo"}});
  expect_job(outcome, 0, Words(3, "passed"));
}
#endif

TEST(Module, HasEveryRoutineThatIsNotDeprecated) {
  const std::string imported =
      run({"nm", "-D", "--undefined-only", FARSIDE_BUILD_DIR "/lib/libfarside-fortran.so"}).out;
  const std::regex declared(R"((\w+)\()");
  std::string program = "use shmem, only: shmemx_team_to_comm, shmemx_comm_to_team";
  int routines = 0;
  for (const std::string header : {"shmem.h", "shmemx.h"}) {
    std::ifstream file(FARSIDE_BUILD_DIR "/include/" + header);
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with("FARSIDE_API") || line.starts_with("FARSIDE_API FARSIDE_DEPRECATED")) {
        continue;
      }
      std::smatch match;
      ASSERT_TRUE(std::regex_search(line, match, declared)) << line;
      const std::string name = match[1];
      EXPECT_NE(imported.find(" " + name + "@"), std::string::npos) << name;
      const bool is_constant_too = name == "shmem_signal_set" || name == "shmem_signal_add";
      program += (++routines % 200 ? ", &\n" : "\nuse shmem, only: ") + name;
      if (is_constant_too) program += "_value";
    }
  }
  EXPECT_GT(routines, 1400);
  const ScratchFolder folder;
  expect_job(run({tool("oshfort"), "-fsyntax-only", folder.write("all.f90", program + "\nend\n")}),
             0, {});
}

TEST(Module, RefusesWrongArgumentsAtCompileTime) {
  const std::string head =
      "use iso_c_binding\nuse shmem\nimplicit none\ninteger :: i(4), n\nreal :: "
      "r(4)\ntype(shmem_team_t) :: team\n"
      "type(shmem_ctx_t) :: ctx\n";
  const Words wrong{
      "call shmem_put(team, i, i, 4, 0)",
      "call shmem_put(i, r, 4, 0)",
      "call shmem_int_put(r, r, 4, 0)",
      "call shmem_put(i, i, 4.0, 0)",
      "call shmem_put(i, i, 4)",
      "call shmem_atomic_add(r(1), 1.0, 0)",
      "call shmem_ctx_destroy(team)",
      "call shmem_team_destroy(1)",
      "call shmem_set_lock(n)",
      "call shmem_put_nbi(i, i + 1, 4, 0)",
      "call shmem_get_nbi(i([1, 3]), i, 2, 0)",
      "n = shmem_and_reduce(team, r, r, 4)",
      "n = shmem_team_sync(ctx)",
      "n = shmemx_req_wait(team)",
      "n = shmemx_register(team, c_null_ptr)",
      "print *, team == ctx",
  };
  const ScratchFolder folder;
  const auto compile = [&](const Words& statements) {
    std::string text = head;
    for (const std::string& statement : statements) text += statement + "\n";
    return run({tool("oshfort"), "-fsyntax-only", "-std=f2018", "-Wall", "-Wno-unused-variable",
                folder.write("p.f90", text + "end\n")});
  };
  expect_job(compile({"call shmem_put(ctx, i, i, 4, 0)", "n = shmem_sum_reduce(team, r, r, 4)"}), 0,
             {});
  const Outcome outcome = compile(wrong);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Not(HasSubstr("Warning")));
  for (const std::string& statement : wrong) EXPECT_THAT(outcome.err, HasSubstr(statement + "\n"));
}

TEST(Module, ExplainsWhatOnlyARunCanShow) {
  for (const auto& [mistake, message] : {
           std::pair{"row", "shmem_int_put: dest is an array section that is not contiguous"},
           {"reduced row", "shmem_int_sum_reduce: source is an array section that is not"},
           {"strided nbi", "shmem_int_get_nbi: dest is an array section that is not contiguous"},
           {"component nbi", "shmem_int_get_nbi: dest is an array section that is not contiguous"},
           {"short copy", "shmem_int_get: dest is an array of 16 bytes, but the call needs 20"},
           {"long stride", "shmem_int_iput: source is an array of 32 bytes, but the call needs 36"},
           {"negative", "is negative"},
           {"unallocated", "shmem_int_get: dest is an array of 0 bytes"},
           {"pointer", "shmem_putmem: source is a C_PTR"},
           {"expression", "is not symmetric"},
       }) {
    const Outcome outcome = run_job(1, {mistakes_program(), mistake});
    EXPECT_EQ(outcome.status, 1) << mistake;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(Module, TheCheckerNamesTheProgramsLines) {
  if (sizeof SANITIZERS > 1) GTEST_SKIP() << "--check cannot be combined with a sanitizer.";
  EXPECT_THAT(
      run_job(2, {"--check", mistakes_program({"--check"}), "race"}).err,
      AllOf(HasSubstr("data race"), HasSubstr("shmem_int_p"), ContainsRegex("mistakes.f90:36")));
  EXPECT_THAT(run_job(1, {"--check", mistakes_program({"-static-farside"}), "row"}).err,
              HasSubstr("mistakes.f90:18"));
}

TEST(Module, TheProfilerSeesTheCNames) {
  const ScratchFolder folder;
  const Outcome outcome = run({"env", "-C", folder.path(), tool("oshrun"), "-n", "2", "--profile",
                               build({tool("oshfort"), source("module/mixed.f90")})});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(folder.read("a.out-profile.html"),
              AllOf(HasSubstr("shmem_int_put"), HasSubstr("SHMEM_PUT")));
}

TEST(Module, IsLoadedOnlyByAProgramThatUsesIt) {
  const std::string old = build({tool("oshfort"), source("programs/undeclared.f90")});
  EXPECT_THAT(run({"ldd", old}).out,
              AllOf(HasSubstr("libfarside.so"), Not(HasSubstr("libfarside-fortran"))));
}

class ModuleLinked : public InLinkMode {};
INSTANTIATE_TEST_SUITE_P(, ModuleLinked, testing::ValuesIn(basic_link_modes()),
                         testing::PrintToStringParamName());

TEST_P(ModuleLinked, ServesBesideTheIncludeFileAndMpi) {
  for (const char* wrapper : {"oshfort", "mpifort"}) {
    const Words command{tool(wrapper), source("module/mixed.f90")};
    expect_job(run_job(2, {build(command + GetParam().options)}), 0, kMixedLines);
  }
}

// With -J, as CMake builds it. gfortran searches that folder after those of -I.
TEST_P(ModuleLinked, GivesWayToAProgramsOwnModuleOfThatName) {
  const ScratchFolder folder;
  const std::string own = folder.write("src/own.f90", R"(module shmem
  type shmem_team_t
    integer :: pes
  end type
contains
  type(shmem_team_t) function shmem_put()
    integer :: shmem_n_pes
    shmem_put%pes = shmem_n_pes()
  end function
end module
)");
  const std::string user = folder.write("src/user.f90", R"(use shmem
call start_pes(0)
print '(I0)', shmem_put()
end
)");
  const Words compiler{tool("oshfort"), "-J" + folder.path()};
  const std::string object = build(compiler + Words{"-c", own}, "own.o");
  expect_job(run_job(2, {build(compiler + Words{user, object} + GetParam().options)}), 0,
             {"2", "2"});
}

}  // namespace
}  // namespace farside::test
