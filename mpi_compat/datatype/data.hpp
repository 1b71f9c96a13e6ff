// A buffer as the rest of the library sees it: so many bytes, which may lie scattered.
#pragma once

#include <cstddef>

#include "mpi_compat/datatype/datatype.hpp"

namespace farside::mpi {

class Data : public Payload {
 public:
  Data() = default;
  Data(const void* base, Count bytes) : Payload(base, static_cast<std::size_t>(bytes)) {}
  Data(const void* base, Count count, const TypePointer& type)
      : Data(base, product(count, type->size)) {
    if (type->is_contiguous(count) || size_ == 0) {
      base_ = at_offset(base, type->true_lower);
    } else {
      set_layout(type);
    }
  }

  Count bytes() const { return static_cast<Count>(size_); }

  /// The runs have addresses for offsets.
  template <class Visit>
  void for_each_run(Count skip, Count bytes, Visit visit) const {
    const auto address = reinterpret_cast<Count>(base_);
    if (layout_)
      return static_cast<const Datatype&>(*layout_).for_each_run(address, skip, bytes, visit);
    if (bytes > 0) visit(Run{address + skip, bytes, 1, 0});
  }

 private:
  [[gnu::noinline]] void set_layout(const TypePointer& type) noexcept { layout_ = type; }
};

// A run's offset is an address here. Each returns the end of the packed bytes.
std::byte* gather_run(const Run& run, std::byte* packed);
const std::byte* scatter_run(const Run& run, const std::byte* packed);

[[noreturn, gnu::cold]] void refuse_buffer(const void* buffer);

inline Data data(const void* buffer, Named<Count> count, Named<MPI_Datatype> datatype) {
  if (count.value == 0 && datatype.value == MPI_DATATYPE_NULL) [[unlikely]]
    return {};
  const TypePointer& type = committed_type_of(datatype);
  const Count elements = count_of(count);
  // MPI_BOTTOM and MPI_IN_PLACE are the addresses 0 and 1.
  if (number_of(buffer) <= 1 && product(elements, type->size) > 0 &&
      (buffer || type->true_lower == 0))
    refuse_buffer(buffer);
  return {buffer, elements, type};
}

/// The same three arguments, not yet checked, for a call that may ignore them.
struct Typed {
  const void* buffer;
  Named<Count> count;
  Named<MPI_Datatype> datatype;

  Data checked() const { return data(buffer, count, datatype); }
};

}  // namespace farside::mpi
