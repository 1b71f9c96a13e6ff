// A tool sees each of the program's calls once, and none of the library's own.
#include "tests/legacy/builder.hpp"

namespace farside::test {
namespace {

void expect_calls(const Words& command, const Words& calls) {
  const Outcome outcome = run_job(2, command);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(lines_of(outcome.out).size(), 2U) << outcome;
  EXPECT_EQ(lines_of(outcome.err), calls);
}

void expect_c_calls(const Words& command) {
  expect_calls(command, {"start_pes", "shmem_long_p", "shmem_barrier_all"});
}

std::string shared_tool() {
  return build({tool("oshcc"), "-shared", "-fPIC", source("programs/tool.c")}, "libtool.so");
}

class Tool : public InLinkMode {
 protected:
  static std::string tool_object() {
    Words options = GetParam().options;
    // Clang warns of options for the linker when it only compiles.
    std::erase_if(options, [](const std::string& option) {
      return option.starts_with("-static") || option.ends_with("-pie");
    });
    return build(Words{tool("oshcc"), "-c", source("programs/tool.c")} + options, "tool.o");
  }

  static std::string c_program_with(const Words& inputs) {
    return build(Words{tool("oshcc"), "-std=c89", source("programs/old_code.c")} +
                 GetParam().options + inputs);
  }
};
class SharedTool : public Tool {};
class PreloadedTool : public Tool {};
class FortranTool : public Tool {};

INSTANTIATE_TEST_SUITE_P(, Tool, testing::ValuesIn(all_link_modes()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, SharedTool,
                         testing::ValuesIn(link_modes_with({Linkage::shared, Linkage::archive})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, PreloadedTool, testing::ValuesIn(link_modes_with({Linkage::shared})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, FortranTool, testing::ValuesIn(basic_link_modes()),
                         testing::PrintToStringParamName());

TEST_P(Tool, SeesTheProgramsCallsFromAnObject) {
  expect_c_calls({c_program_with({tool_object()})});
}

TEST_P(Tool, SeesTheProgramsCallsFromAnArchive) {
  const ScratchFolder folder;
  ASSERT_EQ(run({"ar", "rcs", folder.path("libtool.a"), tool_object()}).status, 0);
  expect_c_calls({c_program_with({"-L" + folder.path(), "-ltool"})});
}

TEST_P(SharedTool, SeesTheProgramsCalls) { expect_c_calls({c_program_with({shared_tool()})}); }

TEST_P(PreloadedTool, SeesTheProgramsCalls) {
  const std::string program = c_program_with({});
  expect_c_calls(preloading(shared_tool(), program) + Words{program});
}

TEST_P(FortranTool, SeesACallUnderItsFortranNameOnly) {
  const Words command{tool("oshfort"), "-w", source("programs/old_code.f"), tool_object()};
  expect_calls({build(command + GetParam().options)}, {"shmem_barrier_all_"});
}

}  // namespace
}  // namespace farside::test
