// What makefiles and build systems that were written for Open MPI or MPICH ask of the wrappers.
#include "tests/tools/wrappers.hpp"

namespace farside::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

constexpr const char* kSum = R"(
#include <mpi.h>
#include <stdio.h>
int main(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int rank, sum, length;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  MPI_Get_library_version(version, &length);
  if (rank == 0) printf("%d by %.7s\n", sum, version);
  return MPI_Finalize();
}
)";

/// It uses only sized types, and so is right whatever the default kinds are.
constexpr const char* kFortranSum = R"(
program sum
  use mpi
  integer(4) :: rank, error
  real(8) :: own, total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  own = rank
  call MPI_Reduce(own, total, 1_4, MPI_REAL8, MPI_SUM, 0_4, MPI_COMM_WORLD, error)
  if (rank == 0) print '(f3.1)', total
  call MPI_Finalize(error)
end
)";

TEST_F(Wrappers, HaveEveryUsualNameForCxx) {
  for (const std::string name : {"mpic++", "mpiCC"}) {
    EXPECT_EQ(shown_by(name + " -show"), shown_by("mpicxx -show"));
  }
  for (const std::string name : {"oshcxx", "oshCC"}) {
    EXPECT_EQ(shown_by(name + " -show"), shown_by("oshc++ -show"));
  }
}

TEST_F(Wrappers, TakeTheCompilerFromOtherLibrariesVariables) {
  for (const std::string command : {
           "OMPI_CC=' ccache  it ' mpicc",
           "MPICH_CC='ccache it' OMPI_CC= OMPI_CXX=no mpicc",
           "OMPI_CXX='ccache it' OSHMEM_CXX=no mpic++",
           "MPICH_CXX='ccache it' mpicxx",
           "OMPI_FC='ccache it' OMPI_F77=no mpifort",
           "MPICH_F90='ccache it' mpif90",
           "MPICH_F77='ccache it' MPICH_FC=no mpif77",
           "OSHMEM_CC='ccache it' OMPI_CC=no oshcc",
           "OSHMEM_FC='ccache it' oshfort",
           "FARSIDE_CC='ccache it' OMPI_CC=no mpicc",
           "FARSIDE_CC=no mpicc -cc='ccache it'",
       }) {
    EXPECT_THAT(shown_by(command + " --showme:command"), ElementsAre("ccache", "it")) << command;
  }
  EXPECT_THAT(attempt("MPICH_CC=no-such-compiler mpicc main.c").err, HasSubstr("in MPICH_CC."));
}

TEST_F(Wrappers, DoNotRunThemselvesForEver) {
  expect_ring("OMPI_CC=mpicc oshcc ring.c main.c && oshrun -n 2 ./a.out");
}

TEST_F(Wrappers, AddTheFlagsOfOpenMpisVariables) {
  const std::string flags =
      "OMPI_CPPFLAGS=-DA OMPI_CFLAGS='-O1 -g' OMPI_CXXFLAGS=-O3 OMPI_LDFLAGS=-Lmine OMPI_LIBS=-lz ";
  const Words linked = passed_by(flags + "mpicc a.c");
  EXPECT_THAT(linked, IsSupersetOf(Words{"-DA", "-O1", "-g", "-Lmine", include_, "-lmpi_abi"}));
  EXPECT_THAT(linked, Not(Contains("-O3")));
  EXPECT_EQ(linked.back(), "-lz");
  EXPECT_THAT(passed_by(flags + "mpicxx -c a.cpp"),
              AllOf(Contains("-O3"), Not(Contains("-Lmine")), Not(Contains("-lz"))));
}

TEST_F(Wrappers, AnswerTheQueriesOfBuildSystems) {
  EXPECT_THAT(shell("mpic++ --showme:version"),
              ElementsAre(ContainsRegex(R"(^mpic\+\+: Farside [0-9]+\.[0-9]+\.[0-9]+ )")));
  EXPECT_THAT(shown_by("mpicc -showme:incdirs"), ElementsAre(build_ + "/include"));
  EXPECT_THAT(shown_by("mpicc -showme:libdirs"), ElementsAre(build_ + "/lib"));
  EXPECT_THAT(shown_by("mpicc -showme:libs"), ElementsAre("mpi_fortran", "farside", "mpi_abi"));
  EXPECT_EQ(shown_by("mpicc -show-compile-info"), shown_by("mpicc --showme:compile"));
  EXPECT_EQ(shown_by("mpicc -show-link-info"), shown_by("mpicc --showme:link"));
  EXPECT_THAT(shown_by("mpicc -compile_info"), Not(Contains("-lmpi_abi")));
  folder_.write("sum.c", kSum);
  EXPECT_THAT(shell(R"sh(eval "$(mpicc -compile-info) -c sum.c"
                         eval "$(mpicc -link-info sum.o)"
                         oshrun -n 3 ./a.out)sh"),
              ElementsAre("3 by Farside"));
}

