// The shared memory where the members of a group on one node meet and leave notes for each other.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "base/machine.hpp"
#include "base/pinned.hpp"
#include "base/waiting.hpp"
#include "memheap/allocator.hpp"
#include "memheap/segments.hpp"
#include "transport/copy.hpp"

namespace farside {

/// One member's view of the board.
///
/// Each meeting has a number, and odd and even meetings use different notes. A member can write a
/// note again only after the next meeting, by which time everybody has finished reading it.
class Board : Pinned {
 public:
  static std::size_t bytes_for(int members);

  /// `memory` was all zeros before the first member used it.
  Board(std::byte* memory, int rank, int members);
  ~Board();

  /// At least a cache line. All members' notes together stay within a page, where they can.
  static std::size_t max_note_bytes(int members) {
    return std::max(kCacheLineBytes,
                    round_down(4096 / static_cast<std::size_t>(members), kCacheLineBytes));
  }

  /// Members whose seals differ wait for each other in vain.
  void stamp(std::uint64_t seal) { step_ = seal | 1; }

  /// Comes to the next meeting.
  void arrive() noexcept {
    ++meeting_;
    mark_ += step_;
    seen_ = 0;
    if (members_ > kMostForFlags) return climb_counters();
    // Release pairs with the acquire below.
    cell(rank_).mark.store(mark_, std::memory_order_release);
  }

  /// Whether every member has come, with all their earlier stores visible.
  bool has_met() noexcept {
    if (members_ > kMostForFlags) {
      return counters_[kFinishedMeeting].value.load(std::memory_order_acquire) == mark_;
    }
    while (seen_ < members_ && cell(seen_).mark.load(std::memory_order_acquire) == mark_) ++seen_;
    return seen_ == members_;
  }

  void meet(Progress& progress) noexcept {
    arrive();
    await_others(progress);
  }
  void await_others(Progress& progress) noexcept {
    wait_for(progress, [this] { return has_met(); });
  }

  /// Where this member's note of that size goes, for the next meeting.
  std::byte* next_note(std::size_t bytes) const { return note_for(meeting_ + 1, rank_, bytes); }
  void write_note(const void* note, std::size_t bytes) const noexcept {
    copy_bytes(next_note(bytes), note, bytes);
  }

  /// The note of that size that `rank` brought to the last meeting.
  const std::byte* note(int rank, std::size_t bytes) const {
    return note_for(meeting_, rank, bytes);
  }

  /// Whether every member of the board at `memory` has left.
  static bool is_deserted(const std::byte* memory, int members);

 private:
  /// Up to here, each member polls all the others' cells, which lie in one or two cache lines.
  static constexpr int kMostForFlags = 8;
  static constexpr int kFanIn = 8;

  /// A one-word note travels in the same cache line as the arrival.
  struct Cell {
    std::atomic<std::uint64_t> mark;
    alignas(8) std::byte word[8];
  };
  struct alignas(kFalseSharingBytes) Counter {
    std::atomic<std::uint64_t> value;
  };
  enum CounterIndex : std::uint8_t { kDepartures, kFinishedMeeting, kFirstOfTree };
  struct Layout;

  std::size_t slot(std::uint64_t meeting, int rank) const {
    return meeting % 2 * static_cast<std::size_t>(members_) + static_cast<std::size_t>(rank);
  }
  Cell& cell(int rank) const { return cells_[slot(meeting_, rank)]; }
  std::byte* note_for(std::uint64_t meeting, int rank, std::size_t bytes) const {
    const std::size_t index = slot(meeting, rank);
    return bytes <= sizeof(Cell::word) ? cells_[index].word : notes_ + index * note_bytes_;
  }
  FARSIDE_CORE_API void climb_counters() noexcept;

  int rank_;
  int members_;
  int seen_ = 0;  ///< So many members are known to have come.
  std::uint64_t meeting_ = 0;
  std::uint64_t step_ = 1;  ///< Odd, so that no fewer arrivals add up to the same as all.
  std::uint64_t mark_ = 0;  ///< The sum of the steps of all meetings.
  Counter* counters_;       ///< Departures, the last finished mark, and then a tree of arrivals.
  Cell* cells_;
  std::byte* notes_;
  std::size_t note_bytes_;
};

/// The part of this PE's control segment that holds the boards of the groups that it leads.
class BoardShelf {
 public:
  explicit BoardShelf(Span control);

  /// The offset in the control segment of a new board, or nothing if the shelf is full. The space
  /// comes back when all members have left.
  std::optional<std::size_t> add(int members);

 private:
  struct Entry {
    std::size_t offset;
    int members;
  };

  std::byte* shelf_;
  std::mutex mutex_;
  Allocator allocator_;
  std::vector<Entry> boards_;
  std::size_t adds_until_sweep_ = 0;
};

}  // namespace farside
