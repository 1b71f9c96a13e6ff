#include "tools/oshinfo/test/operations.hpp"

#include <shmemx.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace farside::oshinfo {
namespace {

/// Differs from word to word and from seed to seed. A sum of patterns is that of the seeds' sum.
std::uint64_t pattern(std::uint64_t seed, std::size_t word) {
  return seed * (2 * word + 1) * 0x9e3779b97f4a7c15;
}

void fill(Buffer words, std::uint64_t seed) {
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = pattern(seed, i);
}

bool holds(Buffer words, std::uint64_t seed) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] != pattern(seed, i)) return false;
  }
  return true;
}

std::uint64_t seed_of(int pe) { return static_cast<std::uint64_t>(pe) + 1; }

/// In pieces that double from one word, since a transport has a way for each range of sizes.
void transfer(decltype(&shmem_uint64_put) move, Buffer to, Buffer from, int pe) {
  for (std::size_t done = 0, words = 1; done < to.size(); done += words, words = done) {
    move(&to[done], &from[done], words, pe);
  }
}

bool has_put_arrived(const Ring& ring, Buffer buffer) {
  std::vector<std::uint64_t> own(buffer.size());
  fill(own, seed_of(shmem_my_pe()));
  fill(buffer, 0);
  shmem_barrier_all();
  if (ring.target) transfer(shmem_uint64_put, buffer, own, *ring.target);
  shmem_barrier_all();
  return holds(buffer, ring.source ? seed_of(*ring.source) : 0);
}

bool is_get_right(const Ring& ring, Buffer buffer) {
  std::vector<std::uint64_t> fetched(buffer.size());
  fill(buffer, seed_of(shmem_my_pe()));
  shmem_barrier_all();
  if (ring.target) transfer(shmem_uint64_get, fetched, buffer, *ring.target);
  shmem_barrier_all();
  return !ring.target || holds(fetched, seed_of(*ring.target));
}

/// An adapter may do one width, and the target's processor the other.
template <class Word>
bool are_atomics_right(const Ring& ring) {
  static Word word;
  const auto start_of = [](int pe) { return static_cast<Word>(pattern(seed_of(pe), 0)); };
  word = start_of(shmem_my_pe());
  shmem_barrier_all();
  bool is_right = true;
  if (ring.target) {
    const int pe = *ring.target;
    const Word start = start_of(pe);
    is_right = shmem_atomic_fetch_add(&word, Word{5}, pe) == start &&
               shmem_atomic_compare_swap(&word, start, Word{1}, pe) == start + 5 &&
               shmem_atomic_compare_swap(&word, start + 5, Word{2}, pe) == start + 5 &&
               shmem_atomic_fetch(&word, pe) == 2;
  }
  shmem_barrier_all();
  return is_right;
}

/// The median, of as many rounds as fit a tenth of a second.
template <class Operation>
double time_of(int operations_in_round, Operation operation) {
  std::vector<double> times;
  const double end = shmemx_wtime() + 0.1;
  while (times.size() < 3 || (times.size() < 1000 && shmemx_wtime() < end)) {
    const double start = shmemx_wtime();
    for (int i = 0; i < operations_in_round; ++i) operation();
    shmem_quiet();
    times.push_back((shmemx_wtime() - start) / operations_in_round);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

bool are_collectives_right(shmem_team_t team, Buffer buffer) {
  const int last = shmem_team_n_pes(team) - 1;
  const std::uint64_t all_seeds = seed_of(last) * (seed_of(last) + 1) / 2;
  const Buffer own = buffer.first(buffer.size() / 2);
  const Buffer result = buffer.last(own.size());
  fill(own, seed_of(shmem_team_my_pe(team)));
  fill(result, 0);
  shmem_team_sync(team);
  shmem_uint64_sum_reduce(team, result.data(), own.data(), own.size());
  bool is_right = holds(result, all_seeds);
  fill(result, 0);
  shmem_team_sync(team);
  shmem_uint64_broadcast(team, result.data(), own.data(), own.size(), last);
  is_right &= holds(result, seed_of(last));
  shmem_team_sync(team);
  return is_right;
}

std::optional<int> find_wrong_partner(const std::vector<int>& leaders, Buffer buffer) {
  std::optional<int> partner;
  for (std::size_t node = 0; node < leaders.size(); ++node) {
    const auto [low, high] = std::minmax(leaders[node], leaders[(node + 1) % leaders.size()]);
    shmem_team_t pair = SHMEM_TEAM_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, low, high - low, 2, nullptr, 0, &pair);
    if (pair == SHMEM_TEAM_INVALID) continue;
    if (!are_collectives_right(pair, buffer)) partner = shmem_my_pe() == low ? high : low;
    shmem_team_destroy(pair);
  }
  return partner;
}

std::string find_faults(const Ring& ring, Buffer buffer, const std::string& target,
                        const std::string& source) {
  std::string faults;
  const auto check = [&](bool is_right, const std::string& what) {
    if (!is_right) append_item(faults, "; ", what);
  };
  check(has_put_arrived(ring, buffer), "a put from " + source);
  check(is_get_right(ring, buffer), "a get from " + target);
  check(are_atomics_right<std::uint32_t>(ring), "32-bit atomics on " + target);
  check(are_atomics_right<std::uint64_t>(ring), "64-bit atomics on " + target);
  return faults;
}

std::optional<Times> measure(const Ring& ring, Buffer buffer) {
  // Nodes take turns, so that none is a source and a target at once. An odd ring needs three.
  const int own_turn = ring.node == ring.nodes - 1 ? 2 : ring.node % 2;
  std::optional<Times> times;
  for (int turn = 0; turn < 3; ++turn) {
    if (turn == own_turn && ring.is_leader && ring.target) {
      const int pe = *ring.target;
      // Halves, because a PE that is alone is its own target.
      const Buffer from = buffer.first(kTimedWords);
      const Buffer to = buffer.last(kTimedWords);
      times = {time_of(16, [&] { shmem_uint64_g(from.data(), pe); }),
               time_of(8, [&] { shmem_uint64_put_nbi(to.data(), from.data(), to.size(), pe); })};
    }
    shmem_barrier_all();
  }
  return times;
}

/// By a sum, since puts to one PE would need a connection from every node.
std::vector<double> gather_times(const Ring& ring, Buffer buffer, std::optional<double> own) {
  std::vector<double> times;
  const auto nodes = static_cast<std::size_t>(ring.nodes);
  for (std::size_t first = 0; first < nodes; first += buffer.size()) {
    const Buffer part = buffer.first(std::min(buffer.size(), nodes - first));
    const std::size_t place = static_cast<std::size_t>(ring.node) - first;
    fill(part, 0);
    if (own && place < part.size()) part[place] = std::bit_cast<std::uint64_t>(*own);
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, part.data(), part.data(), part.size());
    for (const std::uint64_t bits : part) {
      if (bits != 0) times.push_back(std::bit_cast<double>(bits));
    }
  }
  std::sort(times.begin(), times.end());
  return times;
}

}  // namespace farside::oshinfo
