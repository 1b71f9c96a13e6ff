// What the detectors of one machine's PEs share: a file for each PE, which all of them map.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/pinned.hpp"
#include "memheap/shared_file.hpp"
#include "runtime/races/shadow.hpp"
#include "runtime/races/sites.hpp"

namespace farside::races {

/// One PE's file.
class SharedState : Pinned {
 public:
  /// The shadow's lock guards what changes after start-up.
  struct Fixed {
    bool has_failed;  ///< The file's first byte. In PE 0's: some PE has no room to map them all.
    bool is_instrumented;
    std::uint64_t executable;
    Range heap;
    Range globals;
    std::array<Range, kMostAllowedRanges> allowed;  ///< Where races are meant.
    std::size_t allowed_count;
    SiteTable sites;
    Shadow shadow;
  };

  /// The clocks of locks, messages and collectives. Keys that share one can only hide a race.
  static constexpr std::size_t kSlots = 8192;

  static SharedFile make_file(int pes);
  /// Null if there is no room for it among this process's addresses.
  static std::unique_ptr<SharedState> map(int file, int pes);

  /// Takes over the mapping.
  SharedState(std::byte* memory, int pes);
  ~SharedState();

  Fixed* operator->() const { return reinterpret_cast<Fixed*>(memory_); }

  /// A clock has one time more than there are PEs. `Timeline` says what for.
  Clock clock() const { return row(0); }
  /// Of the updates that the shadow has forgotten.
  Clock forgotten() const { return row(1); }
  /// No clock, but the latest batch of updates from each PE that a load may have polled for.
  Clock arrivals() const { return row(2); }
  Clock slot(std::size_t index) const { return row(3 + index); }

  /// Returns false if the list is full.
  bool allow(Range memory) const;
  /// Drops the ranges that start within `memory`.
  void disallow(Range memory) const;
  // The caller of these has the shadow's lock.
  bool allows_any(const Piece& piece) const;
  ByteSet without_allowed(std::uint64_t block, ByteSet bytes) const;

  Batches batches;

 private:
  Clock row(std::size_t index) const;
  std::span<Range> allowed() const { return {(*this)->allowed.data(), (*this)->allowed_count}; }

  std::byte* memory_;
  int pes_;
};

/// Of each PE.
using SharedStates = std::vector<std::unique_ptr<SharedState>>;

}  // namespace farside::races
