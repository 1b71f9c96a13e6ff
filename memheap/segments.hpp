// Symmetric addresses: a segment and an offset, which mean the same object on every PE.
#pragma once

#include <cstddef>
#include <cstdint>

namespace farside {

enum class Segment : std::uint8_t {
  heap,
  globals,    ///< The executable's writable data.
  control,    ///< The library's own objects; see `control_area`.
  constants,  ///< The executable's read-only data that is alike everywhere. A PE reads its own.
  exposed,    ///< Private memory that one PE lets others reach. The offsets are that PE's alone.
  relocated,  ///< The executable's constants that hold addresses, which differ from PE to PE.
};

constexpr bool is_read_only(Segment segment) {
  return segment == Segment::constants || segment == Segment::relocated;
}

/// One word, so that it travels as one.
struct SymmetricAddress {
  std::uint64_t offset : 56;
  Segment segment : 8;

  SymmetricAddress() = default;
  constexpr SymmetricAddress(Segment in, std::uint64_t at) : offset(at), segment(in) {}

  /// `bytes` wraps, so that it may stand for a negative step.
  SymmetricAddress operator+(std::size_t bytes) const { return {segment, offset + bytes}; }
};
static_assert(sizeof(SymmetricAddress) == sizeof(std::uint64_t));

/// A range of this process's addresses.
struct Span {
  std::byte* base = nullptr;
  std::size_t bytes = 0;

  std::byte* end() const { return base + bytes; }
  std::size_t offset_of(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base);
  }
  bool contains(const void* address, std::size_t length = 1) const {
    return offset_of(address) < bytes && length <= bytes - offset_of(address);
  }
  /// Null unless all of `length` at `offset` lie in it.
  std::byte* find(std::size_t offset, std::size_t length) const {
    return offset < bytes && length <= bytes - offset ? base + offset : nullptr;
  }
};

/// The parts of the control segment. Pages that are never used cost only address space.
namespace control_area {

struct Part {
  std::size_t offset;
  std::size_t bytes;
};

inline constexpr Part kInbox{0, 2 << 20};
inline constexpr Part kLockSeats{2 << 20, 1 << 20};
inline constexpr Part kGroupBoards{3 << 20, 5 << 20};
inline constexpr Part kScratch{8 << 20, 1 << 20};
inline constexpr Part kPipes{9 << 20, 5 << 20};
inline constexpr std::size_t kBytes = kPipes.offset + kPipes.bytes;

}  // namespace control_area
}  // namespace farside
