// Copies to and from memory that another PE may be polling.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/export.hpp"

namespace farside {

template <std::size_t Bytes>
struct WordOfSize;
template <>
struct WordOfSize<1> {
  using Type = std::uint8_t;
};
template <>
struct WordOfSize<2> {
  using Type = std::uint16_t;
};
template <>
struct WordOfSize<4> {
  using Type = std::uint32_t;
};
template <>
struct WordOfSize<8> {
  using Type = std::uint64_t;
};

template <class T>
using WordFor = typename WordOfSize<sizeof(T)>::Type;

/// One load and one store, so that an aligned word is never torn.
template <std::size_t Bytes>
[[gnu::always_inline]] inline void copy_word(void* dest, const void* source) {
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    typename WordOfSize<Bytes>::Type word;
  };
  static_cast<volatile Unaligned*>(dest)->word =
      static_cast<const volatile Unaligned*>(source)->word;
}

/// The C library copies up to this much with vectors, and more with `rep movsb`.
inline constexpr std::size_t kMostVectorBytes = 2048;

/// It goes upwards, so `dest` may overlap `source` only from below.
/// It is in the header for the components, which do not link the core.
[[gnu::noinline]] inline void copy_with_vectors(void* dest, const void* source,
                                                std::size_t bytes) noexcept {
  for (std::size_t done = 0; done < bytes; done += kMostVectorBytes) {
    std::memmove(static_cast<std::byte*>(dest) + done, static_cast<const std::byte*>(source) + done,
                 std::min(kMostVectorBytes, bytes - done));
  }
}

/// `memmove`, for data that may be long. On AMD's Zen 3, `rep movsb` is twenty times slower if
/// `dest` lies a few bytes further into its page than `source` does. So it is from an aligned
/// buffer to a long one from malloc.
inline void copy_block(void* dest, const void* source, std::size_t bytes) {
  const auto lead =
      reinterpret_cast<std::uintptr_t>(dest) - reinterpret_cast<std::uintptr_t>(source);
  if (bytes > kMostVectorBytes && (lead - 1) % 4096 < 63 && lead >= bytes) [[unlikely]] {
    return copy_with_vectors(dest, source, bytes);
  }
  std::memmove(dest, source, bytes);
}

/// Short copies go word by word. memcpy would overlap its stores, and so could undo the reset of a
/// flag that the target had already seen.
[[gnu::always_inline]] inline void copy_bytes(void* dest, const void* source, std::size_t bytes) {
  constexpr std::size_t kShort = 64;
  if (bytes == 8) return copy_word<8>(dest, source);
  if (bytes > kShort) return copy_block(dest, source, bytes);
  auto* to = static_cast<std::byte*>(dest);
  const auto* from = static_cast<const std::byte*>(source);
  std::size_t done = 0;
  for (; done + 8 <= bytes; done += 8) copy_word<8>(to + done, from + done);
  if (bytes & 4) {
    copy_word<4>(to + done, from + done);
    done += 4;
  }
  if (bytes & 2) {
    copy_word<2>(to + done, from + done);
    done += 2;
  }
  if (bytes & 1) copy_word<1>(to + done, from + done);
}

/// Equal blocks at equal distances. All figures are in bytes, and a stride may be negative.
struct Strided {
  std::size_t block_bytes;
  std::size_t blocks;
  std::ptrdiff_t dest_stride;
  std::ptrdiff_t source_stride;
};

FARSIDE_CORE_API void copy_strided(void* dest, const void* source, const Strided& shape) noexcept;

}  // namespace farside
