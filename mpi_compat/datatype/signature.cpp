#include "mpi_compat/datatype/signature.hpp"

#include "base/hash.hpp"

namespace farside::mpi {
namespace {

constexpr std::uint64_t kBase = 0x9e3779b97f4a7c15;

}  // namespace

Signature::Signature(Count count, const Datatype& type) {
  ByType<Signature> known;
  append(count, of_one(type, known));
}

Signature Signature::of_one(const Datatype& type, ByType<Signature>& known) {
  const auto make = [&](const Datatype& next) {
    Signature one;
    if (next.scalar && next.pieces.empty()) {
      one.hash_ = hash_of(0, next.number);
      one.shift_ = kBase;
      one.bytes_ = next.size;
      one.packed_bytes_ = next.number == number_of(MPI_PACKED) ? next.size : 0;
    }
    for (const Datatype::Piece& piece : next.pieces) {
      one.append(piece.blocks * piece.length, known.at(piece.type.get()));
    }
    return one;
  };
  return type.pieces.empty() ? make(type) : bottom_up(type, known, make);
}

Signature Signature::of_first(Count bytes, const Datatype& type) {
  ByType<Signature> known;
  Signature first;
  for (const Datatype* cut = &type; cut->size > 0;) {
    first.append(bytes / cut->size, of_one(*cut, known));
    bytes %= cut->size;
    if (bytes == 0 || cut->pieces.empty()) break;
    auto piece = cut->pieces.begin();
    for (; bytes >= piece->blocks * piece->length * piece->type->size; ++piece) {
      first.append(piece->blocks * piece->length, of_one(*piece->type, known));
      bytes -= piece->blocks * piece->length * piece->type->size;
    }
    cut = piece->type.get();
  }
  return first;
}

void Signature::append(Count count, Signature part) {
  for (; count > 0; count /= 2) {
    if (count % 2 != 0) append(part);
    if (count > 1) part.append(Signature(part));
  }
}

void Signature::append(const Signature& next) {
  hash_ = hash_ * next.shift_ + next.hash_;
  shift_ *= next.shift_;
  bytes_ += next.bytes_;
  packed_bytes_ += next.packed_bytes_;
}

}  // namespace farside::mpi
