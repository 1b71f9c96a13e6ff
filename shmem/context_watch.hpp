// What a job that checks fully keeps of a context.
#pragma once

#include <optional>
#include <thread>

#include "runtime/races/event.hpp"
#include "shmem/pending_puts.hpp"

namespace farside::shmem {

struct ContextWatch {
  /// Ends the job if the context is private to another thread.
  void require_owner(const char* routine) const;

  void fence(const char* routine);
  /// After the operations to `pe`, or to all PEs, have completed.
  void complete(const char* routine, std::optional<int> pe = std::nullopt);

  PendingPuts puts;
  races::Context operations;
  std::optional<std::thread::id> owner;  ///< Of a private context.
  bool is_from_shared_team = false;
};

}  // namespace farside::shmem
