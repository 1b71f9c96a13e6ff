// A thread that works for the node's other PEs while the program makes no call. It exists only
// while they may want memory of this PE's that they cannot map, or its part in a collective.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/background_thread.hpp"
#include "runtime/job/job.hpp"

namespace farside {

class ServiceThread final : private Progress, Pinned {
 public:
  /// The one that is running, or a new one.
  static std::shared_ptr<ServiceThread> share(Job& job);

  explicit ServiceThread(Job& job);
  ~ServiceThread();

 private:
  bool poll() noexcept override;
  void doze(std::chrono::nanoseconds time) noexcept override;

  Messenger& messenger_;
  const bool takes_tasks_;
  std::optional<unsigned> visits_before_sleep_;
  std::atomic<bool> is_stopping_{false};
  BackgroundThread thread_;
};

}  // namespace farside
