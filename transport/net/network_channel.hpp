// One-sided operations over a lane, for every network.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/waiting.hpp"
#include "memheap/rdma_pool.hpp"
#include "transport/net/route.hpp"
#include "transport/net/watchdog.hpp"

namespace farside::net {

/// What a network's channels share.
struct ChannelCommons {
  ChannelCommons(Host& its_host, const Traits& its_traits, RdmaPool& its_pool,
                 Progress& its_progress, const std::atomic<std::uint64_t>& its_polls,
                 bool has_atomics)
      : host(its_host),
        traits(its_traits),
        pool(its_pool),
        progress(its_progress),
        polls(its_polls),
        atomics_by_device(has_atomics) {}

  Host& host;
  const Traits& traits;
  RdmaPool& pool;
  Progress& progress;
  /// Changes whenever the program waits, which ends every run of updates.
  const std::atomic<std::uint64_t>& polls;
  bool atomics_by_device = false;
  std::atomic<int> channels_with_batches{0};
};

class NetworkChannel final : public Channel {
 public:
  /// Every wait lets go of the lock, so other threads may change a route meanwhile.
  using Lock = std::unique_lock<std::mutex>;

  NetworkChannel(ChannelCommons& commons, std::size_t number, Device& device, Region memory,
                 Lane::CardOf card_of)
      : commons_(commons), number_(number), lane_(device, memory, std::move(card_of)) {}

  void put(int pe, SymmetricAddress dest, const void* source, std::size_t bytes,
           Buffer buffer) override;
  void get(int pe, void* dest, SymmetricAddress source, std::size_t bytes, Buffer buffer) override;
  void put_strided(int pe, SymmetricAddress dest, const void* source,
                   const Strided& shape) override;
  void get_strided(int pe, void* dest, SymmetricAddress source, const Strided& shape) override;
  void atomic(int pe, SymmetricAddress word, const AtomicRequest& request, void* fetched,
              Buffer buffer) override;
  void fence() override;
  void fence(int pe) override;
  void flush() override;
  void flush(int pe) override;
  void expect_batch(bool expected) override;

  Lane& lane() { return lane_; }

  // The caller of these holds the lane's mutex.

  /// Takes completions, and sends the batches. Returns whether there were any.
  bool poll();
  void take_answer(int pe, Bytes answer);
  /// The first peer that has been silent for too long. It never waits.
  std::optional<int> find_silent_peer(Lock& lock, Watchdog& watchdog);

 private:
  struct Piece {
    RemoteAddress start;
    std::size_t bytes;
  };
  struct Debt {
    Route* route;
    Ticket ticket;
    Question question;
  };

  template <class Condition>
  void await(Lock& lock, Condition condition) {
    for (Backoff backoff(commons_.progress); !condition() && !(lane_.poll() && condition());) {
      lock.unlock();
      backoff.pause();
      lock.lock();
    }
  }
  void await_room(Lock& lock, Route& route) {
    await(lock, [&] { return lane_.has_room(route.link); });
  }

  Route& route_to(int pe);
  static void fence(Route& route);
  Debt start_flush(Lock& lock, Route& route);
  void settle(Lock& lock, const Debt& debt);
  void note_unsettled(Route& route);
  void forget_settled();

  // In channel_errands.cpp.
  bool joins_run(Route& route) const;
  void add_errand(Lock& lock, Route& route, const Order& order);
  void pack(Lock& lock, Route& route, const Order& order);
  void send_errand(Lock& lock, Route& route, const Order& order);
  Question ask(Lock& lock, Route& route, const Order& order, const Route::Awaited& awaited);
  void request_answer(Lock& lock, Route& route, Question question);
  void send_batch(Route& route);
  bool send_batches();

  // In channel_direct.cpp.
  Piece locate(Lock& lock, Route& route, SymmetricAddress address, std::size_t bytes);
  void let_errands_lead(Lock& lock, Route& route);
  Ticket transfer(Lock& lock, Route& route, Request::Kind kind, SymmetricAddress remote, Span local,
                  Buffer buffer);
  void atomic_by_device(Lock& lock, Route& route, SymmetricAddress word,
                        const AtomicRequest& request, void* fetched, Buffer buffer);

  ChannelCommons& commons_;
  const std::size_t number_;
  Lane lane_;
  std::unordered_map<int, Route> routes_;
  std::vector<Route*> unsettled_;
  std::vector<Route*> open_;  ///< Their batches may hold errands.
  std::uint64_t fences_ = 0;
  int batch_sessions_ = 0;
};

}  // namespace farside::net
