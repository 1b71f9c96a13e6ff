// What the command line asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/oshrun/engines.hpp"
#include "tools/oshrun/layout.hpp"
#include "tools/oshrun/part.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// Of a job that oshrun starts itself.
inline constexpr int kMaxPes = 4096;

struct Options {
  std::vector<Part> parts;
  std::optional<int> pes;  ///< Of all parts. Empty if that depends on the machine.
  Layout layout;           ///< Empty if no host is named.
  Mapping mapping;
  std::optional<Launcher> launcher;
  Variables variables;  ///< Of all parts.
  bool report_bindings = false;
  std::string tag;  ///< A pattern that starts each line of output.
  Redirection redirection;
  std::optional<Seconds> timeout;
  std::optional<std::string> profile_page;  ///< Empty for the usual name.
  bool shuffles = false;
  std::optional<std::uint32_t> shuffle_seed;
};

inline constexpr const char* kUsualTag = "[%r] ";

[[noreturn]] void refuse_pe_count(const std::string& text);

/// Gives nothing once it has printed the help or the version. Throws a Refusal for a mistake.
std::optional<Options> parse_options(const Words& words);

}  // namespace farside::oshrun
