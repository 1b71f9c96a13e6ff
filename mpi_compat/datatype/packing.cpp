#include "mpi_compat/datatype/packing.hpp"

#include <bit>

namespace farside::mpi {
namespace {

using Kind = Scalar::Kind;

static_assert(std::endian::native == std::endian::little, "external32 is made by reversing bytes");

/// One real number or integer.
struct Number {
  Kind kind;
  std::byte* native;
  Count bytes;
  Count external_bytes;
};

template <class Visit>
void for_each_number_of_scalars(const Datatype& type, const void* base, Count count, Visit& visit) {
  const Kind kind = type.scalar->kind;
  const Count parts = kind == Kind::complex || kind == Kind::long_complex ? 2 : 1;
  for (Count part = 0; part < count * parts; ++part) {
    visit(Number{kind == Kind::long_complex ? Kind::long_double : kind,
                 at_offset(base, part * (type.size / parts)), type.size / parts,
                 type.scalar->external_bytes / parts});
  }
}

template <class Visit>
void for_each_number(const Datatype& whole, const void* base, Count count, Visit& visit) {
  /// An array, and how far its first element has been visited.
  struct Level {
    const Datatype* type;
    const void* base;
    Count count;
    std::size_t piece = 0;
    Count block = 0;
  };
  if (whole.size == 0) return;
  for (std::vector<Level> levels{{&whole, base, count}}; !levels.empty();) {
    Level& level = levels.back();
    const Datatype& type = *level.type;
    if (type.pieces.empty()) for_each_number_of_scalars(type, level.base, level.count, visit);
    if (type.pieces.empty() || level.count == 0) {
      levels.pop_back();
    } else if (level.piece == type.pieces.size()) {
      level = {&type, at_offset(level.base, type.extent()), level.count - 1};
    } else if (const Datatype::Piece& piece = type.pieces[level.piece];
               level.block < piece.blocks) {
      const Count offset = piece.offset + level.block++ * piece.stride;
      levels.push_back({piece.type.get(), at_offset(level.base, offset), piece.length});
    } else {
      ++level.piece;
      level.block = 0;
    }
  }
}

template <class From, class To>
void convert(const std::byte* source, std::byte* dest) {
  From value{};
  std::memcpy(&value, source, sizeof value);
  const auto converted = static_cast<To>(value);
  std::memcpy(dest, &converted, sizeof converted);
}

/// A narrower integer keeps the low bytes.
void write_external(const Number& number, std::byte* dest) {
  std::array<std::byte, 16> value{};
  std::copy_n(number.native, number.bytes, value.begin());
  if (number.kind == Kind::long_double) convert<long double, Real128>(number.native, value.data());
  std::reverse_copy(value.begin(), value.begin() + number.external_bytes, dest);
}

void read_external(const std::byte* source, const Number& number) {
  std::array<std::byte, 16> value{};
  if (number.kind == Kind::signed_integer && *source >= std::byte{0x80})
    value.fill(std::byte{0xff});
  std::reverse_copy(source, source + number.external_bytes, value.begin());
  if (number.kind == Kind::long_double)
    return convert<Real128, long double>(value.data(), number.native);
  std::copy_n(value.begin(), number.bytes, number.native);
}

template <class Convert>
void convert_all(Named<const char*> representation, const Typed& native, const PackedBuffer& packed,
                 Convert convert_one) {
  native.checked();
  std::byte* next = packed.take(external_size(representation, native.count, native.datatype));
  auto visit = [&](const Number& number) {
    convert_one(number, next);
    next += number.external_bytes;
  };
  for_each_number(*type_of(native.datatype), native.buffer, native.count.value, visit);
}

}  // namespace

std::byte* PackedBuffer::take(Count wanted) const {
  const Count first = non_negative({position.value(), "position"});
  if (wanted > non_negative({bytes, "the size of the packed buffer"}) - first) {
    fail(MPI_ERR_TRUNCATE,
         "%ld bytes from position %ld do not fit the packed buffer of %ld.\nAsk MPI_Pack_size.",
         wanted, first, bytes);
  }
  position = first + wanted;
  return at_offset(base, first);
}

Count external_size(Named<const char*> representation, Named<Count> count,
                    Named<MPI_Datatype> type) {
  if (text(representation) != "external32") {
    fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is '%s'.\nUse external32.", representation.value);
  }
  return product(count_of(count), type_of(type)->external_size());
}

void to_external(const Datatype& type, Count count, const std::byte* packed, std::byte* external) {
  auto visit = [&](Number number) {
    number.native = at_offset(std::exchange(packed, packed + number.bytes), 0);
    write_external(number, std::exchange(external, external + number.external_bytes));
  };
  for_each_number(type, nullptr, count, visit);
}

void from_external(const Datatype& type, Count count, const std::byte* external,
                   std::byte* packed) {
  auto visit = [&](Number number) {
    number.native = std::exchange(packed, packed + number.bytes);
    read_external(std::exchange(external, external + number.external_bytes), number);
  };
  for_each_number(type, nullptr, count, visit);
}

void pack_external(Named<const char*> representation, const Typed& source,
                   const PackedBuffer& dest) {
  convert_all(representation, source, dest, write_external);
}

void unpack_external(Named<const char*> representation, const PackedBuffer& source,
                     const Typed& dest) {
  convert_all(representation, dest, source,
              [](const Number& number, const std::byte* next) { read_external(next, number); });
}

}  // namespace farside::mpi
