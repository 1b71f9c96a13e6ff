#include "base/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <mutex>
#include <type_traits>
#include <utility>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

constexpr std::array kTable{
#define SETTING(name, kind_of_value, default_text, other_variables, help) \
  Setting{#name,                                                          \
          default_text,                                                   \
          other_variables,                                                \
          help,                                                           \
          kind::kind_of_value::kCure,                                     \
          std::is_same_v<kind::kind_of_value, kind::Flag>,                \
          [](std::string_view text, Settings& settings) {                 \
            return kind::kind_of_value::read(text, settings.name);        \
          }},
#include "base/settings.def"
#undef SETTING
};

struct Assignment {
  std::string variable;
  std::string text;
};

constinit std::mutex overrides_mutex;

/// With no destructor, since exit handlers may still start the library.
std::string*& override_of(const Setting& setting) {
  static std::array<std::string*, kTable.size()> overrides{};
  return overrides[static_cast<std::size_t>(&setting - kTable.data())];
}

/// The first of the setting's variables that is set. One that is empty counts as unset.
std::optional<Assignment> assignment_of(const Setting& setting) {
  if (const std::lock_guard lock(overrides_mutex); const std::string* text = override_of(setting)) {
    return Assignment{"MPI_T", *text};
  }
  const std::string own = setting.variable();
  if (const char* text = std::getenv(own.c_str()); text && !trim(text).empty()) {
    return Assignment{own, text};
  }
  for (const std::string_view other : split(setting.other_variables, ' ')) {
    const std::string variable(other);
    const char* text = std::getenv(variable.c_str());
    if (!text) continue;
    // The specification's switches are on whatever their value.
    if (setting.is_flag) return Assignment{variable, "1"};
    if (!trim(text).empty()) return Assignment{variable, text};
  }
  return std::nullopt;
}

std::string wrapped(std::string_view paragraph) {
  constexpr std::size_t kWidth = 92;
  std::string text;
  std::string line;
  for (const std::string_view word : split(paragraph, ' ')) {
    if (line.size() + word.size() >= kWidth) text += "     " + std::exchange(line, {}) + '\n';
    line.append(" ").append(word);
  }
  return text + "     " + line + '\n';
}

}  // namespace

bool kind::Flag::read(std::string_view text, Value& value) {
  const std::string word = lower_case(trim(text));
  value = is_one_of(word, {"1", "on", "yes", "true"});
  return value || is_one_of(word, {"0", "off", "no", "false"});
}

bool kind::OptionalFlag::read(std::string_view text, Value& value) {
  value.reset();
  return lower_case(trim(text)) == "auto" || Flag::read(text, value.emplace());
}

bool kind::OptionalSize::read(std::string_view text, Value& value) {
  value = parse_size(text);
  return value || trim(text).empty();
}

bool kind::Size::read(std::string_view text, Value& value) {
  const auto size = parse_size(text);
  value = size.value_or(0);
  return size.has_value();
}

bool kind::Count::read(std::string_view text, Value& value) {
  const std::int64_t number = parse_integer(text).value_or(-1);
  value = static_cast<Value>(number);
  return number >= 0 && number <= 1'000'000;
}

bool kind::Text::read(std::string_view text, Value& value) {
  value = trim(text);
  return true;
}

bool kind::Atomics::read(std::string_view text, Value& value) {
  const std::string word = lower_case(trim(text));
  value = word == "nic" ? Value::nic : word == "cpu" ? Value::cpu : Value::automatic;
  return is_one_of(word, {"auto", "nic", "cpu"});
}

bool kind::Checks::read(std::string_view text, Value& value) {
  bool is_on = false;
  const bool is_switch = Flag::read(text, is_on);
  value = !is_switch ? Value::full : is_on ? Value::on : Value::off;
  return is_switch || lower_case(trim(text)) == "full";
}

bool kind::Races::read(std::string_view text, Value& value) {
  const std::string word = lower_case(trim(text));
  bool is_on = true;
  const bool is_switch = Flag::read(text, is_on);
  value = word == "all" ? Value::all : is_switch && !is_on ? Value::off : Value::first;
  return is_switch || is_one_of(word, {"first", "all"});
}

bool kind::Transports::read(std::string_view text, Value& value) {
  const auto words = split(text, ',');
  value = {};
  if (words.size() == 1 && lower_case(words.front()) == "auto") return true;
  value.automatic = value.shared_memory = false;
  for (const std::string_view typed : words) {
    const std::string word = typed.starts_with('/') ? std::string(typed) : lower_case(typed);
    const bool is_network =
        word.starts_with('/') || is_one_of(word, {"verbs", "udapl", "ucx", "ofi", "unruly"});
    if (word == "shm") {
      value.shared_memory = true;
    } else if (is_network && value.network.empty()) {
      value.network = word;
    } else {
      return false;
    }
  }
  return !words.empty();
}

Settings Settings::defaults() {
  Settings settings;
  for (const Setting& setting : kTable) setting.read(setting.default_text, settings);
  return settings;
}

Settings Settings::from_environment(const char* routine) {
  Settings settings = defaults();
  for (const Setting& setting : kTable) {
    const auto given = assignment_of(setting);
    if (given && !setting.read(given->text, settings)) {
      fatal(routine, "%s has the malformed value '%s'.\n%s.", given->variable.c_str(),
            given->text.c_str(), setting.cure);
    }
  }
  return settings;
}

std::string Setting::variable() const {
  std::string text = "FARSIDE_";
  for (const char c : name) text += static_cast<char>(std::toupper(c));
  return text;
}

bool Setting::accepts(std::string_view text) const {
  Settings scratch;
  return read(text, scratch);
}

std::string Setting::present_text() const {
  const auto given = assignment_of(*this);
  return given ? given->text : std::string(default_text);
}

void Setting::override_with(std::string text) const {
  const std::lock_guard lock(overrides_mutex);
  delete std::exchange(override_of(*this), new std::string(std::move(text)));
}

std::span<const Setting> all_settings() { return kTable; }

const Setting* find_setting(std::string_view name) {
  const auto* found = std::find_if(kTable.begin(), kTable.end(),
                                   [&](const Setting& setting) { return setting.name == name; });
  return found == kTable.end() ? nullptr : found;
}

std::string describe_settings() {
  std::string text;
  for (const Setting& setting : kTable) {
    const auto given = assignment_of(setting);
    const std::string_view value = given ? given->text : setting.default_text;
    text.append("  ").append(setting.name).append(" = ").append(value.empty() ? "unset" : value);
    text += given ? " (from " + given->variable + ")\n" : " (default)\n";
    text += wrapped(setting.help);
    text += wrapped("Set by: " + setting.variable() + ' ' + std::string(setting.other_variables));
  }
  return text;
}

}  // namespace farside
