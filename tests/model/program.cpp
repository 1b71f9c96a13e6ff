#include "tests/model/program.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <sstream>
#include <string>
#include <thread>

namespace farside::test::model {
namespace {

constexpr int kRounds = 8;
constexpr int kNobody = -1;

/// Two accesses of one kind commute, unless they are writes.
enum class Access { read, write, locked, sum, bit_xor, bit_or };
enum class Progress { pending, fenced, complete };

/// A step's use of some words of one rank.
struct Claim {
  int rank, first, count;
  Access access;
  int issuer;    ///< The rank whose earlier steps it follows.
  int observer;  ///< The rank that can tell when it is complete.
  Progress progress;
  bool is_store = false;  ///< A fence orders it.
};

bool race(const Claim& earlier, const Claim& later) {
  if (earlier.first >= later.first + later.count) return false;
  if (later.first >= earlier.first + earlier.count) return false;
  if (earlier.access == later.access && later.access != Access::write) return false;
  if (later.issuer == kNobody || later.issuer != earlier.observer) return true;
  return earlier.progress == Progress::pending ||
         (earlier.progress == Progress::fenced && !later.is_store);
}

Word combine(Operator op, Word a, Word b) {
  return op == Operator::sum ? a + b : op == Operator::bit_xor ? a ^ b : a | b;
}

/// Draws steps, drops those that would race, and applies the others to a copy of all memory.
class Model {
 public:
  Model(int seed, int thread, int ranks, int longest_update)
      : random_(seed, thread),
        ranks_(ranks),
        longest_update_(longest_update),
        memory_(new Word[std::size_t{kWords} * ranks]) {}

  Word* memory(int rank) { return &memory_[std::size_t{kWords} * rank]; }

  /// Fresh contents keep copies from making the words alike, which would hide a lost one.
  void refill() {
    const std::uint64_t contents = random_.next();
    for (int rank = 0; rank < ranks_; ++rank) {
      std::memcpy(memory(rank), noise(rank, contents), kWords * sizeof(Word));
    }
  }

  Round next_round() {
    claims_.assign(ranks_, {});
    round_ = {static_cast<Epoch>(below(4)), variant(), {{0, 1, ranks_}, team(), team()}, {}};
    // Few origins make long chains of dependent steps, and many make contention.
    origins_ = team();
    Step step{};
    for (int tries = 0; tries < 4 * kMostSteps && round_.steps.size() < kMostSteps; ++tries) {
      step = draw(round_.steps.empty() ? step : round_.steps[random_.below(round_.steps.size())]);
      if (!suits_epoch(step) || !try_claim(claims_of(step))) continue;
      if (step.variant % 2 == 0) step.compare = memory(step.target)[step.dest];
      apply(step);
      round_.steps.push_back(step);
    }
    return round_;
  }

 private:
  int below(int limit) { return random_.between(0, limit - 1); }
  unsigned variant() { return static_cast<unsigned>(random_.next()); }

  Team team() {
    const int stride = 1 + below(3), start = below(1 + below(ranks_));
    const int size = 1 + below((ranks_ - 1 - start) / stride + 1);
    if (size > 1 && below(3) == 0) return {start + (size - 1) * stride, -stride, size};
    return {start, stride, size};
  }

  bool is_passive() const { return round_.epoch < Epoch::fence; }

  bool suits_epoch(const Step& step) const {
    if (step.kind == Kind::locked_add) return round_.epoch == Epoch::lock_each;
    return is_passive() || (step.kind != Kind::fence && step.kind != Kind::quiet);
  }

  /// It often uses the words of `earlier`, which chance alone would seldom do.
  Step draw(const Step& earlier) {
    static constexpr Kind kCommon[] = {Kind::put, Kind::get, Kind::update, Kind::message};
    static constexpr int kLimits[] = {1, 1, 4, 16, 64, 600, 6000};
    Step step{};
    step.kind = below(2) == 0 ? kCommon[below(4)]
                              : static_cast<Kind>(below(static_cast<int>(Kind::alltoall) + 1));
    step.origin = origins_.member(below(origins_.size));
    step.target = below(ranks_);
    step.team = below(3);
    step.root = below(round_.teams[step.team].size);
    step.op = step.kind == Kind::scan ? Operator::sum : static_cast<Operator>(below(3));
    step.blocking = below(2) == 0 && (is_passive() || !step.is_one_sided());
    step.variant = variant();

    const bool is_transfer = step.kind == Kind::put || step.kind == Kind::get;
    const int blocks = step.kind >= Kind::allgather ? round_.teams[step.team].size : 1;
    step.stride = is_transfer && below(5) == 0 ? 2 + below(3) : 1;
    step.count = 1 + below(kLimits[below(7)]) / (step.stride * blocks);
    if (step.kind == Kind::update) step.count = 1 + (step.count - 1) % longest_update_;
    if (step.kind > Kind::update && step.is_one_sided()) step.count = 1;

    const int places = kWords - step.count * step.stride * blocks + 1;
    step.source = below(places);
    step.dest = below(places);
    step.result = below(kWords);
    if (earlier.dest >= places) return step;
    switch (below(6)) {
      case 0:  // Passes on what has arrived.
        step.origin = earlier.kind == Kind::get ? earlier.origin : earlier.target;
        step.source = earlier.dest;
        break;
      case 1:  // Reads back or overwrites.
        step.origin = earlier.origin;
        step.target = earlier.target;
        (step.kind == Kind::get ? step.source : step.dest) = earlier.dest;
        break;
      default:
        if (step.kind != Kind::update && step.kind != Kind::locked_add) break;
        // A few words are contended.
        step.target = below(std::min(ranks_, 2));
        step.dest =
            step.kind == Kind::update ? kLongestUpdate * (1 + static_cast<int>(step.op)) : 0;
    }
    return step;
  }

