// One PE's race detector: it compares each access with those that the owner's shadow remembers.
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "base/pinned.hpp"
#include "runtime/races/event.hpp"
#include "runtime/races/reporter.hpp"
#include "runtime/races/timeline.hpp"
#include "runtime/races/watched.hpp"

namespace farside::races {

class Detector : Pinned {
 public:
  /// Guards the detector and all that it is given. A PE's threads share one timeline, in the order
  /// in which they get this lock. One shadow's lock at a time may be taken inside it.
  struct Lock : Pinned {
    Lock() { enter(); }
    ~Lock() { leave(); }
    static void enter();
    static void leave();
  };

  static inline constinit std::atomic<bool> is_instrumented{false};
  static inline constinit RecentAccesses* first_thread = nullptr;

  /// It is `races::detector` while it lives. `states` are those of all PEs, or else only this
  /// one's: then it checks only the buffers of unfinished operations.
  Detector(int job_pe, int job_size, SharedStates states, bool stops_at_first);
  ~Detector();

  SharedState& state_of(int owner) const { return *states[static_cast<std::size_t>(owner)]; }

  Access access_now(SiteNumber site, Use use);
  Access access_of(BatchNumber batch, SiteNumber site, Use use) const;

  // ---- In detector.cpp ----

  /// `fenced` is the latest batch that a fence orders before the access. Returns whether it
  /// reads memory on which races are meant, and so is to observe that once it is complete.
  bool record(const Piece& piece, const Access& access, BatchNumber fenced = 0);
  void observe(const Piece& piece);

  // ---- In loads_and_stores.cpp ----
  //
  // These may run in a signal handler or the program's allocator, and so allocate only to report.

  /// Takes in what the program has done since its last call.
  void catch_up();
  void gather(RecentAccesses& recent, Range range, bool writes, std::uintptr_t instruction);
  void flag(RecentAccesses& recent, Range range, Flagging flagging, std::uintptr_t instruction);

  /// A fence also orders the updates up to `latest` before stores to the target's memory.
  void note_fence(int target, BatchNumber latest);

  void map(int owner, Range theirs, std::uintptr_t mapped);
  /// For this PE's own addresses, at which another's memory may be mapped.
  void record_mapped(const Piece& piece, const Access& access);

  // A PE that is not instrumented may poll by loads that go unseen. So it is taken to have seen the
  // latest update from each PE, and to answer that with its own next one.
  void announce(int target, BatchNumber batch, std::uint32_t context);
  void assume_answer();

  struct Alias {
    int pe;
    Range theirs;
  };

  const SharedStates states;
  const bool sees_all;
  const int pe;  ///< Among `states`.
  Timeline timeline;
  Sites sites;
  Reporter reporter;
  std::uint32_t contexts = 0;
  std::map<std::uintptr_t, Alias> aliases;  ///< By where they are mapped.

 private:
  /// What this PE and one other have told each other by updates.
  struct Correspondent {
    BatchNumber heard = 0;
    BatchNumber answered = 0;
    BatchNumber fenced = 0;
    std::uint32_t announced_context = 0;
  };

  bool conflicts(const Record& earlier, const Access& access) const;
  bool is_same_context(const Access& earlier, const Access& access) const;
  bool replaces(const Access& access, const Access& earlier, bool is_ordered) const;
  void compare(Record& earlier, const Piece& piece, const Access& access, BatchNumber fenced);
  void observe(Record& update, const ByteSet& bytes);

  /// Each access walks its block's records, so beyond this the oldest make way.
  unsigned most_in_block() const { return static_cast<unsigned>(64 + 2 * states.size()); }
  void forget(SharedState& owner, const Record& record);
  void add(SharedState& owner, const Record& record, unsigned neighbours);

  template <class Visit>
  void for_each_owner(const Piece& piece, Visit visit) const;
  void publish(RecentAccesses::Entry& entry);
  void take_polls();
  void assume_polls();

  std::vector<Correspondent> correspondents_;
  std::vector<Record> split_off_;
};

/// Calls `visit` with the pieces of the ranges. Those that follow each other in a block are one.
template <class Visit>
void for_each_merged_piece(int pe, Ranges ranges, Visit visit) {
  std::optional<Piece> merged;
  ranges([&](Range range) {
    for_each_piece(pe, range, [&](const Piece& piece) {
      if (merged && merged->block == piece.block) {
        merged->bytes = merged->bytes | piece.bytes;
        return;
      }
      if (merged) visit(*merged);
      merged = piece;
    });
  });
  if (merged) visit(*merged);
}

}  // namespace farside::races
