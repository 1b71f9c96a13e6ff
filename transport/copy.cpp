#include "transport/copy.hpp"

namespace farside {
namespace {

template <class CopyOne>
void for_each_block(void* dest, const void* source, const Strided& shape, CopyOne copy_one) {
  // By value: a store through `dest` could otherwise change them, for all the compiler knows.
  const auto [block_bytes, blocks, dest_stride, source_stride] = shape;
  auto* to = static_cast<std::byte*>(dest);
  const auto* from = static_cast<const std::byte*>(source);
#pragma GCC unroll 4
  for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(blocks); ++i) {
    copy_one(to + i * dest_stride, from + i * source_stride);
  }
}

template <std::size_t Bytes>
void copy_words(void* dest, const void* source, const Strided& shape) {
  for_each_block(dest, source, shape,
                 [](void* to, const void* from) { copy_word<Bytes>(to, from); });
}

}  // namespace

void copy_strided(void* dest, const void* source, const Strided& shape) noexcept {
  const std::size_t bytes = shape.block_bytes;
  if (shape.dest_stride == static_cast<std::ptrdiff_t>(bytes) &&
      shape.source_stride == shape.dest_stride) {
    return copy_bytes(dest, source, bytes * shape.blocks);
  }
  switch (bytes) {
    case 1: return copy_words<1>(dest, source, shape);
    case 2: return copy_words<2>(dest, source, shape);
    case 4: return copy_words<4>(dest, source, shape);
    case 8: return copy_words<8>(dest, source, shape);
    default:
      return for_each_block(dest, source, shape,
                            [bytes](void* to, const void* from) { copy_bytes(to, from, bytes); });
  }
}

}  // namespace farside
