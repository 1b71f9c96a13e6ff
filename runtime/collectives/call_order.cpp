#include "runtime/collectives/call_order.hpp"

#include "base/hash.hpp"

namespace farside {

using Way = Flow::Way;

CallOrder::CallOrder(const Group& group, std::uint64_t number, const char* routine,
                     Flow flow) noexcept
    : key_(hash_of(group.id(), number)),
      routine_(routine),
      flow_(flow),
      rank_(group.rank()),
      has_everyone_(group.has_everyone()) {}

void CallOrder::arrive() const noexcept {
  if (flow_.way == Way::from_root && rank_ != flow_.root) return;
  races::Event(routine_).release(flow_.way == Way::upwards ? hash_of(key_, rank_) : key_);
}

void CallOrder::depart(bool all_have_arrived) const noexcept {
  if (flow_.way == Way::to_root && rank_ != flow_.root) return;
  races::Event event(routine_);
  if (flow_.way == Way::upwards) {
    for (int lower = 0; lower < rank_; ++lower) event.acquire(hash_of(key_, lower));
    return;
  }
  event.acquire(key_);
  if (flow_.way == Way::all && all_have_arrived && has_everyone_) event.note_all_met(key_);
}

}  // namespace farside
