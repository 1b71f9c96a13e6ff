#include "runtime/collectives/algorithms.hpp"

#include <cstring>

#include "runtime/collectives/tuning.hpp"
#include "tests/runtime/simulation.hpp"

namespace farside::test {
namespace {

using Word = std::uint64_t;
using Vector = std::vector<Word>;
using Vectors = std::vector<Vector>;
constexpr std::size_t kWord = sizeof(Word);

constexpr std::size_t kShort = tuning::kShortVectorBytes / kWord;
constexpr std::size_t kLongPart = tuning::kLongPartBytes / kWord;
/// More than one segment, and an odd number of words.
constexpr std::size_t kPipelined = tuning::segment_bytes(0) / kWord * 2 + 3;

/// Composes two maps x -> ax + b. That is associative but not commutative, so order shows.
Word compose(Word left, Word right) {
  const Word factor = right >> 32 | 1;
  return ((left >> 32 | 1) * factor) << 32 | static_cast<std::uint32_t>(left * factor + right);
}

constexpr Reducer kCompose{[](void* out, const void* left, const void* right, std::size_t count) {
                             for (std::size_t i = 0; i < count; ++i) {
                               static_cast<Word*>(out)[i] =
                                   compose(static_cast<const Word*>(left)[i],
                                           static_cast<const Word*>(right)[i]);
                             }
                           },
                           kWord};

std::byte* bytes_in(Vectors& vectors, const Members& members) {
  return reinterpret_cast<std::byte*>(vectors[members.rank()].data());
}

class Algorithms : public testing::TestWithParam<int> {
 protected:
  /// It is never unallocated, since callers never pass a null buffer.
  Vector random_vector(std::size_t count) {
    Vector vector(count + 1);
    vector.pop_back();
    Word word = random_();
    for (Word* next = vector.data(); count-- > 0;) *next++ = word = word * 6364136223846793005 + 1;
    return vector;
  }
  Vectors random_vectors(std::size_t count) {
    Vectors vectors;
    for (int rank = 0; rank < ranks_; ++rank) vectors.push_back(random_vector(count));
    return vectors;
  }

  /// Parts of `least` words or a few more, and their vectors.
  std::pair<Parts, Vectors> uneven_parts(std::size_t least) {
    Vectors vectors;
    std::vector<std::size_t> offsets{0};
    for (int rank = 0; rank < ranks_; ++rank) {
      vectors.push_back(random_vector(least + random_() % 4));
      offsets.push_back(offsets.back() + vectors.back().size() * kWord);
    }
    return {Parts(offsets), std::move(vectors)};
  }

  /// The long vector is for a few numbers of ranks, to keep the test quick.
  std::vector<std::size_t> counts() const {
    std::vector<std::size_t> all{0, 1, kShort, kShort + 1, 2 * kShort + 7};
    if (ranks_ == 2 || ranks_ == 3 || ranks_ == 5) all.push_back(kPipelined);
    return all;
  }

  void run(const Simulation::Write& write) { Simulation(ranks_, write).run(random_); }

