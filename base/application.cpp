#include "base/application.hpp"

#include <cctype>
#include <cstdlib>

#include "base/launcher_signs.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

constinit std::optional<int> number;
constinit bool has_inherited_variables = false;

}  // namespace

void note_application(const LauncherConnection& connection) {
  const char* mark = std::getenv(kOshrunsMark);
  has_inherited_variables =
      mark && mark != oshruns_mark(connection.manager->rank(), connection.manager->size());
  number = connection.application;
  if (!mark || has_inherited_variables) return;
  // To a launcher that oshrun has handed the job to, all of it is one application.
  const char* given = value_from_oshrun("appnum");
  number = static_cast<int>(parse_integer(given ? given : "").value_or(number.value_or(0)));
}

std::optional<int>& application_number() { return number; }

std::string variable_for_key(std::string_view key) {
  std::string variable = "OSHRUN_";
  for (const unsigned char c : key) variable += static_cast<char>(std::toupper(c));
  return variable;
}

const char* value_from_oshrun(std::string_view key) {
  return has_inherited_variables ? nullptr : std::getenv(variable_for_key(key).c_str());
}

}  // namespace farside
