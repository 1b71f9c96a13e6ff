// How the APIs tell the race detector what a call does. docs/architecture.md has the model.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/export.hpp"
#include "base/pinned.hpp"
#include "memheap/segments.hpp"
#include "runtime/races/range.hpp"
#include "runtime/races/terms.hpp"
#include "runtime/races/use.hpp"

namespace farside::races {

class Detector;
FARSIDE_CORE_API extern constinit Detector* detector;

/// Relaxed: it changes only while the program makes no other call.
inline bool is_on() { return __builtin_expect(!!__atomic_load_n(&detector, __ATOMIC_RELAXED), 0); }

/// Operations that are fenced and completed together: an OpenSHMEM context's, or a window's.
class Context {
 private:
  friend class Event;

  /// Those to one PE.
  struct Lane {
    BatchNumber latest = 0;
    BatchNumber fenced = 0;
    BatchNumber freed = 0;
    BatchNumber updates = 0;  ///< With `reads`, the batches that further operations may join.
    BatchNumber reads = 0;
    std::set<Range> fetched = {};
  };

  std::uint32_t number_ = 0;
  std::unordered_map<int, Lane> lanes_;
};

/// One step of a call, while `is_on`. It holds the detector's lock, so nothing waits while it
/// lives. PEs have their numbers in the job, and their memory goes by their own addresses.
class FARSIDE_CORE_API Event : Pinned {
 public:
  /// `routine` is a constant.
  explicit Event(const char* routine) noexcept;
  ~Event();

  // ---- Memory ----

  /// An offset in `Segment::exposed` is the owner's own address.
  Range range_of(int pe, SymmetricAddress address, std::size_t bytes) const;

  /// Other PEs may reach this PE's `memory` from now on.
  void share(Range memory);
  /// This PE may load from and store to `theirs` at `mapped`.
  void map(int pe, Range theirs, const void* mapped);
  void unmap(const void* mapped);
  /// A report calls it the `noun` from this call. `noun` is a constant.
  void name(int pe, Range memory, const char* noun);
  void unname(int pe, Range memory);
  /// Races on it are meant. Returns false if there are too many such ranges.
  bool allow(int pe, Range memory);
  /// For the ranges of this PE that start within `memory`.
  void disallow(Range memory);

  // ---- Accesses that are complete when the call returns ----

  void access(int pe, Ranges memory, Use use);
  void access_own(Ranges memory, Use use);
  /// This PE has seen the updates that have been made to `memory`, as by a wait.
  void observe(int pe, Range memory);

  // ---- Operations that complete later. Each is reported before it is carried out. ----

  /// `may_be_polled` unless the target must make a call before it looks.
  BatchNumber start(Context& context, int pe, Kind kind, bool may_be_polled = true);
  /// For an operation that has only buffers, and is completed by its number.
  BatchNumber start();
  // These two describe the operation that has been started.
  void buffer(Ranges memory, Use use);
  void target(Ranges memory, Use use);
  /// It observes `memory` when it completes.
  void fetches(Range memory);

  // Without `pe`, these apply to all.
  void fence(Context& context, std::optional<int> pe = std::nullopt);
  void complete(Context& context, std::optional<int> pe = std::nullopt);
  /// MPI's local completion.
  void free_buffers(Context& context, std::optional<int> pe = std::nullopt);

  /// The local completion of one operation. A fetch is then to be observed.
  void free_buffers(BatchNumber operation);

  // ---- Order ----

  /// What this PE has completed precedes what follows any later `acquire` of the key.
  void release(Key key);
  void acquire(Key key);
  /// After a call in which every PE of the job has done both.
  void note_all_met(Key key);
  /// Whoever acquires `to` also gets what has been released to `from`. It takes no lock.
  static void forward(Key from, Key to) noexcept;

  void lock(Key key, Sharing sharing = Sharing::exclusive);
  void unlock(Key key);
  /// A try has failed, which tells this PE that its own turn comes later.
  void find_locked();

 private:
  SiteNumber site();
  template <class Visit>
  void for_each_lane(Context& context, std::optional<int> pe, Visit visit);
  void observe_fetched(int pe, Context::Lane& lane);

  Detector& detector_;
  const char* routine_;
  std::optional<SiteNumber> site_;
  // Of the operation that has been started.
  Context::Lane* lane_ = nullptr;
  std::uint32_t context_ = 0;
  int pe_ = 0;
  Kind kind_ = Kind::read;
  BatchNumber batch_ = 0;
};

}  // namespace farside::races
