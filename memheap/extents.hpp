// What is known of the size of a PE's private objects: blocks of the allocators, and what the
// compiler has said of a call's arguments.
#pragma once

#include <array>
#include <optional>

#include "base/export.hpp"
#include "memheap/segments.hpp"

namespace farside {

/// The caller sees to it that `forget_allocation` comes before the block is freed.
FARSIDE_CORE_API void note_allocation(void* base, std::size_t bytes) noexcept;
/// For any pointer, from within `free` too. Returns the block's size, or 0 if it was not noted.
FARSIDE_CORE_API std::size_t forget_allocation(const void* base) noexcept;
FARSIDE_CORE_API std::optional<Span> allocation_at(const void* address) noexcept;

/// A pointer that a macro of mpi.h has seen on its way into a call.
struct SeenPointer {
  static constexpr std::size_t kUnknown = SIZE_MAX;

  const void* address = nullptr;
  std::size_t bytes_left = kUnknown;  ///< Up to the end of its object.
  /// The size of the integers that it points to, or minus that of the reals. Otherwise 0.
  int element = 0;
};

/// This thread's, the latest first. No call has more buffers.
FARSIDE_CORE_API std::array<SeenPointer, 3>& seen_pointers() noexcept;

}  // namespace farside
