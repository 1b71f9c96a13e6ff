// The names and extents of the executable's variables, from its symbol table.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/export.hpp"
#include "memheap/segments.hpp"

namespace farside {

struct FARSIDE_CORE_API Variable {
  /// As in the program's source.
  std::string name() const;

  Span memory;
  std::string_view symbol;
};

/// Nothing in a stripped executable. The first call reads the table.
FARSIDE_CORE_API std::optional<Variable> variable_at(const void* address);

}  // namespace farside
