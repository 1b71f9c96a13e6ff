// The quick path of an instrumented load or store. Most are of memory that no other PE reaches, and
// end at a table. The rest are gathered by each thread until the PE next calls the library.
#pragma once

#include <array>
#include <cstdint>

#include "base/export.hpp"
#include "runtime/races/byte_set.hpp"

namespace farside::races {

/// Why memory is watched. The bits are never cleared, and distant addresses share them.
enum Watch : std::uint8_t {
  kHasBuffers = 1,  ///< Operations have used it. An access is checked, and not remembered.
  kIsShared = 2,    ///< Other PEs reach it.
  kHasAliases = 4,  ///< Another PE's memory is mapped there.
};

inline constexpr std::size_t kGranuleBytes = 16 << 10;
FARSIDE_CORE_API extern constinit std::array<std::uint8_t, 1 << 18> watches;

/// Relaxed: the program orders the call that watches memory before the accesses that matter.
inline std::uint8_t watch_at(std::uintptr_t address) {
  return __atomic_load_n(&watches[address / kGranuleBytes % watches.size()], __ATOMIC_RELAXED);
}

void watch(Range range, Watch reason);

/// What one thread has accessed lately. Only `try_add` may be called without the detector's lock.
struct RecentAccesses {
  struct Entry {
    std::uint64_t block = 0;  ///< 0 while it is free.
    std::uintptr_t instruction = 0;
    bool writes = false;
    ByteSet bytes;
  };

  Entry& entry_for(std::uint64_t block, std::uintptr_t instruction) {
    return entries[(block + instruction) * 0x9e3779b97f4a7c15 >> 56];
  }

  bool try_add(Range range, bool writes, std::uintptr_t instruction) {
    const std::uint64_t block = range.first / kBlockBytes;
    Entry& entry = entry_for(block, instruction);
    if (peek(entry.block) != block || entry.instruction != instruction || entry.writes != writes ||
        range.first % ByteSet::kWordBits + range.bytes > ByteSet::kWordBits) {
      return false;
    }
    entry.bytes.add_within_word(range.first % kBlockBytes, range.bytes);
    return true;
  }

  std::array<Entry, 256> entries;
  std::array<Entry*, 256> used{};  ///< In the order of the program, since one may explain the next.
  std::size_t used_count = 0;
  Range polled;  ///< The report of a load comes before it, so what it saw waits here.
  RecentAccesses* next = nullptr;  ///< Another thread's.
};

/// Null until the thread accesses watched memory.
[[gnu::tls_model("initial-exec")]] FARSIDE_CORE_API extern constinit thread_local RecentAccesses*
    own_recent_accesses;

// ---- What the compiler's instrumentation calls. `instruction` is the address after the call. ----

FARSIDE_CORE_API void note_instrumented() noexcept;

/// Of any length.
FARSIDE_CORE_API void note_range(Range range, bool writes, std::uintptr_t instruction) noexcept;

/// Of one scalar.
[[gnu::always_inline]] inline void note_access(Range range, bool writes,
                                               std::uintptr_t instruction) noexcept {
  if (watch_at(range.first) == 0) [[likely]] {
    return;
  }
  RecentAccesses* recent = own_recent_accesses;
  if (!recent || !recent->try_add(range, writes, instruction)) {
    note_range(range, writes, instruction);
  }
}

enum class Flagging : std::uint8_t {
  poll,            ///< A volatile or atomic load. It races with nothing that other PEs do.
  volatile_store,  ///< A poll that sees it is ordered after it.
  atomic_update,   ///< Both at once.
};

/// The caller has found the memory to be watched.
FARSIDE_CORE_API void note_flag(Range range, Flagging flagging,
                                std::uintptr_t instruction) noexcept;

/// Between these, the thread's loads and stores are not the program's. They nest.
FARSIDE_CORE_API void begin_ignoring() noexcept;
FARSIDE_CORE_API void end_ignoring() noexcept;

}  // namespace farside::races
