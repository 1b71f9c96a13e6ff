// A buffer as the rest of the library sees it: so many bytes, which may lie scattered.
#pragma once

#include <cstddef>
#include <cstring>

#include "mpi_compat/datatype.hpp"

namespace farside::mpi {

class Data {
 public:
  Data() = default;
  Data(const void* base, Count bytes) : base_(at_offset(base, 0)), bytes_(bytes) {}
  Data(const void* base, Count count, const TypePointer& type)
      : base_(at_offset(base, 0)), bytes_(product(count, type->size)) {
    if (type->is_contiguous(count) || bytes_ == 0) {
      base_ = at_offset(base, type->true_lower);
    } else {
      layout_ = type;
    }
  }

  Count bytes() const { return bytes_; }
  bool is_contiguous() const { return !layout_; }
  /// Of contiguous data.
  std::byte* first() const { return base_; }

  void pack(Count skip, Count bytes, void* dest) const {
    if (layout_) return pack_scattered(skip, bytes, static_cast<std::byte*>(dest));
    copy(dest, at_offset(base_, skip), bytes);
  }
  void unpack(Count skip, Count bytes, const void* source) const {
    if (layout_) return unpack_scattered(skip, bytes, static_cast<const std::byte*>(source));
    copy(at_offset(base_, skip), source, bytes);
  }
  void pack(void* dest) const { pack(0, bytes_, dest); }
  void unpack(const void* source) const { unpack(0, bytes_, source); }

  /// Copies as much as both have.
  void copy_to(const Data& dest) const;

  /// The runs have addresses for offsets.
  template <class Visit>
  void for_each_run(Count skip, Count bytes, Visit visit) const {
    const auto address = reinterpret_cast<Count>(base_);
    if (layout_) return layout_->for_each_run(address, skip, bytes, visit);
    if (bytes > 0) visit(Run{address + skip, bytes, 1, 0});
  }

 private:
  static void copy(void* dest, const void* source, Count bytes) {
    if (bytes == 8) {
      std::memmove(dest, source, 8);
    } else if (bytes > 0) {
      std::memmove(dest, source, static_cast<std::size_t>(bytes));
    }
  }
  void pack_scattered(Count skip, Count bytes, std::byte* dest) const;
  void unpack_scattered(Count skip, Count bytes, const std::byte* source) const;

  std::byte* base_ = nullptr;
  Count bytes_ = 0;
  TypePointer layout_;  ///< Null if the bytes are contiguous.
};

// A run's offset is an address here. Each returns the end of the packed bytes.
std::byte* gather_run(const Run& run, std::byte* packed);
const std::byte* scatter_run(const Run& run, const std::byte* packed);

[[noreturn, gnu::cold]] void refuse_buffer(const void* buffer);

inline Data data(const void* buffer, Named<Count> count, Named<MPI_Datatype> datatype) {
  if (count.value == 0 && datatype.value == MPI_DATATYPE_NULL) [[unlikely]]
    return {};
  const TypePointer& type = committed_type_of(datatype);
  Data result(buffer, count_of(count), type);
  // MPI_BOTTOM and MPI_IN_PLACE are the addresses 0 and 1.
  if (number_of(buffer) <= 1 && result.bytes() > 0 && (buffer || type->true_lower == 0))
    refuse_buffer(buffer);
  return result;
}

/// The same three arguments, not yet checked, for a call that may ignore them.
struct Typed {
  const void* buffer;
  Named<Count> count;
  Named<MPI_Datatype> datatype;

  Data checked() const { return data(buffer, count, datatype); }
};

}  // namespace farside::mpi
