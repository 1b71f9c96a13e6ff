#include "shmem/lock_seats.hpp"

#include <algorithm>
#include <bit>

namespace farside::shmem {

LockSeats::LockSeats(const Job& job)
    : job_(job),
      seat_bits_(std::countr_zero(std::bit_floor(
          std::min<std::uint32_t>(control_area::kLockSeats.bytes / sizeof(Seat),
                                  UINT32_MAX / static_cast<std::uint32_t>(job.size()))))),
      seats_(reinterpret_cast<Seat*>(job.pool().control().base + control_area::kLockSeats.offset)) {
}

bool LockSeats::add_spare() {
  if (never_taken_ == per_pe()) return false;
  spare_.push_back(static_cast<std::uint32_t>(job_.pe()) * per_pe() + ++never_taken_);
  return true;
}

void LockSeats::make_way_for(const void* lock) {
  if (latest_.first) earlier_[latest_.first] = latest_.second;
  earlier_.erase(lock);  // A program may have abandoned it, by setting it to 0.
}

std::uint32_t LockSeats::forget_earlier(const void* lock) {
  const auto entry = earlier_.extract(lock);
  return entry ? entry.mapped() : 0;
}

}  // namespace farside::shmem
