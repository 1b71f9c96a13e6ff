// The fast path: from a local symmetric address to the same object in a mapped peer's memory,
// with no virtual call, lock or thread-local look-up.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/machine.hpp"
#include "memheap/segments.hpp"

namespace farside {

/// The heap and the globals are two windows, the lower one first. An address picks its window by
/// one comparison and no branch, so that both cost the same.
class alignas(kFalseSharingBytes) DirectMap {
 public:
  /// Where one PE's two windows are mapped here, or nulls.
  using Peer = std::array<std::byte*, 2>;

  /// Copies, and atomics of each width, are allowed separately: the processor's atomics are not
  /// atomic with an adapter's.
  enum Use : std::uint8_t { kCopy, kAtomic4, kAtomic8 };

  static constexpr Use atomic_of(std::size_t width) { return width == 8 ? kAtomic8 : kAtomic4; }

  /// Null unless all of `bytes` at `address` is symmetric and mapped from `pe`. With no `bytes`,
  /// the object is one aligned scalar, which cannot cross the end of a window.
  [[gnu::always_inline]] std::byte* find(Use use, const void* address, int pe,
                                         std::size_t bytes = 0) const {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    const std::size_t window = at >= base_[1];
    const std::size_t offset = at - base_[window];
    const std::size_t size = size_[window].load(std::memory_order_relaxed);
    const auto peer = static_cast<unsigned>(pe);
    if (peer >= pes_[use] || offset >= size || bytes > size - offset) [[unlikely]] {
      return nullptr;
    }
    std::byte* base = peers_[peer][window];
    if (!base) [[unlikely]] {
      return nullptr;
    }
    std::byte* found = base + offset;
    if (!found) __builtin_unreachable();  // Spares the caller a second test.
    return found;
  }

  /// The place of a segment in a `Peer`.
  std::size_t window_of(Segment segment) const {
    return segment == Segment::globals ? 1 - heap_window_ : heap_window_;
  }

  void set_windows(Span heap, Span globals) {
    is_bypassed_ = false;
    heap_window_ = Span{}.offset_of(heap.base) > Span{}.offset_of(globals.base) ? 1 : 0;
    for (const auto& [window, span] :
         {std::pair{heap_window_, heap}, {1 - heap_window_, globals}}) {
      base_[window] = reinterpret_cast<std::uintptr_t>(span.base);
      size_[window] = span.bytes;
    }
  }

  /// Relaxed, like the load in `find`: a thread learns of new objects from the program.
  void set_heap_size(std::size_t bytes) {
    if (!is_bypassed_) size_[heap_window_].store(bytes, std::memory_order_relaxed);
  }

  /// Until the windows are set again, nothing is found, so that the slow path checks every call.
  void bypass() {
    is_bypassed_ = true;
    size_[0] = size_[1] = 0;
  }

  void set_peers(const Peer* peers) { peers_ = peers; }
  void open(Use use, int pes) { pes_[use] = static_cast<unsigned>(pes); }

  bool is_open(Use use) const { return pes_[use] != 0; }

  /// From now on nothing is found, and every call takes the slow path, which says why.
  void close() { pes_ = {}; }

 private:
  std::array<std::uintptr_t, 2> base_{};
  std::array<std::atomic<std::size_t>, 2> size_{};
  const Peer* peers_ = nullptr;
  std::array<unsigned, 3> pes_{};
  std::size_t heap_window_ = 0;
  bool is_bypassed_ = false;
};

/// The one piece of job state that is not passed down: reaching it takes no load.
extern constinit DirectMap direct_map;

}  // namespace farside
