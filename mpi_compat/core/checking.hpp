// Whether the job checks fully, for code that may also run without a job.
#pragma once

#include <atomic>

namespace farside::mpi {

inline constinit std::atomic<bool> job_checks_fully{false};

/// Relaxed: it changes only as the job starts and ends, which the program orders with its calls.
inline bool checks_fully() {
  return __builtin_expect(job_checks_fully.load(std::memory_order_relaxed), 0);
}

}  // namespace farside::mpi
