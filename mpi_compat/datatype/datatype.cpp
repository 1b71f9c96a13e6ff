#include "mpi_compat/datatype/datatype.hpp"

#include <optional>

namespace farside::mpi {
namespace {

/// The least and the greatest of some addresses.
struct Bounds {
  void include(Count low, Count high) {
    lower = is_set ? std::min(lower, low) : low;
    upper = is_set ? std::max(upper, high) : high;
    is_set = true;
  }

  bool is_set = false;
  Count lower = 0;
  Count upper = 0;
};

}  // namespace

Datatype::Datatype(Count bytes, Count its_alignment)
    : size(bytes), elements(1), upper(bytes), true_upper(bytes), alignment(its_alignment) {}

Datatype::Datatype(std::vector<Piece> its_pieces) {
  Bounds natural;
  Bounds set_lower;
  Bounds set_upper;
  Bounds occupied;
  for (Piece& piece : its_pieces) {
    const Datatype& type = *piece.type;
    if (piece.blocks == 0 || piece.length == 0) continue;
    const Count across = product(piece.blocks - 1, piece.stride);
    const Count along = product(piece.length - 1, type.extent());
    const Count first = piece.offset + std::min<Count>(across, 0) + std::min<Count>(along, 0);
    const Count last = piece.offset + std::max<Count>(across, 0) + std::max<Count>(along, 0);
    if (type.has_set_lower) set_lower.include(first + type.lower, last + type.upper);
    if (type.has_set_upper) set_upper.include(first + type.lower, last + type.upper);
    if (type.size > 0 || type.has_set_bound())
      natural.include(first + type.lower, last + type.upper);
    if (type.size == 0) continue;

    const Count block = product(piece.length, type.size);
    is_dense = is_dense && type.is_contiguous(piece.length) &&
               (piece.blocks == 1 || piece.stride == block) &&
               (pieces.empty() || piece.offset + type.true_lower == occupied.upper);
    basic = pieces.empty() || basic == type.basic ? type.basic : nullptr;
    occupied.include(first + type.true_lower, last + type.true_upper);
    alignment = std::max(alignment, type.alignment);
    piece.packed_offset = size;
    size += product(piece.blocks, block);
    elements += piece.blocks * piece.length * type.elements;
    pieces.push_back(std::move(piece));
  }
  has_set_lower = set_lower.is_set;
  has_set_upper = set_upper.is_set;
  lower = (has_set_lower ? set_lower : natural).lower;
  upper = (has_set_upper ? set_upper : natural).upper;
  true_lower = occupied.lower;
  true_upper = occupied.upper;
}

void Datatype::resize(Count new_lower, Count new_extent) {
  lower = new_lower;
  upper = new_lower + new_extent;
  has_set_lower = has_set_upper = true;
}

void Datatype::copy_set_bounds(const Datatype& other) {
  if (other.has_set_lower) lower = other.lower;
  if (other.has_set_upper) upper = other.upper;
  has_set_lower = other.has_set_lower;
  has_set_upper = other.has_set_upper;
}

void Datatype::pad() {
  if (!has_set_upper) upper += (alignment - extent() % alignment) % alignment;
}

Count Datatype::elements_in(Count bytes) const {
  if (size == 0) return bytes == 0 ? 0 : MPI_UNDEFINED;
  Count count = bytes / size * elements;
  bytes %= size;
  for (const Piece& piece : pieces) {
    const Count part = std::min(bytes, piece.blocks * piece.length * piece.type->size);
    const Count inside = part == 0 ? 0 : piece.type->elements_in(part);
    if (inside == MPI_UNDEFINED) return inside;
    count += inside;
    bytes -= part;
  }
  return bytes == 0 ? count : MPI_UNDEFINED;
}

Count Datatype::bytes_of_elements(Count count) const {
  if (elements == 0) return 0;
  Count bytes = count / elements * size;
  count %= elements;
  for (const Piece& piece : pieces) {
    const Count part = std::min(count, piece.blocks * piece.length * piece.type->elements);
    if (part > 0) bytes += piece.type->bytes_of_elements(part);
    count -= part;
  }
  return bytes;
}

void refuse_uncommitted(const char* argument) {
  fail(MPI_ERR_TYPE, "%s has not been committed.\nCall MPI_Type_commit first.", argument);
}

}  // namespace farside::mpi
