#include "mpi_compat/datatype/representations.hpp"

#include <set>

#include "mpi_compat/datatype/bottom_up.hpp"
#include "mpi_compat/datatype/packing.hpp"

namespace farside::mpi {
namespace {

using Stretch = Representation::Stretch;

void read_packed(const Stretch& stretch, const std::byte* packed) {
  const Count size = stretch.unit.size;
  stretch.buffer.checked().unpack(stretch.first * size, stretch.count * size, packed);
}

void write_packed(const Stretch& stretch, std::byte* packed) {
  const Count size = stretch.unit.size;
  stretch.buffer.checked().pack(stretch.first * size, stretch.count * size, packed);
}

std::vector<std::byte> room_for(const Stretch& stretch) {
  return std::vector<std::byte>(static_cast<std::size_t>(stretch.count * stretch.unit.size));
}

void read_external(const Stretch& stretch, const std::byte* in_file) {
  std::vector<std::byte> packed = room_for(stretch);
  from_external(stretch.unit, stretch.count, in_file, packed.data());
  read_packed(stretch, packed.data());
}

void write_external(const Stretch& stretch, std::byte* in_file) {
  std::vector<std::byte> packed = room_for(stretch);
  write_packed(stretch, packed.data());
  to_external(stretch.unit, stretch.count, packed.data(), in_file);
}

constinit std::mutex mutex;

struct ByName {
  using is_transparent = void;

  static std::string_view name_of(std::string_view name) { return name; }
  static std::string_view name_of(const Representation& known) { return known.name; }
  bool operator()(const auto& left, const auto& right) const {
    return name_of(left) < name_of(right);
  }
};

std::set<Representation, ByName>& all() {
  static auto* known = new std::set<Representation, ByName>{
      {"native"},
      {"internal"},
      {"external32", [](const Datatype& type) { return type.scalar->external_bytes; },
       read_external, write_external}};
  return *known;
}

/// `type` is made of `element` by counting elements, so its distances grow as that one's extent
/// does.
TypePointer scaled(const Datatype& type, const Datatype& element, const TypePointer& in_file) {
  const auto scale = [&](Count bytes) {
    return element.extent() == 0 ? bytes : product(bytes / element.extent(), in_file->extent());
  };
  ByType<TypePointer> known{{&element, in_file}};
  return bottom_up(type, known, [&](const Datatype& next) {
    std::vector<Datatype::Piece> pieces;
    for (const Datatype::Piece& piece : next.pieces) {
      pieces.push_back({known.at(piece.type.get()), scale(piece.offset), piece.length, piece.blocks,
                        scale(piece.stride)});
    }
    auto result = std::make_shared<Datatype>(std::move(pieces));
    const int combiner = next.recipe.combiner;
    // An array and its unnamed rows have bounds of their own. Others take them from their elements.
    if (next.has_set_bound() &&
        (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY ||
         combiner == MPI_COMBINER_NAMED)) {
      result->resize(scale(next.lower), scale(next.extent()));
    }
    return result;
  });
}

bool counts_elements(int combiner) {
  return combiner == MPI_COMBINER_CONTIGUOUS || combiner == MPI_COMBINER_VECTOR ||
         combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK ||
         combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY ||
         combiner == MPI_COMBINER_DUP;
}

/// Of a type that counts elements. A duplicate's piece passes over the duplicates before it.
const Datatype& element_of(const Datatype& type) {
  return type.recipe.combiner == MPI_COMBINER_DUP && type.size > 0 ? *type.pieces.front().type
                                                                   : *type.recipe.types.front();
}

void for_each_argument(const Datatype& type, PartVisitor visit) {
  if (type.scalar) return;
  counts_elements(type.recipe.combiner) ? visit(element_of(type))
                                        : for_each_piece_type(type, visit);
}

/// Distances that the program has given in bytes are those in the file.
TypePointer with_parts_replaced(const Datatype& type, const ByType<TypePointer>& in_file) {
  std::vector<Datatype::Piece> pieces = type.pieces;
  for (Datatype::Piece& piece : pieces) piece.type = in_file.at(piece.type.get());
  auto result = std::make_shared<Datatype>(std::move(pieces));
  // A marker such as MPI_UB has no data, and so is not among the pieces.
  const auto is_marker = [](const TypePointer& part) {
    return part->size == 0 && part->has_set_bound();
  };
  if (type.recipe.combiner == MPI_COMBINER_RESIZED ||
      std::ranges::any_of(type.recipe.types, is_marker)) {
    result->copy_set_bounds(type);
  }
  return result;
}

}  // namespace

const Representation& Representation::named(std::string_view name) {
  const std::lock_guard lock(mutex);
  if (const auto found = all().find(name); found != all().end()) return *found;
  fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep '%s' is unknown.\nUse native or external32.",
       std::string(name).c_str());
}

