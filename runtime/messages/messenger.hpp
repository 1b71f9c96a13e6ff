// Carries tagged and active messages between PEs, for both APIs, over shared memory or a network.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

#include "runtime/messages/stream.hpp"

namespace farside {

/// Every call is thread safe. Locks are taken in this order: the inbox's or the network's for its
/// arrivals, one stream's, a channel's.
class FARSIDE_CORE_API Messenger final : public Receiver, Pinned {
 public:
  /// `network` is null if `node` has all the PEs.
  Messenger(int pe, int pes, const Settings& settings, const Mpool& pool, const shm::Node& node,
            Fabric* network, bool is_crowded);

  Stream& stream(unsigned index) { return *streams_[index]; }
  Stream& stream_of(std::uint64_t context) { return stream(stream_index(context)); }

  /// For the program's threads. Returns whether there was anything to do.
  bool poll() {
    const bool worked = wiring_.inbox.has_message() && read_inbox();
    return (wiring_.streams_to_poll.load(std::memory_order_relaxed) != 0 && poll_streams()) ||
           worked;
  }
  /// The same for the library's own threads.
  bool poll_in_background(Tasks tasks = Tasks::none);
  /// This thread's next poll leaves out no stream.
  static void poll_all_next();

  /// As `Stream::start`, for a task that never calls the program. The network's progress thread, or
  /// else a service thread, advances the task while the program does not poll.
  void start_in_background(Stream& stream, Task& task);
  /// The program has come back for such a task. How soon it does is a hint for the next one.
  void note_return();
  /// It changes at each of those two calls.
  unsigned visits() const { return visits_.load(std::memory_order_relaxed); }

  /// Sends what waits for company.
  void send_packed() {
    if (wiring_.streams_with_packed.load(std::memory_order_relaxed) != 0) send_all_packed();
  }

  /// Says that several threads may call the library at once.
  void expect_threads();

  /// Runs `work` with all streams locked, unless one is receiving. Returns whether it ran.
  bool try_between_receives(FunctionRef<void()> work);

  Tallies tallies();

  /// Tells the node's PEs, and those that this one has exchanged messages with, if they have room.
  /// It locks no stream.
  void announce_exit(int status);
  void note_exit(int status) { exit_status_ = status; }
  /// The status with which the job is ending, or -1. Relaxed: it is all that is passed.
  int exit_status() const { return exit_status_.load(std::memory_order_relaxed); }

  void deliver(Bytes message) override;
  void serve() override { poll_in_background(); }
  bool has_tasks() const override {
    return wiring_.background_tasks.load(std::memory_order_relaxed) != 0;
  }
  bool advance_tasks() override { return poll_in_background(Tasks::background); }

 private:
  void note_visit();
  bool read_inbox();
  bool poll_streams();
  void send_all_packed();
  void recall_idle_pipe();

  Wiring wiring_;
  std::atomic<int> exit_status_{-1};
  // Relaxed: all three are hints. The time is zero once the program has come back.
  std::atomic<std::chrono::steady_clock::time_point> latest_start_{};
  std::atomic<bool> returns_at_once_{false};
  std::atomic<unsigned> visits_{0};
  std::array<std::optional<Stream>, kStreams> streams_;

  std::mutex reading_;  ///< For the inbox, and the rest.
  struct PipeUse {
    std::uint64_t position = 0;
    bool is_recalled = false;
  };
  std::array<PipeUse, shm::PipeRack::kPipes> pipe_uses_;
  unsigned inbox_messages_ = 0;
};

}  // namespace farside
