// Every collective in every form, against results that each rank works out for itself.
#include <complex>
#include <functional>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using Word = unsigned;
using Words = std::vector<Word>;
constexpr Word kBlank = 0xA5A5A5A5;

/// An array argument that suits both the plain and the large-count form of a call.
struct Counts {
  void push_back(int value) {
    plain.push_back(value);
    large.push_back(value);
  }
  operator const int*() const { return plain.data(); }
  operator const MPI_Count*() const { return large.data(); }

  Ints plain;
  std::vector<MPI_Count> large;
};

enum Form { kBlocking, kImmediate, kPersistent, kLargeBlocking, kLargeImmediate, kLargePersistent };

template <class... Arguments>
void call_as(Form form, auto blocking, auto immediate, auto persistent, auto large_blocking,
             auto large_immediate, auto large_persistent, const Arguments&... arguments) {
  MPI_Request request = MPI_REQUEST_NULL;
  switch (form) {
    case kBlocking: blocking(arguments...); break;
    case kImmediate: immediate(arguments..., &request); break;
    case kPersistent: persistent(arguments..., MPI_INFO_NULL, &request); break;
    case kLargeBlocking: large_blocking(arguments...); break;
    case kLargeImmediate: large_immediate(arguments..., &request); break;
    case kLargePersistent: large_persistent(arguments..., MPI_INFO_NULL, &request); break;
  }
  const bool persists = form == kPersistent || form == kLargePersistent;
  if (persists) MPI_Start(&request);
  wait(request);
  if (persists) MPI_Request_free(&request);
}

