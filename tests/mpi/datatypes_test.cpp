// Datatypes, against a model that spells out each type map.
#include <algorithm>
#include <bit>
#include <cstddef>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using Numbers = std::vector<MPI_Count>;

struct Element {
  MPI_Aint place;
  int size;
};

/// A datatype, and what the standard says of it. Its elements never overlap or leave its bounds.
struct Model {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  int combiner = MPI_COMBINER_NAMED;
  std::vector<Element> map = {};
  MPI_Aint lower = 0, upper = 0;

  MPI_Aint extent() const { return upper - lower; }

  void append(const Model& part, MPI_Aint place, MPI_Count copies = 1) {
    for (; copies > 0; --copies, place += part.extent()) {
      lower = map.empty() ? place + part.lower : std::min(lower, place + part.lower);
      upper = map.empty() ? place + part.upper : std::max(upper, place + part.upper);
      for (const Element& each : part.map) map.push_back({place + each.place, each.size});
    }
  }
  int bytes_in_first(std::size_t elements) const {
    int bytes = 0;
    for (std::size_t i = 0; i < elements; ++i) bytes += map[i].size;
    return bytes;
  }
  int size() const { return bytes_in_first(map.size()); }
};

std::pair<MPI_Aint, MPI_Aint> bounds(MPI_Datatype type, decltype(MPI_Type_get_extent) query) {
  MPI_Aint lower = -1;
  const MPI_Aint extent = ask(query, type, &lower);
  return {lower, lower + extent};
}

struct Contents {
  int combiner = 0;
  Ints integers;
  std::vector<MPI_Aint> addresses;
  Numbers large_counts;
  Ints part_sizes;
};

Contents contents_of(MPI_Datatype type) {
  MPI_Count integers, addresses, counts, types;
  const int combiner = ask(MPI_Type_get_envelope_c, type, &integers, &addresses, &counts, &types);
  Contents contents{
      combiner, Ints(integers), std::vector<MPI_Aint>(addresses), Numbers(counts), {}};
  if (combiner == MPI_COMBINER_NAMED) return contents;
  std::vector<MPI_Datatype> parts(types);
  MPI_Type_get_contents_c(type, integers, addresses, counts, types, contents.integers.data(),
                          contents.addresses.data(), contents.large_counts.data(), parts.data());
  for (MPI_Datatype part : parts) {
    contents.part_sizes.push_back(ask(MPI_Type_size, part));
    if (contents_of(part).combiner != MPI_COMBINER_NAMED) MPI_Type_free(&part);
  }
  return contents;
}

void release(Model& model) {
  if (model.combiner != MPI_COMBINER_NAMED) MPI_Type_free(&model.handle);
}

Model random_model(Random& random, int combiner, int depth, bool large);

constexpr int kCombiners[] = {
    MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,     MPI_COMBINER_VECTOR,
    MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,        MPI_COMBINER_HINDEXED,
    MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT,
    MPI_COMBINER_SUBARRAY,      MPI_COMBINER_DARRAY,         MPI_COMBINER_RESIZED};

Model random_part(Random& random, int depth) {
  if (depth > 0) {
    const int combiner = kCombiners[random.below(std::size(kCombiners))];
    return random_model(random, combiner, depth, random.below(2) == 0);
  }
  MPI_Datatype basics[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_INT64_T};
  const std::size_t choice = random.below(std::size(basics));
  const int size = 1 << choice;
  return {basics[choice], MPI_COMBINER_NAMED, {{0, size}}, 0, size};
}

