#include "runtime/algorithms.hpp"

#include <algorithm>
#include <bit>

namespace farside::algorithms {
namespace {

/// Above these, bandwidth matters more than the number of rounds.
constexpr std::size_t kShortVectorBytes = 4096;
constexpr std::size_t kShortBlockBytes = 256;

int ring(const Schedule& schedule, int distance) {
  return (schedule.rank() + distance + schedule.size()) % schedule.size();
}

std::size_t times(int count, std::size_t bytes) { return static_cast<std::size_t>(count) * bytes; }

/// The largest power of two of the ranks. The others sit out, each folded into the rank below it.
class Hypercube {
 public:
  explicit Hypercube(const Schedule& schedule)
      : rank_(schedule.rank()),
        corners_(static_cast<int>(std::bit_floor(static_cast<unsigned>(schedule.size())))),
        pairs_(schedule.size() - corners_) {}

  int corners() const { return corners_; }
  bool is_paired() const { return rank_ < 2 * pairs_; }
  bool sits_out() const { return is_paired() && rank_ % 2 == 1; }
  bool is_lower(int bit) const { return (corner() & bit) == 0; }
  int partner(int bit) const {
    const int other = corner() ^ bit;
    return other < pairs_ ? 2 * other : other + pairs_;
  }

 private:
  int corner() const { return is_paired() ? rank_ / 2 : rank_ - pairs_; }

  int rank_;
  int corners_;
  int pairs_;
};

/// The vector that a rank is reducing into, and room for its partner's.
struct Reduction {
  Schedule& schedule;
  Reducer reducer;
  std::byte* own;
  std::byte* incoming;

  struct Range {
    std::size_t first;
    std::size_t count;
  };

  std::byte* at(Range range) const { return own + range.first * reducer.element_bytes; }
  std::size_t bytes(Range range) const { return range.count * reducer.element_bytes; }

  void send(int rank, Range range) const { schedule.send(rank, at(range), bytes(range)); }
  void receive(int rank, Range range) const { schedule.receive(rank, at(range), bytes(range)); }
  void absorb(int rank, Range range) const {
    schedule.receive(rank, incoming, bytes(range));
    const bool from_below = rank < schedule.rank();
    schedule.combine(reducer, at(range), from_below ? incoming : at(range),
                     from_below ? at(range) : incoming, range.count);
  }
};

void halve_then_double(const Reduction& vector, const Hypercube& cube, Reduction::Range range,
                       int bit) {
  if (bit == cube.corners()) return;
  Reduction::Range kept{range.first, range.count / 2};
  Reduction::Range given{kept.first + kept.count, range.count - kept.count};
  if (!cube.is_lower(bit)) std::swap(kept, given);

  vector.send(cube.partner(bit), given);
  vector.absorb(cube.partner(bit), kept);
  halve_then_double(vector, cube, kept, 2 * bit);
  vector.send(cube.partner(bit), kept);
  vector.receive(cube.partner(bit), given);
}

/// Block i is bound for the rank i ahead, and travels one hop for each bit of i.
void all_to_all_by_bits(Schedule& schedule, std::byte* dest, const std::byte* source,
                        std::size_t bytes) {
  const int size = schedule.size();
  std::byte* blocks = schedule.scratch(times(size, bytes));
  std::byte* parcel = schedule.scratch(times(size, bytes));
  for (int i = 0; i < size; ++i) {
    schedule.copy(blocks + times(i, bytes), source + times(ring(schedule, i), bytes), bytes);
  }
  for (int bit = 1; bit < size; bit *= 2) {
    std::size_t packed = 0;
    for (int run = bit; run < size; run += 2 * bit) {
      const std::size_t run_bytes = times(std::min(bit, size - run), bytes);
      schedule.copy(parcel + packed, blocks + times(run, bytes), run_bytes);
      packed += run_bytes;
    }
    schedule.send(ring(schedule, bit), parcel, packed);
    for (int run = bit; run < size; run += 2 * bit) {
      schedule.receive(ring(schedule, -bit), blocks + times(run, bytes),
                       times(std::min(bit, size - run), bytes));
    }
  }
  for (int i = 0; i < size; ++i) {
    schedule.copy(dest + times(ring(schedule, -i), bytes), blocks + times(i, bytes), bytes);
  }
}

}  // namespace

void barrier(Schedule& schedule) {
  static constexpr std::byte kToken{};
  std::byte* token = schedule.scratch(1);
  for (int distance = 1; distance < schedule.size(); distance *= 2) {
    schedule.send(ring(schedule, distance), &kToken, 1);
    schedule.receive(ring(schedule, -distance), token, 1);
  }
}

void broadcast(Schedule& schedule, void* dest, const void* source, std::size_t bytes, int root) {
  const int size = schedule.size();
  const int place = ring(schedule, -root);
  // A rank's subtree is as wide as the lowest set bit of its distance from the root.
  const int span =
      place == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(size))) : place & -place;
  if (place != 0) schedule.receive(ring(schedule, -span), dest, bytes);
  for (int distance = span / 2; distance > 0; distance /= 2) {
    if (place + distance < size) {
      schedule.send(ring(schedule, distance), place == 0 ? source : dest, bytes);
    }
  }
  if (place == 0) schedule.copy(dest, source, bytes);
}