  std::vector<Claim> claims_of(const Step& step) const {
    const int origin = step.origin, span = (step.count - 1) * step.stride + 1;
    const Progress on_return = step.blocking ? Progress::complete : Progress::pending;
    const auto local = [&](int first, Access access) {
      return Claim{origin, first, step.count, access, origin, origin, on_return};
    };
    const auto remote = [&](int first, Access access, Progress progress, bool is_store) {
      return Claim{step.target, first, span, access, origin, origin, progress, is_store};
    };
    // Another rank may start it, and no quiet completes it.
    const auto joint = [&](int rank, int first, int count, Access access) {
      return Claim{rank, first, count, access, kNobody, step.blocking ? rank : kNobody, on_return};
    };
    Claim source = local(step.source, Access::read);
    switch (step.kind) {
      case Kind::put: return {source, remote(step.dest, Access::write, Progress::pending, true)};
      case Kind::get:
        return {local(step.dest, Access::write),
                remote(step.source, Access::read, on_return, false)};
      case Kind::update: {
        constexpr Access kOf[] = {Access::sum, Access::bit_xor, Access::bit_or};
        return {source, remote(step.dest, kOf[static_cast<int>(step.op)], Progress::pending, true)};
      }
      case Kind::fetch_add:
      case Kind::swap:
      case Kind::compare_swap:
        return {source, local(step.result, Access::write),
                remote(step.dest, Access::write, Progress::pending, false)};
      case Kind::locked_add:
        return {source, remote(step.dest, Access::locked, Progress::complete, false)};
      case Kind::fence:
      case Kind::quiet: return {};
      case Kind::message:
        if (!step.blocking) source.observer = kNobody;
        return {source, joint(step.target, step.dest, step.count, Access::write)};
      default: break;
    }
    const Team& members = round_.teams[step.team];
    const int read = step.count * (step.kind == Kind::alltoall ? members.size : 1);
    const int written = step.count * (step.kind >= Kind::allgather ? members.size : 1);
    std::vector<Claim> claims;
    for (int i = 0; i < members.size; ++i) {
      claims.push_back(joint(members.member(i), step.source, read, Access::read));
      claims.push_back(joint(members.member(i), step.dest, written, Access::write));
    }
    return claims;
  }

  bool try_claim(const std::vector<Claim>& wanted) {
    for (const Claim& claim : wanted) {
      for (const Claim& earlier : claims_[claim.rank]) {
        if (race(earlier, claim)) return false;
      }
      // Nothing orders the parts of one step.
      for (const Claim* part = wanted.data(); part != &claim; ++part) {
        if (part->rank != claim.rank) continue;
        Claim unordered = *part;
        unordered.observer = kNobody;
        if (race(unordered, claim)) return false;
      }
    }
    for (const Claim& claim : wanted) claims_[claim.rank].push_back(claim);
    return true;
  }

  void advance(int origin, Progress progress) {
    for (std::vector<Claim>& of_rank : claims_) {
      for (Claim& claim : of_rank) {
        if (claim.observer != origin || (progress == Progress::fenced && !claim.is_store)) continue;
        claim.progress = std::max(claim.progress, progress);
      }
    }
  }

