// The places in lock queues that this PE holds or waits in.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "memheap/segments.hpp"
#include "runtime/job.hpp"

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

  std::uint32_t per_pe() const { return per_pe_; }
  Place place_of(std::uint32_t number) const;
  Seat& own(std::uint32_t number) const;

  /// A cleared seat, unless all are in use.
  std::optional<std::uint32_t> take();
  void give_back(std::uint32_t number);

  void remember(const void* lock, std::uint32_t number);
  /// The seat with which this PE holds `lock`, if it does.
  std::optional<std::uint32_t> forget(const void* lock);

 private:
  const Job& job_;
  std::uint32_t per_pe_;
  std::mutex mutex_;
  std::uint32_t never_taken_ = 0;
  std::vector<std::uint32_t> spare_;
  std::unordered_map<const void*, std::uint32_t> held_;
};

}  // namespace farside::shmem
