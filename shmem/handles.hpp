// The objects behind team and context handles.
#pragma once

#include <shmem.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "runtime/collectives/group.hpp"
#include "runtime/collectives/pe_list.hpp"
#include "shmem/context_watch.hpp"
#include "transport/transport.hpp"

namespace farside::shmem {
struct TeamRegion;
}

struct farside_team {
  std::unique_ptr<farside::Group> group;  ///< Null once the team is destroyed.
  shmem_team_config_t config{};
  std::uint64_t splits = 0;
  bool is_from_shared_team = false;  ///< Its atomics are then of another domain than the world's.
  std::unordered_set<shmem_ctx_t> contexts;
  std::unordered_set<farside::shmem::TeamRegion*> regions;
  std::uint64_t regions_made = 0;
  bool has_reported_refusal = false;
};

struct farside_ctx {
  farside::PeList pes;                        ///< The team's. Empty once the context is destroyed.
  std::shared_ptr<farside::Channel> channel;  ///< Null when every PE is mapped.
  shmem_team_t team = SHMEM_TEAM_INVALID;
  bool expects_batch = false;  ///< A session has that option.
  /// Null unless the job checks fully.
  std::unique_ptr<farside::shmem::ContextWatch> watch = nullptr;

  void fence(const char* routine) const {
    if (channel) channel->fence();
    if (watch) [[unlikely]] {
      watch->fence(routine);
    }
  }

  /// Completes all that does not go straight to mapped memory.
  void flush(const char* routine) const {
    if (channel) [[unlikely]] {
      channel->flush();
    }
    if (watch) [[unlikely]] {
      watch->complete(routine);
    }
  }

  void expect_batch(bool expected) {
    if (channel && std::exchange(expects_batch, expected) != expected) {
      channel->expect_batch(expected);
    }
  }
};

namespace farside::shmem {

using Team = farside_team;
using Context = farside_ctx;

/// Objects are emptied and never freed, and the oldest is reused first. So a stale handle, even one
/// from before finalization, gets a message and not a crash.
template <class Object>
class HandlePool {
 public:
  static HandlePool& instance() {
    static auto* pool = new HandlePool;
    return *pool;
  }

  Object* take() {
    const std::lock_guard lock(mutex_);
    if (spare_.size() < kQuarantine) return &objects_.emplace_back();
    Object* object = spare_.front();
    spare_.pop_front();
    return object;
  }

  void give_back(Object* object) {
    *object = Object{};
    const std::lock_guard lock(mutex_);
    spare_.push_back(object);
  }

 private:
  static constexpr std::size_t kQuarantine = 256;

  std::mutex mutex_;
  std::deque<Object> objects_;
  std::deque<Object*> spare_;
};

}  // namespace farside::shmem
