#include "shmem/lock_seats.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace farside::shmem {

LockSeats::LockSeats(const Job& job)
    : job_(job),
      seat_bits_(std::countr_zero(std::bit_floor(
          std::min<std::uint32_t>(control_area::kLockSeats.bytes / sizeof(Seat),
                                  UINT32_MAX / static_cast<std::uint32_t>(job.size()))))),
      seats_(reinterpret_cast<Seat*>(job.pool().control().base + control_area::kLockSeats.offset)) {
}

std::optional<std::uint32_t> LockSeats::take() {
  const std::lock_guard guard(mutex_);
  if (spare_.empty()) {
    if (never_taken_ == per_pe()) return std::nullopt;
    spare_.push_back(static_cast<std::uint32_t>(job_.pe()) * per_pe() + ++never_taken_);
  }
  const std::uint32_t number = spare_.back();
  spare_.pop_back();
  own(number) = {};
  return number;
}

void LockSeats::give_back(std::uint32_t number) {
  const std::lock_guard guard(mutex_);
  spare_.push_back(number);
}

void LockSeats::remember(const void* lock, std::uint32_t number) {
  const std::lock_guard guard(mutex_);
  if (!spare_entry_) {
    held_[lock] = number;
    return;
  }
  spare_entry_.key() = lock;
  held_.insert(std::exchange(spare_entry_, {})).position->second = number;
}

std::optional<std::uint32_t> LockSeats::forget(const void* lock) {
  const std::lock_guard guard(mutex_);
  spare_entry_ = held_.extract(lock);
  return spare_entry_ ? std::optional(spare_entry_.mapped()) : std::nullopt;
}

}  // namespace farside::shmem
