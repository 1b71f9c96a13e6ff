#include "tests/tools/wrappers.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace farside::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

TEST_F(Wrappers, PassEveryArgumentThroughInOrderAndAddPthread) {
  const Words given{"-DTEXT=\"a  b\"", "", "*", "my file.c", "-Imine", "-ltool"};
  for (const std::string wrapper : {"oshcc", "oshc++"}) {
    const Words passed =
        passed_by(wrapper + R"( '-DTEXT="a  b"' '' '*' 'my file.c' -Imine -ltool)");
    const auto found = std::search(passed.begin(), passed.end(), given.begin(), given.end());
    ASSERT_NE(found, passed.end()) << testing::PrintToString(passed);
    EXPECT_THAT(passed, Contains("-pthread"));
    EXPECT_THAT(Words(found + std::ssize(given), passed.end()),
                IsSupersetOf(Words{include_, "-lfarside"}));
  }
}

TEST_F(Wrappers, AddNoLibraryWhenNothingIsLinked) {
  for (const std::string arguments : {"-c a.c", "-S a.c", "-E a.c", "-MM a.c", "-v", "--version"}) {
    EXPECT_THAT(passed_by("oshcc " + arguments),
                AllOf(Contains(include_), Not(Contains("-lfarside"))))
        << arguments;
  }
}

TEST_F(Wrappers, ShowTheCommandThatTheyWouldRun) {
  const std::string arguments = R"( "it's here.c" '-DX=$y' -o out)";
  Words command = passed_by("oshcc" + arguments);
  command.insert(command.begin(), C_COMPILER);
  EXPECT_EQ(shown_by("oshcc --showme" + arguments), command);
  EXPECT_EQ(shown_by("oshcc" + arguments + " -show"), command);
  EXPECT_THAT(shown_by("oshc++ -show"), IsSupersetOf(Words{include_, "-lfarside"}));
}

TEST_F(Wrappers, ShowOptionsThatAreEnoughForAPlainCompiler) {
  EXPECT_THAT(shown_by("oshcc --showme:compile"), Not(Contains("-lfarside")));
  EXPECT_THAT(shown_by("oshcc --showme:link"), Not(Contains(include_)));
  expect_ring(R"sh(eval "$PLAIN_CC $(oshcc --showme:compile) -c ring.c main.c"
                   eval "$PLAIN_CC ring.o main.o $(oshcc --showme:link)"
                   oshrun -n 2 ./a.out)sh");
}

TEST_F(Wrappers, ReturnTheCompilersStatus) {
  folder_.write("failing", "exit 42");
  EXPECT_EQ(attempt("FARSIDE_CC='sh failing' oshcc main.c").status, 42);
}

TEST_F(Wrappers, NameTheCureForAMissingCompilerOrAnUnknownQuery) {
  const Outcome missing = attempt("FARSIDE_CXX=no-such-compiler oshc++ main.c");
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, AllOf(HasSubstr("no-such-compiler"), HasSubstr("FARSIDE_CXX")));
  const Outcome unknown = attempt("oshcc --showme:colour");
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, AllOf(HasSubstr("colour"), HasSubstr("--showme:link")));
}

TEST_F(Wrappers, BuildProgramsThatNeedNoLibraryPath) {
  expect_ring("oshcc -Wall -Wextra -Werror ring.c main.c && oshrun -n 2 ./a.out");
  expect_ring("cat ring.c main.c | oshc++ -Wall -Wextra -Werror -x c++ - && oshrun -n 2 ./a.out");
}

TEST_F(Wrappers, WorkThroughASymbolicLink) {
  EXPECT_THAT(shown_by(R"(ln -s "$BUILD/bin/oshcc" link && ./link -show)"), Contains(include_));
}

