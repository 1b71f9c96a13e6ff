// The exact extent of each block of the heap, for checking transfers.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <shared_mutex>

#include "base/export.hpp"

namespace farside {

/// Unlike the allocator, it rounds nothing, remembers freed blocks, and may be read by any thread.
class BlockTable {
 public:
  struct Block {
    std::size_t offset;
    std::size_t bytes;
    bool is_live;
  };

  /// It takes the place of the blocks that it overlaps.
  void add(std::size_t offset, std::size_t bytes);
  void mark_freed(std::size_t offset);

  /// The last block that starts at or before `offset`.
  FARSIDE_CORE_API std::optional<Block> block_before(std::size_t offset) const;

 private:
  mutable std::shared_mutex mutex_;
  std::map<std::size_t, Block> blocks_;
};

}  // namespace farside
