// The library's side of the fast path in direct.h: it alone changes the map.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/machine.hpp"
#include "memheap/segments.hpp"
#include "transport/direct.h"

namespace farside {

class alignas(kFalseSharingBytes) DirectMap {
 public:
  using Use = farside_direct_use;

  static constexpr std::size_t kWindows = 2;

  static constexpr Use atomic_of(std::size_t width) {
    return width == 8 ? FARSIDE_DIRECT_ATOMIC8 : FARSIDE_DIRECT_ATOMIC4;
  }

  constexpr const farside_direct_map* layout() const { return &map_; }

  [[gnu::always_inline]] std::byte* find(const void* address, int pe, std::size_t bytes = 0) const {
    return static_cast<std::byte*>(
        farside_direct_find(&map_, FARSIDE_DIRECT_COPY, address, pe, bytes));
  }
  [[gnu::always_inline]] std::byte* find_word(const void* word, int pe, std::size_t width) const {
    return static_cast<std::byte*>(farside_direct_find_word(&map_, word, pe, width));
  }

  /// Where the table for `set_mapped` has a PE's segment.
  std::size_t index_of(int pe, Segment segment) const {
    return kWindows * static_cast<std::size_t>(pe) +
           (segment == Segment::globals ? 1 - heap_window_ : heap_window_);
  }

  void set_windows(Span heap, Span globals) {
    is_bypassed_ = false;
    heap_window_ = Span{}.offset_of(heap.base) > Span{}.offset_of(globals.base) ? 1 : 0;
    for (const auto& [window, span] :
         {std::pair{heap_window_, heap}, {1 - heap_window_, globals}}) {
      map_.base[window] = reinterpret_cast<std::uintptr_t>(span.base);
      map_.size[window] = span.bytes;
    }
  }

  /// Relaxed, like the load in `farside_direct_find`.
  void set_heap_size(std::size_t bytes) {
    if (is_bypassed_) return;
    std::atomic_ref(map_.size[heap_window_]).store(bytes, std::memory_order_relaxed);
  }

  /// Until the windows are set again, nothing is found, so that the slow path checks every call.
  void bypass() {
    is_bypassed_ = true;
    map_.size[0] = map_.size[1] = 0;
  }

  void set_mapped(void* const* table) { map_.mapped = table; }
  void open(Use use, int pes) { map_.pes[use] = static_cast<unsigned>(pes); }
  bool is_open(Use use) const { return map_.pes[use] != 0; }

  /// From now on nothing is found, and every call takes the slow path, which says why.
  void close() {
    for (unsigned& pes : map_.pes) pes = 0;
  }

 private:
  farside_direct_map map_{};
  std::size_t heap_window_ = 0;
  bool is_bypassed_ = false;
};

/// It is not passed down, so that reaching it takes no load.
extern constinit DirectMap direct_map;

}  // namespace farside
