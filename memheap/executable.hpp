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

  /// What another PE must know, to map this one's globals and to tell whether they match its own.
  struct Summary {
    std::uint64_t fingerprint;
    std::size_t relocated_bytes;
    std::size_t variable_bytes;
  };

  static Executable inspect();

  Summary summary() const { return {fingerprint, relocated.bytes, variables.bytes}; }

  bool is_constant(const void* address, std::size_t bytes) const;

  std::byte* load_address = nullptr;
  /// From the first writable page to the last. With -mcmodel=medium, constants lie in between.
  Span variables;
  std::vector<Piece> pieces;  ///< The mapped parts of `variables`.
  std::vector<Span> constants;
  Span relocated;  ///< The pages that the loader makes read-only after it has filled in addresses.
  /// Equal in processes that run the same file.
  std::uint64_t fingerprint = 0;
  /// True in a static link that did not set libc's own variables apart.
  bool variables_include_libc = false;
};

}  // namespace farside
