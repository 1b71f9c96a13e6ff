// Datatypes. Whatever its constructor, a type is a list of pieces of other types, so its size in
// memory is that of the constructor's arguments, and never that of its type map. A program can
// nest types to any depth, so nothing may recurse through them without a bound.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "mpi_compat/core/attributes.hpp"
#include "runtime/collectives/kernels.hpp"
#include "runtime/messages/payload.hpp"

namespace farside::mpi {

class Datatype;
using TypePointer = std::shared_ptr<Datatype>;

/// Equal blocks of bytes at equal distances.
struct Run {
  Count offset;
  Count block_bytes;
  Count blocks;
  Count stride;
};

/// How a type was made, as MPI_Type_get_contents tells it.
struct Recipe {
  int combiner = MPI_COMBINER_NAMED;
  bool is_large = false;
  std::vector<int> integers = {};
  std::vector<MPI_Aint> addresses = {};
  std::vector<Count> large_counts = {};
  std::vector<TypePointer> types = {};
};

/// What a predefined type is, beyond its size.
struct Scalar {
  enum class Kind : std::uint8_t {
    opaque,  ///< No operation applies.
    byte,
    logical,
    signed_integer,
    unsigned_integer,
    real,
    long_double,
    complex,
    long_complex,
    pair
  };

  Kind kind = Kind::opaque;
  Count external_bytes = 0;
  /// By the number of the predefined operation, less that of MPI_OP_NULL.
  std::array<Reducer, 32> reducers = {};
};

class Datatype final : public Handled, public Layout {
 public:
  FARSIDE_MPI_HANDLE(MPI_Datatype, MPI_DATATYPE_NULL, MPI_ERR_TYPE, "datatype", "datatype", false);

  /// `blocks` blocks, `stride` bytes apart, each of `length` consecutive elements of `type`.
  struct Piece {
    TypePointer type;
    Count offset;
    Count length;
    Count blocks = 1;
    Count stride = 0;
    Count packed_offset = 0;
  };

  /// A predefined type with no parts.
  Datatype(Count bytes, Count its_alignment);
  explicit Datatype(std::vector<Piece> its_pieces);
  ~Datatype();

  void resize(Count new_lower, Count new_extent);
  /// Takes over those of `other`.
  void copy_set_bounds(const Datatype& other);
  /// Rounds the extent up as a compiler would a struct's.
  void pad();

  bool has_set_bound() const { return has_set_lower || has_set_upper; }
  Count extent() const { return upper - lower; }
  Count true_extent() const { return true_upper - true_lower; }
  /// In external32.
  Count external_size() const { return scalar ? scalar->external_bytes : external_size_; }
  /// Whether `count` elements are one range of bytes, in their packed order.
  bool is_contiguous(Count count) const { return is_dense && (count <= 1 || extent() == size); }

  /// Calls `visit` with the runs that hold `bytes` of the packed form, from `skip` on, of an array
  /// at `offset`.
  template <class Visit>
  void for_each_run(Count offset, Count skip, Count bytes, Visit&& visit) const;

  // In data.cpp.
  void pack(const std::byte* base, std::size_t skip, std::size_t bytes,
            std::byte* dest) const override;
  void unpack(std::byte* base, std::size_t skip, std::size_t bytes,
              const std::byte* source) const override;

  /// How many basic elements the first `bytes` of an array hold, or MPI_UNDEFINED if they cut one.
  Count elements_in(Count bytes) const;
  /// The reverse.
  Count bytes_of_elements(Count count) const;

  Count size = 0;
  Count elements = 0;
  Count lower = 0;
  Count upper = 0;
  Count true_lower = 0;
  Count true_upper = 0;
  Count alignment = 1;
  // A bound that MPI_LB, MPI_UB or a resizing has set overrules those of any data beside it.
  bool has_set_lower = false;
  bool has_set_upper = false;
  bool is_dense = true;  ///< One element is one range of bytes, in packed order.
  bool is_committed = false;
  std::vector<Piece> pieces;  ///< Without those that hold no data.

  std::unique_ptr<Scalar> scalar;  ///< Of a predefined type.
  /// The predefined type that all of this one consists of, if there is one. Those never end.
  const Datatype* basic = nullptr;

