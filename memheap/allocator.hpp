// A best-fit allocator of offsets. It is deterministic, so PEs that make the same calls get the
// same offsets, and it keeps its records outside the memory that it hands out.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/machine.hpp"

namespace farside {

class Allocator {
 public:
  /// Blocks start and end on cache lines, so that no two objects share one.
  static constexpr std::size_t kGranule = kCacheLineBytes;

  /// Adds free space at the end. `capacity` is a multiple of the granule.
  void extend_to(std::size_t capacity);

  /// `bytes` is not 0, and `alignment` is a power of two.
  std::optional<std::size_t> allocate(std::size_t bytes, std::size_t alignment = kGranule);

  /// The capacity with which that allocation would fit at the end.
  std::size_t capacity_to_fit(std::size_t bytes, std::size_t alignment) const;

  /// The size of the live block that starts at `offset`, if there is one.
  std::optional<std::size_t> size_of(std::size_t offset) const;

  /// Whether `offset`, which is below the capacity, lies in a live block.
  bool is_in_use(std::size_t offset) const { return (--blocks_.upper_bound(offset))->second.live; }

  /// Changes a live block's size if that needs no move.
  bool resize(std::size_t offset, std::size_t bytes);

  /// Returns false if no live block starts at `offset`.
  bool release(std::size_t offset);

  std::size_t capacity() const { return capacity_; }
  std::size_t used() const { return used_; }

 private:
  struct Block {
    std::size_t bytes;
    bool live;
  };
  using Blocks = std::map<std::size_t, Block>;
  using Hole = std::pair<std::size_t, std::size_t>;  ///< Size, then offset.
  /// Those that have an aligned offset, by their bytes from there on.
  using AlignedHoles = std::set<std::pair<std::size_t, Hole>>;

  /// The least that fits, where none has room for the worst padding.
  std::optional<Hole> find_tight(std::size_t bytes, std::size_t alignment);
  void list(Hole hole);
  void unlist(Hole hole);

  /// Cuts `block` after `bytes`, and returns the second piece. Neither is listed as free.
  Blocks::iterator cut(Blocks::iterator block, std::size_t bytes);
  void absorb_next_if_free(Blocks::iterator block);
  void drop(Blocks::iterator block) { spare_block_ = blocks_.extract(block); }
  /// Lists an unlisted block as free, joined with its free neighbours.
  void set_free(Blocks::iterator block);

  Blocks blocks_;  ///< By offset; they tile the capacity.
  std::set<Hole> free_;
  // Most calls drop a node of each and add one, which then needs no malloc.
  Blocks::node_type spare_block_;
  std::set<Hole>::node_type spare_hole_;
  /// For each alignment that has needed `find_tight` at this capacity.
  std::map<std::size_t, AlignedHoles> aligned_;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
};

}  // namespace farside
