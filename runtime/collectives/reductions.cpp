// The algorithms that combine vectors, on a hypercube or by doubling distances.
#include <bit>
#include <vector>

#include "runtime/collectives/algorithms.hpp"
#include "runtime/collectives/tuning.hpp"

namespace farside::algorithms {
namespace {

/// The largest power of two of the ranks. The first corners each stand for a pair of ranks, of
/// which one sits out. A root never does.
class Hypercube {
 public:
  Hypercube(const Members& members, int root)
      : rank_(members.rank()),
        root_(root),
        corners_(static_cast<int>(std::bit_floor(static_cast<unsigned>(members.size())))),
        pairs_(members.size() - corners_) {}

  int corners() const { return corners_; }
  int corner() const { return corner_of(rank_); }
  int corner_of(int rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  int first_rank_of(int corner) const { return corner + std::min(corner, pairs_); }
  int partner(int bit) const { return rank_at(corner() ^ bit); }

  bool is_paired() const { return rank_ < 2 * pairs_; }
  bool sits_out() const { return rank_at(corner()) != rank_; }
  int twin() const { return rank_ ^ 1; }

 private:
  int rank_at(int corner) const {
    return root_ != kAllRanks && corner_of(root_) == corner ? root_ : first_rank_of(corner);
  }

  int rank_;
  int root_;
  int corners_;
  int pairs_;
};

struct Range {
  std::size_t first;
  std::size_t end;

  std::size_t bytes() const { return end - first; }
};

/// The vector that a rank is reducing. It moves in segments, so that they overlap with arithmetic.
class Vector {
 public:
  Vector(const Members& members, Reducer reducer, std::byte* dest, const std::byte* source,
         std::size_t bytes)
      : members_(members),
        reducer_(reducer),
        dest_(dest),
        current_(source),
        segment_(tuning::segment_bytes(bytes)) {}

  /// At a whole element.
  std::size_t middle_of(Range range) const {
    return range.first + range.bytes() / reducer_.element_bytes / 2 * reducer_.element_bytes;
  }

  Step send(int rank, Range range) const {
    Step sent = nullptr;
    for_segments(range, [&](std::size_t at, std::size_t bytes) {
      sent = members_.schedule.join({sent, members_.send(rank, current_ + at, bytes, {ready_})});
    });
    return sent;
  }

  /// The sender has worked it out from all that this rank held there, so it needs no more order.
  void receive(int rank, Range range) {
    for_segments(range, [&](std::size_t at, std::size_t bytes) {
      ready_ = members_.schedule.join({ready_, members_.receive(rank, dest_ + at, bytes)});
    });
  }

  /// Takes the one that `rank` sends for its own. `sent` is the last step that reads that.
  void replace(int rank, Range range, Step sent) {
    const bool is_in_place = std::exchange(current_, dest_) == dest_;
    std::byte* incoming = is_in_place ? members_.schedule.scratch(range.end) : dest_;
    Vector theirs(members_, reducer_, incoming, incoming, range.end);
    theirs.receive(rank, range);
    ready_ = members_.schedule.copy(dest_, incoming, range.end,
                                    {theirs.ready_, is_in_place ? sent : nullptr});
  }

  /// Combines `range`, which is all that counts from now on, with the one that `rank` sends.
  /// `sent` is the last step that reads it.
  void absorb(int rank, Range range, Step sent = nullptr) {
    Schedule& schedule = members_.schedule;
    const bool is_lower = rank < members_.rank();
    const bool is_in_place = current_ == dest_;
    std::byte* incoming = is_in_place ? schedule.scratch(range.bytes()) : dest_ + range.first;
    for_segments(range, [&](std::size_t at, std::size_t bytes) {
      std::byte* theirs = incoming + (at - range.first);
      const std::byte* own = current_ + at;
      ready_ = schedule.combine(
          reducer_, dest_ + at, is_lower ? theirs : own, is_lower ? own : theirs,
          bytes / reducer_.element_bytes,
          {ready_, is_in_place ? sent : nullptr, members_.receive(rank, theirs, bytes)});
    });
    current_ = dest_;
  }

  void copy_out(std::byte* dest, Range range) const {
    members_.schedule.copy(dest, current_ + range.first, range.bytes(), {ready_});
  }

