// The collective operations of one group of PEs.
//
// Buffers may be private. Members call the operations in the same order, one at a time. A result
// depends only on the inputs and the placement of the PEs, and has the same bits on every member.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/pinned.hpp"
#include "runtime/kernels.hpp"

namespace farside {

enum class Scan : bool { inclusive, exclusive };

/// What each member sends to each other member. Strides count elements.
struct Exchange {
  std::size_t element_bytes;
  std::size_t count;
  std::size_t dest_stride = 1;
  std::size_t source_stride = 1;

  std::size_t bytes() const { return element_bytes * count; }
};

class Collectives : Pinned {
 public:
  virtual ~Collectives() = default;

  /// From now on, this member's operations pair up only with those of members with the same seal.
  virtual void stamp(std::uint64_t seal) noexcept = 0;

  /// Also makes each member's earlier stores visible to the others.
  virtual void sync() noexcept = 0;

  /// Only the root reads `source`, and it writes nothing if that is `dest`.
  virtual void broadcast(void* dest, const void* source, std::size_t bytes, int root) noexcept = 0;

  /// `dest` may be `source`.
  virtual void reduce(void* dest, const void* source, std::size_t count,
                      Reducer reducer) noexcept = 0;

  /// `dest` may be `source`. An exclusive scan gives rank 0 zeros.
  virtual void scan(void* dest, const void* source, std::size_t count, Reducer reducer,
                    Scan kind) noexcept = 0;

  /// Every member gives `bytes`.
  virtual void gather_equal(void* dest, const void* source, std::size_t bytes) noexcept = 0;

  /// Each member gives its own number of bytes. Returns the total, and copies nothing if that is
  /// more than `room`.
  virtual std::size_t gather(void* dest, std::size_t room, const void* source,
                             std::size_t bytes) noexcept = 0;

  virtual void all_to_all(void* dest, const void* source, const Exchange& exchange) noexcept = 0;
};

}  // namespace farside