void reduce(Schedule& schedule, void* dest, const void* source, std::size_t count,
            Reducer reducer) {
  const std::size_t bytes = count * reducer.element_bytes;
  const int rank = schedule.rank();
  const Hypercube cube(schedule);
  if (cube.sits_out()) {
    schedule.send(rank - 1, source, bytes);
    schedule.receive(rank - 1, dest, bytes);
    return;
  }

  const Reduction vector{schedule, reducer, static_cast<std::byte*>(dest), schedule.scratch(bytes)};
  const Reduction::Range whole{0, count};
  schedule.copy(dest, source, bytes);
  if (cube.is_paired()) vector.absorb(rank + 1, whole);
  if (bytes > kShortVectorBytes) {
    halve_then_double(vector, cube, whole, 1);
  } else {
    for (int bit = 1; bit < cube.corners(); bit *= 2) {
      vector.send(cube.partner(bit), whole);
      vector.absorb(cube.partner(bit), whole);
    }
  }
  if (cube.is_paired()) vector.send(rank + 1, whole);
}

void scan(Schedule& schedule, void* dest, const void* source, std::size_t count, Reducer reducer,
          Scan kind) {
  const std::size_t bytes = count * reducer.element_bytes;
  const int rank = schedule.rank();
  const Reduction vector{schedule, reducer, static_cast<std::byte*>(dest), schedule.scratch(bytes)};
  const Reduction::Range whole{0, count};
  schedule.copy(dest, source, bytes);
  for (int distance = 1; distance < schedule.size(); distance *= 2) {
    if (rank + distance < schedule.size()) vector.send(rank + distance, whole);
    if (rank >= distance) vector.absorb(rank - distance, whole);
  }
  if (kind == Scan::inclusive) return;
  if (rank + 1 < schedule.size()) vector.send(rank + 1, whole);
  if (rank > 0) {
    vector.receive(rank - 1, whole);
  } else {
    schedule.zero(dest, bytes);
  }
}

void gather(Schedule& schedule, void* dest, const void* source,
            std::span<const std::size_t> offsets) {
  const int size = schedule.size();
  const auto offset = [&](int rank) { return offsets[static_cast<std::size_t>(rank)]; };
  // The parts of consecutive ranks are one range of `dest`, or two where they wrap round.
  const auto for_parts = [&](int first, int count, auto step) {
    const int end = std::min(first + count, size);
    step(static_cast<std::byte*>(dest) + offset(first), offset(end) - offset(first));
    step(static_cast<std::byte*>(dest), offset(first + count - end));
  };

  const int rank = schedule.rank();
  schedule.copy(static_cast<std::byte*>(dest) + offset(rank), source,
                offset(rank + 1) - offset(rank));
  for (int held = 1; held < size; held *= 2) {
    const int count = std::min(held, size - held);
    for_parts(rank, count, [&](std::byte* part, std::size_t bytes) {
      schedule.send(ring(schedule, -held), part, bytes);
    });
    for_parts(ring(schedule, held), count, [&](std::byte* part, std::size_t bytes) {
      schedule.receive(ring(schedule, held), part, bytes);
    });
  }
}

void all_to_all(Schedule& schedule, void* dest, const void* source, std::size_t block_bytes) {
  auto* to = static_cast<std::byte*>(dest);
  const auto* from = static_cast<const std::byte*>(source);
  if (block_bytes <= kShortBlockBytes) return all_to_all_by_bits(schedule, to, from, block_bytes);

  const std::size_t own = times(schedule.rank(), block_bytes);
  schedule.copy(to + own, from + own, block_bytes);
  for (int distance = 1; distance < schedule.size(); ++distance) {
    const int ahead = ring(schedule, distance);
    const int behind = ring(schedule, -distance);
    schedule.send(ahead, from + times(ahead, block_bytes), block_bytes);
    schedule.receive(behind, to + times(behind, block_bytes), block_bytes);
  }
}

}  // namespace farside::algorithms
