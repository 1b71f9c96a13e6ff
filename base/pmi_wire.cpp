#include "base/pmi_wire.hpp"

#include "base/text.hpp"

namespace farside::pmi {

std::optional<std::string_view> field(std::string_view line, std::string_view name) {
  for (const std::string_view word : split(line, ' ')) {
    if (word.size() > name.size() && word.starts_with(name) && word[name.size()] == '=') {
      return word.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

std::string make_line(std::string_view command, std::initializer_list<Field> fields) {
  std::string line = "cmd=";
  line += command;
  for (const auto& [name, value] : fields) line.append(" ").append(name).append("=").append(value);
  return line + '\n';
}

}  // namespace farside::pmi
