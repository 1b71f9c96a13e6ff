#include "shmem/module/descriptors.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "base/diagnostics.hpp"

namespace farside::shmem::fortran {
namespace {

constexpr std::int16_t kCPointer = 7;  // CFI_type_cptr
constexpr std::size_t kUnknown = SIZE_MAX;

struct Layout {
  std::size_t bytes;
  bool has_gaps;
};

Layout layout_of(const Descriptor& array) {
  if (!array.base) return {0, false};  // It is not allocated, and its bounds mean nothing.
  auto bytes = static_cast<std::ptrdiff_t>(array.element_bytes);
  bool has_gaps = false;
  for (const auto& dimension : std::span(array.dimensions, array.rank)) {
    // The last dimension of an assumed-size array.
    if (dimension.extent == -1) return {kUnknown, false};
    if (dimension.extent <= 0) return {0, false};
    has_gaps |= dimension.extent > 1 && dimension.stride_bytes != bytes;
    bytes *= dimension.extent;
  }
  return {static_cast<std::size_t>(bytes), has_gaps};
}

/// Whether it has gaps.
bool require_reach(const Descriptor& array, const char* routine, const char* argument,
                   std::size_t reach) {
  if (array.rank == 0 && array.type == kCPointer) {
    fatal(routine,
          "%s is a C_PTR, but the routine takes the data itself.\n"
          "Give the array that C_F_POINTER makes of it.",
          argument);
  }
  if (array.rank == 0) return false;
  const auto [bytes, has_gaps] = layout_of(array);
  if (reach <= bytes) return has_gaps;
  if (reach > PTRDIFF_MAX) {
    fatal(routine, "the count for %s is negative, or absurdly large.\nCheck the counts.", argument);
  }
  fatal(routine,
        "%s is an array of %zu bytes, but the call needs %zu.\n"
        "Check the counts, and that the array is allocated.",
        argument, bytes, reach);
}

/// Pairs the array's first elements, in Fortran's order, with their places in `packed`.
template <class Visit>
void for_each_element(const Descriptor& array, std::span<std::byte> packed, Visit visit) {
  std::array<std::ptrdiff_t, kMostDimensions> index{};
  auto* element = static_cast<std::byte*>(array.base);
  for (std::size_t done = 0; done < packed.size(); done += array.element_bytes) {
    visit(element, &packed[done], std::min(array.element_bytes, packed.size() - done));
    for (int axis = 0; axis < array.rank; ++axis) {
      const Descriptor::Dimension& dimension = array.dimensions[axis];
      if (++index[axis] < dimension.extent) {
        element += dimension.stride_bytes;
        break;
      }
      element -= (dimension.extent - 1) * dimension.stride_bytes;
      index[axis] = 0;
    }
  }
}

}  // namespace

void* address_of(const Descriptor* array, const char* routine, const char* argument,
                 std::size_t reach) noexcept {
  if (!array) return nullptr;
  if (require_reach(*array, routine, argument, reach)) {
    fatal(routine,
          "%s is an array section that is not contiguous, and no copy can stand for it here.\n"
          "Give a contiguous array, or use strides, as in shmem_iput and shmem_iget.",
          argument);
  }
  return array->base;
}

LocalBuffer::LocalBuffer(const Descriptor* array, const char* routine, const char* argument,
                         std::size_t reach, Flow flow) noexcept
    : array_(array), flow_(flow), address_(array->base) {
  if (!require_reach(*array, routine, argument, reach) || reach == 0) return;
  copy_.resize(reach);
  address_ = copy_.data();
  // Also for a get, since one with a stride leaves some elements as they were.
  for_each_element(*array, copy_, [](std::byte* element, std::byte* packed, std::size_t bytes) {
    std::memcpy(packed, element, bytes);
  });
}

LocalBuffer::~LocalBuffer() {
  if (copy_.empty() || flow_ == Flow::in) return;
  for_each_element(*array_, copy_, [](std::byte* element, std::byte* packed, std::size_t bytes) {
    std::memcpy(element, packed, bytes);
  });
}

std::size_t bytes_in(const Descriptor* array) noexcept { return layout_of(*array).bytes; }

std::size_t times(std::size_t count, std::size_t bytes) noexcept {
  std::size_t product = 0;
  return __builtin_mul_overflow(count, bytes, &product) ? SIZE_MAX : product;
}

std::size_t span_of(std::size_t blocks, std::ptrdiff_t stride, std::size_t block) noexcept {
  // The C routine judges a stride below 1.
  if (blocks == 0 || block == 0 || stride < 1) return 0;
  std::size_t span = 0;
  return __builtin_add_overflow(times(blocks - 1, stride), block, &span) ? SIZE_MAX : span;
}

std::string trimmed(const Descriptor* text) {
  const std::string_view all(static_cast<const char*>(text->base), text->element_bytes);
  return std::string(all.substr(0, all.find_last_not_of(' ') + 1));
}

void pad(const char* string, char* text, std::size_t length) noexcept {
  const std::size_t copied = std::string_view(string ? string : "").copy(text, length);
  std::fill(text + copied, text + length, ' ');
}

}  // namespace farside::shmem::fortran
