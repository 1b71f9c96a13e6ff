#include "tools/oshrun/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "tools/profiler/record.hpp"

namespace farside::oshrun {

void prepare_environment(const Options& options) {
  // An outer launcher's variables would send the PEs to the wrong process manager.
  for (const std::string& name : variable_names()) {
    if (name.starts_with("PMI_") || (name.starts_with("PMIX_") && !name.starts_with("PMIX_MCA_"))) {
      ::unsetenv(name.c_str());
    }
  }
  ::unsetenv(profiler::kFolderVariable);
  for (const auto& [name, value] : options.variables) ::setenv(name.c_str(), value.c_str(), 1);
}

Words variable_names() {
  Words names;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

bool checks_fully() {
  CheckLevel level{};
  return kind::Checks::read(find_setting("check")->present_text(), level) &&
         level == CheckLevel::full;
}

/// The variable has a count for each level of nesting. The outermost sets the team's size.
int threads_of_a_pe() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const auto levels = split(text ? text : "", ',');
  const std::int64_t count = levels.empty() ? 1 : parse_integer(levels.front()).value_or(1);
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, 1 << 20));
}

}  // namespace farside::oshrun
