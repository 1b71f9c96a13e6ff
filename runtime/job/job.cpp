#include "runtime/job/job.hpp"

#include <sched.h>

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <string>
#include <utility>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "runtime/job/job_info.hpp"
#include "runtime/job/lifecycle.hpp"
#include "runtime/job/race_detection.hpp"
#include "transport/net/network.hpp"

namespace farside {
namespace {

int usable_cores(const std::vector<shm::Neighbour>& neighbours) {
  cpu_set_t all{};
  for (const shm::Neighbour& neighbour : neighbours) CPU_OR(&all, &all, &neighbour.card.processors);
  const int allowed = CPU_COUNT(&all);
  return std::min(allowed, static_cast<int>(std::ceil(processor_quota().value_or(allowed))));
}

}  // namespace

Job::Job(const char* routine, ProcessManager& manager, unsigned generation)
    : settings_(Settings::from_environment(routine)), pe_(manager.rank()), size_(manager.size()) {
  enable_debug_messages(settings_.debug);
  enable_call_sites(settings_.check == CheckLevel::full);
  Globals& globals = Globals::of_process();
  const JobInfo info = agree_on_job_info(routine, manager, generation, settings_, globals);

  join_node(manager, format("farside-%016" PRIx64, info.job_id), globals);
  if (checks_fully() && settings_.races != RaceReports::off) {
    race_detector_ = start_race_detector(
        routine, manager, format("farside-races-%016" PRIx64, info.job_id), *pool_,
        machine_pes_ == static_cast<std::size_t>(size_), settings_.races);
  }
  const TransportChoice& transport = settings_.transport;
  const bool is_one_node = std::ssize(node_->pes()) == size_;
  if (!transport.network.empty() || (transport.automatic && !is_one_node)) {
    network_ = std::make_unique<net::Network>(
        net::Network::Surroundings{routine,
                                   settings_,
                                   manager,
                                   format("farside-net-%u", generation),
                                   info.secret,
                                   {machine_place_, static_cast<int>(machine_pes_)},
                                   *pool_,
                                   *node_,
                                   *this});
  } else if (!is_one_node) {
    fatal(routine,
          "only %zu of the %d PEs are on this node, and the transport is shm.\n"
          "Use --transport auto, or run the job on one node.",
          node_->pes().size(), size_);
  }
  direct_map.open(FARSIDE_DIRECT_COPY, size_);
  direct_map.open(FARSIDE_DIRECT_ATOMIC4, size_);
  if (!network_ || !network_->does_atomics()) direct_map.open(FARSIDE_DIRECT_ATOMIC8, size_);
  if (!network_ && !checks_fully()) direct_map.open(FARSIDE_DIRECT_ORDERING, size_);
  if (checks_fully()) direct_map.bypass();

  messenger_.emplace(pe_, size_, settings_, *pool_, *node_, network_.get(), crowded());
  resources_.emplace(pe_, size_, settings_, *pool_, *node_, *messenger_, *this);
  if (network_) network_->start(*messenger_);
  if (is_one_node) {
    std::vector<std::uint64_t> fingerprints(static_cast<std::size_t>(size_));
    for (int pe = 0; std::uint64_t & each : fingerprints) each = node_->executable_of(pe++);
    note_executables(fingerprints);
  } else {
    learn_nodes(info.executable, globals);
  }
  heap_.emplace(*this);
}

Job::~Job() {
  if (network_) network_->close();
}

void Job::join_node(ProcessManager& manager, const std::string& place, Globals& globals) {
  SharedFile file = Mpool::make_file();
  shm::Handshake handshake(
      pe_, [&](const auto& meanwhile) { manager.fence(meanwhile); }, place, file.descriptor(),
      globals);
  std::vector<shm::Neighbour>& neighbours = handshake.neighbours();
  machine_pes_ = neighbours.size();
  machine_place_ = static_cast<int>(std::ranges::count_if(
      neighbours, [&](const shm::Neighbour& neighbour) { return neighbour.card.pe < pe_; }));
  const int cores = usable_cores(neighbours);
  set_crowding(static_cast<int>(machine_pes_), cores);

  const int node_size =
      settings_.transport.shared_memory ? static_cast<int>(settings_.node_size) : 1;
  std::erase_if(neighbours, [&](const shm::Neighbour& neighbour) {
    return node_size > 0 && neighbour.card.pe / node_size != pe_ / node_size;
  });
  pool_.emplace(std::move(file), SymmetricHeap::capacity(settings_.symmetric_size, machine_pes_),
                globals);
  node_.emplace(pe_, size_, neighbours, *pool_);
  // The handshake's. PEs that have mapped their node sleep here, and leave the cores to the others.
  manager.fence();
  debug("start-up",
        "shared memory reaches %zu PEs. The machine has %zu on %d usable cores, so waits %s. The "
        "heap is at %p and may grow to %s; the globals take %s.",
        neighbours.size(), machine_pes_, cores, crowded() ? "yield at once" : "spin first",
        static_cast<void*>(pool_->heap().base), describe_size(pool_->heap_capacity()).c_str(),
        describe_size(globals.variables().bytes).c_str());
}

template <class Value>
std::vector<Value> Job::from_each_pe(Value own, std::uint64_t round) {
  std::vector<Value> values(static_cast<std::size_t>(size_));
  const PeList everyone(0, 1, size_);
  Schedule schedule = resources_->schedule(kStartUpTag, round, this);
  algorithms::all_gather({schedule, everyone, pe_}, reinterpret_cast<std::byte*>(values.data()),
                         bytes_of(own).data(), Parts(sizeof own));
  schedule.run();
  return values;
}

void Job::learn_nodes(std::uint64_t first_executable, Globals& globals) {
  struct Entry {
    unsigned node : 30;
    unsigned differs_from_first : 1;
    unsigned moves_late : 1;
  };
  const std::uint64_t executable = node_->executable_of(pe_);
  const Entry own{static_cast<unsigned>(node_->pes().front()) % (1U << 30),
                  executable != first_executable, !globals.have_moved()};
  std::vector<int> nodes;
  bool has_several = false;
  for (const Entry entry : from_each_pe(own, 0)) {
    nodes.push_back(entry.node);
    has_several |= entry.differs_from_first != 0;
    has_late_movers_ |= entry.moves_late != 0;
  }
  if (has_several) note_executables(from_each_pe(executable, 1));
  network_->learn_nodes(nodes);
  resources_->nodes = std::move(nodes);
}

void Job::note_executables(const std::vector<std::uint64_t>& fingerprints) {
  const std::uint64_t own = node_->executable_of(pe_);
  if (std::ranges::count(fingerprints, own) == size_) return;
  for (const std::uint64_t other : fingerprints) runs_other_executable_.push_back(other != own);
}

void Job::share_globals(FunctionRef<void()> barrier) {
  if (std::exchange(shares_globals_, true)) return barrier();
  // MPI may have run by now, and whatever an adapter or a peer writes to the old pages is lost.
  const bool may_have_pinned = has_late_movers_ && network_->has_rdma();
  if (may_have_pinned) {
    network_->flush();
    barrier();
  }
  if (Globals& globals = Globals::of_process(); !globals.have_moved()) {
    wait_for(*this,
             [&] { return messenger_->try_between_receives([&] { globals.move_to_file(); }); });
  }
  pool_->share_constants();
  node_->map_globals();
  if (network_) network_->rdma_pool().cover_globals();
  if (may_have_pinned) network_->renew_exposures();
  barrier();
  pool_->make_globals_symmetric();
}

std::shared_ptr<Channel> Job::open_channel(bool exclusive) {
  return network_ ? network_->open_channel(exclusive) : nullptr;
}

void Job::flush_channels() {
  if (network_) network_->flush();
}

void Job::forget_keys(int pe, SymmetricAddress exposed) { network_->forget(pe, exposed); }

Fabric* Job::network() const { return network_.get(); }

RdmaPool* Job::rdma_pool() const { return network_ ? &network_->rdma_pool() : nullptr; }

std::byte* Job::find_mapped(int pe, SymmetricAddress address, std::size_t bytes) const {
  return node_->contains(pe) ? node_->find(pe, address, bytes) : nullptr;
}

bool Job::grow_heap(std::size_t bytes) {
  if (!node_->grow_heaps(bytes) || !pool_->grow_heap(bytes)) return false;
  direct_map.set_heap_size(pool_->heap().bytes);
  return !network_ || network_->rdma_pool().cover_heap(bytes);
}

bool Job::poll() noexcept {
  bool worked = false;
  if (network_) [[unlikely]] {
    worked = network_->progress();
  }
  worked |= messenger_->poll();
  if (const int status = messenger_->exit_status(); status >= 0) [[unlikely]] {
    // Each PE knows only some of the others, so the news is passed on.
    if (network_ && !is_cut_off()) messenger_->announce_exit(status);
    leave_ending_job(status);
  }
  return worked;
}

void Job::doze(std::chrono::nanoseconds time) noexcept {
  resources_->logs.review_claims();
  Messenger::poll_all_next();
  if (network_) return network_->doze(time);
  Progress::doze(time);
}

void Job::halt() {
  if (network_) network_->halt();
}

void Job::disown() {
  direct_map.close();
  races::detector = nullptr;
  pool_->make_private();
  if (network_) network_->rdma_pool().disown();
}

}  // namespace farside
