// Where the executable's variables lie, read from its ELF program headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "memheap/segments.hpp"

namespace farside {

struct Executable {
  /// Whole pages with one protection.
  struct Piece {
    Span pages;
    std::size_t initialised_bytes;  ///< The pages after these are zero until they are touched.
    int protection;
  };

  static Executable inspect();

  bool is_constant(const void* address, std::size_t bytes) const;

  std::byte* load_address = nullptr;
  /// From the first writable page to the last. With -mcmodel=medium, constants lie in between.
  Span variables;
  std::vector<Piece> pieces;  ///< The mapped parts of `variables`.
  std::vector<Span> constants;
  /// Equal in processes that run the same file.
  std::uint64_t fingerprint = 0;
  /// True in a static link that did not set libc's own variables apart.
  bool variables_include_libc = false;
};

}  // namespace farside
