// What the command line asks for.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/oshrun/engines.hpp"
#include "tools/oshrun/hosts.hpp"
#include "tools/oshrun/placement.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// Of a job that oshrun starts itself.
inline constexpr int kMaxPes = 4096;

struct Options {
  std::optional<int> pes;  ///< Always set if there are hosts.
  HostList hosts;
  std::optional<Launcher> launcher;
  std::vector<std::pair<std::string, std::string>> variables;  ///< A later one wins.
  BindTo bind_to = BindTo::kShare;
  bool report_bindings = false;
  bool tag_output = false;
  std::optional<Seconds> timeout;
  std::optional<std::string> profile_page;  ///< Empty for the usual name.
  std::vector<std::string> command;
};

[[noreturn]] void refuse_pe_count(const std::string& text);

/// Gives nothing once it has printed the help or the version. Throws a Refusal for a mistake.
std::optional<Options> parse_options(std::vector<std::string> words);

}  // namespace farside::oshrun
