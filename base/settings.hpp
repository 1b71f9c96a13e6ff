// Typed settings, made from the one table in settings.def.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/export.hpp"

namespace farside {

struct TransportChoice {
  bool automatic = true;
  bool shared_memory = true;
  std::string network;  ///< A component's name, a module's path, or empty for none.
};

enum class CheckLevel : std::uint8_t { off, on, full };

enum class RaceReports : std::uint8_t { off, first, all };

enum class AtomicsChoice : std::uint8_t { automatic, nic, cpu };

/// A kind of value says what it holds, how to read one, and what to type after a mistake.
namespace kind {

struct Flag {
  using Value = bool;
  static constexpr const char* kCure = "Use 1 or 0";
  static bool read(std::string_view text, Value& value);
};

struct OptionalFlag {
  using Value = std::optional<bool>;
  static constexpr const char* kCure = "Use auto, 1 or 0";
  static bool read(std::string_view text, Value& value);
};

struct OptionalSize {
  using Value = std::optional<std::size_t>;
  static constexpr const char* kCure =
      "Use a number of bytes with an optional k, m, g or t, such as 512m or 1.5g";
  static bool read(std::string_view text, Value& value);
};

struct Size {
  using Value = std::size_t;
  static constexpr const char* kCure = OptionalSize::kCure;
  static bool read(std::string_view text, Value& value);
};

struct Count {
  using Value = unsigned;
  static constexpr const char* kCure = "Use a whole number from 0 to 1000000";
  static bool read(std::string_view text, Value& value);
};

struct Text {
  using Value = std::string;
  static constexpr const char* kCure = "Use a name that oshinfo shows";
  static bool read(std::string_view text, Value& value);
};

struct Atomics {
  using Value = AtomicsChoice;
  static constexpr const char* kCure = "Use auto, nic or cpu";
  static bool read(std::string_view text, Value& value);
};

struct Checks {
  using Value = CheckLevel;
  static constexpr const char* kCure = "Use on, off or full";
  static bool read(std::string_view text, Value& value);
};

struct Races {
  using Value = RaceReports;
  static constexpr const char* kCure = "Use first, all or off";
  static bool read(std::string_view text, Value& value);
};

struct Transports {
  using Value = TransportChoice;
  static constexpr const char* kCure =
      "Use auto, shm, verbs, udapl, ucx or ofi, or shm with one of the others, such as shm,verbs";
  static bool read(std::string_view text, Value& value);
};

}  // namespace kind

struct FARSIDE_CORE_API Settings {
#define SETTING(name, kind_of_value, ...) kind::kind_of_value::Value name{};
#include "base/settings.def"
#undef SETTING

  static Settings defaults();

  /// A malformed value ends the job, with a message from `routine`.
  static Settings from_environment(const char* routine);
};

/// One row of the table.
struct FARSIDE_CORE_API Setting {
  std::string_view name;
  std::string_view default_text;
  std::string_view other_variables;  ///< Separated by spaces.
  std::string_view help;
  const char* cure;  ///< What to type in place of a malformed value.
  bool is_flag;
  bool (*read)(std::string_view text, Settings& settings);

  /// FARSIDE_ and the name in capitals.
  std::string variable() const;
  bool accepts(std::string_view text) const;

  /// The value as it was typed, or the default.
  std::string present_text() const;
  /// Takes the place of the variables from now on.
  void override_with(std::string text) const;
};

FARSIDE_CORE_API std::span<const Setting> all_settings();

/// Null if there is none of that name.
const Setting* find_setting(std::string_view name);

/// Every setting with its variables, its present value and its help.
std::string describe_settings();

}  // namespace farside
