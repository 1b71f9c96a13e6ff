// A thread that handles the active messages of the node's other PEs while the program makes no
// call. It exists only while they may want memory of this PE's that they cannot map.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "runtime/job/job.hpp"

namespace farside {

class ServiceThread final : private Progress, Pinned {
 public:
  /// The one that is running, or a new one.
  static std::shared_ptr<ServiceThread> share(Job& job);

  explicit ServiceThread(Job& job);
  ~ServiceThread();

 private:
  bool poll() noexcept override { return messenger_.poll_in_background(); }

  Messenger& messenger_;
  std::atomic<bool> is_stopping_{false};
  std::thread thread_;
};

}  // namespace farside
