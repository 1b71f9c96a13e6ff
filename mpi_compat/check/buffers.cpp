#include "mpi_compat/check/buffers.hpp"

#include <optional>
#include <vector>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "memheap/extents.hpp"
#include "memheap/symbols.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "mpi_compat/request/running_job.hpp"

namespace farside::mpi {
namespace {

using races::Range;

constexpr const char* kSeparate = "Use separate buffers.";

// ---- Extents ----

const SeenPointer* find_seen(const void* address) {
  const auto& seen = seen_pointers();
  const auto found = std::ranges::find(seen, address, &SeenPointer::address);
  return address && found != seen.end() ? &*found : nullptr;
}

std::optional<Span> symmetric_block_at(std::byte* address) {
  const auto place = running_job().pool().locate(address, 1);
  if (!place || place->segment != Segment::heap) return std::nullopt;
  const auto block = running_job().heap().blocks().block_before(place->offset);
  if (!block || !block->is_live || place->offset - block->offset >= block->bytes) return {};
  return Span{address - (place->offset - block->offset), block->bytes};
}

/// The memory that holds the buffer's first byte, if anything knows it.
std::optional<Span> object_at(const Buffer& buffer, std::byte* first) {
  if (const SeenPointer* seen = find_seen(buffer.base);
      seen && seen->bytes_left != SeenPointer::kUnknown) {
    const Span rest{at_offset(buffer.base, 0), seen->bytes_left};
    if (rest.contains(first)) return rest;
  }
  if (const auto variable = variable_at(first)) return variable->memory;
  if (const auto block = allocation_at(first)) return block;
  return symmetric_block_at(first);
}

std::string name_of_object(std::byte* address) {
  if (const auto variable = variable_at(address)) return format("`%s`", variable->name().c_str());
  return allocation_at(address) || symmetric_block_at(address) ? "its allocation" : "its variable";
}

/// Otherwise it has displacements in bytes, which may lead from one variable to another.
bool stays_in_one_array(const Datatype& type) {
  // Only a struct is made of more than one type.
  for (const Datatype* next = &type;; next = next->recipe.types.front().get()) {
    switch (next->recipe.combiner) {
      case MPI_COMBINER_STRUCT:
      case MPI_COMBINER_HVECTOR:
      case MPI_COMBINER_HINDEXED:
      case MPI_COMBINER_HINDEXED_BLOCK: return false;
      default:
        if (next->recipe.types.empty()) return true;
    }
  }
}

void require_within_object(const Buffer& buffer) {
  const Datatype& type = *buffer.type;
  std::byte* first = at_offset(buffer.base, wrapping_add(buffer.offset, type.true_lower));
  const auto object = object_at(buffer, first);
  if (!object) return;
  const auto room = static_cast<Count>(object->bytes - object->offset_of(first));
  const Count reach = std::max<Count>(times(buffer.count - 1, type.extent()), 0);
  if (type.true_extent() > room ? !stays_in_one_array(type) : reach <= room - type.true_extent())
    return;
  fatal(activity.routine,
        "%s runs past the end of %s: %s cover %ld bytes, and there is room for %ld.\n"
        "Check the count and the datatype, or make the buffer larger.",
        buffer.name, name_of_object(object->base).c_str(),
        describe_elements(buffer.count, type).c_str(), wrapping_add(reach, type.true_extent()),
        room);
}

// ---- C types ----

/// As `SeenPointer::element`. Bytes and characters may stand for anything.
int element_of(const Datatype& type) {
  if (!type.basic || type.basic->size == 1 || !stays_in_one_array(type)) return 0;
  const auto bytes = static_cast<int>(type.basic->size);
  switch (type.basic->scalar->kind) {
    case Scalar::Kind::signed_integer:
    case Scalar::Kind::unsigned_integer: return bytes;
    case Scalar::Kind::real:
    case Scalar::Kind::long_double: return -bytes;
    default: return 0;
  }
}

void require_own_type(const Buffer& buffer) {
  const SeenPointer* seen = find_seen(buffer.base);
  if (!seen || seen->element == 0 || buffer.offset != 0 || buffer.type->true_lower != 0) return;
  const int element = element_of(*buffer.type);
  if (element == 0 || element == seen->element) return;
  fatal(activity.routine,
        "%s points to %s of %d bytes, but the call takes it for %s.\n"
        "Give the datatype that matches its C type.",
        buffer.name, seen->element > 0 ? "integers" : "floating-point numbers",
        std::abs(seen->element),
        describe_elements(buffer.data.bytes() / buffer.type->basic->size, *buffer.type->basic)
            .c_str());
}

// ---- Overlaps ----

struct Piece {
  Range range;
  const char* name;
  bool is_written;
};

/// Longer lists would take too much memory, so the rest goes unchecked.
constexpr std::size_t kMostPieces = 1 << 18;

void add_pieces(std::vector<Piece>& pieces, const char* name, const Data& data, bool is_written) {
  ranges_of(data)([&](Range range) {
    if (pieces.size() < kMostPieces) pieces.push_back({range, name, is_written});
  });
}

std::uintptr_t end_of(const Piece* piece) {
  return piece ? piece->range.first + piece->range.bytes : 0;
}

/// Only what is read may be given twice.
void require_disjoint(std::vector<Piece> pieces, const char* cure_for_aliases) {
  const auto first_of = [](const Piece& piece) { return piece.range.first; };
  if (!std::ranges::is_sorted(pieces, {}, first_of)) std::ranges::sort(pieces, {}, first_of);
  // Those that reach furthest so far.
  const Piece* read = nullptr;
  const Piece* written = nullptr;
  for (const Piece& piece : pieces) {
    if (piece.is_written && piece.range.first < end_of(written)) {
      fatal(activity.routine,
            "%s has parts that overlap, so some bytes would be written twice.\n"
            "Check the block lengths, strides, extents and displacements.",
            piece.name);
    }
    if (const Piece* other = piece.is_written ? read : written; piece.range.first < end_of(other)) {
      fatal(activity.routine, "%s and %s overlap.\n%s", (piece.is_written ? *other : piece).name,
            (piece.is_written ? piece : *other).name, cure_for_aliases);
    }
    const Piece*& furthest = piece.is_written ? written : read;
    if (end_of(&piece) > end_of(furthest)) furthest = &piece;
  }
}

/// What a call that packs or unpacks `other` uses of `packed`.
Buffer used_part(const Buffer& packed, Result position, const Buffer& other) {
  if (!position || position.value() < 0 || position.value() > packed.count) return {};
  // In external32 a number may have half its size.
  const bool is_external = std::string_view(activity.routine).find("external") != std::string::npos;
  const Count bytes = is_external ? other.data.bytes() / 2 : other.data.bytes();
  return {{packed.base, packed.name},
          std::min(bytes, packed.count - position.value()),
          MPI_BYTE,
          position.value()};
}

}  // namespace

Count times(Count a, Count b) {
  Count result = 0;
  return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &result) ? -1 : result;
}