TypePointer Representation::unit_of(TypePointer type) {
  const auto is_like_first = [&](const Datatype::Piece& piece) {
    return piece.type == type->pieces.front().type || type->basic;
  };
  while (!type->scalar && !type->pieces.empty() &&
         std::ranges::all_of(type->pieces, is_like_first)) {
    type = TypePointer(type->pieces.front().type);
  }
  return type;
}

TypePointer Representation::in_file(const TypePointer& type) const {
  if (is_native()) return type;
  ByType<TypePointer> known;
  const auto make = [&](const Datatype& next) {
    if (next.scalar) return std::make_shared<Datatype>(bytes_of_scalar(next), 1);
    if (!counts_elements(next.recipe.combiner)) return with_parts_replaced(next, known);
    return scaled(next, element_of(next), known.at(&element_of(next)));
  };
  return bottom_up(*type, known, make, for_each_argument);
}

template <class Length>
void register_representation(std::string_view name, Conversion<Length>* read,
                             Conversion<Length>* write, MPI_Datarep_extent_function* extent,
                             void* extra_state) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING || !extent) {
    fail(MPI_ERR_ARG, "datarep is empty or too long, or the extent function is null.");
  }
  const auto bytes_of_scalar = [=](const Datatype& type) {
    MPI_Aint bytes = 0;
    const auto handle = from_int<MPI_Datatype>(static_cast<std::intptr_t>(type.number));
    if (extent(handle, &bytes, extra_state) != MPI_SUCCESS || bytes <= 0) {
      fail(MPI_ERR_CONVERSION, "the program's extent function has failed.");
    }
    // Without a conversion, the bytes are copied as they are.
    if ((!read || !write) && bytes != type.size) {
      fail(MPI_ERR_CONVERSION,
           "a type has %ld bytes in the file and %ld in memory, and there is no "
           "function to convert it.",
           bytes, type.size);
    }
    return Count{bytes};
  };
  const auto by_program = [=](Conversion<Length>* convert,
                              Representation::Convert copy) -> Representation::Convert {
    if (!convert) return copy;
    return [=](const Stretch& stretch, std::byte* in_file) {
      const Count items = stretch.unit.elements;
      if (convert(const_cast<void*>(stretch.buffer.buffer), stretch.buffer.datatype.value,
                  static_cast<Length>(stretch.count * items), in_file, stretch.first * items,
                  extra_state) != MPI_SUCCESS) {
        fail(MPI_ERR_CONVERSION, "the program's conversion function has failed.");
      }
    };
  };
  const std::lock_guard lock(mutex);
  const Representation added{std::string(name), bytes_of_scalar, by_program(read, read_packed),
                             by_program(write, write_packed)};
  if (!all().insert(added).second)
    fail(MPI_ERR_DUP_DATAREP, "datarep '%s' exists.", added.name.c_str());
}

template void register_representation<int>(std::string_view, Conversion<int>*, Conversion<int>*,
                                           MPI_Datarep_extent_function*, void*);
template void register_representation<Count>(std::string_view, Conversion<Count>*,
                                             Conversion<Count>*, MPI_Datarep_extent_function*,
                                             void*);

}  // namespace farside::mpi
