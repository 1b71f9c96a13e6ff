// Tells whether the program has changed or freed a buffer that an operation still owns.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/export.hpp"
#include "memheap/segments.hpp"

namespace farside {

/// A scattered buffer's follows by giving each part the digest of those before it.
FARSIDE_CORE_API std::uint64_t digest_of(const void* source, std::size_t bytes,
                                         std::uint64_t before = 0);

/// Freeing a long array unmaps it. Asking takes a system call, so the last answer is kept.
class FARSIDE_CORE_API MappedPages {
 public:
  bool hold(const void* source, std::size_t bytes);

 private:
  Span known_;
};

}  // namespace farside