 private:
  template <class Visit>
  void for_segments(Range range, Visit visit) const {
    for_each_segment(range.bytes(), segment_, reducer_.element_bytes,
                     [&](std::size_t at, std::size_t bytes) { visit(range.first + at, bytes); });
  }

  const Members& members_;
  Reducer reducer_;
  std::byte* dest_;
  const std::byte* current_;  ///< The source, until something has been absorbed.
  std::size_t segment_;
  Step ready_ = nullptr;
};

/// Gives one half of the range to the partner, and returns the two halves: the kept one first.
std::pair<Range, Range> halve(Vector& vector, const Hypercube& cube, int bit, Range range,
                              std::size_t middle) {
  Range kept{range.first, middle};
  Range given{middle, range.end};
  if ((cube.corner() & bit) != 0) std::swap(kept, given);
  vector.send(cube.partner(bit), given);
  vector.absorb(cube.partner(bit), kept);
  return {kept, given};
}

void reduce_for_all(Vector& vector, const Hypercube& cube, Range range, int bit) {
  if (bit == cube.corners()) return;
  const int partner = cube.partner(bit);
  const bool is_last = 2 * bit == cube.corners();
  if (range.bytes() <= (is_last ? tuning::kLastExchangeBytes : tuning::kShortVectorBytes)) {
    vector.absorb(partner, range, vector.send(partner, range));
    return reduce_for_all(vector, cube, range, 2 * bit);
  }
  const auto [kept, given] = halve(vector, cube, bit, range, vector.middle_of(range));
  reduce_for_all(vector, cube, kept, 2 * bit);
  vector.send(partner, kept);
  vector.receive(partner, given);
}

/// `away` has the bits in which this corner differs from the root's.
void reduce_for_root(Vector& vector, const Hypercube& cube, Range range, int bit, int away) {
  // A last halving and its gathering would take as long as one send, and move half as much again.
  if (2 * bit == cube.corners()) {
    if (away < bit) return vector.absorb(cube.partner(bit), range);
    vector.send(cube.partner(bit), range);
    return;
  }
  const auto [kept, given] = halve(vector, cube, bit, range, vector.middle_of(range));
  reduce_for_root(vector, cube, kept, 2 * bit, away);
  if (away < bit) {
    vector.receive(cube.partner(bit), given);
  } else if (away < 2 * bit) {
    vector.send(cube.partner(bit), kept);
  }
}

int reversed(int corner, int corners) {
  int result = 0;
  for (int bit = 1; bit < corners; bit *= 2) result = 2 * result + ((corner & bit) != 0 ? 1 : 0);
  return result;
}

/// Halving from the lowest bit on keeps the operands in order. It leaves each corner the place with
/// its bits reversed, so the parts are first laid out that way.
void reduce_scatter_by_halving(const Members& members, std::byte* dest, const std::byte* source,
                               const Parts& parts, Reducer reducer) {
  const Hypercube cube(members, kAllRanks);
  const std::size_t total = parts.offset(members.size());
  std::byte* laid_out = members.schedule.scratch(total);
  std::vector<std::size_t> places{0};
  std::vector<std::size_t> origins;
  for (int place = 0; place < cube.corners(); ++place) {
    const int corner = reversed(place, cube.corners());
    origins.push_back(parts.offset(cube.first_rank_of(corner)));
    places.push_back(places.back() + parts.offset(cube.first_rank_of(corner + 1)) - origins.back());
  }
  members.schedule.then({}, [=] {
    for (std::size_t i = 0; i < origins.size(); ++i) {
      if (const std::size_t bytes = places[i + 1] - places[i])
        copy_block(laid_out + places[i], source + origins[i], bytes);
    }
  });
  members.schedule.fence();

  Vector vector(members, reducer, laid_out, laid_out, total);
  const std::size_t own_bytes = parts.bytes(members.rank());
  Range range{0, total};
  if (cube.sits_out()) {
    vector.send(cube.twin(), range);
    Vector(members, reducer, dest, dest, total).receive(cube.twin(), {0, own_bytes});
    return;
  }
  if (cube.is_paired()) vector.absorb(cube.twin(), range);
  for (int bit = 1, first = 0; bit < cube.corners(); bit *= 2) {
    const int middle = first + cube.corners() / (2 * bit);
    range = halve(vector, cube, bit, range, places[static_cast<std::size_t>(middle)]).first;
    if ((cube.corner() & bit) != 0) first = middle;
  }
  vector.copy_out(dest, {range.first, range.first + own_bytes});
  if (cube.is_paired()) vector.send(cube.twin(), {range.first + own_bytes, range.end});
}

void reduce_scatter_pairwise(const Members& members, std::byte* dest, const std::byte* source,
                             const Parts& parts, Reducer reducer) {
  Schedule& schedule = members.schedule;
  const std::size_t bytes = parts.bytes(members.rank());
  for (int distance = 1; distance < members.size(); ++distance) {
    const int rank = members.ahead(distance);
    members.send(rank, source + parts.offset(rank), parts.bytes(rank));
  }
  const std::byte* so_far = nullptr;
  Step reduced = nullptr;
  for (int rank = 0; rank < members.size() && bytes > 0; ++rank) {
    const std::byte* operand = source + parts.offset(rank);
    Step arrived = nullptr;
    if (rank != members.rank()) {
      // Until the first combination, `dest` is free for one operand.
      std::byte* place = rank == (members.rank() == 0 ? 1 : 0) ? dest : schedule.scratch(bytes);
      arrived = members.receive(rank, place, bytes);
      operand = place;
    }
    reduced = rank == 0 ? arrived
                        : schedule.combine(reducer, dest, so_far, operand,
                                           bytes / reducer.element_bytes, {reduced, arrived});
    so_far = rank == 0 ? operand : dest;
  }
}

}  // namespace

void reduce(const Members& members, std::byte* dest, const std::byte* source, std::size_t bytes,
            Reducer reducer, int root) {
  const bool is_for_all = root == kAllRanks;
  if (!is_for_all && (bytes <= tuning::kShortVectorBytes || members.size() == 1)) {
    return reduce_in_tree(members, dest, source, bytes, reducer, root);
  }
  const Hypercube cube(members, root);
  if (!is_for_all && root != members.rank() && !cube.sits_out()) {
    dest = members.schedule.scratch(bytes);
  }
  Vector vector(members, reducer, dest, source, bytes);
  const Range whole{0, bytes};
  if (cube.sits_out()) {
    vector.send(cube.twin(), whole);
    if (is_for_all) vector.receive(cube.twin(), whole);
    return;
  }
  if (cube.is_paired()) vector.absorb(cube.twin(), whole);
  if (!is_for_all) {
    return reduce_for_root(vector, cube, whole, 1, cube.corner() ^ cube.corner_of(root));
  }
  reduce_for_all(vector, cube, whole, 1);
  if (cube.is_paired()) vector.send(cube.twin(), whole);
  vector.copy_out(dest, whole);
}

void reduce_scatter(const Members& members, std::byte* dest, const std::byte* source,
                    const Parts& parts, Reducer reducer) {
  const bool is_long = tuning::are_long_parts(parts.offset(members.size()), members.size());
  if (is_long && members.size() > 1) {
    return reduce_scatter_pairwise(members, dest, source, parts, reducer);
  }
  members.schedule.phase({},
                         [&] { reduce_scatter_by_halving(members, dest, source, parts, reducer); });
}

void scan(const Members& members, std::byte* dest, const std::byte* source, std::size_t bytes,
          Reducer reducer, Scan kind) {
  const int rank = members.rank();
  const Range whole{0, bytes};
  const bool is_inclusive = kind == Scan::inclusive;
  Vector vector(members, reducer, dest, source, bytes);
  // An exclusive scan is an inclusive one of the vectors of the ranks before.
  Step read = nullptr;
  const int first = is_inclusive ? 0 : 1;
  if (!is_inclusive) {
    if (rank + 1 < members.size()) read = vector.send(rank + 1, whole);
    if (rank == 0) {
      members.schedule.then({read}, [=] { std::fill_n(dest, bytes, std::byte{}); });
      return;
    }
    vector.replace(rank - 1, whole, std::exchange(read, nullptr));
  }
  for (int distance = 1; distance < members.size() - first; distance *= 2) {
    read = rank + distance < members.size() ? vector.send(rank + distance, whole) : nullptr;
    if (rank - distance >= first) vector.absorb(rank - distance, whole, read);
  }
  vector.copy_out(dest, whole);
}

}  // namespace farside::algorithms
