#include "tests/legacy/builder.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

namespace farside::test {
namespace {

constexpr bool kSanitized = sizeof SANITIZERS > 1;

std::vector<LinkMode> possible(std::vector<LinkMode> modes) {
  std::erase_if(modes, [](const LinkMode& mode) {
    return kSanitized && mode.linkage == Linkage::fully_static;
  });
  return modes;
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::ostream& operator<<(std::ostream& stream, const LinkMode& mode) { return stream << mode.name; }

std::vector<LinkMode> basic_link_modes() {
  return possible({{"shared", Linkage::shared, {}},
                   {"static_farside", Linkage::archive, {"-static-farside"}},
                   {"static", Linkage::fully_static, {"-static"}}});
}

std::vector<LinkMode> all_link_modes() {
  std::vector<LinkMode> modes = basic_link_modes();
  for (const auto& [name, linkage, options] : basic_link_modes()) {
    modes.push_back({name + "_lto", linkage, options + Words{"-O2", "-flto"}});
#ifdef __x86_64__
    modes.push_back({name + "_medium_model", linkage, options + Words{"-mcmodel=medium"}});
#endif
  }
  modes.push_back({"pie", Linkage::shared, {"-O2", "-fPIE", "-pie"}});
  modes.push_back({"no_pie", Linkage::shared, {"-O2", "-fno-PIE", "-no-pie"}});
  modes.push_back({"static_pie", Linkage::fully_static, {"-fPIE", "-static-pie"}});
  return possible(modes);
}

std::vector<LinkMode> link_modes_with(std::initializer_list<Linkage> linkages) {
  std::vector<LinkMode> modes = all_link_modes();
  std::erase_if(modes, [&](const LinkMode& mode) {
    return std::find(linkages.begin(), linkages.end(), mode.linkage) == linkages.end();
  });
  return modes;
}

std::string source(const std::string& name) { return FARSIDE_SOURCE_DIR "/tests/legacy/" + name; }

std::string build(const Words& command, const std::string& output) {
  static const ScratchFolder scratch;
  static std::map<Words, std::string> built;
  static int folders = 0;
  if (const auto found = built.find(command); found != built.end()) return found->second;

  // A folder of its own, since gfortran leaves module files where it runs.
  const std::string folder = std::to_string(folders++);
  const std::string path = scratch.write(folder + "/" + output, "");
  const Outcome outcome =
      run(Words{"env", "-C", scratch.path(folder)} + command + Words{"-o", path});
  if (outcome.status != 0 || !outcome.err.empty()) {
    throw std::runtime_error(testing::PrintToString(command) + "\n" + outcome.err);
  }
  return built[command] = path;
}

Words plain(const std::string& compiler) {
  return kSanitized ? Words{compiler, "-fsanitize=" SANITIZERS} : Words{compiler};
}

Words preloading(const std::string& library, const std::string& program) {
  // AddressSanitizer's run time must precede all that is preloaded.
  const Outcome first =
      run({"sh", "-c", R"(ldd "$0" | awk '/libasan/ { printf "%s ", $3 }')", program});
  return {"env", "LD_PRELOAD=" + first.out + library};
}

void expect_job(const Outcome& outcome, int status, Words lines) {
  Words printed = lines_of(outcome.out);
  std::sort(printed.begin(), printed.end());
  std::sort(lines.begin(), lines.end());
  EXPECT_EQ(outcome.status, status) << outcome;
  EXPECT_EQ(printed, lines) << outcome;
  if (status == 0) {
    EXPECT_EQ(outcome.err, "");
  }
}

}  // namespace farside::test
