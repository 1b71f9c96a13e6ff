// Programs that use what MPI 3.0 removed, and programs that define it themselves.
#include <gmock/gmock.h>

#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

const std::string kFolder = FARSIDE_SOURCE_DIR "/tests/mpi/programs/";
const Words kStrict{"-Wall", "-Wextra", "-Werror"};

TEST(RemovedNames, WorkAndGiveWayInEveryLinkage) {
  const ScratchFolder folder;
  for (const LinkMode& mode : basic_link_modes()) {
    for (const Words& command :
         {Words{tool("mpicc"), kFolder + "removed.c"},
          Words{tool("mpicc"), kFolder + "own_removed.c"},
          Words{tool("mpifort"), "-J", folder.path(), kFolder + "removed.f90"}}) {
      SCOPED_TRACE(mode.name + ' ' + command.back());
      expect_job(run({build(command + mode.options)}), 0, {});
    }
  }
}

TEST(RemovedNames, WorkAndGiveWayInEveryDialect) {
  for (const Words& compiler : {Words{"gcc", "-std=gnu89"},
                                {"gcc", "-std=c11", "-pedantic", "-Wstrict-prototypes"},
                                {"clang", "-std=c11"},
                                {"gcc", "-x", "c++", "-std=c++98"},
                                {"clang", "-x", "c++", "-std=c++20"}}) {
    for (const char* name : {"removed.c", "own_removed.c"}) {
      SCOPED_TRACE(testing::PrintToString(compiler) + name);
      const std::string object =
          build(compiler + kStrict + Words{"-O1", "-c", "-I" INCLUDE_DIR, kFolder + name}, "old.o");
      expect_job(run({build({tool("mpicxx"), object})}), 0, {});
    }
  }
}

TEST(RemovedNames, AreNotInTheLibraryOfTheAbi) {
  const std::string exported = run({"nm", "-D", "--defined-only", ABI_LIBRARY}).out;
  EXPECT_THAT(exported, testing::HasSubstr(" MPI_Get_address\n"));
  EXPECT_THAT(exported,
              testing::Not(testing::ContainsRegex("MPI_(Address|Errhandler_(create|get|set)|"
                                                  "Type_(struct|hvector|hindexed|extent|lb|ub))")));
}

}  // namespace
}  // namespace farside::test
