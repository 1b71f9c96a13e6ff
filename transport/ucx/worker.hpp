// One UCP worker: its lock, and an endpoint for each peer, which all of its queues share.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "transport/ucx/context.hpp"

namespace farside::ucx {

inline constexpr unsigned kPacketId = 0;

/// In one PE: the one that listens, and as many others as the messenger has streams.
inline constexpr unsigned kMostWorkers = 17;

/// Goes with every packet. UCP does not promise to keep active messages in order.
struct Envelope {
  net::Secret secret;
  std::uint32_t sender;  ///< A `Worker::id`. Each has a sequence of its own.
  std::uint32_t sequence;
  std::array<std::byte, net::kHeadBytes> head;  ///< As much of it as the request has.
};

/// Has requests that complete, or may start, as a worker makes progress.
class Requests {
 public:
  /// Returns whether all have completed.
  virtual bool advance() = 0;

 protected:
  ~Requests() = default;
};

/// The caller holds `mutex`, also for any call on the UCP worker and its endpoints.
class Worker : Pinned {
 public:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    const Context& context;
    int pe;
    ucp_ep_h endpoint = nullptr;
    std::uint32_t sent = 0;
    std::unordered_map<std::uint64_t, Owned<ucp_rkey>> keys = {};  ///< By address.
  };

  /// With an epoll set as `events`, it has none of its own. Throws `Unusable`.
  Worker(const Context& its_context, unsigned number, int events = -1);

  ucp_worker_h get() const { return worker_.get(); }
  bool listens() const { return id % kMostWorkers == 0; }

  Connection& connection_to(int pe, const std::string& peer_address);
  void close(Connection& connection);

  /// Has `progress` advance them until they have completed.
  void note_unfinished(Requests& requests);
  void forget(Requests& requests) { std::erase(unfinished_, &requests); }
  bool has_unfinished() const { return !unfinished_.empty(); }

  /// Returns whether UCX found anything to do.
  bool progress();

  const Context& context;
  const std::uint32_t id;  ///< No other worker of the job has it.
  std::timed_mutex mutex;

  // These tell other threads, without the lock, whether to take it.
  std::atomic<bool> needs_progress{false};     ///< Otherwise its events can be relied on.
  std::atomic<Clock::time_point> last_poll{};  ///< By one of its queues.
  std::atomic<std::thread::id> last_poller{};

 private:
  void ask_for_progress();

  Owned<ucp_worker> worker_;
  std::unordered_map<int, Connection> connections_;
  std::vector<Requests*> unfinished_;
};

}  // namespace farside::ucx
