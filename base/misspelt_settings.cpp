#include "base/misspelt_settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/spelling.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

constexpr std::string_view kPrefix = "FARSIDE_";

/// The compiler wrappers' and the library's own, and then what a site's module file sets.
constexpr std::array<std::string_view, 9> kOtherVariables{
    "CC", "CXX", "FC", "PARENT_PE", "PROFILE_FOLDER", "ROOT", "HOME", "DIR", "VERSION"};

bool is_known(std::string_view variable) {
  const Setting* setting = find_setting(lower_case(variable.substr(kPrefix.size())));
  return (setting && setting->variable() == variable) ||
         std::find(kOtherVariables.begin(), kOtherVariables.end(),
                   variable.substr(kPrefix.size())) != kOtherVariables.end();
}

}  // namespace

const Setting& nearest_setting(std::string_view name) {
  std::vector<std::string> names;
  for (const Setting& setting : all_settings()) names.emplace_back(setting.name);
  return *find_setting(nearest_name(lower_case(name), names));
}

void warn_of_unknown_variables(const char* routine) {
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with(kPrefix)) continue;
    const std::string variable(text.substr(0, text.find('=')));
    if (is_known(variable)) continue;
    warn(routine,
         "warning: %s is no setting, and is ignored.\nThe nearest is %s; oshinfo --all lists them.",
         variable.c_str(), nearest_setting(variable.substr(kPrefix.size())).variable().c_str());
  }
}

}  // namespace farside
