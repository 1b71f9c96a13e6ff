// Memory that some PEs of one node map together, outside the symmetric heap.
#pragma once

#include <cstddef>

#include "base/export.hpp"
#include "memheap/mapping.hpp"
#include "runtime/group.hpp"

namespace farside {

class FARSIDE_PRIVATE NodeBlock {
 public:
  /// Collective over `group`, which lies on one node and has no other block. It starts as zeros.
  NodeBlock(const Group& group, std::size_t bytes);
  ~NodeBlock();

  std::byte* base() const { return mapping_->base(); }

 private:
  std::unique_ptr<Mapping> mapping_;
};

}  // namespace farside