  static Vectors prefixes_of(Vectors vectors) {
    for (std::size_t rank = 1; rank < vectors.size(); ++rank) {
      kCompose.apply(vectors[rank].data(), vectors[rank - 1].data(), vectors[rank].data(),
                     vectors[rank].size());
    }
    return vectors;
  }
  static Vector joined(const Vectors& vectors) {
    Vector all;
    for (const Vector& part : vectors) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  const int ranks_ = GetParam();
  std::mt19937_64 random_{static_cast<Word>(ranks_)};
};

TEST_P(Algorithms, NobodyLeavesABarrierBeforeAllHaveComeHoweverOftenItRuns) {
  Simulation barrier(ranks_, algorithms::barrier);
  for (int straggler = 0; straggler < ranks_; ++straggler) barrier.run(random_, straggler);
}

TEST_P(Algorithms, ABroadcastFromAnyRootReachesEveryRank) {
  for (int root = 0; root < ranks_; ++root) {
    const std::size_t count = root == ranks_ / 2 ? counts().back() : random_() % 20;
    Vectors source = random_vectors(count);
    Vectors dest = random_vectors(count);
    run([&](const Members& members) {
      algorithms::broadcast(members, bytes_in(dest, members), bytes_in(source, members),
                            count * kWord, root);
    });
    ASSERT_TRUE(dest == Vectors(ranks_, source[root])) << "root " << root;
  }
}

TEST_P(Algorithms, AReductionCombinesInRankOrderForAllRanksOrForAnyOne) {
  for (const std::size_t count : counts()) {
    const Vectors original = random_vectors(count);
    const Vector expected = prefixes_of(original).back();
    for (int root = kAllRanks; root < (count == kPipelined ? 2 : ranks_); ++root) {
      for (const bool in_place : {false, true}) {
        Vectors source = original;
        Vectors dest = in_place ? original : random_vectors(count);
        const auto gets = [&](int rank) { return root == kAllRanks || root == rank; };
        run([&](const Members& members) {
          const bool has_dest = gets(members.rank());
          algorithms::reduce(members, has_dest ? bytes_in(dest, members) : nullptr,
                             bytes_in(in_place && has_dest ? dest : source, members), count * kWord,
                             kCompose, root);
        });
        for (int rank = 0; rank < ranks_; ++rank) {
          ASSERT_TRUE(!gets(rank) || dest[rank] == expected) << count << " words, root " << root;
        }
        ASSERT_TRUE(source == original);
      }
    }
  }
}

TEST_P(Algorithms, ARoundedSumHasTheSameBitsOnEveryRankAndInEveryRun) {
  for (const std::size_t count : {std::size_t{7}, kShort + 77}) {
    Vectors source = random_vectors(count);
    for (Vector& vector : source) {
      for (Word& word : vector) word = std::bit_cast<Word>(std::normal_distribution()(random_));
    }
    Vectors first = random_vectors(count);
    Vectors second = random_vectors(count);
    for (Vectors* dest : {&first, &second}) {
      run([&](const Members& members) {
        algorithms::reduce(members, bytes_in(*dest, members), bytes_in(source, members),
                           count * kWord, find_reducer(ReduceOp::sum, Element::real64), kAllRanks);
      });
      ASSERT_TRUE(*dest == Vectors(ranks_, first[0]));
    }
  }
}

TEST_P(Algorithms, AReduceScatterGivesEachRankItsOwnPart) {
  for (const std::size_t least : {std::size_t{0}, std::size_t{0}, std::size_t{5}, kLongPart}) {
    auto uneven = uneven_parts(least);
    Vectors source = random_vectors(joined(uneven.second).size());
    run([&](const Members& members) {
      algorithms::reduce_scatter(members, bytes_in(uneven.second, members),
                                 bytes_in(source, members), uneven.first, kCompose);
    });
    ASSERT_TRUE(joined(uneven.second) == prefixes_of(source).back()) << least;
  }
}

TEST_P(Algorithms, AScanGivesEachRankItsPrefix) {
  for (const Scan kind : {Scan::inclusive, Scan::exclusive}) {
    for (const std::size_t count : counts()) {
      for (const bool in_place : {false, true}) {
        Vectors source = random_vectors(count);
        Vectors dest = in_place ? source : random_vectors(count);
        run([&](const Members& members) {
          algorithms::scan(members, bytes_in(dest, members),
                           bytes_in(in_place ? dest : source, members), count * kWord, kCompose,
                           kind);
        });
        Vectors expected = prefixes_of(source);
        if (kind == Scan::exclusive) {
          expected.pop_back();
          expected.insert(expected.begin(), Vector(count));
        }
        ASSERT_TRUE(dest == expected) << count << " words";
      }
    }
  }
}

TEST_P(Algorithms, AGatherAndAScatterAtAnyRootUndoEachOther) {
  for (int root = 0; root < ranks_; ++root) {
    auto uneven = uneven_parts(0);
    const Vector expected = joined(uneven.second);
    Vectors all = random_vectors(expected.size());
    run([&](const Members& members) {
      algorithms::gather(members, members.rank() == root ? bytes_in(all, members) : nullptr,
                         bytes_in(uneven.second, members), uneven.first, root);
    });
    ASSERT_EQ(all[root], expected);
    for (Vector& part : uneven.second) std::ranges::fill(part, 0);
    run([&](const Members& members) {
      algorithms::scatter(members, bytes_in(uneven.second, members),
                          members.rank() == root ? bytes_in(all, members) : nullptr, uneven.first,
                          root);
    });
    ASSERT_EQ(joined(uneven.second), expected);
  }
}

TEST_P(Algorithms, AnAllGatherJoinsUnequalAndEmptyParts) {
  for (const std::size_t least : {std::size_t{0}, std::size_t{0}, std::size_t{0}, kLongPart}) {
    auto uneven = uneven_parts(least);
    const Vector expected = joined(uneven.second);
    Vectors dest = random_vectors(expected.size());
    run([&](const Members& members) {
      algorithms::all_gather(members, bytes_in(dest, members), bytes_in(uneven.second, members),
                             uneven.first);
    });
    ASSERT_TRUE(dest == Vectors(ranks_, expected)) << least;
  }
}

TEST_P(Algorithms, AnAllToAllTransposesShortAndLongBlocks) {
  for (const std::size_t count : {0, 1, 32, 33}) {
    Vectors source = random_vectors(count * ranks_);
    Vectors dest = random_vectors(count * ranks_);
    run([&](const Members& members) {
      algorithms::all_to_all(members, bytes_in(dest, members), bytes_in(source, members),
                             count * kWord);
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

// ---- The rounds and bytes that the literature gives, for p ranks and n bytes
// ---------------------

class Costs : public testing::Test {
 protected:
  static constexpr std::size_t p = 64;
  static constexpr int log_p = 6;
  static constexpr std::size_t kSmall = 64;

  using Write = std::function<void(const Members&, std::byte* dest, const std::byte* source)>;

  /// Only the cost matters, so all ranks share two buffers.
  static Simulation::Cost cost_of(std::size_t bytes, const Write& write) {
    std::vector<std::byte> dest(bytes);
    const std::vector<std::byte> source(bytes);
    return Simulation(p, [&](const Members& all) { write(all, dest.data(), source.data()); })
        .run_in_rounds();
  }
  static Simulation::Cost cost_of_reduction(std::size_t n, int root) {
    return cost_of(n, [=](const Members& all, std::byte* dest, const std::byte* source) {
      algorithms::reduce(all, dest, source, n, sum(), root);
    });
  }
  static Reducer sum() { return find_reducer(ReduceOp::sum, Element::int64); }
};

TEST_F(Costs, ABarrierIsLogRounds) {
  const auto cost = Simulation(p, algorithms::barrier).run_in_rounds();
  EXPECT_EQ(cost.rounds, log_p);
  EXPECT_EQ(cost.messages, p * log_p);
}

TEST_F(Costs, ALongBroadcastSendsNoRankMoreThanTwiceItsData) {
  for (const std::size_t n : {kSmall, 2 * tuning::segment_bytes(0)}) {
    const auto cost = cost_of(n, [=](const Members& all, std::byte* dest, const std::byte* source) {
      algorithms::broadcast(all, dest, source, n, 5);
    });
    EXPECT_EQ(cost.rounds, log_p);
    EXPECT_EQ(cost.bytes, (p - 1) * n);
    EXPECT_EQ(cost.most_sent, n == kSmall ? log_p * n : 2 * n);
  }
}

TEST_F(Costs, AShortReductionDoublesForAllAndClimbsATreeForOne) {
  const auto for_all = cost_of_reduction(kSmall, kAllRanks);
  EXPECT_EQ(for_all.rounds, log_p);
  EXPECT_EQ(for_all.most_sent, log_p * kSmall);
  const auto for_one = cost_of_reduction(kSmall, 5);
  EXPECT_EQ(for_one.rounds, log_p);
  EXPECT_EQ(for_one.bytes, (p - 1) * kSmall);
}

TEST_F(Costs, ALongReductionMovesLessThanTwiceItsVectorOnEachRank) {
  constexpr std::size_t n = 1 << 20;
  const auto for_all = cost_of_reduction(n, kAllRanks);
  EXPECT_EQ(for_all.rounds, 2 * log_p - 1);  // The two innermost are one.
  EXPECT_EQ(for_all.most_sent, 2 * (p - 1) * n / p);
  const auto for_one = cost_of_reduction(n, 5);
  EXPECT_EQ(for_one.rounds, 2 * log_p - 1);
  EXPECT_EQ(for_one.most_received, 2 * (p - 1) * n / p);
  EXPECT_EQ(for_one.bytes, (p - 1) * n + (log_p - 1) * n / 2);
}

TEST_F(Costs, AReduceScatterSendsEachPartOnce) {
  for (const std::size_t each : {kSmall, tuning::kLongPartBytes}) {
    const auto cost =
        cost_of(p * each, [=](const Members& all, std::byte* dest, const std::byte* source) {
          algorithms::reduce_scatter(all, dest, source, Parts(each), sum());
        });
    EXPECT_EQ(cost.rounds, each == kSmall ? log_p : 1);
    EXPECT_EQ(cost.most_sent, (p - 1) * each);
  }
}

TEST_F(Costs, AScanIsLogRounds) {
  const auto cost =
      cost_of(kSmall, [](const Members& all, std::byte* dest, const std::byte* source) {
        algorithms::scan(all, dest, source, kSmall, sum(), Scan::inclusive);
      });
  EXPECT_EQ(cost.rounds, log_p);
  EXPECT_EQ(cost.messages, p * log_p - (p - 1));
}

TEST_F(Costs, AGatherAndAScatterAreBinomial) {
  for (const auto algorithm : {algorithms::gather, algorithms::scatter}) {
    const auto cost =
        cost_of(p * kSmall, [=](const Members& all, std::byte* dest, const std::byte* source) {
          algorithm(all, dest, source, Parts(kSmall), 5);
        });
    EXPECT_EQ(cost.rounds, log_p);
    EXPECT_EQ(cost.messages, p - 1);
    EXPECT_EQ(cost.bytes, log_p * p / 2 * kSmall);
  }
}

TEST_F(Costs, AnAllGatherGivesEachRankEachPartOnce) {
  for (const std::size_t each : {kSmall, tuning::kLongPartBytes}) {
    const auto cost =
        cost_of(p * each, [=](const Members& all, std::byte* dest, const std::byte* source) {
          algorithms::all_gather(all, dest, source, Parts(each));
        });
    EXPECT_EQ(cost.rounds, each == kSmall ? log_p : int{p - 1});
    EXPECT_EQ(cost.bytes, p * (p - 1) * each);
  }
}

TEST_F(Costs, AnAllToAllRelaysOnlyShortBlocks) {
  for (const std::size_t each : {kSmall, 2 * tuning::kShortBlockBytes}) {
    const auto cost =
        cost_of(p * each, [=](const Members& all, std::byte* dest, const std::byte* source) {
          algorithms::all_to_all(all, dest, source, each);
        });
    EXPECT_EQ(cost.rounds, each == kSmall ? log_p : 1);
    EXPECT_EQ(cost.most_sent, each == kSmall ? log_p * p / 2 * each : (p - 1) * each);
  }
}

}  // namespace
}  // namespace farside::test
