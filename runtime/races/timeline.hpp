// One PE's clock, and all the ways in which it learns of the others' past.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/races/shared_state.hpp"

namespace farside::races {

class Timeline {
 public:
  Timeline(int pe, const SharedStates& states);

  Clock clock() const { return clock_; }
  Time time() const { return clock_[pe_]; }
  /// The time of something that happens now, and so one that no other PE has been told.
  Time fresh_time();

  // ---- Clocks that pass by a key ----

  void release(Key key, SiteNumber site);
  void acquire(Key key) { join(slot(key)); }
  /// It needs no lock.
  void forward(Key from, Key to) const { slot(to).join(slot(from)); }
  /// After a call in which every PE has released and acquired the key.
  void note_all_met(Key key);
  void acquire_everyone();

  // ---- Locks ----
  //
  // Which PE gets a lock first is chance, and so must not hide a race outside it. The clock of the
  // earlier holders is only offered, and taken once something shows that they came first.

  void lock(Key key, Sharing sharing);
  void unlock(Key key);
  /// For a record that does not precede the clock. Takes the offers if it precedes one, and returns
  /// whether it has.
  bool take_offer_after(const Record& record);
  void take_offers();
  /// For a PE that may have learnt who holds a lock in a way that the detector does not see.
  void always_take_offers();

  // ---- Batches ----

  BatchNumber open_batch(Kind kind, BatchNumber earlier, BatchNumber fenced);
  /// Whether an operation that starts now may join one of this PE's.
  bool is_open(BatchNumber number) const;
  /// Takes the clock with which a batch started.
  void acquire_batch(int origin, BatchNumber number);
  /// This PE knows that `latest`, and the earlier ones that a fence orders, are complete.
  void learn_complete(int origin, BatchNumber latest);
  void stamp_complete(int origin, Batch& batch);
  /// The same for every PE, in place of remembering who knows.
  void give_up(int origin, BatchNumber latest);

  // ---- Records ----

  bool precedes(const Record& record) const { return precedes(record, clock_); }
  /// Whether every PE has it in its past.
  bool is_passed(const Record& record) const;

  void join(Clock other);

 private:
  struct Held {
    Sharing sharing;
    std::uint64_t offer;
  };

  Clock slot(Key key) const;
  Batches& batches_of(int pe) const { return states_[static_cast<std::size_t>(pe)]->batches; }
  bool precedes(const Record& record, Clock clock) const;
  void tick();
  void mark_if_locked(Clock told) const;

  const int pe_;
  const SharedStates& states_;
  /// A clock's extra time. It is not 0 once a PE has told another of its past from inside a lock,
  /// since the other's turn then follows for certain.
  const int told_from_lock_;
  const Clock clock_;
  bool is_told_ = false;
  BatchNumber latest_batch_ = 0;
  BatchNumber latest_passed_ = 0;
  std::multimap<Key, Held> held_;
  /// Those of the held locks that have not been taken, by their numbers.
  std::map<std::uint64_t, std::vector<Time>> offers_;
  std::uint64_t latest_offer_ = 0;
  std::vector<BatchNumber> learnt_;  ///< For each origin, the latest given to `learn_complete`.
  // Mutable, since a `Clock` can always be written.
  mutable std::vector<Time> zeros_;
  mutable std::vector<Time> passed_;
  mutable std::vector<Time> last_meeting_;
};

}  // namespace farside::races
