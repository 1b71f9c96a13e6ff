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
    external_size_ += piece.blocks * piece.length * type.external_size();
    depth_ = std::max(depth_, type.depth_ + 1);
    pieces.push_back(std::move(piece));
  }
  has_set_lower = set_lower.is_set;
  has_set_upper = set_upper.is_set;
  lower = (has_set_lower ? set_lower : natural).lower;
  upper = (has_set_upper ? set_upper : natural).upper;
  true_lower = occupied.lower;
  true_upper = occupied.upper;
}

Datatype::~Datatype() {
  TypePointer doomed;
  give_up_parts(doomed);
  while (doomed) {
    const TypePointer type = std::move(doomed);
    doomed = std::move(type->next_doomed_);
    type->give_up_parts(doomed);
  }
}

/// Those that would end with this type go on the list instead.
void Datatype::give_up_parts(TypePointer& doomed) {
  const auto give_up = [&](TypePointer& part) {
    TypePointer last = part.use_count() == 1 ? part : nullptr;
    part.reset();  // Unlike `use_count`, this follows the releases of the earlier owners.
    if (!last) return;
    last->next_doomed_ = std::move(doomed);
    doomed = std::move(last);
  };
  for (Piece& piece : pieces) give_up(piece.type);
  for (TypePointer& part : recipe.types) give_up(part);
}

/// Takes the type apart, down to those that are shallow enough for recursion.
void Datatype::for_each_deep_run(Count offset, Count skip, Count bytes,
                                 FunctionRef<void(const Run&)> visit) const {
  struct Stretch {
    const Datatype* type;
    Count offset;
    Count skip;
    Count bytes;
  };
  for (std::vector<Stretch> left{{this, offset, skip, bytes}}; !left.empty();) {
    const Stretch next = left.back();
    left.pop_back();
    const Datatype& type = *next.type;
    if (type.is_dense || type.depth_ <= kDeepestRecursion) {
      type.for_each_run(next.offset, next.skip, next.bytes, visit);
      continue;
    }
    const Piece& piece = *type.piece_at(next.skip % type.size);
    const Count within = next.skip % type.size - piece.packed_offset;
    const Count block = piece.length * piece.type->size;
    const Count part = std::min(next.bytes, block - within % block);
    if (part < next.bytes)
      left.push_back({&type, next.offset, next.skip + part, next.bytes - part});
    const Count element = next.offset + next.skip / type.size * type.extent();
    left.push_back({piece.type.get(), element + piece.offset + within / block * piece.stride,
                    within % block, part});
  }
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
  Count count = 0;
  for (const Datatype* type = this;;) {
    count += bytes / type->size * type->elements;
    bytes %= type->size;
    if (bytes == 0) return count;
    if (type->pieces.empty()) return MPI_UNDEFINED;
    auto piece = type->pieces.begin();
    for (; bytes >= piece->blocks * piece->length * piece->type->size; ++piece) {
      bytes -= piece->blocks * piece->length * piece->type->size;
      count += piece->blocks * piece->length * piece->type->elements;
    }
    type = piece->type.get();
  }
}

Count Datatype::bytes_of_elements(Count count) const {
  if (elements == 0) return 0;
  Count bytes = 0;
  for (const Datatype* type = this;;) {
    bytes += count / type->elements * type->size;
    count %= type->elements;
    if (count <= 0) return bytes;
    auto piece = type->pieces.begin();
    for (; count >= piece->blocks * piece->length * piece->type->elements; ++piece) {
      count -= piece->blocks * piece->length * piece->type->elements;
    }
    bytes += piece->packed_offset;
    type = piece->type.get();
  }
}

void refuse_uncommitted(const char* argument) {
  fail(MPI_ERR_TYPE, "%s has not been committed.\nCall MPI_Type_commit first.", argument);
}

}  // namespace farside::mpi
