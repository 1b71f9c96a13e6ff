// The network transport: one device, with everything that is written once for all of them.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/process_manager.hpp"
#include "base/waiting.hpp"
#include "memheap/rdma_pool.hpp"
#include "transport/net/errands.hpp"
#include "transport/net/mail.hpp"
#include "transport/net/network_channel.hpp"
#include "transport/net/progress_thread.hpp"
#include "transport/net/watchdog.hpp"

namespace farside::net {

/// Locks are taken in this order: `mutex_`, a lane's, the pool's or the device's.
class Network final : public Transport,
                      private Host,
                      private Mail::Reader,
                      private ErrandRunner::Regions,
                      private ProgressThread::Duties {
 public:
  struct Surroundings {
    const char* routine;
    const Settings& settings;
    ProcessManager& manager;
    std::string key_prefix;  ///< For what is published through the manager.
    Secret secret;
    const Mpool& pool;
    Receiver& receiver;
    Progress& progress;
  };

  /// Collective. Opens the network that was asked for, or the best that all PEs can use.
  explicit Network(Surroundings surroundings);
  /// Collective.
  ~Network() override;

  std::size_t max_payload() const override { return kMaxPayload; }
  bool try_send(int pe, const Message& message) override;
  bool progress() override;

  /// Sends to the peers that this PE has had mail with, if they have room. From now on, a broken
  /// connection is no fault.
  void say_farewell(const Message& message);

  /// An exclusive channel has queues of its own, while there are any left.
  std::shared_ptr<Channel> open_channel(bool exclusive);

  /// Whether adapters do the 64-bit atomics, for all PEs. Processors do the others.
  bool does_atomics() const { return commons_->atomics_by_device; }

  RdmaPool& rdma_pool() { return *rdma_pool_; }
  Device& device() { return *device_; }
  /// The one that carries messages.
  Lane& first_lane() { return channels_[0]->lane(); }

  /// Sleeps until a packet arrives, for at most `time`.
  void doze(std::chrono::nanoseconds time);

  /// For a process that exits without finalizing: the device's libraries are about to go.
  void halt();

 private:
  static constexpr std::size_t kMostChannels = 64;

  std::shared_ptr<NetworkChannel> add_channel(Region memory);
  std::span<const std::shared_ptr<NetworkChannel>> channels() const;
  bool poll_arrivals();
  void look_for_silent_peers();
  void give_up_on(int pe, const std::string& cause);

  const Settings& settings() const override { return around_.settings; }
  int pe() const override { return pe_; }
  int pes() const override { return pes_; }
  const Secret& secret() const override { return around_.secret; }
  Region allocate(std::size_t bytes) override;
  void receive(Bytes packet) override;
  void poll_soon() override { thread_.remind(); }
  void lose(int pe, const std::string& cause) override;
  [[noreturn]] void fail(const std::string& message) override;

  void read(const PacketHeader& header, Bytes payload) override;
  RegionCard describe(SymmetricAddress address) override;
  bool serve_and_arm() override;
  void do_chores() override;

  const Surroundings around_;
  const int pe_;
  const int pes_;
  std::string name_;
  std::atomic<bool> is_closing_{false};
  ProgressThread thread_;

  std::unique_ptr<Device> device_;
  std::optional<RdmaPool> rdma_pool_;
  std::unique_ptr<ChannelCommons> commons_;

  std::mutex opening_;  ///< For adding a channel, or taking an idle one.
  std::array<std::shared_ptr<NetworkChannel>, kMostChannels> channels_;
  std::atomic<std::size_t> channel_count_{0};

  std::mutex mutex_;  ///< For the device's arrivals, and the rest.
  std::optional<Mail> mail_;
  ErrandRunner errands_;
  Watchdog watchdog_;
};

}  // namespace farside::net
