// The accesses to one PE's memory with which a later one may yet race.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>

#include "base/function_ref.hpp"
#include "runtime/races/batches.hpp"
#include "runtime/races/byte_set.hpp"
#include "runtime/races/use.hpp"

namespace farside::races {

struct Access {
  /// Whether a wait can see it, and so get its clock.
  bool is_update() const { return batch != 0 && !is_buffer && use.writes(); }
  bool operator==(const Access&) const = default;

  Time time;                  ///< When it started.
  BatchNumber batch = 0;      ///< Or 0, if it was complete at once.
  std::uint32_t context = 0;  ///< Or 0, if nothing but its completion orders it.
  std::uint16_t pe;
  SiteNumber site;
  Use use;
  bool is_buffer = false;  ///< It is the origin's side of an operation.
};

struct Record {
  Access access;
  Stamps<2> seen;  ///< By a wait, which tells nothing of the batch's other bytes.
  std::uint64_t block;
  std::uint32_t next;
  ByteSet bytes;
};

/// It lies in shared memory that starts as zeros. All calls need the lock.
class Shadow {
 public:
  /// For the owner, before any other PE knows of it.
  void initialize();

  void lock() { ::pthread_mutex_lock(&mutex_); }
  void unlock() { ::pthread_mutex_unlock(&mutex_); }

  /// Gives `keeps` the block's records, the latest first, and drops those that it does not keep.
  /// Returns how many are left.
  template <class Keeps>
  unsigned sweep(std::uint64_t block, Keeps keeps) {
    unsigned kept = 0;
    for (std::uint32_t* link = &bucket_of(block); *link != 0;) {
      Record& record = records_[*link];
      if (record.block != block || (keeps(record) && ++kept != 0)) {
        link = &record.next;
      } else {
        drop(*link);
      }
    }
    return kept;
  }

  /// If memory has run out, all others are first given to `forget`, and dropped.
  void add(const Record& record, FunctionRef<void(const Record&)> forget);

  /// Whether any record has been dropped that could still have mattered.
  bool has_forgotten = false;

 private:
  std::uint32_t& bucket_of(std::uint64_t block) { return buckets_[block % buckets_.size()]; }
  void drop(std::uint32_t& link);

  pthread_mutex_t mutex_;
  std::uint32_t made_;
  std::uint32_t spare_;
  // Neighbouring blocks share a page of these.
  std::array<std::uint32_t, 1 << 18> buckets_;
  std::array<Record, 1 << 20> records_;  ///< From 1.
};

}  // namespace farside::races
