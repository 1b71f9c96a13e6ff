#include "shmem/active_sets.hpp"

#include <bit>
#include <utility>

#include "base/hash.hpp"
#include "runtime/job.hpp"

namespace farside::shmem {

Group& ActiveSets::group(int start, int stride, int size, SymmetricAddress p_sync) {
  const std::uint64_t id = hash_of(root_id_, std::bit_cast<std::uint64_t>(p_sync),
                                   std::bit_cast<std::uint64_t>(std::array{start, size}), stride);
  std::atomic<Group*>& recent = recent_[id % recent_.size()];
  // Acquire pairs with the release below, by another thread that made the group.
  if (Group* group = recent.load(std::memory_order_acquire); group && group->id() == id) {
    return *group;
  }

  std::unique_lock lock(mutex_);
  auto found = groups_.find(id);
  if (found == groups_.end()) {
    lock.unlock();  // Making a group waits for other PEs.
    Group made(job_, PeList(start, stride, size), id);
    lock.lock();
    found = groups_.emplace(id, std::move(made)).first;
  }
  recent.store(&found->second, std::memory_order_release);
  return found->second;
}

}  // namespace farside::shmem