TEST_F(Wrappers, ServeAsTheCompilerUnderAutoconf) {
  folder_.write("configure.ac", R"(AC_INIT([ring], [1])
AC_PROG_CC
AC_CHECK_HEADER([shmem.h], [], [AC_MSG_ERROR([no header])], [/* alone */])
AC_CHECK_FUNC([shmem_init], [], [AC_MSG_ERROR([no library])])
AC_CHECK_FUNC([shmem_no_such_routine], [AC_MSG_ERROR([everything links])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
)");
  folder_.write("Makefile.in", "CC = @CC@\nring: ring.o main.o\n");
  shell("autoconf; ./configure CC=oshcc; make");
  expect_ring("oshrun -n 2 ./ring");
}

TEST_F(Wrappers, ServeAsTheCompilersUnderCMake) {
  folder_.write("ring.cpp", std::string(kRing) + kMain);
  folder_.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(Ring C CXX)
add_executable(in_c ring.c main.c)
add_executable(in_cxx ring.cpp)
)");
  shell(R"(CC=oshcc CXX=oshc++ "$CMAKE" -S . -B out; "$CMAKE" --build out)");
  expect_ring("oshrun -n 2 out/in_c");
  expect_ring("oshrun -n 2 out/in_cxx");
}

TEST_F(Wrappers, BuildASharedObjectThatAPlainProgramCanLink) {
  expect_ring(R"(oshcc -shared -fPIC -Wl,--no-undefined ring.c -o libring.so
                 $PLAIN_CC main.c ./libring.so
                 oshrun -n 2 ./a.out)");
}

TEST_F(Wrappers, AnInstalledTreeWorksAfterMovingToAPathWithASpace) {
  shell(R"("$CMAKE" --install "$BUILD" --prefix "$PWD/first"
           mv first 'new, home'
           'new, home/bin/oshcc' ring.c main.c)");
  expect_ring("'new, home/bin/oshrun' -n 2 ./a.out");
  EXPECT_THAT(shell("ldd a.out"), Contains(HasSubstr("/new, home/lib/libfarside.so")));
  EXPECT_THAT(shown_by("'new, home/bin/oshcc' --showme:compile"),
              Contains(HasSubstr("/new, home/include")));
}

class Loading : public Wrappers {
 protected:
  void SetUp() override {
    Wrappers::SetUp();
    folder_.write("host.c", R"(
#include <dlfcn.h>
#include <stdio.h>
/* Loads each object in turn, calls the function that is named after it, and unloads it. */
int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    void* object = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (!object) return fputs(dlerror(), stderr), 2;
    if (((int (*)(void))dlsym(object, argv[i + 1]))() != 0 || dlclose(object) != 0) return 3;
  }
  return 0;
}
)");
  }
};

TEST_F(Loading, AProgramThatDidNotLinkTheLibraryCanDlopenIt) {
  expect_ring(R"(oshcc -shared -fPIC ring.c -o ring.so
                 $PLAIN_CC host.c -ldl
                 oshrun -n 2 ./a.out ./ring.so ring)");
}

TEST_F(Loading, TwoSharedObjectsShareOneState) {
  folder_.write("start.c", "#include <shmem.h>\nint start(void) { shmem_init(); return 0; }\n");
  folder_.write("finish.c", R"(
#include <shmem.h>
#include <stdio.h>
int finish(void) {
  printf("%d of %d\n", shmem_my_pe(), shmem_n_pes());
  shmem_finalize();
  return 0;
}
)");
  folder_.write("both.c",
                "int start(void), finish(void);\n"
                "int main(void) { start(); return finish(); }\n");
  shell(R"(for name in start finish; do oshcc -shared -fPIC $name.c -o $name.so; done
           $PLAIN_CC both.c ./start.so ./finish.so -o linked
           $PLAIN_CC host.c -ldl -o host)");
  for (const std::string program : {"./linked", "./host ./start.so start ./finish.so finish"}) {
    EXPECT_THAT(shell("oshrun -n 2 " + program), UnorderedElementsAre("0 of 2", "1 of 2"));
  }
}

TEST_F(Loading, APreloadedLibraryServesAProgramThatDidNotLinkIt) {
  // AddressSanitizer's run time, where the program has one, must precede all that is preloaded.
  // The link gives the library a path without spaces, which LD_PRELOAD cannot hold.
  expect_ring(R"sh($PLAIN_CC -I"$BUILD/include" -shared -fPIC ring.c -o ring.so
                   $PLAIN_CC host.c -ldl
                   ln -s "$BUILD/lib/libfarside.so" preloaded.so
                   first=$(ldd a.out | awk '/libasan/ { print $3 }')
                   oshrun -n 2 env LD_PRELOAD="$first ./preloaded.so" ./a.out ./ring.so ring)sh");
}

TEST_F(Loading, PreloadingLeavesAProgramThatNeverCallsTheLibraryAlone) {
  folder_.write("other.c", "#include <stdio.h>\nint main(void) { return puts(\"alone\") < 0; }\n");
  EXPECT_THAT(shell(R"sh($PLAIN_CC other.c
                         ln -s "$BUILD/lib/libfarside.so" preloaded.so
                         first=$(ldd a.out | awk '/libasan/ { print $3 }')
                         LD_PRELOAD="$first ./preloaded.so" ./a.out 2>&1)sh"),
              ElementsAre("alone"));
}

}  // namespace
}  // namespace farside::test
