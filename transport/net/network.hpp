// The network transport: one device, with everything that is written once for all of them.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/process_manager.hpp"
#include "base/waiting.hpp"
#include "memheap/rdma_pool.hpp"
#include "transport/fabric.hpp"
#include "transport/net/exposures.hpp"
#include "transport/net/network_channel.hpp"
#include "transport/net/progress_thread.hpp"
#include "transport/net/sequencer.hpp"

namespace farside::net {

/// Every call is thread safe. Locks are taken in this order: `arrivals_`, the receiver's,
/// `opening_`, a channel's, the limit's or the directory's, the pool's, the device's, the
/// exposures'.
class Network final : public Fabric,
                      private Host,
                      private Sequencer::Handler,
                      private ProgressThread::Duties,
                      Pinned {
 public:
  struct Surroundings {
    const char* routine;
    const Settings& settings;
    ProcessManager& manager;
    std::string key_prefix;  ///< For what is published through the manager.
    Secret secret;
    Site site;
    const Mpool& pool;
    const shm::Node& node;
    Progress& progress;
  };

  /// Collective. Opens the network that was asked for, or the best that all PEs can use.
  explicit Network(Surroundings surroundings);
  ~Network() { close(); }

  /// Nothing arrives, and the progress thread does not run, before `start` or after `close`.
  void start(Receiver& receiver);
  /// Collective.
  void close();

  /// Before any one-sided operation. `nodes` has the first PE of each PE's node.
  void learn_nodes(std::span<const int> nodes);

  std::string description() const override { return name_ + " on " + device_->traits().name; }
  bool is_on_sockets() const override { return device_->traits().is_on_sockets; }
  bool has_rdma() const override { return device_->traits().has_rdma; }
  std::size_t max_message_bytes() const override {
    return NetworkChannel::max_payload(device_->traits()) - sizeof(Record);
  }
  bool try_send(unsigned stream, int pe, std::size_t bytes, FunctionRef<void(std::byte*)> fill,
                Dispatch dispatch) override;
  void send_packed(unsigned stream) override;
  void say_farewell(Bytes message) override;
  void poll_soon() override { thread_.remind(); }
  void take_over() override { thread_.take_over(polls_); }
  void expect_threads() override { expects_threads_ = true; }
  Channel& channel_of(unsigned stream) override { return stream_channel(stream); }
  std::unique_ptr<Exposure> expose(Span memory, Exposed use) override {
    return exposures_->expose(memory, use);
  }

  /// Handles what has arrived or completed, and returns whether anything had.
  bool progress();

  /// An exclusive channel has queues of its own, while there are any left.
  std::shared_ptr<Channel> open_channel(bool exclusive);

  /// Whether adapters do the 64-bit atomics, for all PEs. Processors do the others.
  bool does_atomics() const { return shared_->atomics_by_device; }

  RdmaPool& rdma_pool() { return *rdma_pool_; }

  /// Completes what all channels have been given.
  void flush();
  /// As `Channel::forget`, on all channels.
  void forget(int pe, SymmetricAddress exposed);
  /// After the globals have moved, while no PE uses a window. Registers their new pages for the
  /// windows in them, and drops the keys of the peers' windows.
  void renew_exposures();

  /// Sleeps until a packet arrives, for at most `time`.
  void doze(std::chrono::nanoseconds time);

  /// For a process that exits without finalizing: the device's libraries are about to go.
  void halt();

 private:
  static constexpr std::size_t kMostChannels = 64;  // The bits of `channels_to_poll`.

  std::shared_ptr<NetworkChannel> try_add_channel();
  std::shared_ptr<NetworkChannel> least_used_channel();
  NetworkChannel& stream_channel(unsigned stream);
  std::span<const std::shared_ptr<NetworkChannel>> channels() const;
  bool poll_channels(std::uint64_t which);
  bool poll_own_channels();
  bool poll_arrivals();
  int arrivals() const { return device_->traits().has_events ? device_->descriptor() : -1; }
  bool is_at_rest();
  bool is_in_long_turn();
  void look_for_silent_peers();
  void give_up_on(int pe, const std::string& cause);

  Site site() const override { return around_.site; }
  const Settings& settings() const override { return around_.settings; }
  int pe() const override { return pe_; }
  int pes() const override { return pes_; }
  const Secret& secret() const override { return around_.secret; }
  bool expects_threads() const override { return expects_threads_; }
  Region allocate(std::size_t bytes) override;
  std::optional<Region> try_allocate(std::size_t bytes) override {
    return rdma_pool_->try_allocate(bytes, Reach::own_device);
  }
  void receive(Bytes packet) override;
  bool try_place(Bytes& head, Bytes body) override;
  void recall(int pe) override { limit_->recall(pe); }
  void warn(const std::string& message) override;
  void lose(int pe, const std::string& cause) override;
  [[noreturn]] void fail(const std::string& message) override;

  void handle(const PacketHeader& header, Bytes payload) override;
  bool serve_and_arm() override;
  void do_chores() override;
  bool has_tasks() const override { return receiver_->has_tasks(); }
  bool advance_tasks() override;

  Surroundings around_;
  const int pe_;
  const int pes_;
  std::string name_;
  std::atomic<bool> is_closing_{false};
  bool is_closed_ = false;
  ProgressThread thread_;

  std::unique_ptr<Device> device_;
  std::optional<RdmaPool> rdma_pool_;
  std::optional<Exposures> exposures_;
  Directory directory_;
  std::optional<ConnectionLimit> limit_;
  Pulse polls_;
  Pulse operations_;
  // Odd while the progress thread advances tasks. Relaxed: they order nothing.
  std::atomic<std::uint64_t> turns_{0};
  std::atomic<std::uint64_t> turns_seen_{0};
  std::optional<NetworkChannel::Shared> shared_;
  std::vector<std::atomic<bool>> has_met_;  ///< For each PE.

  std::mutex opening_;  ///< For adding a channel, or taking an idle one.
  std::array<std::shared_ptr<NetworkChannel>, kMostChannels> channels_;
  std::atomic<std::size_t> channel_count_{0};
  Serial arrived_ = 0;  ///< At the last `is_at_rest`. Under `opening_`.
  std::atomic<bool> expects_threads_{false};
  const std::thread::id first_thread_ = std::this_thread::get_id();
  std::array<std::shared_ptr<NetworkChannel>, kStreams> stream_owners_;
  std::array<std::atomic<NetworkChannel*>, kStreams> streams_{};

  LightMutex arrivals_;  ///< For the device's arrivals, and the rest.
  Receiver* receiver_ = nullptr;
  std::optional<Sequencer> sequencer_;
  std::optional<RecordHandler> records_;
  Watchdog watchdog_;
};

}  // namespace farside::net
