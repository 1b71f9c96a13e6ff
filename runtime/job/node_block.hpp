// Memory that some PEs of one node map together, outside the symmetric heap.
#pragma once

#include <cstddef>

#include "base/pinned.hpp"
#include "runtime/job/job.hpp"

namespace farside {

class NodeBlock : Pinned {
 public:
  /// Collective over `pes`, which lie on one node. `id` is as a group's. It starts as zeros.
  NodeBlock(Job& job, PeList pes, std::uint64_t id, std::size_t bytes);
  ~NodeBlock();

  /// Null if a limit has kept this PE from mapping it.
  std::byte* base() const { return mapped_.base; }

 private:
  void map(int file, std::size_t bytes);

  Span mapped_;
};

}  // namespace farside
