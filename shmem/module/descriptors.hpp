// Turns the arrays and strings that the module `shmem` passes into what the C routines take.
#pragma once

#include <shmem.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace farside::shmem::fortran {

constexpr std::size_t kMostDimensions = 15;

/// gfortran's CFI_cdesc_t, whose header comes only with that compiler. Only `rank` dimensions are
/// there. Unlike its own descriptor, this one describes `a(:)%x` without a hidden copy.
struct Descriptor {
  struct Dimension {
    std::ptrdiff_t lower, extent, stride_bytes;
  };

  void* base;
  std::size_t element_bytes;
  int version;
  std::int8_t rank, attribute;
  std::int16_t type;
  Dimension dimensions[kMostDimensions];
};

/// Null for an absent argument. Ends the job if the array has gaps, or fewer bytes than `reach`.
/// A scalar may be the first of many elements, so it has no such limit.
void* address_of(const Descriptor* array, const char* routine, const char* argument,
                 std::size_t reach) noexcept;

enum class Flow : bool { in, inout };

/// The local array of a call that is done with it on return, so that a copy can stand for a section
/// with gaps. CONTIGUOUS would leave that to gfortran, which crashes on some arguments.
class LocalBuffer {
 public:
  LocalBuffer(const Descriptor* array, const char* routine, const char* argument, std::size_t reach,
              Flow flow) noexcept;
  LocalBuffer(const LocalBuffer&) = delete;
  LocalBuffer& operator=(const LocalBuffer&) = delete;
  ~LocalBuffer();

  [[gnu::always_inline]] void* address() const { return address_; }

 private:
  const Descriptor* array_;
  Flow flow_;
  void* address_;
  std::vector<std::byte> copy_;
};

/// Of an array whose shape is known.
std::size_t bytes_in(const Descriptor* array) noexcept;

// These saturate, so that a negative count does not wrap past the checks.
std::size_t times(std::size_t count, std::size_t bytes) noexcept;
/// The elements from the first block's start to the last one's end.
std::size_t span_of(std::size_t blocks, std::ptrdiff_t stride, std::size_t block) noexcept;

std::string trimmed(const Descriptor* text);

/// Fills `text` with `string`, which may be null, and then with blanks.
void pad(const char* string, char* text, std::size_t length) noexcept;

/// Room for a name from C, which goes into `text` at the end of the statement.
class Padded {
 public:
  explicit Padded(const Descriptor* text) : text_(text) {}
  Padded(const Padded&) = delete;
  Padded& operator=(const Padded&) = delete;
  ~Padded() { pad(room(), static_cast<char*>(text_->base), text_->element_bytes); }

  char* room() { return room_.data(); }

 private:
  const Descriptor* text_;
  std::array<char, SHMEM_MAX_NAME_LEN> room_{};
};

}  // namespace farside::shmem::fortran