const TypePointer* usable_type(Count count, MPI_Datatype handle) {
  const TypePointer* type = handles<Datatype>.find(number_of(handle));
  return type && (*type)->is_committed && times(count, (*type)->size) > 0 ? type : nullptr;
}

Buffer::Buffer(Named<const void*> argument, Count its_count, MPI_Datatype handle, Count its_offset)
    : name(argument.name), base(argument.value), offset(its_offset), count(its_count) {
  const TypePointer* usable = usable_type(count, handle);
  if (!usable || base == MPI_IN_PLACE || (!base && offset == 0 && (*usable)->true_lower == 0))
    return;
  type = usable->get();
  data = Data(at_offset(base, offset), count, *usable);
}

std::string describe_elements(Count count, const Datatype& type) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  return type.name.get(name.data()) > 0 ? format("%ld of %s", count, name.data())
                                        : format("%ld of a type of %ld bytes", count, type.size);
}

void require_no_overlap(const char* name, const Data& written) {
  if (written.is_contiguous()) return;
  std::vector<Piece> pieces;
  add_pieces(pieces, name, written, true);
  require_disjoint(std::move(pieces), kSeparate);
}

void check_source(const Buffer& source) {
  if (!source.type) return;
  require_own_type(source);
  require_within_object(source);
}

void check_result(const Buffer& result) {
  check_source(result);
  require_no_overlap(result.name, result.data);
}

void check_all(Buffers sources, Buffers results, const char* cure_for_aliases) {
  for (const Buffer& source : sources) check_source(source);
  std::vector<Piece> pieces;
  for (const Buffer& result : results) {
    check_source(result);
    add_pieces(pieces, result.name, result.data, true);
  }
  if (pieces.empty()) return;
  for (const Buffer& source : sources) add_pieces(pieces, source.name, source.data, false);
  require_disjoint(std::move(pieces), cure_for_aliases);
}

void check_both(const Buffer& source, const Buffer& result) {
  check_all({&source, 1}, {&result, 1}, kSeparate);
}

void check_packing(const Buffer& source, const Buffer& packed, Result position) {
  check_source(packed);
  check_both(source, used_part(packed, position, source));
}

void check_unpacking(const Buffer& packed, Result position, const Buffer& result) {
  check_source(packed);
  check_both(used_part(packed, position, result), result);
}

}  // namespace farside::mpi
