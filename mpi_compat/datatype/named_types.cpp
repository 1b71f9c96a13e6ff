#include "mpi_compat/datatype/named_types.hpp"

#include <cfloat>
#include <map>
#include <tuple>

#include "mpi_compat/datatype/operations.hpp"

namespace farside::mpi {
namespace {

using Kind = Scalar::Kind;

struct Row {
  MPI_Datatype handle;
  const char* name;
  Kind kind;
  Count bytes;
  Count external_bytes = bytes;
};

struct PairRow {
  MPI_Datatype handle;
  const char* name;
  MPI_Datatype value;
  MPI_Datatype index;
};

#define NAMED(type) MPI_##type, "MPI_" #type

auto pair_rows() {
  return std::to_array<PairRow>({
      {NAMED(FLOAT_INT), MPI_FLOAT, MPI_INT},
      {NAMED(DOUBLE_INT), MPI_DOUBLE, MPI_INT},
      {NAMED(LONG_INT), MPI_LONG, MPI_INT},
      {NAMED(2INT), MPI_INT, MPI_INT},
      {NAMED(SHORT_INT), MPI_SHORT, MPI_INT},
      {NAMED(LONG_DOUBLE_INT), MPI_LONG_DOUBLE, MPI_INT},
      {NAMED(2REAL), MPI_REAL, MPI_REAL},
      {NAMED(2DOUBLE_PRECISION), MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION},
      {NAMED(2INTEGER), MPI_INTEGER, MPI_INTEGER},
  });
}

auto scalar_rows() {
  constexpr Kind kSigned = Kind::signed_integer;
  constexpr Kind kUnsigned = Kind::unsigned_integer;
  constexpr Count kLongDouble = sizeof(long double);
  // clang-format off
  return std::to_array<Row>({
      {NAMED(PACKED), Kind::opaque, 1},        {NAMED(BYTE), Kind::byte, 1},
      {NAMED(CHARACTER), Kind::opaque, 1},     {NAMED(WCHAR), kUnsigned, sizeof(wchar_t), 2},
      {NAMED(CHAR), CHAR_MIN < 0 ? kSigned : kUnsigned, 1},
      {NAMED(SIGNED_CHAR), kSigned, 1},        {NAMED(UNSIGNED_CHAR), kUnsigned, 1},
      {NAMED(SHORT), kSigned, 2},              {NAMED(UNSIGNED_SHORT), kUnsigned, 2},
      {NAMED(INT), kSigned, 4},                {NAMED(UNSIGNED), kUnsigned, 4},
      {NAMED(LONG), kSigned, sizeof(long), 4}, {NAMED(UNSIGNED_LONG), kUnsigned, sizeof(long), 4},
      {NAMED(LONG_LONG), kSigned, 8},          {NAMED(UNSIGNED_LONG_LONG), kUnsigned, 8},
      {NAMED(INT8_T), kSigned, 1},             {NAMED(UINT8_T), kUnsigned, 1},
      {NAMED(INT16_T), kSigned, 2},            {NAMED(UINT16_T), kUnsigned, 2},
      {NAMED(INT32_T), kSigned, 4},            {NAMED(UINT32_T), kUnsigned, 4},
      {NAMED(INT64_T), kSigned, 8},            {NAMED(UINT64_T), kUnsigned, 8},
      {NAMED(AINT), kSigned, sizeof(MPI_Aint), 8},
      {NAMED(COUNT), kSigned, 8},              {NAMED(OFFSET), kSigned, 8},
      {NAMED(C_BOOL), Kind::logical, 1},       {NAMED(CXX_BOOL), Kind::logical, 1},
      {NAMED(FLOAT), Kind::real, 4},           {NAMED(DOUBLE), Kind::real, 8},
      {NAMED(LONG_DOUBLE), Kind::long_double, kLongDouble, 16},
      {NAMED(C_COMPLEX), Kind::complex, 8},          {NAMED(CXX_FLOAT_COMPLEX), Kind::complex, 8},
      {NAMED(C_DOUBLE_COMPLEX), Kind::complex, 16},  {NAMED(CXX_DOUBLE_COMPLEX), Kind::complex, 16},
      {NAMED(C_LONG_DOUBLE_COMPLEX), Kind::long_complex, 2 * kLongDouble, 32},
      {NAMED(CXX_LONG_DOUBLE_COMPLEX), Kind::long_complex, 2 * kLongDouble, 32},
      {NAMED(LOGICAL), Kind::logical, 4},      {NAMED(INTEGER), kSigned, 4},
      {NAMED(REAL), Kind::real, 4},            {NAMED(DOUBLE_PRECISION), Kind::real, 8},
      {NAMED(COMPLEX), Kind::complex, 8},      {NAMED(DOUBLE_COMPLEX), Kind::complex, 16},
      {NAMED(LOGICAL1), Kind::logical, 1},     {NAMED(INTEGER1), kSigned, 1},
      {NAMED(LOGICAL2), Kind::logical, 2},     {NAMED(INTEGER2), kSigned, 2},
      {NAMED(LOGICAL4), Kind::logical, 4},     {NAMED(INTEGER4), kSigned, 4},
      {NAMED(LOGICAL8), Kind::logical, 8},     {NAMED(INTEGER8), kSigned, 8},
      {NAMED(LOGICAL16), Kind::logical, 16},   {NAMED(INTEGER16), kSigned, 16},
      {NAMED(REAL2), Kind::real, 2},           {NAMED(COMPLEX4), Kind::complex, 4},
      {NAMED(REAL4), Kind::real, 4},           {NAMED(COMPLEX8), Kind::complex, 8},
      {NAMED(REAL8), Kind::real, 8},           {NAMED(COMPLEX16), Kind::complex, 16},
      {NAMED(REAL16), Kind::real, 16},         {NAMED(COMPLEX32), Kind::complex, 32},
  });
  // clang-format on
}

#undef NAMED

void install(MPI_Datatype handle, const char* name, const TypePointer& type, Kind kind,
             Count external_bytes) {
  type->scalar = std::make_unique<Scalar>(Scalar{kind, external_bytes});
  type->basic = type.get();
  type->is_committed = true;
  type->name.set(name);
  choose_reducers(*type);
  predefine(handle, type);
}

/// It has no data, and only sets a bound of the types that it is in.
void install_marker(MPI_Datatype handle, const char* name, bool Datatype::*has_set) {
  const auto type = std::make_shared<Datatype>(std::vector<Datatype::Piece>{});
  (*type).*has_set = true;
  type->is_committed = true;
  type->name.set(name);
  predefine(handle, type);
}

/// What SELECTED_INT_KIND and SELECTED_REAL_KIND choose: the first kind with that many decimal
/// digits and that range.
MPI_Datatype fortran_kind(int combiner, int precision, int range) {
  struct Capacity {
    int precision;
    int range;
    MPI_Datatype scalar;
    MPI_Datatype complex = nullptr;
  };
  const Capacity integers[]{{0, 2, MPI_INTEGER1},
                            {0, 4, MPI_INTEGER2},
                            {0, 9, MPI_INTEGER4},
                            {0, 18, MPI_INTEGER8},
                            {0, 38, MPI_INTEGER16}};
  // gfortran has a kind for C's long double, which on x86 has 80 bits.
  const Capacity reals[]{{6, 37, MPI_REAL4, MPI_COMPLEX8},
                         {15, 307, MPI_REAL8, MPI_COMPLEX16},
                         {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
                         {33, 4931, MPI_REAL16, MPI_COMPLEX32}};
  using Capacities = std::span<const Capacity>;
  for (const Capacity& kind :
       combiner == MPI_COMBINER_F90_INTEGER ? Capacities(integers) : Capacities(reals)) {
    if (precision > kind.precision || range > kind.range) continue;
    return combiner == MPI_COMBINER_F90_COMPLEX ? kind.complex : kind.scalar;
  }
  fail(MPI_ERR_ARG, "no Fortran type has the precision %d and the range %d.", precision, range);
}

}  // namespace

void predefine_types() {
  for (const Row& row : scalar_rows()) {
    const bool is_complex = row.kind == Kind::complex || row.kind == Kind::long_complex;
    install(row.handle, row.name,
            std::make_shared<Datatype>(row.bytes, row.bytes / (is_complex ? 2 : 1)), row.kind,
            row.external_bytes);
  }
  for (const PairRow& row : pair_rows()) {
    const TypePointer& value = object_of<Datatype>(row.value);
    const TypePointer& index = object_of<Datatype>(row.index);
    const auto pair = std::make_shared<Datatype>(std::vector<Datatype::Piece>{
        {value, 0, 1}, {index, std::max(value->size, index->size), 1}});
    pair->pad();
    install(row.handle, row.name, pair, Kind::pair,
            value->scalar->external_bytes + index->scalar->external_bytes);
  }
  install_marker(MPI_LB, "MPI_LB", &Datatype::has_set_lower);
  install_marker(MPI_UB, "MPI_UB", &Datatype::has_set_upper);
}

MPI_Datatype match_size(int type_class, int size) {
  const std::pair<int, std::vector<MPI_Datatype>> classes[]{
      {MPI_TYPECLASS_INTEGER,
       {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
      {MPI_TYPECLASS_REAL, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}},
      {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}}};
  for (const auto& [its_class, types] : classes) {
    for (MPI_Datatype type : types) {
      if (its_class == type_class && object_of<Datatype>(type)->size == size) return type;
    }
  }
  fail(MPI_ERR_ARG, "typeclass %d has no type of size %d.", type_class, size);
}

MPI_Datatype pair_of(Named<MPI_Datatype> value, Named<MPI_Datatype> index) {
  type_of(value);
  type_of(index);
  for (const PairRow& row : pair_rows()) {
    if (row.value == value.value && row.index == index.value) return row.handle;
  }
  return MPI_DATATYPE_NULL;
}

MPI_Datatype fortran_type(int combiner, int precision, int range) {
  static constinit std::mutex mutex;
  static auto& made = *new std::map<std::tuple<int, int, int>, MPI_Datatype>;
  MPI_Datatype like = fortran_kind(combiner, precision, range);
  const std::lock_guard lock(mutex);
  MPI_Datatype& handle = made[{combiner, precision, range}];
  if (handle) return handle;
  const auto type =
      std::make_shared<Datatype>(std::vector<Datatype::Piece>{{object_of<Datatype>(like), 0, 1}});
  type->is_committed = true;
  type->recipe = {.combiner = combiner, .integers = {precision, range}};
  if (combiner == MPI_COMBINER_F90_INTEGER) type->recipe.integers = {range};
  return handle = publish_internal(type);
}

}  // namespace farside::mpi
