// Cuts the command line, and the files that it names, into each part's options and command.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// How many values the option of that name takes, or nothing if there is none.
using Arity = std::function<std::optional<int>(const std::string& name)>;

struct Option {
  std::string name;  ///< A long one has two dashes.
  Words values;
};

struct Clause {
  std::vector<Option> options;
  Words command;
};

/// `names` has commas between them.
bool is_among(std::string_view name, std::string_view names);

/// There is at least one. Throws a Refusal.
std::vector<Clause> cut_into_clauses(const Words& words, const Arity& arity);

}  // namespace farside::oshrun
