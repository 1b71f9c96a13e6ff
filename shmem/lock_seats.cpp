#include "shmem/lock_seats.hpp"

#include <algorithm>

namespace farside::shmem {

LockSeats::LockSeats(const Job& job)
    : job_(job),
      per_pe_(std::min<std::uint32_t>(control_area::kLockSeats.bytes / sizeof(Seat),
                                      UINT32_MAX / static_cast<std::uint32_t>(job.size()))) {}

LockSeats::Place LockSeats::place_of(std::uint32_t number) const {
  const std::size_t offset =
      control_area::kLockSeats.offset + (number - 1) % per_pe_ * sizeof(Seat);
  return {static_cast<int>((number - 1) / per_pe_), {Segment::control, offset}};
}

LockSeats::Seat& LockSeats::own(std::uint32_t number) const {
  return *reinterpret_cast<Seat*>(job_.pool().local(place_of(number).address));
}

std::optional<std::uint32_t> LockSeats::take() {
  const std::lock_guard guard(mutex_);
  if (spare_.empty()) {
    if (never_taken_ == per_pe_) return std::nullopt;
    spare_.push_back(static_cast<std::uint32_t>(job_.pe()) * per_pe_ + ++never_taken_);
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
  held_[lock] = number;
}

std::optional<std::uint32_t> LockSeats::forget(const void* lock) {
  const std::lock_guard guard(mutex_);
  const auto entry = held_.extract(lock);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

}  // namespace farside::shmem
