#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <deque>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <thread>

#include "runtime/algorithms.hpp"
#include "runtime/board.hpp"
#include "runtime/kernels.hpp"
#include "runtime/pe_list.hpp"

namespace farside {
namespace {

using Pes = std::vector<int>;

std::optional<Pes> slice_of(const Pes& pes, int start, int stride, int size) {
  Pes slice;
  for (int i = 0, rank = start; i < size; ++i, rank += stride) {
    if (rank < 0 || rank >= std::ssize(pes) || std::ranges::count(slice, pes[rank]) > 0) return {};
    slice.push_back(pes[rank]);
  }
  return slice.empty() ? std::nullopt : std::optional(slice);
}

void expect_list_and_slices(const PeList& list, const Pes& pes, int depth) {
  ASSERT_EQ(list.size(), std::ssize(pes));
  for (int rank = 0; rank < list.size(); ++rank) ASSERT_EQ(list[rank], pes[rank]);
  for (int pe = -2; pe < 24; ++pe) {
    const auto rank = static_cast<int>(std::ranges::find(pes, pe) - pes.begin());
    ASSERT_EQ(list.rank_of(pe), rank < list.size() ? std::optional(rank) : std::nullopt) << pe;
  }
  if (depth == 0) return;
  for (int start = -1; start <= list.size(); ++start) {
    for (int stride = -3; stride <= 3; ++stride) {
      for (int size = -1; size <= list.size() + 1; ++size) {
        const auto slice = list.slice(start, stride, size);
        const auto expected = slice_of(pes, start, stride, size);
        ASSERT_EQ(slice.has_value(), expected.has_value()) << start << ' ' << stride << ' ' << size;
        if (slice) expect_list_and_slices(*slice, *expected, depth - 1);
        if (testing::Test::HasFailure()) return;
      }
    }
  }
}

TEST(PeList, SlicesOfSlicesAgreeWithAVector) {
  expect_list_and_slices(PeList(1, 3, 7), {1, 4, 7, 10, 13, 16, 19}, 2);
  for (const Pes& pes : {Pes{}, {5}, {10, 8, 6, 4, 2, 0}, {3, 20, 5, 0, 7, 1, 9}}) {
    expect_list_and_slices(PeList(pes), pes, 2);
  }
}

TEST(PeList, ExtremeArgumentsDoNotWrapRound) {
  const PeList list(4, 2, 8);
  EXPECT_FALSE(list.slice(0, INT_MIN, 3));
  EXPECT_FALSE(list.slice(2, INT_MAX, 3));
  EXPECT_FALSE(list.slice(0, 1, INT_MIN));
  EXPECT_EQ(list.slice(1, INT_MAX, 1).value().rank_of(6), 0);
  EXPECT_EQ(list.rank_of(INT_MIN), std::nullopt);
}

/// Streams that move a random part of what they are asked to, and sometimes nothing.
class FitfulPost final : public Post {
 public:
  FitfulPost(int ranks, std::mt19937_64& random)
      : ranks_(ranks), random_(random), streams_(ranks * ranks) {}

  void act_as(int rank) { own_ = rank; }
  bool is_drained() const { return std::ranges::all_of(streams_, &Stream::empty); }

  std::size_t send(int rank, Bytes data) override {
    Stream& stream = between(own_, rank);
    const std::size_t bytes = part_of(data.size());
    stream.insert(stream.end(), data.data(), data.data() + bytes);
    return bytes;
  }
  std::size_t receive(int rank, std::span<std::byte> data) override {
    Stream& stream = between(rank, own_);
    const std::size_t bytes = part_of(std::min(data.size(), stream.size()));
    std::copy_n(stream.begin(), bytes, data.data());
    stream.erase(stream.begin(), stream.begin() + bytes);
    return bytes;
  }

 private:
  using Stream = std::vector<std::byte>;

  Stream& between(int from, int to) {
    EXPECT_TRUE(std::min(from, to) >= 0 && std::max(from, to) < ranks_) << from << " to " << to;
    return streams_.at(from * ranks_ + to);
  }
  std::size_t part_of(std::size_t bytes) { return random_() % 2 ? bytes : random_() % (bytes + 1); }

