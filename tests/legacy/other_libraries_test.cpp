// Programs that were written for Cray's, SGI's, Open MPI's or Sandia's library.
#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const Words kStrict{"-Wall", "-Wextra", "-pedantic", "-Werror"};

std::string vendor_program(const Words& compiler = {tool("oshcc"), "-std=c11"}) {
  return build(compiler + kStrict + Words{source("programs/vendor_names.c")});
}

Words twice(const Words& lines) { return lines + lines; }

TEST(VendorNames, GiveTheirResultsInCAndCxx) {
  const Words lines = twice({"0: 2 from 0 to 1", "1: 2 from 0 to 1"});
  expect_job(run_job(2, {vendor_program()}), 0, lines);
  expect_job(run_job(2, {"--check", vendor_program({tool("oshc++"), "-xc++"})}), 0, lines);
}

TEST(VendorNames, GiveTheirResultsAcrossANetwork) {
  const std::string transports = "shm," UNRULY;
  expect_job(run_job(3, {"--transport", transports, "--mca", "node_size", "2", vendor_program()}),
             0, twice({"0: 2 from 0 to 1", "1: 2 from 0 to 1", "2: 1 from 2 to 2"}));
}

TEST(VendorNames, AreAllCalled) {
  std::set<std::string> called;
  for (const std::string& line :
       lines_of(run({"nm", "--just-symbols", "--undefined-only", vendor_program()}).out)) {
    called.insert(line.substr(0, line.find('@')));
  }
  int routines = 0;
  std::ifstream header(FARSIDE_BUILD_DIR "/include/farside_vendor_names.h");
  for (std::string line; std::getline(header, line);) {
    const std::size_t twin = line.find("pshmem");
    if (twin == std::string::npos) continue;
    const std::string name = line.substr(twin + 1, line.find('(') - twin - 1);
    EXPECT_TRUE(called.contains(name)) << name;
    ++routines;
  }
  EXPECT_GT(routines, 600);
}

TEST(VendorNames, AreProfiled) {
  const ScratchFolder folder;
  const Outcome outcome = run_job(2, {"--profile-page", folder.path("page"), vendor_program()});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(folder.read("page"), ContainsRegex("shmemx_put128_nb</td><td>2</td><td>96 bytes"));
}

class OwnVendorNames : public InLinkMode {};
INSTANTIATE_TEST_SUITE_P(, OwnVendorNames, testing::ValuesIn(basic_link_modes()),
                         testing::PrintToStringParamName());

TEST_P(OwnVendorNames, TakeTheLibrarysPlace) {
  const std::string file = source("programs/own_vendor_names.c");
  for (const Words& compiler :
       {Words{tool("oshcc"), "-fcommon"}, Words{tool("oshc++"), "-x", "c++"}}) {
    const std::string part = build(compiler + Words{"-c", "-DOWN_LIBRARY", file}, "part.o");
    expect_job(run_job(2, {build(compiler + Words{file, "-x", "none", part} + GetParam().options)}),
               0, twice({"10 20 33 own"}));
  }
  const Words fortran{tool("oshfort"), source("programs/own_vendor_names.f90")};
  expect_job(run_job(2, {build(fortran + GetParam().options)}), 0, twice({"10 20 33"}));
}

TEST(OwnVendorNamesInASharedLibrary, AreNotCoveredByTheProfiler) {
  const Words command{tool("oshcc"), "-fPIC", source("programs/own_vendor_names.c")};
  const std::string library = build(command + Words{"-shared", "-DOWN_LIBRARY"}, "libown.so");
  const ScratchFolder folder;
  const Outcome outcome =
      run_job(2, {"--profile-page", folder.path("page"), build(command + Words{library})});
  EXPECT_EQ(lines_of(outcome.out), twice({"10 20 33 own"})) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("shmem_int_g"));
}

TEST(DeclareFunctions, MakesTheFortranHeaderDeclareThem) {
  const Words command{tool("oshfort"), "-Wall", source("programs/expects_declarations.F")};
  for (const Words& options :
       {Words{"--declare-functions"}, Words{"--declare-functions=all", "-DALL"},
        Words{"-I" FARSIDE_BUILD_DIR "/include", "--declare-functions=all", "-DALL",
              "-ffree-form"}}) {
    expect_job(run_job(2, {build(command + options)}), 0,
               twice({"TF", "T 11", "1099511627776", "0.5"}));
  }
}

TEST(DeclareFunctions, IsNamedAfterTheErrorThatItCuresAndNoOther) {
  const Outcome outcome =
      run({tool("oshfort"), "-fsyntax-only", source("programs/expects_declarations.F")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("has no IMPLICIT type.*\n  Give --declare-functions"));

  const ScratchFolder folder;
  const std::string other = folder.write("other.f90", "implicit none\nprint *, f(1)\nend\n");
  const Outcome unrelated = run({tool("oshfort"), "-fsyntax-only", other});
  EXPECT_EQ(unrelated.status, 1);
  EXPECT_THAT(unrelated.err, Not(HasSubstr("--declare-functions")));
}

TEST(StdComplex, IsTakenByEveryComplexReduction) {
  for (const char* standard : {"-std=c++98", "-std=c++20"}) {
    const Words command{tool("oshc++"), standard, source("programs/std_complex.cpp")};
    expect_job(run_job(2, {build(command + kStrict)}), 0, twice({"0 failures"}));
  }
}

TEST(CppHeader, LeavesAProgramItsNamesAndItsOrderOfIncludes) {
  const Words command{tool("oshc++"), "-std=c++20", "-fsyntax-only"};
  expect_job(run(command + kStrict + Words{source("programs/own_cpp_names.cpp")}), 0, {});
}

Outcome allocate_wrongly(const std::string& level, const Words& arguments) {
  const std::string program = build({tool("oshcc"), source("programs/wrong_allocations.c")});
  return run_job(2, Words{program} + arguments, {{"FARSIDE_CHECK=" + level}});
}

TEST(WrongAllocations, EndTheJobByDefault) {
  const Outcome outcome = allocate_wrongly("on", {});
  expect_job(outcome, 1, {});
  EXPECT_THAT(outcome.err, HasSubstr("alignment 63 is not a power of two"));
}

TEST(WrongAllocations, GiveNullOnEveryPeWithoutChecks) {
  expect_job(allocate_wrongly("off", {}), 0, twice({"3 nulls, remainder 0, counts 2 2"}));

  const Outcome outcome = allocate_wrongly("off", {"pointers"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(outcome.out), twice({"4 nulls, remainder 0, counts 2 2"}));
  EXPECT_THAT(outcome.err, ContainsRegex("shmem_realloc: [^\n]*never allocated"));
  EXPECT_THAT(outcome.err, ContainsRegex("shmem_free: [^\n]*inside a block"));
}

}  // namespace
}  // namespace farside::test
