// A digest of a type signature: the row of basic types that a buffer holds, whatever its layout.
#pragma once

#include <cstdint>

#include "mpi_compat/datatype/bottom_up.hpp"

namespace farside::mpi {

/// A polynomial hash, so that a row's digest follows from those of its parts.
class Signature {
 public:
  Signature() = default;
  Signature(Count count, const Datatype& type);

  /// Of the basic types that lie wholly in the first `bytes` of an array.
  static Signature of_first(Count bytes, const Datatype& type);

  Count bytes() const { return bytes_; }

  /// A basic type matches only itself, but MPI_PACKED matches anything of its length.
  bool matches(const Signature& other) const {
    return bytes_ == other.bytes_ &&
           (packed_bytes_ + other.packed_bytes_ > 0 || hash_ == other.hash_);
  }

 private:
  static Signature of_one(const Datatype& type, ByType<Signature>& known);
  void append(Count count, Signature part);
  void append(const Signature& next);

  std::uint64_t hash_ = 0;
  std::uint64_t shift_ = 1;  ///< The base, to the power of the row's length.
  Count bytes_ = 0;
  Count packed_bytes_ = 0;
};

}  // namespace farside::mpi
