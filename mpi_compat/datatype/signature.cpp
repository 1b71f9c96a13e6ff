#include "mpi_compat/datatype/signature.hpp"

#include "base/hash.hpp"

namespace farside::mpi {
namespace {

constexpr std::uint64_t kBase = 0x9e3779b97f4a7c15;

}  // namespace

Signature::Signature(Count count, const Datatype& type) {
  Signature power;
  if (type.scalar && type.pieces.empty()) {
    power.hash_ = hash_of(0, type.number);
    power.shift_ = kBase;
    power.bytes_ = type.size;
    power.packed_bytes_ = type.number == number_of(MPI_PACKED) ? type.size : 0;
  }
  for (const Datatype::Piece& piece : type.pieces) {
    power.append({piece.blocks * piece.length, *piece.type});
  }
  for (; count > 0; count /= 2) {
    if (count % 2 != 0) append(power);
    if (count > 1) power.append(Signature(power));
  }
}

Signature Signature::of_first(Count bytes, const Datatype& type) {
  if (type.size == 0) return {};
  Signature first(bytes / type.size, type);
  Count rest = bytes % type.size;
  for (auto piece = type.pieces.begin(); rest > 0 && piece != type.pieces.end(); ++piece) {
    const Count part = std::min(rest, piece->blocks * piece->length * piece->type->size);
    first.append(of_first(part, *piece->type));
    rest -= part;
  }
  return first;
}

void Signature::append(const Signature& next) {
  hash_ = hash_ * next.shift_ + next.hash_;
  shift_ *= next.shift_;
  bytes_ += next.bytes_;
  packed_bytes_ += next.packed_bytes_;
}

}  // namespace farside::mpi
