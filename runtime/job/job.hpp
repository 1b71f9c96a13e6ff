// Everything that this PE holds between start-up and finalization.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "base/process_manager.hpp"
#include "base/settings.hpp"
#include "base/waiting.hpp"
#include "memheap/mpool.hpp"
#include "runtime/collectives/resources.hpp"
#include "runtime/job/symmetric_heap.hpp"
#include "runtime/messages/messenger.hpp"
#include "transport/shm/node.hpp"
#include "transport/transport.hpp"

namespace farside {

class RdmaPool;
namespace races {
class Detector;
}
namespace net {
class Network;
}

class Job final : public Progress, Pinned {
 public:
  /// The groups that need no parent. Others get their ids by hashing these.
  enum Tag : std::uint8_t { kWorldTag, kNodeTag, kHeapTag, kActiveSetTag, kStartUpTag, kMpiTag };

  /// Collective. `generation` counts the jobs that this process has had before.
  Job(const char* routine, ProcessManager& manager, unsigned generation);
  /// Collective.
  ~Job();

  int pe() const { return pe_; }
  int size() const { return size_; }
  const Settings& settings() const { return settings_; }
  bool checks_fully() const { return settings_.check == CheckLevel::full; }
  const Mpool& pool() const { return *pool_; }
  const shm::Node& node() const { return *node_; }
  SymmetricHeap& heap() { return *heap_; }
  Messenger& messenger() { return *messenger_; }
  Resources& resources() { return *resources_; }

  /// A node goes by the number of its first PE.
  int node_of(int pe) const { return resources_->node_of(pe); }
  /// How many PEs share this machine's memory, whether or not they map each other's.
  std::size_t machine_pes() const { return machine_pes_; }

  bool has_several_executables() const { return !runs_other_executable_.empty(); }
  /// Whether the globals of `pe` have nothing to do with this PE's.
  bool runs_other_executable(int pe) const {
    return has_several_executables() && runs_other_executable_[static_cast<std::size_t>(pe)];
  }

  /// Collective, with `barrier` over all PEs. Until the first call, the globals are private memory.
  void share_globals(FunctionRef<void()> barrier);

  /// Where this PE maps an object of `pe`, or null if it does not.
  FARSIDE_CORE_API std::byte* find_mapped(int pe, SymmetricAddress address,
                                          std::size_t bytes) const;

  // These give null if shared memory reaches every PE.
  FARSIDE_CORE_API Fabric* network() const;
  FARSIDE_CORE_API RdmaPool* rdma_pool() const;
  std::shared_ptr<Channel> open_channel(bool exclusive);

  // These two apply to every channel.
  void flush_channels();
  void forget_keys(int pe, SymmetricAddress exposed);

  /// This PE's part in growing the heap. Returns false if the system refuses.
  bool grow_heap(std::size_t bytes);

  FARSIDE_CORE_API bool poll() noexcept override;
  void doze(std::chrono::nanoseconds time) noexcept override;

  /// For a process that exits without finalizing: the network's libraries are about to go.
  void halt();

  /// For a forked child, which is no PE: it keeps a private view of the heap, and reaches nobody.
  void disown();

 private:
  void join_node(ProcessManager& manager, const std::string& place, Globals& globals);
  /// Collective.
  template <class Value>
  std::vector<Value> from_each_pe(Value own, std::uint64_t round);
  void learn_nodes(std::uint64_t first_executable, Globals& globals);
  void note_executables(const std::vector<std::uint64_t>& fingerprints);

  const Settings settings_;
  const int pe_;
  const int size_;
  std::optional<Mpool> pool_;
  std::optional<shm::Node> node_;
  std::size_t machine_pes_ = 1;
  int machine_place_ = 0;
  std::vector<bool> runs_other_executable_;  ///< For each PE. Empty if none does.
  bool shares_globals_ = false;
  bool has_late_movers_ = false;  ///< Some PE's globals had not moved when the job started.
  std::unique_ptr<races::Detector> race_detector_;
  std::unique_ptr<net::Network> network_;
  std::optional<Messenger> messenger_;
  std::optional<Resources> resources_;
  std::optional<SymmetricHeap> heap_;
};

}  // namespace farside
