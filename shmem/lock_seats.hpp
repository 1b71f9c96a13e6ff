// The places in lock queues that this PE holds or waits in.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/light_mutex.hpp"
#include "memheap/segments.hpp"
#include "runtime/job/job.hpp"

namespace farside::shmem {

/// A seat lies in its PE's control segment, and has a number that is unique in the job and never 0.
/// With the queue kept there, a lock itself is only the 4 bytes that Fortran gives it.
class LockSeats {
 public:
  struct Seat {
    std::uint32_t successor;
    std::uint32_t granted;
  };
  struct Place {
    int pe;
    SymmetricAddress address;
  };

  explicit LockSeats(const Job& job);

  std::uint32_t per_pe() const { return std::uint32_t{1} << seat_bits_; }
  Place place_of(std::uint32_t number) const {
    return {static_cast<int>((number - 1) >> seat_bits_),
            {Segment::control, control_area::kLockSeats.offset + index_of(number) * sizeof(Seat)}};
  }
  Seat& own(std::uint32_t number) const { return seats_[index_of(number)]; }

  /// A cleared seat, or 0 if all are in use.
  std::uint32_t take() {
    const std::lock_guard guard(mutex_);
    if (spare_.empty() && !add_spare()) return 0;
    const std::uint32_t number = spare_.back();
    spare_.pop_back();
    own(number) = {};
    return number;
  }
  void give_back(std::uint32_t number) {
    const std::lock_guard guard(mutex_);
    spare_.push_back(number);
  }

  void remember(const void* lock, std::uint32_t number) {
    const std::lock_guard guard(mutex_);
    if (latest_.first || !earlier_.empty()) [[unlikely]] {
      make_way_for(lock);
    }
    latest_ = {lock, number};
  }
  /// The seat with which this PE holds `lock`, or 0.
  std::uint32_t forget(const void* lock) {
    const std::lock_guard guard(mutex_);
    return latest_.first == lock ? std::exchange(latest_, {}).second : forget_earlier(lock);
  }

 private:
  bool add_spare();
  void make_way_for(const void* lock);
  std::uint32_t forget_earlier(const void* lock);
  std::uint32_t index_of(std::uint32_t number) const { return (number - 1) & (per_pe() - 1); }

  const Job& job_;
  int seat_bits_;
  Seat* seats_;
  LightMutex mutex_;
  std::uint32_t never_taken_ = 0;
  std::vector<std::uint32_t> spare_;
  // The locks that it holds. Most programs hold one at a time, and never reach the table.
  std::pair<const void*, std::uint32_t> latest_;
  std::unordered_map<const void*, std::uint32_t> earlier_;
};

}  // namespace farside::shmem
