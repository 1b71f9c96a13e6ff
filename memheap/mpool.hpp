// The memory pool: all of one PE's symmetric memory, and the translation between its local and
// symmetric addresses.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "base/export.hpp"
#include "base/pinned.hpp"
#include "memheap/globals.hpp"
#include "memheap/mapping.hpp"
#include "memheap/segments.hpp"
#include "memheap/shared_file.hpp"

namespace farside {

class Mpool : Pinned {
 public:
  /// The heap starts at a multiple of this on every PE, so an aligned offset is an aligned address.
  static constexpr std::size_t kHeapAlignment = std::size_t{1} << 30;

  /// The file holds the control segment and then the heap, which starts empty.
  static SharedFile make_file();
  static Mapping::Shape shape_of_file(std::size_t heap_capacity);

  Mpool(SharedFile file, std::size_t heap_capacity, Globals& globals);

  Span heap() const {
    // Relaxed: a thread learns of new objects through the program's own synchronisation.
    return {mapping_.base() + control_area::kBytes, heap_bytes_.load(std::memory_order_relaxed)};
  }
  Span control() const { return {mapping_.base(), control_area::kBytes}; }
  const Globals& globals() const { return globals_; }

  /// What the network reads, since a device may refuse read-only pages. Empty before
  /// `share_constants`.
  Span relocated_copy() const;

  /// After the variables have moved. Puts the relocated constants where other PEs can read them.
  void share_constants();
  /// From now on `locate` finds them. All PEs have shared theirs, and mapped their neighbours'.
  void make_globals_symmetric() {
    // Release pairs with the acquires that locate, whose callers may then use the mappings.
    are_globals_symmetric_.store(true, std::memory_order_release);
  }

  std::size_t heap_capacity() const { return heap_capacity_; }
  std::size_t resident_bytes() const { return file_.resident_bytes(); }

  /// Adds an extent, so that the heap has `bytes`. Returns false if the system refuses.
  bool grow_heap(std::size_t bytes);

  /// Nothing, unless the whole range lies in one of the segments that a program may name.
  FARSIDE_CORE_API std::optional<SymmetricAddress> locate(const void* address,
                                                          std::size_t bytes) const;

  /// The same, for memory that the node's other PEs can read and write at that address.
  [[gnu::always_inline]] std::optional<SymmetricAddress> locate_shared(const void* address,
                                                                       std::size_t bytes) const {
    if (const Span span = heap(); span.contains(address, bytes)) [[likely]] {
      return SymmetricAddress{Segment::heap, span.offset_of(address)};
    }
    if (const Span span = globals_.variables();
        span.contains(address, bytes) && are_globals_symmetric_.load(std::memory_order_acquire)) {
      return SymmetricAddress{Segment::globals, span.offset_of(address)};
    }
    return std::nullopt;
  }

  std::byte* local(SymmetricAddress address) const;

  /// For an address from the network. Null unless all of `bytes` there lie in its segment.
  std::byte* find(SymmetricAddress address, std::size_t bytes) const;

  /// For a forked child, whose writes must not reach the job.
  void make_private() { mapping_.make_private(file_.descriptor()); }

 private:
  SharedFile file_;
  Mapping mapping_;
  Globals& globals_;
  std::optional<Mapping> relocated_copy_;
  std::atomic<bool> are_globals_symmetric_{false};
  std::size_t heap_capacity_;
  std::atomic<std::size_t> heap_bytes_{0};
};

}  // namespace farside
