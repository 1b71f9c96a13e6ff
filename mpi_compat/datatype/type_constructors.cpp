#include "mpi_compat/datatype/type_constructors.hpp"

#include <utility>

namespace farside::mpi {
namespace {

using Pieces = std::vector<Datatype::Piece>;

/// Keeps a constructor's arguments as it takes them.
class Notebook {
 public:
  explicit Notebook(Form form) : recipe_{form.combiner, form.is_large} {}

  bool counts_bytes() const {
    return recipe_.combiner == MPI_COMBINER_HVECTOR || recipe_.combiner == MPI_COMBINER_HINDEXED ||
           recipe_.combiner == MPI_COMBINER_HINDEXED_BLOCK ||
           recipe_.combiner == MPI_COMBINER_STRUCT || recipe_.combiner == MPI_COMBINER_RESIZED;
  }

  Count integer(Count value) { return recipe_.integers.emplace_back(static_cast<int>(value)); }
  Count count(Count value) {
    return recipe_.is_large ? recipe_.large_counts.emplace_back(value) : integer(value);
  }
  Count displacement(Count value) {
    return counts_bytes() && !recipe_.is_large ? recipe_.addresses.emplace_back(value)
                                               : count(value);
  }
  TypePointer type(Named<MPI_Datatype> handle) {
    return recipe_.types.emplace_back(type_of(handle));
  }

  Count in_bytes(Count displacement, const Datatype& type) const {
    return counts_bytes() ? displacement : product(displacement, type.extent());
  }

  MPI_Datatype finish(TypePointer type) {
    type->recipe = std::move(recipe_);
    return publish(std::move(type));
  }
  MPI_Datatype finish(Pieces pieces) {
    return finish(std::make_shared<Datatype>(std::move(pieces)));
  }