#define CALL(form, blocking, immediate, ...)                                       \
  call_as(form, blocking, immediate, blocking##_init, blocking##_c, immediate##_c, \
          blocking##_init_c, __VA_ARGS__)

/// Where a buffer keeps one block for each peer.
struct Layout {
  /// Blocks of one size, one after the other.
  Layout(int blocks, int count) : total(blocks * count) {
    for (int i = 0; i < blocks; ++i) add(count, i * count);
  }
  /// Blocks of these sizes, from the last to the first, with gaps.
  explicit Layout(const Ints& sizes) : total(1) {
    for (const int size : sizes) total += size + 1;
    int place = total;
    for (const int size : sizes) add(size, place -= size + 1);
  }
  void add(int count, int place) {
    counts.push_back(count);
    places.push_back(place);
    byte_places.push_back(place * static_cast<int>(sizeof(Word)));
  }

  /// It has a word to spare, which shows an overrun.
  Words blank() const { return Words(total + 1, kBlank); }
  /// A block for which `data` gives null stays blank.
  Words filled(const std::function<const void*(int)>& data) const {
    Words words = blank();
    for (int i = 0; i < static_cast<int>(counts.plain.size()); ++i) {
      const void* from = data(i);
      if (from) std::memcpy(&words[places.plain[i]], from, counts.plain[i] * sizeof(Word));
    }
    return words;
  }

  Counts counts, places, byte_places;
  int total;
};

Words blank(int count) { return Words(count + 1, kBlank); }

Words block(const void* data, int count) {
  return Layout(1, count).filled([&](int) { return data; });
}

/// One way to call a collective, as this rank sees it.
struct Case {
  MPI_Comm comm;
  Form form;
  int count;  ///< For each peer.
  bool in_place;
  int round = 0;

  bool inter = ask(MPI_Comm_test_inter, comm);
  int rank = rank_in(comm);
  int peers = inter ? ask(MPI_Comm_remote_size, comm) : size_of(comm);
  /// For calls that have one block, so that they move as much as the others.
  int whole = count * ranks();

  const Byte* sent_to(int peer) const { return noise(rank, round * 8 + peer); }
  const Byte* sent_by(int peer, int to) const { return noise(peer, round * 8 + to); }

  // The root changes from case to case. Between groups it is on the even side.
  int root_rank() const { return round % (inter ? (ranks() + 1) / 2 : peers); }
  bool is_root() const { return rank == root_rank() && !(inter && me() % 2 == 1); }
  bool is_leaf() const { return !inter || me() % 2 == 1; }
  int root() const { return is_leaf() ? root_rank() : is_root() ? MPI_ROOT : MPI_PROC_NULL; }

  /// Some are empty. Both ends of a pair agree on it, as a call in place needs.
  int varied_count(int a, int b) const { return (a + b) % 3 == 2 ? 0 : count + (a + b) % 2; }
  Layout layout(bool varied, int other_end) const {
    Ints sizes;
    for (int peer = 0; peer < peers; ++peer) sizes.push_back(varied_count(peer, other_end));
    return varied ? Layout(sizes) : Layout(peers, count);
  }

  const void* or_in_place(const void* source) const { return in_place ? MPI_IN_PLACE : source; }
};

void for_each_case(const std::function<void(const Case&)>& check) {
  const int mebibyte = static_cast<int>(kMiB / sizeof(Word)) / ranks() + 1;
  static MPI_Comm backward = ask(MPI_Comm_split, MPI_COMM_WORLD, me() == 1, -me());
  std::vector<Case> cases{{MPI_COMM_WORLD, kBlocking, 3, false},
                          {MPI_COMM_WORLD, kBlocking, 1, true},
                          {MPI_COMM_WORLD, kImmediate, 3, true},
                          {MPI_COMM_WORLD, kLargeBlocking, 0, false},
                          {MPI_COMM_WORLD, kLargeImmediate, 2, false},
                          {backward, kLargeBlocking, 700, true},
                          {backward, kImmediate, 5000, false},
                          {MPI_COMM_WORLD, kBlocking, mebibyte, false},
                          {MPI_COMM_WORLD, kImmediate, mebibyte, true},
                          {MPI_COMM_WORLD, kPersistent, 3, false},
                          {backward, kLargePersistent, 2, true},
                          {MPI_COMM_WORLD, kBlocking, 80, true},
                          {backward, kImmediate, 512, false}};
  if (ranks() > 1) {
    static MPI_Comm inter = even_to_odd();
    cases.push_back({inter, kBlocking, 3, false});
    cases.push_back({inter, kLargeImmediate, 5000, false});
    cases.push_back({inter, kPersistent, 2, false});
  }
  int round = 0;
  for (Case& each : cases) {
    each.round = round++;
    SCOPED_TRACE(testing::Message() << "case " << each.round << ", count " << each.count);
    check(each);
  }
}

testing::AssertionResult same(const Words& actual, const Words& expected) {
  return same_bytes(actual.data(), expected.data(), expected.size() * sizeof(Word));
}

TEST(Collectives, NoRankLeavesABarrierBeforeTheLastHasEntered) {
  const Comm comm = ranks() > 1 ? even_to_odd() : ask(MPI_Comm_dup, MPI_COMM_WORLD);
  const Comm apart = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  for (MPI_Comm each : {MPI_COMM_WORLD, MPI_Comm{comm}}) {
    MPI_Request request = me() == 0 ? MPI_REQUEST_NULL : ask(MPI_Ibarrier, each);
    if (me() % 2 == 1) {
      dawdle();
      int done = 1;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      EXPECT_FALSE(done);
    }
    MPI_Barrier(apart);
    if (me() == 0) request = ask(MPI_Ibarrier, each);
    EXPECT_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Barrier(each);
  }
}

TEST(Collectives, BroadcastCopiesTheRootsBuffer) {
  for_each_case([](const Case& c) {
    const Words expected = block(c.sent_by(c.root_rank(), 0), c.whole);
    Words buffer = c.is_root() ? expected : blank(c.whole);
    CALL(c.form, MPI_Bcast, MPI_Ibcast, buffer.data(), c.whole, MPI_UNSIGNED, c.root(), c.comm);
    EXPECT_TRUE(same(buffer, c.is_root() || c.is_leaf() ? expected : blank(c.whole)));
  });
}

/// Its parameter says whether the blocks vary in size and place.
using Blocks = testing::TestWithParam<bool>;
INSTANTIATE_TEST_SUITE_P(, Blocks, testing::Bool(),
                         [](const auto& form) { return form.param ? "varied" : "regular"; });

TEST_P(Blocks, GatherBringsThemToTheRoot) {
  for_each_case([varied = GetParam()](const Case& c) {
    const Layout layout = c.layout(varied, 0);
    const int count = varied ? c.varied_count(c.rank, 0) : c.count;
    const void* source = c.is_root() ? c.or_in_place(c.sent_to(0)) : c.sent_to(0);
    Words all =
        layout.filled([&](int p) { return c.in_place && p == c.rank ? c.sent_to(0) : nullptr; });
    Word* dest = c.is_root() ? all.data() : nullptr;
    if (varied) {
      CALL(c.form, MPI_Gatherv, MPI_Igatherv, source, count, MPI_UNSIGNED, dest, layout.counts,
           layout.places, MPI_UNSIGNED, c.root(), c.comm);
    } else {
      CALL(c.form, MPI_Gather, MPI_Igather, source, count, MPI_UNSIGNED, dest, count, MPI_UNSIGNED,
           c.root(), c.comm);
    }
    if (!c.is_root()) return;
    EXPECT_TRUE(same(all, layout.filled([&](int peer) { return c.sent_by(peer, 0); })));
  });
}

TEST_P(Blocks, ScatterDealsThemFromTheRoot) {
  for_each_case([varied = GetParam()](const Case& c) {
    const Layout layout = c.layout(varied, 0);
    const int count = varied ? c.varied_count(c.rank, 0) : c.count;
    const Words all = layout.filled([&](int peer) { return c.sent_to(peer); });
    const Word* source = c.is_root() ? all.data() : nullptr;
    Words mine = blank(count);
    void* dest = c.is_root() && c.in_place ? MPI_IN_PLACE : mine.data();
    if (varied) {
      CALL(c.form, MPI_Scatterv, MPI_Iscatterv, source, layout.counts, layout.places, MPI_UNSIGNED,
           dest, count, MPI_UNSIGNED, c.root(), c.comm);
    } else {
      CALL(c.form, MPI_Scatter, MPI_Iscatter, source, count, MPI_UNSIGNED, dest, count,
           MPI_UNSIGNED, c.root(), c.comm);
    }
    const bool receives = c.is_leaf() && dest != MPI_IN_PLACE;
    EXPECT_TRUE(same(mine, block(receives ? c.sent_by(c.root_rank(), c.rank) : nullptr, count)));
  });
}

TEST_P(Blocks, AllgatherBringsThemToEveryRank) {
  for_each_case([varied = GetParam()](const Case& c) {
    const Layout layout = c.layout(varied, 0);
    const void* source = c.or_in_place(c.sent_to(0));
    Words all =
        layout.filled([&](int p) { return c.in_place && p == c.rank ? c.sent_to(0) : nullptr; });
    if (varied) {
      CALL(c.form, MPI_Allgatherv, MPI_Iallgatherv, source, c.varied_count(c.rank, 0), MPI_UNSIGNED,
           all.data(), layout.counts, layout.places, MPI_UNSIGNED, c.comm);
    } else {
      CALL(c.form, MPI_Allgather, MPI_Iallgather, source, c.count, MPI_UNSIGNED, all.data(),
           c.count, MPI_UNSIGNED, c.comm);
    }
    EXPECT_TRUE(same(all, layout.filled([&](int peer) { return c.sent_by(peer, 0); })));
  });
}

TEST_P(Blocks, AlltoallTransposesThem) {
  for_each_case([varied = GetParam()](const Case& c) {
    const Layout layout = c.layout(varied, c.rank);
    const Words sent = layout.filled([&](int peer) { return c.sent_to(peer); });
    const void* source = c.or_in_place(sent.data());
    Words all = c.in_place ? sent : layout.blank();
    if (varied) {
      CALL(c.form, MPI_Alltoallv, MPI_Ialltoallv, source, layout.counts, layout.places,
           MPI_UNSIGNED, all.data(), layout.counts, layout.places, MPI_UNSIGNED, c.comm);
    } else {
      CALL(c.form, MPI_Alltoall, MPI_Ialltoall, source, c.count, MPI_UNSIGNED, all.data(), c.count,
           MPI_UNSIGNED, c.comm);
    }
    EXPECT_TRUE(same(all, layout.filled([&](int peer) { return c.sent_by(peer, c.rank); })));
  });
}

TEST(Collectives, AlltoallwTakesATypeForEachPeer) {
  for_each_case([](const Case& c) {
    const Layout layout = c.layout(true, c.rank), single(c.peers, 1);
    const std::vector<MPI_Datatype> words(c.peers, MPI_UNSIGNED);
    std::vector<MPI_Datatype> runs;
    for (const int count : layout.counts.plain) {
      runs.push_back(committed(ask(MPI_Type_contiguous, count, MPI_UNSIGNED)));
    }
    const Words sent = layout.filled([&](int peer) { return c.sent_to(peer); });
    Words all = c.in_place ? sent : layout.blank();
    CALL(c.form, MPI_Alltoallw, MPI_Ialltoallw, c.or_in_place(sent.data()), layout.counts,
         layout.byte_places, words.data(), all.data(), single.counts, layout.byte_places,
         runs.data(), c.comm);
    EXPECT_TRUE(same(all, layout.filled([&](int peer) { return c.sent_by(peer, c.rank); })));
    for (MPI_Datatype& type : runs) MPI_Type_free(&type);
  });
}

TEST(Collectives, RowsArriveAsColumnsOfADerivedType) {
  const int size = ranks();
  for (const int rows : {2, 6000}) {
    const Datatype strided = ask(MPI_Type_vector, rows, 1, size, MPI_INT);
    const Datatype column = committed(ask(MPI_Type_create_resized, strided, 0, sizeof(int)));
    const Ints matrix = sequence(0, rows * size), mine = sequence(me(), rows * size, size);
    Ints all(rows * size), row(rows);
    MPI_Allgather(mine.data(), rows, MPI_INT, all.data(), 1, column, MPI_COMM_WORLD);
    EXPECT_EQ(all, matrix);
    MPI_Scatter(matrix.data(), 1, column, row.data(), rows, MPI_INT, last(), MPI_COMM_WORLD);
    EXPECT_EQ(row, mine);
    row.assign(rows, -1);
    me() == 0 ? MPI_Bcast(all.data(), 1, column, 0, MPI_COMM_WORLD)
              : MPI_Bcast(row.data(), rows, MPI_INT, 0, MPI_COMM_WORLD);
    EXPECT_EQ(row, me() == 0 ? Ints(rows, -1) : sequence(0, rows * size, size));
  }
}

TEST(Collectives, ManyRunAtOnceAndFinishInAnyOrder) {
  constexpr int kCount = 12;
  Ints values(kCount, me());
  Requests requests;
  for (int i = 0; i < kCount; ++i) {
    requests.push_back(
        i % 2 == 0
            ? ask(MPI_Ibcast, &values[i], 1, MPI_INT, i % ranks(), MPI_COMM_WORLD)
            : ask(MPI_Iallreduce, MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
  }
  barrier();
  for (int step = 0; step < kCount; ++step) {
    const int i = me() % 2 == 0 ? step : kCount - 1 - step;
    wait(requests[i]);
    EXPECT_EQ(values[i], i % 2 == 0 ? i % ranks() : last());
  }
}

// ---- Reductions
// ----------------------------------------------------------------------------------

void add(const Word* left, Word* right, MPI_Count count) {
  for (MPI_Count i = 0; i < count; ++i) right[i] += left[i];
}

/// An item is the map x -> ax + b, with a gap between a and b. Composing two does not commute.
void compose(const Word* left, Word* right, MPI_Count count) {
  for (; count > 0; --count, left += 3, right += 3) {
    right[2] += right[0] * left[2];
    right[0] *= left[0];
  }
}

template <class Count>
void compose_for_mpi(void* left, void* right, Count* count, MPI_Datatype* type) {
  EXPECT_EQ(ask(MPI_Type_size, *type), 2 * static_cast<int>(sizeof(Word)));
  compose(static_cast<const Word*>(left), static_cast<Word*>(right), *count);
}

/// Its parameter says whether the operation is the user's, on a type with gaps, or a plain sum.
class Reduction : public testing::TestWithParam<bool> {
 protected:
  /// `count` items of `peer`, from item `first` on.
  Words input(const Case& c, int peer, int count, int first = 0) const {
    Words words = block(c.sent_by(peer, 0) + first * width * sizeof(Word), count * width);
    Word* item = words.data();
    for (int i = 0; width == 3 && i < count; ++i) item[3 * i + 1] = kBlank;
    return words;
  }
  /// Over the first `peers` ranks, in their order.
  Words result(const Case& c, int peers, int count, int first = 0) const {
    Words total = input(c, peers - 1, count, first);
    for (int peer = peers - 2; peer >= 0; --peer) {
      (GetParam() ? compose : add)(input(c, peer, count, first).data(), total.data(), count);
    }
    return total;
  }
  Words room(const Words& mine, bool in_place) const {
    return in_place ? mine : Words(mine.size(), kBlank);
  }
  void for_each(const std::function<void(const Case&)>& check) {
    for_each_case([&](Case c) {
      if (GetParam()) op = c.round % 2 == 0 ? composition : large_composition;
      if (GetParam() && c.count > 5000) c.whole = (c.count /= 3) * ranks();
      check(c);
    });
  }

  const Datatype affine_map = committed(ask(MPI_Type_vector, 2, 1, 2, MPI_UNSIGNED));
  const Op composition = ask(MPI_Op_create, compose_for_mpi<int>, false);
  const Op large_composition = ask(MPI_Op_create_c, compose_for_mpi<MPI_Count>, false);
  const int width = GetParam() ? 3 : 1;
  MPI_Datatype type = GetParam() ? MPI_Datatype{affine_map} : MPI_UNSIGNED;
  MPI_Op op = MPI_SUM;
};
INSTANTIATE_TEST_SUITE_P(, Reduction, testing::Bool(),
                         [](const auto& user) { return user.param ? "non_commutative" : "sum"; });

TEST_P(Reduction, ReduceGivesTheRootTheResult) {
  for_each([&](const Case& c) {
    EXPECT_EQ(ask(MPI_Op_commutative, op) != 0, !GetParam());
    const Words mine = input(c, c.rank, c.whole);
    Words dest = room(mine, c.in_place);
    const void* source = c.is_root() ? c.or_in_place(mine.data()) : mine.data();
    CALL(c.form, MPI_Reduce, MPI_Ireduce, source, c.is_root() ? dest.data() : nullptr, c.whole,
         type, op, c.root(), c.comm);
    if (!c.is_root()) return;
    EXPECT_TRUE(same(dest, result(c, c.peers, c.whole)));
  });
}

TEST_P(Reduction, AllreduceGivesEveryRankTheResult) {
  for_each([&](const Case& c) {
    const Words mine = input(c, c.rank, c.whole);
    Words dest = room(mine, c.in_place);
    CALL(c.form, MPI_Allreduce, MPI_Iallreduce, c.or_in_place(mine.data()), dest.data(), c.whole,
         type, op, c.comm);
    EXPECT_TRUE(same(dest, result(c, c.peers, c.whole)));
    EXPECT_TRUE(same(mine, input(c, c.rank, c.whole)));
  });
}

TEST_P(Reduction, ScansCoverTheLowerRanks) {
  for_each([&](const Case& c) {
    if (c.inter) return;
    const Words mine = input(c, c.rank, c.whole);
    const void* source = c.or_in_place(mine.data());
    Words dest = room(mine, c.in_place);
    CALL(c.form, MPI_Scan, MPI_Iscan, source, dest.data(), c.whole, type, op, c.comm);
    EXPECT_TRUE(same(dest, result(c, c.rank + 1, c.whole)));
    dest = room(mine, c.in_place);
    CALL(c.form, MPI_Exscan, MPI_Iexscan, source, dest.data(), c.whole, type, op, c.comm);
    if (c.rank == 0) return;
    EXPECT_TRUE(same(dest, result(c, c.rank, c.whole)));
  });
}

TEST_P(Reduction, ReduceScatterGivesEachRankItsPart) {
  for_each([&](const Case& c) {
    // Both groups of an inter-communicator must give vectors of one length.
    const int size = size_of(c.comm), share = c.inter ? c.count * c.peers : c.count;
    const Words mine = input(c, c.rank, share * size);
    const auto expect_part = [&](const Words& dest, int count, int first) {
      Words expected = result(c, c.peers, count, first);
      if (c.in_place) expected.pop_back();
      EXPECT_TRUE(same(dest, expected));
    };
    Words dest = room(mine, c.in_place);
    CALL(c.form, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, c.or_in_place(mine.data()),
         dest.data(), share, type, op, c.comm);
    expect_part(dest, share, share * c.rank);

    // Rank 1 takes the share of rank 0 too.
    Counts counts;
    for (int i = 0; i < size; ++i) counts.push_back(size > 1 && i < 2 ? 2 * i * share : share);
    dest = room(mine, c.in_place);
    CALL(c.form, MPI_Reduce_scatter, MPI_Ireduce_scatter, c.or_in_place(mine.data()), dest.data(),
         counts, type, op, c.comm);
    expect_part(dest, counts.plain[c.rank], c.rank < 2 ? 0 : share * c.rank);
  });
}

struct Operation {
  MPI_Op op;
  long (*model)(long, long);
};
const Operation kOperations[] = {{MPI_SUM, [](long a, long b) { return a + b; }},
                                 {MPI_PROD, [](long a, long b) { return a * b; }},
                                 {MPI_MIN, [](long a, long b) { return a < b ? a : b; }},
                                 {MPI_MAX, [](long a, long b) { return a > b ? a : b; }},
                                 {MPI_BAND, [](long a, long b) { return a & b; }},
                                 {MPI_BOR, [](long a, long b) { return a | b; }},
                                 {MPI_BXOR, [](long a, long b) { return a ^ b; }},
                                 {MPI_LAND, [](long a, long b) -> long { return a && b; }},
                                 {MPI_LOR, [](long a, long b) -> long { return a || b; }},
                                 {MPI_LXOR, [](long a, long b) -> long { return !a != !b; }}};

/// `type` takes the operations of the table from `first` up to `end`.
template <class T>
void expect_operations(MPI_Datatype type, int first, int end) {
  constexpr int kCount = 67;  // Whole vectors and a remainder.
  const long lowest = std::is_unsigned_v<T> ? 0 : -5;
  Random random(1);
  for (int which = first; which < end; ++which) {
    T left[kCount], right[kCount], expected[kCount];
    for (int i = 0; i < kCount; ++i) {
      const long a = random.between(lowest, 6), b = random.between(lowest, 6);
      left[i] = static_cast<T>(a);
      right[i] = static_cast<T>(b);
      expected[i] = static_cast<T>(kOperations[which].model(a, b));
    }
    MPI_Reduce_local(left, right, kCount, type, kOperations[which].op);
    EXPECT_TRUE(std::equal(right, right + kCount, expected)) << "operation " << which;
  }
}

TEST(Operations, EachWorksOnEveryTypeThatItIsDefinedFor) {
#define ROW(T, type, first, end)                          \
  {                                                       \
#type, [] { expect_operations<T>(type, first, end); } \
  }
  const std::pair<const char*, void (*)()> rows[] = {
      ROW(signed char, MPI_SIGNED_CHAR, 0, 10),
      ROW(unsigned char, MPI_UNSIGNED_CHAR, 0, 10),
      ROW(short, MPI_SHORT, 0, 10),
      ROW(unsigned short, MPI_UNSIGNED_SHORT, 0, 10),
      ROW(int, MPI_INT, 0, 10),
      ROW(unsigned, MPI_UNSIGNED, 0, 10),
      ROW(long, MPI_LONG, 0, 10),
      ROW(unsigned long, MPI_UNSIGNED_LONG, 0, 10),
      ROW(int64_t, MPI_LONG_LONG, 0, 10),
      ROW(uint64_t, MPI_UNSIGNED_LONG_LONG, 0, 10),
      ROW(int8_t, MPI_INT8_T, 0, 10),
      ROW(uint8_t, MPI_UINT8_T, 0, 10),
      ROW(int16_t, MPI_INT16_T, 0, 10),
      ROW(uint16_t, MPI_UINT16_T, 0, 10),
      ROW(int32_t, MPI_INT32_T, 0, 10),
      ROW(uint32_t, MPI_UINT32_T, 0, 10),
      ROW(int64_t, MPI_INT64_T, 0, 10),
      ROW(uint64_t, MPI_UINT64_T, 0, 10),
      ROW(MPI_Aint, MPI_AINT, 0, 7),
      ROW(MPI_Count, MPI_COUNT, 0, 7),
      ROW(MPI_Offset, MPI_OFFSET, 0, 7),
      ROW(Byte, MPI_BYTE, 4, 7),
      ROW(float, MPI_FLOAT, 0, 4),
      ROW(double, MPI_DOUBLE, 0, 4),
      ROW(long double, MPI_LONG_DOUBLE, 0, 4),
      ROW(bool, MPI_C_BOOL, 7, 10),
      ROW(bool, MPI_CXX_BOOL, 7, 10),
      ROW(std::complex<float>, MPI_C_FLOAT_COMPLEX, 0, 2),
      ROW(std::complex<double>, MPI_CXX_DOUBLE_COMPLEX, 0, 2),
      ROW(std::complex<long double>, MPI_C_LONG_DOUBLE_COMPLEX, 0, 2)};
#undef ROW
  for (const auto& [name, check] : rows) {
    SCOPED_TRACE(name);
    check();
  }
}

template <class T>
void expect_locations(MPI_Datatype type) {
  // The first value peaks at the last rank, and the second is a tie.
  const struct Pair {
    T value;
    int index;
  } mine[] = {{static_cast<T>(me()), me() + 10}, {7, 20 - me()}};
  Pair most[2], least[2];
  MPI_Allreduce(mine, most, 2, type, MPI_MAXLOC, MPI_COMM_WORLD);
  MPI_Allreduce(mine, least, 2, type, MPI_MINLOC, MPI_COMM_WORLD);
  EXPECT_EQ((Ints{most[0].index, most[1].index, least[0].index, least[1].index}),
            (Ints{last() + 10, 20 - last(), 10, 20 - last()}));
  EXPECT_TRUE(most[0].value == static_cast<T>(last()) && least[0].value == 0);
}

TEST(Operations, LocationsFollowTheValueAndTiesGoToTheLowestIndex) {
  expect_locations<short>(MPI_SHORT_INT);
  expect_locations<int>(MPI_2INT);
  expect_locations<long>(MPI_LONG_INT);
  expect_locations<float>(MPI_FLOAT_INT);
  expect_locations<double>(MPI_DOUBLE_INT);
  expect_locations<long double>(MPI_LONG_DOUBLE_INT);
}

// ---- Neighbourhoods
// ------------------------------------------------------------------------------

/// Block `i` comes from `sources[i]`, where it was block `slots[i]`.
void expect_neighbours(MPI_Comm comm, const Ints& sources, const Ints& slots) {
  const int degree = static_cast<int>(sources.size());
  const std::vector<MPI_Datatype> types(degree, MPI_UNSIGNED);
  for (const auto& way : {std::pair{kBlocking, 2},
                          {kImmediate, 9000},
                          {kPersistent, 3},
                          {kLargeBlocking, 1},
                          {kLargeImmediate, 2},
                          {kLargePersistent, 4}}) {
    const auto [form, count] = way;
    const Layout regular(degree, count), varied(Ints(degree, count));
    const auto own_block = [](int slot) { return noise(me(), slot); };
    const Words sent = regular.filled(own_block), spread = varied.filled(own_block);
    Words all = varied.blank();
    const auto expect = [&](const Layout& layout, bool personal) {
      EXPECT_TRUE(same(all, layout.filled([&](int i) {
        return sources[i] == MPI_PROC_NULL ? nullptr : noise(sources[i], personal ? slots[i] : 0);
      }))) << "form "
           << way.first;
      all = varied.blank();
    };
    CALL(form, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, own_block(0), count, MPI_UNSIGNED,
         all.data(), count, MPI_UNSIGNED, comm);
    expect(regular, false);
    CALL(form, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, own_block(0), count, MPI_UNSIGNED,
         all.data(), varied.counts, varied.places, MPI_UNSIGNED, comm);
    expect(varied, false);
    CALL(form, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, sent.data(), count, MPI_UNSIGNED,
         all.data(), count, MPI_UNSIGNED, comm);
    expect(regular, true);
    CALL(form, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, sent.data(), regular.counts,
         regular.places, MPI_UNSIGNED, all.data(), varied.counts, varied.places, MPI_UNSIGNED,
         comm);
    expect(varied, true);
    CALL(form, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, spread.data(), varied.counts,
         varied.byte_places, types.data(), all.data(), regular.counts, regular.byte_places,
         types.data(), comm);
    expect(regular, true);
  }
}

// With one or two ranks, both neighbours in the ring are the same rank.
TEST(Neighbourhoods, OnAGridBlocksArriveFromTheOppositeSide) {
  const int sizes[] = {ranks(), 1}, periodic[] = {true, false};
  const Comm grid = ask(MPI_Cart_create, MPI_COMM_WORLD, 2, sizes, periodic, false);
  expect_neighbours(grid, {previous(), next(), MPI_PROC_NULL, MPI_PROC_NULL}, {1, 0, 3, 2});
}

TEST(Neighbourhoods, OnAGraphBlocksFollowTheOrderOfTheEdges) {
  Ints ends, edges;
  for (int rank = 0; rank < ranks(); ++rank) {
    for (int step = 0; step < ranks(); ++step) edges.push_back((rank + step) % ranks());
    ends.push_back(static_cast<int>(edges.size()));
  }
  Ints sources, slots;
  for (int step = 0; step < ranks(); ++step) {
    sources.push_back((me() + step) % ranks());
    slots.push_back((ranks() - step) % ranks());
  }
  const Comm graph = ask(MPI_Graph_create, MPI_COMM_WORLD, ranks(), ends.data(), edges.data(), 0);
  expect_neighbours(graph, sources, slots);
}

TEST(Neighbourhoods, OnADistributedGraphBlocksGoOneWay) {
  const int from = previous(), to = next();
  const Comm ring = ask(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, 1, &from, MPI_UNWEIGHTED, 1,
                        &to, MPI_UNWEIGHTED, MPI_INFO_NULL, false);
  expect_neighbours(ring, {from}, {0});
}

}  // namespace
}  // namespace farside::test
