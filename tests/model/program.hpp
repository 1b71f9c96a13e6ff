// Random parallel programs that have no race, and the memory that each must leave.
// Every rank draws the same program and carries out its own part, in the program's order. So a
// blocking call only ever waits for ranks that will reach it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tests/support/job.hpp"

namespace farside::test::model {

using Word = std::uint64_t;

/// Each thread of each rank has this much memory. All sources and destinations lie in it.
inline constexpr int kWords = 16 * 1024;
inline constexpr int kMostThreads = 3;
inline constexpr int kMostSteps = 128;
inline constexpr int kLongestUpdate = 128;

enum class Kind {
  put,
  get,
  update,     ///< Atomically combines the source into the destination, beside other ranks.
  fetch_add,  ///< These three take their operand from `source`, change the target's `dest`,
  swap,       ///< and leave its old value in `result`.
  compare_swap,
  locked_add,  ///< A get and a put under a lock, beside other ranks.
  fence,       ///< Orders the origin's puts and updates.
  quiet,       ///< Completes all its one-sided steps.
  message,
  broadcast,  ///< From here on they are collectives.
  allreduce,
  scan,
  allgather,
  alltoall,
};

enum class Operator { sum, bit_xor, bit_or };

/// How MPI opens its window in a round. In the last two no one-sided step is blocking.
enum class Epoch { lock_all, lock_each, fence, post_start };

struct Team {
  int start, stride, size;

  int member(int index) const { return start + index * stride; }
  /// -1 for a rank that is no member.
  int index_of(int rank) const;
};

struct Step {
  Kind kind;
  int origin, target;
  int source, dest, result;  ///< Places in memory.
  int count;                 ///< Of words, for each peer.
  int stride;                ///< At the target of a put or a get.
  int team, root;
  Operator op;
  Word compare;
  bool blocking;     ///< If not, its buffers may be in use until a quiet or the round's end.
  unsigned variant;  ///< Chooses among calls of the same meaning.

  bool is_one_sided() const { return kind < Kind::fence; }
  bool is_collective() const { return kind >= Kind::broadcast; }
};

struct Round {
  Epoch epoch;
  unsigned variant;
  std::vector<Team> teams;
  std::vector<Step> steps;
};

/// Carries out one thread's program with one API. Making and destroying it are collective.
class Interpreter {
 public:
  virtual ~Interpreter() = default;
  virtual Word* memory() = 0;
  /// In words, at most kLongestUpdate.
  virtual int longest_update() const = 0;
  /// Starts with a barrier, and returns when every rank's steps are complete.
  virtual void run(const Round& round) = 0;
};

/// 0 up to MODEL_SEEDS, if that is set. Each is a test, so --gtest_filter='*/7' repeats one.
std::vector<int> seeds();

using MakeInterpreter = std::unique_ptr<Interpreter> (*)(int seed, int thread);

/// Runs the seed's programs, one in each thread, and compares memory after every round.
void expect_as_modelled(int seed, int rank, int ranks, MakeInterpreter make);

}  // namespace farside::test::model