TEST_F(Wrappers, LeadMesonToFarside) {
  folder_.write("sum.c", kSum);
  folder_.write("sum.cpp", kSum);
  folder_.write("sum.f90", kFortranSum);
  folder_.write("meson.build", R"(project('sum', 'c', 'cpp', 'fortran')
foreach language, source : {'c': 'sum.c', 'cpp': 'sum.cpp', 'fortran': 'sum.f90'}
  executable(language, source,
             dependencies: dependency('mpi', language: language, method: 'config-tool'))
endforeach
executable('ring', 'ring.c', 'main.c', dependencies: dependency('farside'))
)");
  const std::string sanitize = *SANITIZERS ? " -Db_lundef=false -Db_sanitize=" SANITIZERS : "";
  shell("CC=" C_COMPILER
        " CXX=$(mpicxx --showme:command) PKG_CONFIG_PATH=$BUILD/lib/pkgconfig "
        "meson setup out" +
        sanitize + "; ninja -C out");
  EXPECT_THAT(shell("for program in c cpp fortran; do oshrun -n 3 out/$program; done"),
              ElementsAre("3 by Farside", "3 by Farside", "3.0"));
  expect_ring("oshrun -n 2 out/ring");
}

TEST_F(Wrappers, ServeAConfigureScriptThatLooksForMpi) {
  folder_.write("sum.c", kSum);
  folder_.write("configure.ac", R"(AC_INIT([sum], [1])
AC_PROG_CC([mpicc])
AC_SEARCH_LIBS([MPI_Init], [mpi mpich], [], [AC_MSG_ERROR([no library])])
AC_CHECK_TYPE([MPI_Count], [], [AC_MSG_ERROR([no header])], [#include <mpi.h>])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
)");
  folder_.write("Makefile.in", "CC = @CC@\nLDLIBS = @LIBS@\nsum: sum.o\n");
  shell("unset CC; autoconf; ./configure; make");
  EXPECT_THAT(shell("oshrun -n 3 ./sum"), ElementsAre("3 by Farside"));
}

TEST_F(Wrappers, WarnOfOptionsThatChangeFortransKinds) {
  for (const std::string wrapper : {"mpifort", "oshfort"}) {
    for (const std::string option :
         {"-fdefault-integer-8", "-finteger-4-integer-8", "-fdefault-real-8", "-fdefault-real-10",
          "-fdefault-real-16", "-freal-4-real-8", "-freal-8-real-4"}) {
      const Outcome outcome = attempt("FARSIDE_FC=true " + wrapper + " -c a.f90 " + option);
      EXPECT_EQ(outcome.status, 0);
      EXPECT_THAT(lines_of(outcome.err),
                  ElementsAre(HasSubstr(wrapper + ": warning: " + option), HasSubstr("  Drop")));
    }
  }
  EXPECT_THAT(attempt("OMPI_FC='true -fdefault-real-8' mpif90 a.f90").err, HasSubstr("MPI_REAL8"));
  for (const std::string options :
       {"-fdefault-double-8", "-fdefault-real-8 -fno-default-real-8",
        "-fdefault-real-8 -Wno-farside-kinds", "-fdefault-real-8 -show"}) {
    EXPECT_EQ(attempt("FARSIDE_FC=true mpifort -c a.f90 " + options).err, "") << options;
  }
}

TEST_F(Wrappers, BuildAProgramOfSizedTypesWhateverTheDefaultKinds) {
  folder_.write("sum.f90", kFortranSum);
  EXPECT_THAT(shell("mpifort -Werror -fdefault-integer-8 -fdefault-real-8 sum.f90\n"
                    "oshrun -n 3 ./a.out"),
              ElementsAre("3.0"));
}

}  // namespace
}  // namespace farside::test