  Recipe recipe;
  ObjectName name;
  Attributes<MPI_Datatype> attributes;
  std::atomic<int> reducers = 0;  ///< The references to its handle that are not the program's.

 private:
  static constexpr Count kDeepestRecursion = 16;

  /// The one that holds this byte of an element's packed form.
  std::vector<Piece>::const_iterator piece_at(Count byte) const {
    return std::partition_point(pieces.begin(), pieces.end(),
                                [&](const Piece& piece) { return piece.packed_offset <= byte; }) -
           1;
  }
  void give_up_parts(TypePointer& doomed);
  void for_each_deep_run(Count offset, Count skip, Count bytes,
                         FunctionRef<void(const Run&)> visit) const;
  template <class Visit>
  static void for_each_run_of(const Piece& piece, Count offset, Count skip, Count bytes,
                              Visit& visit);
  template <class Visit>
  static void for_dense_blocks(const Run& all, Count skip, Count bytes, Visit& visit);

  Count depth_ = 0;
  Count external_size_ = 0;
  TypePointer next_doomed_;  ///< In the list of those that a destructor has yet to end.
};

inline const TypePointer& type_of(Named<MPI_Datatype> handle) {
  return object_of<Datatype>(handle);
}

[[noreturn, gnu::cold]] void refuse_uncommitted(const char* argument);

inline const TypePointer& committed_type_of(Named<MPI_Datatype> handle) {
  const TypePointer& type = type_of(handle);
  if (!type->is_committed) refuse_uncommitted(handle.name);
  return type;
}

/// Fails if the product leaves the range of a count.
inline Count product(Count a, Count b) {
  Count result = 0;
  if (__builtin_mul_overflow(a, b, &result))
    fail(MPI_ERR_COUNT, "%ld times %ld is too large a size.", a, b);
  return result;
}

/// A part of a block, whole blocks, and a part of another.
template <class Visit>
void Datatype::for_dense_blocks(const Run& all, Count skip, Count bytes, Visit& visit) {
  const Count block = all.block_bytes;
  Count offset = all.offset + skip / block * all.stride;
  if (all.stride == block || skip % block + bytes <= block)
    return visit(Run{offset + skip % block, bytes, 1, 0});
  if (skip % block != 0) {
    visit(Run{offset + skip % block, block - skip % block, 1, 0});
    bytes -= block - skip % block;
    offset += all.stride;
  }
  if (bytes >= block) visit(Run{offset, block, bytes / block, all.stride});
  if (bytes % block != 0) visit(Run{offset + bytes / block * all.stride, bytes % block, 1, 0});
}

template <class Visit>
void Datatype::for_each_run_of(const Piece& piece, Count offset, Count skip, Count bytes,
                               Visit& visit) {
  const Datatype& type = *piece.type;
  const Count block = piece.length * type.size;
  offset += piece.offset;
  if (type.is_contiguous(piece.length)) {
    return for_dense_blocks({offset + type.true_lower, block, piece.blocks, piece.stride}, skip,
                            bytes, visit);
  }
  for (Count index = skip / block, within = skip % block; bytes > 0; ++index, within = 0) {
    const Count part = std::min(bytes, block - within);
    type.for_each_run(offset + index * piece.stride, within, part, visit);
    bytes -= part;
  }
}

template <class Visit>
void Datatype::for_each_run(Count offset, Count skip, Count bytes, Visit&& visit) const {
  if (bytes == 0) return;
  if (is_dense)
    return for_dense_blocks({offset + true_lower, size, 0, extent()}, skip, bytes, visit);
  if (depth_ > kDeepestRecursion) [[unlikely]] {
    return for_each_deep_run(offset, skip, bytes, [&](const Run& run) { visit(run); });
  }
  offset += skip / size * extent();
  skip %= size;
  auto piece = piece_at(skip);
  for (skip -= piece->packed_offset; bytes > 0; skip = 0) {
    const Count part = std::min(bytes, piece->blocks * piece->length * piece->type->size - skip);
    for_each_run_of(*piece, offset, skip, part, visit);
    bytes -= part;
    if (++piece == pieces.end()) {
      piece = pieces.begin();
      offset += extent();
    }
  }
}

}  // namespace farside::mpi