// Calls the form of a constructor that suits the enclosing Builder.
#define CONSTRUCT(constructor, ...) \
  model.handle = ask(std::get<kLarge>(std::pair(&constructor, &constructor##_c)), __VA_ARGS__)

/// Makes one type, with random arguments, from the plain or the large-count constructor.
template <bool kLarge>
struct Builder {
  using Count = std::conditional_t<kLarge, MPI_Count, int>;
  using Counts = std::vector<Count>;
  using Places = std::vector<std::conditional_t<kLarge, MPI_Count, MPI_Aint>>;

  Model build(int combiner) {
    model.combiner = combiner;
    parts.push_back(random_part(random, depth - 1));
    switch (combiner) {
      case MPI_COMBINER_DUP: duplicate(); break;
      case MPI_COMBINER_CONTIGUOUS: contiguous(); break;
      case MPI_COMBINER_VECTOR:
      case MPI_COMBINER_HVECTOR: strided(); break;
      case MPI_COMBINER_SUBARRAY: subarray(); break;
      case MPI_COMBINER_DARRAY: distributed_array(); break;
      case MPI_COMBINER_RESIZED: resized(); break;
      default: blocks();
    }
    for (Model& part : parts) {
      expected.part_sizes.push_back(part.size());
      release(part);
    }
    const Contents contents = contents_of(model.handle);
    EXPECT_EQ(contents.combiner, combiner);
    EXPECT_EQ(contents.integers, expected.integers) << "combiner " << combiner;
    EXPECT_EQ(contents.addresses, expected.addresses) << "combiner " << combiner;
    EXPECT_EQ(contents.large_counts, expected.large_counts) << "combiner " << combiner;
    EXPECT_EQ(contents.part_sizes, expected.part_sizes) << "combiner " << combiner;
    if (combiner == MPI_COMBINER_STRUCT) {
      // A struct's padding has a test of its own.
      const Datatype padded = model.handle;
      model.handle = ask(MPI_Type_create_resized, padded, model.lower, model.extent());
    }
    return model;
  }

  void duplicate() {
    model.append(parts[0], 0);
    model.handle = ask(MPI_Type_dup, parts[0].handle);
  }

  void contiguous() {
    const Count count = random.between(1, 4);
    model.append(parts[0], 0, count);
    note_counts({count});
    CONSTRUCT(MPI_Type_contiguous, count, parts[0].handle);
  }

  void strided() {
    const Count count = random.between(1, 4), length = random.between(1, 3);
    const Count stride = (length + random.between(0, 2)) * (random.below(3) == 0 ? -1 : 1);
    MPI_Aint bytes = stride * parts[0].extent();
    if (model.combiner == MPI_COMBINER_VECTOR) {
      note_counts({count, length, stride});
      CONSTRUCT(MPI_Type_vector, count, length, stride, parts[0].handle);
    } else {
      bytes += bytes < 0 ? -8 : 8;
      note_counts({count, length});
      note_places({bytes});
      CONSTRUCT(MPI_Type_create_hvector, count, length, bytes, parts[0].handle);
    }
    for (Count i = 0; i < count; ++i) model.append(parts[0], i * bytes, length);
  }

  void blocks() {
    const int combiner = model.combiner;
    const bool alike =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const bool in_bytes =
        combiner != MPI_COMBINER_INDEXED && combiner != MPI_COMBINER_INDEXED_BLOCK;
    const Count count = random.between(1, 4);
    Counts lengths(count, random.between(1, 3)), indices(count);
    Places places(count);
    for (Count i = 1; i < count; ++i) {
      if (!alike) lengths[i] = random.between(0, 3);
      if (combiner == MPI_COMBINER_STRUCT) parts.push_back(random_part(random, depth - 1));
    }
    const auto part = [&](Count i) -> const Model& { return parts[i % parts.size()]; };

    // Memory is handed out from a random block on, so that the map does not always ascend.
    MPI_Aint free = random.between(-2, 2) * (in_bytes ? 8 : parts[0].extent());
    for (Count step = 0, first = random.below(count); step < count; ++step) {
      const Count i = (first + step) % count;
      places[i] = in_bytes ? free - part(i).lower : free;
      indices[i] = places[i] / part(i).extent();
      free += (lengths[i] + random.between(0, 1)) * part(i).extent();
    }
    std::vector<MPI_Datatype> types;
    for (Count i = 0; i < count; ++i) {
      model.append(part(i), places[i], lengths[i]);
      types.push_back(part(i).handle);
    }

    note_counts({count});
    note_counts(alike ? Counts{lengths[0]} : lengths);
    in_bytes ? note_places(places) : note_counts(indices);
    if (combiner == MPI_COMBINER_STRUCT) {
      CONSTRUCT(MPI_Type_create_struct, count, lengths.data(), places.data(), types.data());
    } else if (combiner == MPI_COMBINER_INDEXED) {
      CONSTRUCT(MPI_Type_indexed, count, lengths.data(), indices.data(), types[0]);
    } else if (combiner == MPI_COMBINER_HINDEXED) {
      CONSTRUCT(MPI_Type_create_hindexed, count, lengths.data(), places.data(), types[0]);
    } else if (combiner == MPI_COMBINER_INDEXED_BLOCK) {
      CONSTRUCT(MPI_Type_create_indexed_block, count, lengths[0], indices.data(), types[0]);
    } else {
      CONSTRUCT(MPI_Type_create_hindexed_block, count, lengths[0], places.data(), types[0]);
    }
  }

  /// Takes the cells of a matrix for which `has(dimension, index)` holds in both dimensions.
  template <class Has>
  int take_cells(const Counts& sizes, const Has& has) {
    // An array's bounds start at zero, so its cells must too.
    if (parts[0].lower != 0) {
      release(parts[0]);
      parts[0] = random_part(random, 0);
    }
    const int slow = random.between(0, 1), fast = 1 - slow;
    for (Count cell = 0; cell < sizes[0] * sizes[1]; ++cell) {
      if (has(slow, cell / sizes[fast]) && has(fast, cell % sizes[fast])) {
        model.append(parts[0], cell * parts[0].extent());
      }
    }
    model.lower = 0;
    model.upper = sizes[0] * sizes[1] * parts[0].extent();
    return slow == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  }

  void subarray() {
    Counts sizes, lengths, starts;
    for (int dimension = 0; dimension < 2; ++dimension) {
      starts.push_back(random.between(0, 2));
      lengths.push_back(random.between(1, 3));
      sizes.push_back(starts.back() + lengths.back() + random.between(0, 1));
    }
    const int order = take_cells(
        sizes, [&](int d, Count i) { return i >= starts[d] && i < starts[d] + lengths[d]; });
    note_integers({2});
    for (const Counts& counts : {sizes, lengths, starts}) note_counts(counts);
    note_integers({order});
    CONSTRUCT(MPI_Type_create_subarray, 2, sizes.data(), lengths.data(), starts.data(), order,
              parts[0].handle);
  }

  void distributed_array() {
    // A block size of 0 stands for an even share. Every process gets some cells.
    const struct {
      int distribution, argument, processes, block;
    } ways[] = {{MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_DFLT_DARG, 1, 0},
                {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_DFLT_DARG, 2, 0},
                {MPI_DISTRIBUTE_BLOCK, 4, 2, 4},
                {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG, 3, 1},
                {MPI_DISTRIBUTE_CYCLIC, 2, 2, 2}};
    Counts sizes;
    Ints distributions, arguments, grid, block, position;
    for (int dimension = 0; dimension < 2; ++dimension) {
      const auto& way = ways[random.below(std::size(ways))];
      const int size = random.between(5, 7);
      sizes.push_back(size);
      distributions.push_back(way.distribution);
      arguments.push_back(way.argument);
      grid.push_back(way.processes);
      block.push_back(way.block != 0 ? way.block : (size + way.processes - 1) / way.processes);
      position.push_back(random.between(0, way.processes - 1));
    }
    const int order =
        take_cells(sizes, [&](int d, Count i) { return i / block[d] % grid[d] == position[d]; });
    const int size = grid[0] * grid[1], rank = position[0] * grid[1] + position[1];
    note_integers({size, rank, 2});
    note_counts(sizes);
    for (const Ints& integers : {distributions, arguments, grid, {order}}) note_integers(integers);
    CONSTRUCT(MPI_Type_create_darray, size, rank, 2, sizes.data(), distributions.data(),
              arguments.data(), grid.data(), order, parts[0].handle);
  }

  void resized() {
    model.append(parts[0], 0);
    model.lower -= random.between(0, 9);
    model.upper += random.between(0, 9);
    note_places({model.lower, model.extent()});
    CONSTRUCT(MPI_Type_create_resized, parts[0].handle, model.lower, model.extent());
  }

  void note_integers(const Ints& values) {
    for (const int value : values) expected.integers.push_back(value);
  }
  void note_counts(const Counts& values) {
    for (const Count value : values) {
      kLarge ? expected.large_counts.push_back(value) : expected.integers.push_back(value);
    }
  }
  void note_places(const Places& values) {
    for (const auto value : values) {
      kLarge ? expected.large_counts.push_back(value) : expected.addresses.push_back(value);
    }
  }

  Random& random;
  int depth;
  std::vector<Model> parts = {};
  Model model = {};
  Contents expected = {};
};

#undef CONSTRUCT

Model random_model(Random& random, int combiner, int depth, bool large) {
  return large ? Builder<true>{random, depth}.build(combiner)
               : Builder<false>{random, depth}.build(combiner);
}

/// A few items of a type, in memory that starts at their lower bound.
struct Sample {
  MPI_Datatype type;
  int count;
  Model items;

  const Byte* source(int rank) const { return noise(rank) - items.lower; }
  Bytes blank() const { return Bytes(items.extent(), kUntouched); }
  Byte* origin(Bytes& memory) const { return memory.data() - items.lower; }

  Bytes packed(int rank, bool big_endian = false) const {
    Bytes bytes(items.size());
    Byte* to = bytes.data();
    for (const auto& [place, size] : items.map) {
      std::memcpy(to, source(rank) + place, size);
      if (big_endian && std::endian::native == std::endian::little) std::reverse(to, to + size);
      to += size;
    }
    return bytes;
  }
  /// Blank memory after the first `elements` of `rank` have been stored in it.
  Bytes unpacked(int rank, std::size_t elements) const {
    Bytes memory = blank();
    for (std::size_t i = 0; i < elements; ++i) {
      const auto [place, size] = items.map[i];
      std::memcpy(origin(memory) + place, source(rank) + place, size);
    }
    return memory;
  }
  Bytes unpacked(int rank) const { return unpacked(rank, items.map.size()); }
};

/// Every constructor, in both forms, at the top of types up to three deep.
void for_each_sample(int seeds, void (*check)(const Model&, const Sample&)) {
  for (const int combiner : kCombiners) {
    for (int seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE(testing::Message() << "combiner " << combiner << ", seed " << seed);
      Random random(combiner, seed);
      Model model = random_model(random, combiner, seed % 3 + 1, seed % 2 == 1);
      const Datatype type = committed(model.handle);
      Sample sample{type, random.between(1, 3), {}};
      sample.items.append(model, 0, sample.count);
      ASSERT_LE(sample.items.extent(), static_cast<MPI_Aint>(kNoiseSize));
      check(model, sample);
    }
  }
}

TEST(Datatypes, SizesBoundsAndContentsFollowTheTypeMap) {
  for_each_sample(18, [](const Model& model, const Sample& sample) {
    MPI_Aint first = model.upper, end = model.lower;
    for (const auto& [place, size] : model.map) {
      first = std::min(first, place);
      end = std::max(end, place + size);
    }
    EXPECT_EQ(ask(MPI_Type_size, sample.type), model.size());
    EXPECT_EQ(bounds(sample.type, MPI_Type_get_extent), std::pair(model.lower, model.upper));
    EXPECT_EQ(bounds(sample.type, MPI_Type_get_true_extent), std::pair(first, end));
  });
}

TEST(Datatypes, PackingFollowsTheTypeMap) {
  for_each_sample(12, [](const Model&, const Sample& sample) {
    const int size = sample.items.size();
    EXPECT_GE(ask(MPI_Pack_size, sample.count, sample.type, MPI_COMM_WORLD), size);
    constexpr int kStart = 3;
    Bytes packed(kStart + size), memory = sample.blank();
    int position = kStart;
    MPI_Pack(sample.source(0), sample.count, sample.type, packed.data(), kStart + size, &position,
             MPI_COMM_WORLD);
    EXPECT_EQ(position, kStart + size);
    EXPECT_TRUE(same_bytes(&packed[kStart], sample.packed(0).data(), size));
    position = kStart;
    MPI_Unpack(packed.data(), kStart + size, &position, sample.origin(memory), sample.count,
               sample.type, MPI_COMM_WORLD);
    EXPECT_EQ(position, kStart + size);
    EXPECT_EQ(memory, sample.unpacked(0));
  });
}

TEST(Datatypes, External32IsBigEndian) {
  for_each_sample(6, [](const Model&, const Sample& sample) {
    const MPI_Aint size = ask(MPI_Pack_external_size, "external32", sample.count, sample.type);
    Bytes packed(size), memory = sample.blank();
    MPI_Aint written = 0, read = 0;
    MPI_Pack_external("external32", sample.source(0), sample.count, sample.type, packed.data(),
                      size, &written);
    EXPECT_EQ(packed, sample.packed(0, true));
    MPI_Unpack_external("external32", packed.data(), size, &read, sample.origin(memory),
                        sample.count, sample.type);
    EXPECT_EQ(memory, sample.unpacked(0));
    EXPECT_TRUE(written == size && read == size);
  });
}

TEST(Datatypes, External32HasItsOwnSizes) {
  const long narrowed = -2;
  const double real = 1.5;
  Bytes packed(12);
  MPI_Aint position = 0;
  MPI_Pack_external("external32", &narrowed, 1, MPI_LONG, packed.data(), 12, &position);
  MPI_Pack_external("external32", &real, 1, MPI_DOUBLE, packed.data(), 12, &position);
  EXPECT_EQ(packed, (Bytes{0xFF, 0xFF, 0xFF, 0xFE, 0x3F, 0xF8, 0, 0, 0, 0, 0, 0}));
  long widened = 0;
  position = 0;
  MPI_Unpack_external("external32", packed.data(), 12, &position, &widened, 1, MPI_LONG);
  EXPECT_EQ(widened, narrowed);
}

TEST(Datatypes, MessagesFollowTheTypeMapAndMayEndInsideAnItem) {
  for_each_sample(6, [](const Model& model, const Sample& sample) {
    Bytes memory = sample.blank();
    const auto exchange = [&](const void* source, int count, MPI_Datatype type) {
      memory = sample.blank();
      return ask(MPI_Sendrecv, source, count, type, next(), 0, sample.origin(memory), sample.count,
                 sample.type, previous(), 0, MPI_COMM_WORLD);
    };
    MPI_Status status = exchange(sample.source(me()), sample.count, sample.type);
    EXPECT_EQ(memory, sample.unpacked(previous()));
    EXPECT_EQ(ask(MPI_Get_count, &status, sample.type), sample.count);

    const int elements = static_cast<int>(sample.items.map.size() * 2 / 3);
    const int per_item = static_cast<int>(model.map.size());
    status =
        exchange(sample.packed(me()).data(), sample.items.bytes_in_first(elements), MPI_PACKED);
    EXPECT_EQ(memory, sample.unpacked(previous(), elements));
    EXPECT_EQ(ask(MPI_Get_elements, &status, sample.type), elements);
    EXPECT_EQ(ask(MPI_Get_count, &status, sample.type),
              elements % per_item == 0 ? elements / per_item : MPI_UNDEFINED);
  });
}

struct Padded {
  double real;
  char letter;
};

MPI_Aint upper_bound_of_padded(MPI_Datatype letter) {
  const int lengths[] = {1, 1};
  const MPI_Aint places[] = {0, offsetof(Padded, letter)};
  const MPI_Datatype types[] = {MPI_DOUBLE, letter};
  const Datatype both = ask(MPI_Type_create_struct, 2, lengths, places, types);
  return bounds(both, MPI_Type_get_extent).second;
}

TEST(Datatypes, AStructIsPaddedAsInC) {
  EXPECT_EQ(upper_bound_of_padded(MPI_CHAR), MPI_Aint{sizeof(Padded)});
}

TEST(Datatypes, AStructKeepsTheExplicitBoundsOfAPart) {
  const Datatype bounded = ask(MPI_Type_create_resized, MPI_CHAR, -1, 3);
  EXPECT_EQ(upper_bound_of_padded(bounded), MPI_Aint{offsetof(Padded, letter)} + 2);
}

TEST(Datatypes, AbsoluteAddressesWorkFromTheBottom) {
  static int global;
  int local = me() + 10;
  global = me();
  const MPI_Aint places[] = {ask(MPI_Get_address, &local), ask(MPI_Get_address, &global)};
  const Datatype both = committed(ask(MPI_Type_create_hindexed_block, 2, 1, places, MPI_INT));
  MPI_Sendrecv_replace(MPI_BOTTOM, 1, both, next(), 0, previous(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  EXPECT_EQ((Ints{local, global}), (Ints{previous() + 10, previous()}));
  EXPECT_EQ(MPI_Aint_add(places[0], MPI_Aint_diff(places[1], places[0])), places[1]);
}

TEST(Datatypes, SizesRunFromZeroToBeyondAnInt) {
  const Datatype empty = committed(ask(MPI_Type_vector, 0, 2, 3, MPI_INT));
  MPI_Status status = ask(MPI_Sendrecv_replace, nullptr, 5, empty, 0, 0, 0, 0, MPI_COMM_SELF);
  EXPECT_EQ(ask(MPI_Get_count, &status, empty), 0);

  constexpr MPI_Count kHuge = MPI_Count{5} << 30;
  const Datatype huge = committed(ask(MPI_Type_vector_c, kHuge, 1, 2, MPI_SHORT));
  EXPECT_EQ(ask(MPI_Type_size, huge), MPI_UNDEFINED);
  EXPECT_EQ(ask(MPI_Type_size_c, huge), 2 * kHuge);
  EXPECT_EQ(bounds(huge, MPI_Type_get_extent).second, 4 * kHuge - 2);
  MPI_Status_set_elements_c(&status, MPI_SHORT, kHuge);
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_SHORT), MPI_UNDEFINED);
  EXPECT_EQ(ask(MPI_Get_count_c, &status, MPI_SHORT), kHuge);
}

TEST(Datatypes, PredefinedOnesHaveNamesAndCanBeLookedUp) {
  char name[MPI_MAX_OBJECT_NAME];
  EXPECT_EQ(ask(MPI_Type_get_name, MPI_DOUBLE_INT, name), 14);
  EXPECT_STREQ(name, "MPI_DOUBLE_INT");
  EXPECT_EQ(ask(MPI_Type_size, MPI_DOUBLE_INT), 12);
  EXPECT_EQ(ask(MPI_Type_get_value_index, MPI_DOUBLE, MPI_INT), MPI_DOUBLE_INT);
  EXPECT_EQ(ask(MPI_Type_match_size, MPI_TYPECLASS_INTEGER, 2), MPI_INTEGER2);
  EXPECT_EQ(ask(MPI_Type_match_size, MPI_TYPECLASS_REAL, 8), MPI_REAL8);
  EXPECT_EQ(ask(MPI_Type_match_size, MPI_TYPECLASS_COMPLEX, 32), MPI_COMPLEX32);
  EXPECT_EQ(ask(MPI_Type_size, ask(MPI_Type_create_f90_integer, 9)), 4);
  EXPECT_EQ(ask(MPI_Type_size, ask(MPI_Type_create_f90_complex, 7, 30)), 16);
  ask(MPI_Type_get_name, MPI_DATATYPE_NULL, name);
  EXPECT_STREQ(name, "MPI_DATATYPE_NULL");

  const Datatype copy = ask(MPI_Type_dup, MPI_INT);
  MPI_Type_set_name(copy, "mine");
  EXPECT_EQ(ask(MPI_Type_get_name, copy, name), 4);
  int integers, addresses, types;
  EXPECT_EQ(ask(MPI_Type_get_envelope, copy, &integers, &addresses, &types), MPI_COMBINER_DUP);
  EXPECT_EQ(ask(MPI_Type_get_contents, copy, 0, 0, 1, nullptr, nullptr), MPI_INT);
  EXPECT_EQ(MPI_Type_fromint(MPI_Type_toint(copy)), MPI_Datatype{copy});
}

}  // namespace
}  // namespace farside::test
