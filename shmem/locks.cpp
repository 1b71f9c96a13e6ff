#include "shmem/locks.hpp"

#include <atomic>
#include <bit>
#include <cstddef>

#include "base/diagnostics.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "shmem/arguments.hpp"
#include "shmem/atomics.hpp"
#include "shmem/ordering.hpp"

namespace farside::shmem {
namespace {

using Seat = LockSeats::Seat;

/// The PEs that share a lock are all that have it.
const PeList& sharers_of(Routine routine, Library& state, const void* lock) {
  const TeamRegion* first = nullptr;
  if (!state.regions().is_empty() && !state.job().pool().locate(lock, 1)) {
    for (const TeamRegion* region : state.regions().overlapping(lock, 1)) {
      if (!first) first = region;
      if (region->team == first->team) continue;
      fatal(routine, "lock %p lies in %s, and in %s.\nKeep a lock in the memory of one team.", lock,
            first->describe().c_str(), region->describe().c_str());
    }
  }
  return first ? first->pes : state.default_context().pes;
}

/// One lock's queue. The lock variable on the home PE holds the number of the last seat, or 0.
class Queue {
 public:
  [[gnu::always_inline]] Queue(Routine routine, void* lock)
      : routine_(routine), library_(library(routine)), seats_(library_.lock_seats()) {
    const auto found = find_plainly_symmetric(job(), lock, sizeof(std::uint32_t));
    const PeList& pes =
        found ? library_.default_context().pes : sharers_of(routine, library_, lock);
    tail_ =
        found ? Object{*found}
              : require_symmetric(routine, "lock", lock, sizeof(std::uint32_t), Access::write, pes);
    require_aligned(routine, "lock", lock, sizeof(std::uint32_t));
    // Scaling the hash to the number of PEs costs less than a division.
    const std::uint64_t fraction = hash_of(0, key()) >> 32;
    home_ = pes[static_cast<int>(fraction * static_cast<unsigned>(pes.size()) >> 32)];
  }

  LockSeats& seats() const { return seats_; }
  races::Key key() const { return std::bit_cast<std::uint64_t>(tail_.name()); }
  Job& job() const { return library_.job(); }

  std::uint32_t take_seat() const {
    const std::uint32_t number = seats_.take();
    if (number == 0) {
      fatal(routine_, "this PE already holds %u locks, which is the limit.\nClear some first.",
            seats_.per_pe());
    }
    return number;
  }

  [[gnu::always_inline]] std::uint32_t update_tail(AtomicOp op, std::uint32_t value,
                                                   std::uint32_t expected = 0) const {
    return update(home_, tail_, op, value, expected);
  }

  [[gnu::always_inline]] void write_to_seat(std::uint32_t number, std::size_t field,
                                            std::uint32_t value) const {
    const auto [pe, address] = seats_.place_of(number);
    update(pe, {address + field}, AtomicOp::set, value, 0);
  }

  /// Acquire pairs with the release in another PE's `write_to_seat`.
  std::uint32_t await(std::uint32_t& field) const {
    std::uint32_t value = 0;
    wait_for(job(),
             [&] { return (value = std::atomic_ref(field).load(std::memory_order_acquire)) != 0; });
    return value;
  }

 private:
  /// As `apply_atomic`. Inlining leaves one instruction of that, which the next holder waits for.
  [[gnu::always_inline]] std::uint32_t update(int pe, const Object& word, AtomicOp op,
                                              std::uint32_t value, std::uint32_t expected) const {
    const Target target(job(), library_.default_context(), pe, word);
    if (target.mapped()) return apply_atomic(op, target.mapped(), value, expected);
    std::uint32_t before = 0;
    target.atomic({op, sizeof value, value, expected}, op == AtomicOp::set ? nullptr : &before,
                  Buffer::on_return);
    return before;
  }

  Routine routine_;
  Library& library_;
  LockSeats& seats_;
  Object tail_{};
  int home_ = 0;
};

}  // namespace

void set_lock(Routine routine, void* lock) noexcept {
  const Queue queue(routine, lock);
  const std::uint32_t own = queue.take_seat();
  if (const std::uint32_t predecessor = queue.update_tail(AtomicOp::swap, own)) {
    queue.write_to_seat(predecessor, offsetof(Seat, successor), own);
    const Awaiting awaiting(
        [&] { return format("the lock, behind PE %d", queue.seats().place_of(predecessor).pe); });
    queue.await(queue.seats().own(own).granted);
  }
  queue.seats().remember(lock, own);
  if (races::is_on()) races::Event(routine).lock(queue.key());
}

int test_lock(Routine routine, void* lock) noexcept {
  const Queue queue(routine, lock);
  const std::uint32_t own = queue.take_seat();
  if (queue.update_tail(AtomicOp::compare_swap, own, 0) == 0) {
    queue.seats().remember(lock, own);
    if (races::is_on()) races::Event(routine).lock(queue.key());
    return 0;
  }
  if (races::is_on()) races::Event(routine).find_locked();
  queue.seats().give_back(own);
  offer_processor(queue.job());
  return 1;
}

void clear_lock(Routine routine, void* lock) noexcept {
  const Queue queue(routine, lock);
  const std::uint32_t own = queue.seats().forget(lock);
  // A successor has written to the seat. Its line can travel while the quiet waits.
  if (own != 0) __builtin_prefetch(&queue.seats().own(own));
  quiet(routine, SHMEM_CTX_DEFAULT);
  if (own == 0 && queue.job().checks_fully()) {
    fatal(routine,
          "this PE does not hold the lock %p.\n"
          "Clear a lock once, on the PE that set it. To initialise one, set it to 0.",
          lock);
  }
  if (own == 0) return;  // Old codes clear a lock to initialise it.
  if (races::is_on()) races::Event(routine).unlock(queue.key());

  std::uint32_t& successor = queue.seats().own(own).successor;
  if (std::atomic_ref(successor).load(std::memory_order_relaxed) != 0 ||
      queue.update_tail(AtomicOp::compare_swap, 0, own) != own) {
    queue.write_to_seat(queue.await(successor), offsetof(Seat, granted), 1);
  }
  queue.seats().give_back(own);
}

}  // namespace farside::shmem