  void apply(const Step& step) {
    if (step.is_collective()) return apply_collective(step);
    Word *own = memory(step.origin), *other = memory(step.target);
    const Word* source = own + step.source;
    Word* dest = other + step.dest;
    switch (step.kind) {
      case Kind::put:
      case Kind::message:
        for (int i = 0; i < step.count; ++i) dest[i * step.stride] = source[i];
        break;
      case Kind::get:
        for (int i = 0; i < step.count; ++i) {
          own[step.dest + i] = other[step.source + i * step.stride];
        }
        break;
      case Kind::update:
        for (int i = 0; i < step.count; ++i) dest[i] = combine(step.op, dest[i], source[i]);
        break;
      case Kind::locked_add: *dest += *source; break;
      case Kind::fence: advance(step.origin, Progress::fenced); break;
      case Kind::quiet: advance(step.origin, Progress::complete); break;
      default:
        own[step.result] = *dest;
        if (step.kind == Kind::fetch_add) {
          *dest += *source;
        } else if (step.kind == Kind::swap || *dest == step.compare) {
          *dest = *source;
        }
    }
  }

  void apply_collective(const Step& step) {
    const Team& members = round_.teams[step.team];
    const int count = step.count;
    const auto source = [&](int i) { return memory(members.member(i)) + step.source; };
    const auto dest = [&](int i) { return memory(members.member(i)) + step.dest; };
    for (int i = 0; i < members.size; ++i) {
      if (step.kind == Kind::broadcast) {
        std::copy_n(source(step.root), count, dest(i));
      } else if (step.kind >= Kind::allgather) {
        const int block = step.kind == Kind::alltoall ? i * count : 0;
        for (int j = 0; j < members.size; ++j) {
          std::copy_n(source(j) + block, count, dest(i) + j * count);
        }
      } else {
        Word* prefix = dest(i);
        std::copy_n(source(i), count, prefix);
        if (i == 0) continue;
        const Word* before = dest(i - 1);
        for (int k = 0; k < count; ++k) prefix[k] = combine(step.op, before[k], prefix[k]);
      }
    }
    if (step.kind != Kind::allreduce) return;
    for (int i = 0; i < members.size - 1; ++i) std::copy_n(dest(members.size - 1), count, dest(i));
  }

  Random random_;
  int ranks_, longest_update_;
  std::unique_ptr<Word[]> memory_;
  std::vector<std::vector<Claim>> claims_;  ///< By the rank whose words they are.
  Round round_{};
  Team origins_{};
};

std::string listing(const Round& round) {
  static constexpr const char* kNames[] = {
      "put",   "get",     "update",    "fetch_add", "swap", "compare_swap", "locked_add", "fence",
      "quiet", "message", "broadcast", "allreduce", "scan", "allgather",    "alltoall"};
  std::ostringstream text;
  text << "epoch " << static_cast<int>(round.epoch) << ", variant " << round.variant << '\n';
  for (const Step& step : round.steps) {
    text << kNames[static_cast<int>(step.kind)] << (step.blocking ? "" : " (non-blocking)");
    if (step.is_collective()) {
      const Team& team = round.teams[step.team];
      text << " of " << team.size << " ranks from " << team.start << " by " << team.stride;
    } else {
      text << " of rank " << step.origin << " with " << step.target;
    }
    text << ": " << step.count << " words from " << step.source << " to " << step.dest
         << ", stride " << step.stride << ", result " << step.result << ", variant " << step.variant
         << '\n';
  }
  return text.str();
}

void run_program(int seed, int thread, int rank, int ranks, Interpreter& interpreter) {
  Model model(seed, thread, ranks, interpreter.longest_update());
  Word* actual = interpreter.memory();
  const Word* expected = model.memory(rank);
  for (int number = 0; number < kRounds; ++number) {
    model.refill();
    std::copy_n(expected, kWords, actual);
    const Round round = model.next_round();
    interpreter.run(round);
    ASSERT_TRUE(same_bytes(actual, expected, kWords * sizeof(Word)))
        << "seed " << seed << ", thread " << thread << ", round " << number << ", word "
        << std::mismatch(actual, actual + kWords, expected).first - actual << ", "
        << listing(round);
  }
}

}  // namespace

int Team::index_of(int rank) const {
  const int index = (rank - start) / stride;
  return index >= 0 && index < size && member(index) == rank ? index : -1;
}

std::vector<int> seeds() {
  const char* wanted = std::getenv("MODEL_SEEDS");
  std::vector<int> all(wanted != nullptr ? std::stoul(wanted) : 9);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void expect_as_modelled(int seed, int rank, int ranks, MakeInterpreter make) {
  // A crash or a fatal error would not name it.
  if (rank == 0) std::fprintf(stderr, "seed %d\n", seed);
  const int count = 1 + seed % kMostThreads;
  std::vector<std::unique_ptr<Interpreter>> interpreters;
  for (int thread = 0; thread < count; ++thread) interpreters.push_back(make(seed, thread));
  std::vector<std::thread> threads;
  for (int thread = 1; thread < count; ++thread) {
    threads.emplace_back(run_program, seed, thread, rank, ranks, std::ref(*interpreters[thread]));
  }
  run_program(seed, 0, rank, ranks, *interpreters[0]);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace farside::test::model