  int ranks_;
  int own_ = 0;
  std::mt19937_64& random_;
  std::vector<Stream> streams_;
};

using Word = std::uint64_t;
using Vector = std::vector<Word>;
constexpr std::size_t kWord = sizeof(Word);

/// Composes two maps x -> ax + b. That is associative but not commutative, so order shows.
Word compose(Word left, Word right) {
  const Word factor = right >> 32 | 1;
  return ((left >> 32 | 1) * factor) << 32 | static_cast<std::uint32_t>(left * factor + right);
}

constexpr Reducer kCompose{[](void* out, const void* left, const void* right, std::size_t count) {
                             const auto* first = static_cast<const Word*>(left);
                             std::transform(first, first + count, static_cast<const Word*>(right),
                                            static_cast<Word*>(out), compose);
                           },
                           kWord};

class Algorithms : public testing::TestWithParam<int> {
 protected:
  /// One vector for each rank. None is unallocated, since callers never pass a null buffer.
  std::vector<Vector> random_vectors(std::size_t count) {
    std::vector<Vector> vectors(ranks_, Vector(count + 1));
    for (Vector& vector : vectors) {
      vector.pop_back();
      std::ranges::generate(vector, std::ref(random_));
    }
    return vectors;
  }

  /// Advances the ranks in a random order, and calls `on_finish` as each one ends.
  void run(const std::function<void(Schedule&, int)>& plan,
           const std::function<void(const std::vector<bool>& started)>& on_finish = {}) {
    std::deque<Schedule> schedules;
    for (int rank = 0; rank < ranks_; ++rank) plan(schedules.emplace_back(rank, ranks_), rank);
    FitfulPost post(ranks_, random_);
    std::vector<bool> started(ranks_);
    Pes running(ranks_);
    std::iota(running.begin(), running.end(), 0);
    for (int turn = 0; !running.empty(); ++turn) {
      ASSERT_LT(turn, 100'000) << "deadlock";
      const int rank = running[random_() % running.size()];
      // The straggler starts only when the others have had time to get as far as they can.
      if (rank == straggler_ && turn < 100 * ranks_) continue;
      started[rank] = true;
      post.act_as(rank);
      if (!schedules[rank].advance(post)) continue;
      std::erase(running, rank);
      if (on_finish) on_finish(started);
    }
    EXPECT_TRUE(post.is_drained()) << "bytes are left for the next collective to find";
  }

  static std::vector<Vector> prefixes_of(std::vector<Vector> vectors) {
    for (std::size_t rank = 1; rank < vectors.size(); ++rank) {
      std::ranges::transform(vectors[rank - 1], vectors[rank], vectors[rank].begin(), compose);
    }
    return vectors;
  }

  const int ranks_ = GetParam();
  int straggler_ = -1;
  std::mt19937_64 random_{static_cast<Word>(ranks_)};
};

TEST_P(Algorithms, NobodyLeavesABarrierBeforeAllHaveCome) {
  for (straggler_ = 0; straggler_ < ranks_; ++straggler_) {
    run([](Schedule& schedule, int) { algorithms::barrier(schedule); },
        [&](const std::vector<bool>& started) { EXPECT_TRUE(started[straggler_]); });
  }
}

TEST_P(Algorithms, ABroadcastFromAnyRootReachesEveryRank) {
  for (int root = 0; root < ranks_; ++root) {
    const auto source = random_vectors(random_() % 20);
    auto dest = random_vectors(source[0].size());
    run([&](Schedule& schedule, int rank) {
      algorithms::broadcast(schedule, dest[rank].data(), source[rank].data(),
                            source[0].size() * kWord, root);
    });
    ASSERT_EQ(dest, std::vector(ranks_, source[root])) << "root " << root;
  }
}

TEST_P(Algorithms, AReductionCombinesInRankOrder) {
  for (const std::size_t count : {0, 1, 512, 513, 1031}) {
    for (const bool in_place : {false, true}) {
      auto source = random_vectors(count);
      const auto original = source;
      auto dest = in_place ? source : random_vectors(count);
      run([&](Schedule& schedule, int rank) {
        algorithms::reduce(schedule, dest[rank].data(), (in_place ? dest : source)[rank].data(),
                           count, kCompose);
      });
      ASSERT_EQ(dest, std::vector(ranks_, prefixes_of(original).back())) << count << " words";
      ASSERT_EQ(source, original);
    }
  }
}

TEST_P(Algorithms, ARoundedSumHasTheSameBitsOnEveryRankAndInEveryRun) {
  for (const std::size_t count : {7, 777}) {
    std::vector source(ranks_, std::vector<double>(count));
    for (auto& vector : source) {
      std::ranges::generate(vector, [&] { return std::normal_distribution()(random_); });
    }
    auto first = random_vectors(count);
    auto second = random_vectors(count);
    for (auto* dest : {&first, &second}) {
      run([&](Schedule& schedule, int rank) {
        algorithms::reduce(schedule, (*dest)[rank].data(), source[rank].data(), count,
                           find_reducer(ReduceOp::sum, Element::real64));
      });
      ASSERT_EQ(*dest, std::vector(ranks_, first[0]));
    }
  }
}

TEST_P(Algorithms, AScanGivesEachRankItsPrefix) {
  for (const Scan kind : {Scan::inclusive, Scan::exclusive}) {
    for (const std::size_t count : {0, 1, 37}) {
      for (const bool in_place : {false, true}) {
        const auto source = random_vectors(count);
        auto dest = in_place ? source : random_vectors(count);
        run([&](Schedule& schedule, int rank) {
          algorithms::scan(schedule, dest[rank].data(), (in_place ? dest : source)[rank].data(),
                           count, kCompose, kind);
        });
        auto expected = prefixes_of(source);
        if (kind == Scan::exclusive) {
          expected.pop_back();
          expected.insert(expected.begin(), Vector(count));
        }
        ASSERT_EQ(dest, expected);
      }
    }
  }
}

TEST_P(Algorithms, AGatherJoinsUnequalAndEmptyParts) {
  for (int round = 0; round < 5; ++round) {
    auto source = random_vectors(3);
    Vector joined;
    std::vector<std::size_t> offsets{0};
    for (Vector& part : source) {
      part.resize(random_() % 4);
      joined.insert(joined.end(), part.begin(), part.end());
      offsets.push_back(joined.size() * kWord);
    }
    auto dest = random_vectors(joined.size());
    run([&](Schedule& schedule, int rank) {
      algorithms::gather(schedule, dest[rank].data(), source[rank].data(), offsets);
    });
    ASSERT_EQ(dest, std::vector(ranks_, joined));
  }
}

TEST_P(Algorithms, AnAllToAllTransposesShortAndLongBlocks) {
  for (const std::size_t count : {0, 1, 32, 33}) {
    const auto source = random_vectors(count * ranks_);
    auto dest = random_vectors(count * ranks_);
    run([&](Schedule& schedule, int rank) {
      algorithms::all_to_all(schedule, dest[rank].data(), source[rank].data(), count * kWord);
    });
    for (int rank = 0; rank < ranks_; ++rank) {
      Vector expected;
      for (const Vector& sent : source) {
        std::copy_n(sent.data() + rank * count, count, std::back_inserter(expected));
      }
      ASSERT_EQ(dest[rank], expected) << count << " words, rank " << rank;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ranks, Algorithms, testing::Range(1, 18),
                         testing::PrintToStringParamName());

struct NoWork final : Progress {
  NoWork() { set_crowding(2, 1); }
  bool poll() noexcept override { return false; }
};

class ZeroedMemory {
 public:
  explicit ZeroedMemory(std::size_t bytes)
      : bytes_(static_cast<std::byte*>(::operator new(bytes, kAlignment))) {
    std::memset(bytes_.get(), 0, bytes);
  }
  std::byte* data() const { return bytes_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{kFalseSharingBytes};
  struct Delete {
    void operator()(std::byte* bytes) const { ::operator delete(bytes, kAlignment); }
  };
  std::unique_ptr<std::byte, Delete> bytes_;
};

class Boards : public testing::TestWithParam<int> {};

TEST_P(Boards, EveryMemberReadsEveryNoteOfEachMeeting) {
  const int members = GetParam();
  const ZeroedMemory memory(Board::bytes_for(members));
  std::atomic<int> wrong_notes = 0;
  const auto attend = [&](int own) {
    NoWork progress;
    Board board(memory.data(), own, members, progress);
    const std::array<std::size_t, 5> sizes{1, 8, 9, board.max_note_bytes(), board.max_note_bytes()};
    for (int meeting = 1; meeting <= 30; ++meeting) {
      const std::size_t bytes = sizes[meeting % sizes.size()];
      const auto note_of = [&](int rank) {
        return std::string(bytes, static_cast<char>(meeting * 3 + rank));
      };
      board.meet_with(note_of(own).data(), bytes);
      for (int rank = 0; rank < members; ++rank) {
        if (std::memcmp(board.note(rank, bytes), note_of(rank).data(), bytes) != 0) ++wrong_notes;
      }
    }
    EXPECT_FALSE(Board::is_deserted(memory.data(), members));
  };
  std::vector<std::jthread> threads;
  for (int rank = 0; rank < members; ++rank) threads.emplace_back(attend, rank);
  threads.clear();
  EXPECT_EQ(wrong_notes, 0);
  EXPECT_TRUE(Board::is_deserted(memory.data(), members));
}

// Flags up to 8 members, then a tree of two levels up to 64, and then of three.
INSTANTIATE_TEST_SUITE_P(Members, Boards, testing::Values(1, 2, 8, 9, 17, 64, 65, 75),
                         testing::PrintToStringParamName());

TEST(BoardShelf, ReusesABoardOnlyAfterItsLastMemberHasLeft) {
  const ZeroedMemory control(control_area::kBytes);
  BoardShelf shelf({control.data(), control_area::kBytes});
  NoWork progress;
  const auto visit = [&](std::size_t offset, int rank) {
    const Board board(control.data() + offset, rank, 2, progress);
  };
  const std::size_t held = shelf.add(2).value();
  visit(held, 0);
  for (std::size_t i = 0; i < 2 * control_area::kGroupBoards.bytes / Board::bytes_for(2); ++i) {
    const auto offset = shelf.add(2);
    ASSERT_TRUE(offset);
    ASSERT_NE(*offset, held);
    ASSERT_FALSE(Board::is_deserted(control.data() + *offset, 2));
    visit(*offset, 0);
    visit(*offset, 1);
  }
}

template <class T>
constexpr bool kIsComplex =
    std::is_same_v<T, __complex__ float> || std::is_same_v<T, __complex__ double>;

template <class T>
T random_value(std::mt19937_64& random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random());
  } else if constexpr (kIsComplex<T>) {
    T value{};
    __real__ value = std::normal_distribution()(random);
    __imag__ value = std::normal_distribution()(random);
    return value;
  } else {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kEdges{0.0F,
                                -0.0F,
                                Limits::infinity(),
                                -Limits::infinity(),
                                Limits::max(),
                                Limits::denorm_min(),
                                Limits::quiet_NaN()};
    if (random() % 4 == 0) return kEdges[random() % kEdges.size()];
    return static_cast<T>(std::normal_distribution()(random)) / 3;
  }
}

/// Nothing if the operation has no meaning for the type.
template <class T>
std::optional<T> scalar_model(ReduceOp op, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (op == ReduceOp::sum) return static_cast<T>(static_cast<Word>(a) + static_cast<Word>(b));
    if (op == ReduceOp::product) return static_cast<T>(static_cast<Word>(a) * static_cast<Word>(b));
    if (op == ReduceOp::bit_and) return a & b;
    if (op == ReduceOp::bit_or) return a | b;
    if (op == ReduceOp::bit_xor) return a ^ b;
  } else if constexpr (kIsComplex<T>) {
    if (op == ReduceOp::sum) return a + b;
    T product{};
    __real__ product = __real__ a * __real__ b - __imag__ a * __imag__ b;
    __imag__ product = __real__ a * __imag__ b + __imag__ a * __real__ b;
    if (op == ReduceOp::product) return product;
  } else {
    if (op == ReduceOp::sum) return a + b;
    if (op == ReduceOp::product) return a * b;
  }
  if constexpr (!kIsComplex<T>) {
    if (op == ReduceOp::min) return std::min(a, b);
    if (op == ReduceOp::max) return std::max(a, b);
  }
  return std::nullopt;
}

/// Appends the bits of `value`, with zeros for the padding of an x87 number.
template <class T>
void append_bits(std::string& bits, const T& value) {
  constexpr std::size_t kUsed =
      std::numeric_limits<T>::digits == 64 && sizeof(T) > 8 ? 10 : sizeof(T);
  bits.append(reinterpret_cast<const char*>(&value), kUsed).append(sizeof(T) - kUsed, '\0');
}

void expect_both_kernels_give(ReduceOp op, Element element, std::size_t count,
                              const std::string& left, const std::string& right,
                              const std::string& expected) {
  // Heap blocks are aligned for every element, and the last byte guards the end.
  const auto guarded = [](const std::string& bits) {
    std::vector<char> buffer(bits.size() + 1, '!');
    std::ranges::copy(bits, buffer.begin());
    return buffer;
  };
  for (const InstructionSet instructions : {InstructionSet::baseline, InstructionSet::widest}) {
    const Reducer reducer = find_reducer(op, element, instructions);
    ASSERT_NE(reducer.combine, nullptr);
    ASSERT_EQ(reducer.element_bytes * count, expected.size());
    for (const int out : {0, 1, 2}) {
      std::array buffers{guarded(left), guarded(right), guarded(std::string(left.size(), '?'))};
      reducer.combine(buffers[out].data(), buffers[0].data(), buffers[1].data(), count);
      ASSERT_EQ(buffers[out], guarded(expected))
          << "element " << static_cast<int>(element) << ", operation " << static_cast<int>(op)
          << ", count " << count << ", instruction set " << static_cast<int>(instructions);
    }
  }
}

template <class T>
void expect_kernels_match_model() {
  std::mt19937_64 random(sizeof(T));
  for (const ReduceOp op : {ReduceOp::sum, ReduceOp::product, ReduceOp::min, ReduceOp::max,
                            ReduceOp::bit_and, ReduceOp::bit_or, ReduceOp::bit_xor}) {
    if (!scalar_model(op, T{}, T{})) {
      EXPECT_EQ(find_reducer(op, element_of<T>()).combine, nullptr);
      continue;
    }
    for (const std::size_t count : {0, 1, 3, 8, 31, 64, 511}) {
      std::string left, right, expected;
      for (std::size_t i = 0; i < count; ++i) {
        const T a = random_value<T>(random);
        const T b = random_value<T>(random);
        append_bits(left, a);
        append_bits(right, b);
        append_bits(expected, *scalar_model(op, a, b));
      }
      expect_both_kernels_give(op, element_of<T>(), count, left, right, expected);
    }
  }
}

template <class... Types>
void expect_kernels_match_models() {
  (expect_kernels_match_model<Types>(), ...);
}

TEST(Kernels, IntegersWrapAndCompareAsScalarsDo) {
  expect_kernels_match_models<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                              std::uint16_t, std::uint32_t, std::uint64_t>();
}

TEST(Kernels, RealsHaveTheBitsOfScalarArithmetic) {
  expect_kernels_match_models<float, double, long double, Real128>();
}

TEST(Kernels, ComplexNumbersHaveTheBitsOfUnfusedArithmetic) {
  expect_kernels_match_models<__complex__ float, __complex__ double>();
}

}  // namespace
}  // namespace farside