 private:
  Recipe recipe_;
};

TypePointer with_bounds(Pieces pieces, Count lower, Count extent) {
  auto type = std::make_shared<Datatype>(std::move(pieces));
  type->resize(lower, extent);
  return type;
}

Count block_length(Count length) { return non_negative({length, "a block length"}); }

/// Calls `pieces_of(dimension, row)` from the dimension that varies fastest, and nests the results.
template <class PiecesOf>
TypePointer nest(const ArrayShape& shape, TypePointer row, PiecesOf pieces_of) {
  if (shape.dimensions < 1) fail(MPI_ERR_DIMS, "ndims %d is not positive.", shape.dimensions);
  if (shape.order != MPI_ORDER_C && shape.order != MPI_ORDER_FORTRAN) {
    fail(MPI_ERR_ARG, "order %d is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN.", shape.order);
  }
  for (int step = 0; step < shape.dimensions; ++step) {
    const int dimension = shape.order == MPI_ORDER_C ? shape.dimensions - 1 - step : step;
    const Count size = non_negative({shape.sizes[dimension], "the size of a dimension"});
    row = with_bounds(pieces_of(dimension, row), 0, product(size, row->extent()));
  }
  return row;
}

/// The length of the blocks that are dealt out in one dimension.
Count dealt_length(Count size, Count kind, Count argument, Count processes) {
  const bool is_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
  Count length = is_default ? 1 : argument;
  if (kind == MPI_DISTRIBUTE_NONE) length = std::max<Count>(size, 1);
  if (kind == MPI_DISTRIBUTE_BLOCK && is_default)
    length = std::max<Count>((size + processes - 1) / processes, 1);
  if (kind < MPI_DISTRIBUTE_NONE || kind > MPI_DISTRIBUTE_CYCLIC || length < 1 ||
      (kind == MPI_DISTRIBUTE_BLOCK && length * processes < size)) {
    fail(MPI_ERR_ARG,
         "the distribution %ld with the argument %ld cannot deal %ld elements to %ld processes.",
         kind, argument, size, processes);
  }
  return length;
}

template <class T, class Place>
void copy_contents(const std::vector<T>& values, Count room, Place* dest, const char* what) {
  if (std::ssize(values) > room) {
    fail(MPI_ERR_ARG,
         "the type has %zu %s, and there is room for %ld.\nAsk MPI_Type_get_envelope_c.",
         values.size(), what, room);
  }
  std::copy(values.begin(), values.end(), dest);
}

}  // namespace

MPI_Datatype make_contiguous(bool is_large, Named<Count> count, Named<MPI_Datatype> old) {
  Notebook notes({MPI_COMBINER_CONTIGUOUS, is_large});
  return notes.finish(Pieces{{notes.type(old), 0, notes.count(count_of(count))}});
}

MPI_Datatype make_vector(Form form, Named<Count> count, Named<Count> length, Count stride,
                         Named<MPI_Datatype> old) {
  Notebook notes(form);
  const TypePointer type = notes.type(old);
  notes.count(count_of(count));
  notes.count(non_negative(length));
  return notes.finish(Pieces{
      {type, 0, length.value, count.value, notes.in_bytes(notes.displacement(stride), *type)}});
}

MPI_Datatype make_indexed(Form form, Named<Count> count, Numbers lengths, Numbers displacements,
                          Named<MPI_Datatype> old) {
  Notebook notes(form);
  const TypePointer type = notes.type(old);
  notes.count(count_of(count));
  for (Count i = 0; i < count.value; ++i) notes.count(block_length(lengths[i]));
  Pieces pieces;
  for (Count i = 0; i < count.value; ++i) {
    pieces.push_back(
        {type, notes.in_bytes(notes.displacement(displacements[i]), *type), lengths[i]});
  }
  return notes.finish(std::move(pieces));
}

MPI_Datatype make_blocks(Form form, Named<Count> count, Named<Count> length, Numbers displacements,
                         Named<MPI_Datatype> old) {
  Notebook notes(form);
  const TypePointer type = notes.type(old);
  notes.count(count_of(count));
  notes.count(non_negative(length));
  Pieces pieces;
  for (Count i = 0; i < count.value; ++i) {
    pieces.push_back(
        {type, notes.in_bytes(notes.displacement(displacements[i]), *type), length.value});
  }
  return notes.finish(std::move(pieces));
}

MPI_Datatype make_struct(bool is_large, Named<Count> count, Numbers lengths, Numbers displacements,
                         const MPI_Datatype* types) {
  Notebook notes({MPI_COMBINER_STRUCT, is_large});
  if (notes.count(count_of(count)) > 0) out(Named{types, "array_of_types"});
  for (Count i = 0; i < count.value; ++i) notes.count(block_length(lengths[i]));
  Pieces pieces;
  for (Count i = 0; i < count.value; ++i) {
    pieces.push_back({notes.type({types[i], "an entry of array_of_types"}),
                      notes.displacement(displacements[i]), lengths[i]});
  }
  const auto type = std::make_shared<Datatype>(std::move(pieces));
  type->pad();
  return notes.finish(type);
}

MPI_Datatype make_resized(bool is_large, Named<MPI_Datatype> old, Count lower, Count extent) {
  Notebook notes({MPI_COMBINER_RESIZED, is_large});
  notes.displacement(lower);
  notes.displacement(extent);
  return notes.finish(with_bounds({{notes.type(old), 0, 1}}, lower, extent));
}

MPI_Datatype duplicate_type(Named<MPI_Datatype> old) {
  Notebook notes({MPI_COMBINER_DUP, false});
  const TypePointer original = notes.type(old);
  // So a chain of duplicates costs its user no more than one does.
  const bool is_twin = original->recipe.combiner == MPI_COMBINER_DUP && original->size > 0;
  const auto twin =
      std::make_shared<Datatype>(is_twin ? original->pieces : Pieces{{original, 0, 1}});
  twin->is_committed = original->is_committed;
  original->attributes.copy_to(old.value, twin->attributes);
  return notes.finish(twin);
}

MPI_Datatype make_subarray(bool is_large, const ArrayShape& shape, Numbers subsizes, Numbers starts,
                           Named<MPI_Datatype> old) {
  Notebook notes({MPI_COMBINER_SUBARRAY, is_large});
  notes.integer(shape.dimensions);
  for (const Numbers& numbers : {shape.sizes, subsizes, starts}) {
    for (int i = 0; i < shape.dimensions; ++i) notes.count(numbers[i]);
  }
  notes.integer(shape.order);
  return notes.finish(nest(shape, notes.type(old), [&](int i, const TypePointer& row) {
    if (subsizes[i] < 0 || starts[i] < 0 || starts[i] > shape.sizes[i] - subsizes[i]) {
      fail(MPI_ERR_ARG, "dimension %d has %ld elements, so it has no %ld from %ld on.", i,
           shape.sizes[i], subsizes[i], starts[i]);
    }
    return Pieces{{row, starts[i] * row->extent(), subsizes[i]}};
  }));
}

MPI_Datatype make_darray(bool is_large, const ArrayShape& shape, const Distribution& distribution,
                         Named<MPI_Datatype> old) {
  Notebook notes({MPI_COMBINER_DARRAY, is_large});
  for (const int value : {distribution.processes, distribution.rank, shape.dimensions})
    notes.integer(value);
  for (int i = 0; i < shape.dimensions; ++i) notes.count(shape.sizes[i]);
  for (const Numbers& numbers : {distribution.kinds, distribution.arguments, distribution.grid}) {
    for (int i = 0; i < shape.dimensions; ++i) notes.integer(numbers[i]);
  }
  notes.integer(shape.order);

  // The grid of processes is in row-major order, whatever the array's.
  std::vector<Count> coordinates(static_cast<std::size_t>(std::max(shape.dimensions, 0)));
  Count processes = 1;
  rank_below({distribution.rank, "rank"}, distribution.processes);
  for (int i = shape.dimensions - 1; i >= 0 && processes > 0;
       processes = product(processes, distribution.grid[i--])) {
    coordinates[static_cast<std::size_t>(i)] =
        distribution.rank / processes % std::max<Count>(distribution.grid[i], 1);
  }
  if (processes != distribution.processes) {
    fail(MPI_ERR_ARG, "size is %d, and array_of_psizes makes %ld.", distribution.processes,
         processes);
  }
  return notes.finish(nest(shape, notes.type(old), [&](int i, const TypePointer& row) {
    const Count length = dealt_length(shape.sizes[i], distribution.kinds[i],
                                      distribution.arguments[i], distribution.grid[i]);
    const Count first = coordinates[static_cast<std::size_t>(i)] * length;
    const Count period = distribution.grid[i] * length;
    const Count rest = std::max<Count>(shape.sizes[i] - first, 0);
    return Pieces{
        {row, first * row->extent(), length, rest / period, period * row->extent()},
        {row, (first + rest / period * period) * row->extent(), std::min(rest % period, length)}};
  }));
}

void commit_type(MPI_Datatype handle) {
  const TypePointer& type = object_of<Datatype>(handle);
  if (!type->is_committed)
    type->is_committed = true;  // Other threads may be reading a committed one.
}

void free_type(Named<MPI_Datatype*> handle) {
  const Named<MPI_Datatype> freed{out(handle), handle.name};
  require_not_predefined<Datatype>(freed);
  const TypePointer type = type_of(freed);
  if (type->recipe.types.empty() && !type->pieces.empty()) {
    fail(MPI_ERR_TYPE, "datatype is one of Fortran's, which count as predefined.\nDo not free it.");
  }
  if (handles<Datatype>.references(type->number) - type->reducers == 1) {
    type->attributes.clear(freed.value);
  }
  free_handle<Datatype>(handle);
}

int get_envelope(Named<MPI_Datatype> handle, const EnvelopePlaces& places) {
  const Recipe& recipe = type_of(handle)->recipe;
  if (places.large_counts) {
    places.large_counts = std::ssize(recipe.large_counts);
  } else if (recipe.is_large) {
    fail(MPI_ERR_TYPE, "datatype was made with large counts.\nUse MPI_Type_get_envelope_c.");
  }
  places.integers = std::ssize(recipe.integers);
  places.addresses = std::ssize(recipe.addresses);
  places.types = std::ssize(recipe.types);
  return recipe.combiner;
}

void get_contents(Named<MPI_Datatype> handle, const ContentPlaces& places) {
  const Recipe& recipe = type_of(handle)->recipe;
  if (recipe.combiner == MPI_COMBINER_NAMED)
    fail(MPI_ERR_TYPE, "datatype is predefined, and has no contents.");
  copy_contents(recipe.integers, places.max_integers, places.integers, "integers");
  copy_contents(recipe.addresses, places.max_addresses, places.addresses, "addresses");
  copy_contents(recipe.large_counts, places.max_large_counts, places.large_counts, "large counts");
  copy_contents(std::vector<MPI_Datatype>(recipe.types.size()), places.max_types, places.types,
                "datatypes");
  std::transform(recipe.types.begin(), recipe.types.end(), places.types, publish<Datatype>);
}

}  // namespace farside::mpi
