// Addresses of some PE, which need not be this one.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "base/function_ref.hpp"

namespace farside::races {

struct Range;
using RangeVisitor = FunctionRef<void(Range)>;
/// Gives the visitor each range of a buffer that may lie scattered. A `Range` is one too.
using Ranges = FunctionRef<void(RangeVisitor)>;

struct Range {
  static Range of(const void* base, std::size_t bytes) {
    return {reinterpret_cast<std::uintptr_t>(base), bytes};
  }

  bool contains(std::uintptr_t address) const { return address - first < bytes; }
  void operator()(RangeVisitor visit) const { visit(*this); }
  auto operator<=>(const Range&) const = default;

  std::uintptr_t first = 0;
  std::size_t bytes = 0;
};

}  // namespace farside::races
