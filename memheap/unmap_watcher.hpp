// Learns from the kernel when the program unmaps or discards private memory, with no hook in any
// allocator.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

#include "base/background_thread.hpp"
#include "base/descriptor.hpp"
#include "base/pinned.hpp"
#include "memheap/segments.hpp"

namespace farside {

/// One thread at a time calls these.
class MemoryWatch {
 public:
  /// Returns false if `pages` could be replaced without a report.
  virtual bool watch(Span pages) = 0;

  /// Adds the watched ranges that have lost their pages since the last call. Returns false if one
  /// is losing them now, and is not yet reported.
  virtual bool take_losses(std::vector<Span>& losses) = 0;

 protected:
  ~MemoryWatch() = default;
};

/// A call that unmaps watched memory stops until the watcher's thread has read its event. So that
/// thread never frees anything, and never waits for a thread that might.
class UnmapWatcher final : public MemoryWatch, Pinned {
 public:
  /// The thread calls `on_loss`, under the same rule. One PE of a job `warns` if the kernel
  /// refuses.
  explicit UnmapWatcher(std::function<void()> on_loss, bool warns = true)
      : on_loss_(std::move(on_loss)), warns_(warns) {}
  ~UnmapWatcher();

  bool watch(Span pages) override;
  bool take_losses(std::vector<Span>& losses) override;

  /// For a forked child. Its copy of the descriptor would keep the watch alive with no reader.
  void disown() { events_ = {}; }

 private:
  static constexpr std::size_t kMostLosses = 64;
  struct Losses {
    std::array<Span, kMostLosses> spans;
    std::size_t count = 0;
  };

  bool start();
  bool add(Span mappings) const;
  void run();
  void read_event();

  std::function<void()> on_loss_;
  bool warns_;
  bool has_tried_to_start_ = false;
  unsigned forks_seen_ = 0;
  Descriptor events_;
  Descriptor stop_;                       ///< Only wakes the thread.
  std::atomic<bool> is_stopping_{false};  ///< Also hands `events_` over to it.
  void* probe_ = nullptr;  ///< A watched page of our own, to ask whether an event is on its way.
  std::mutex mutex_;       ///< Held from reading an event until it is in `losses_`.
  Losses losses_;
  BackgroundThread thread_;
};

}  // namespace farside
