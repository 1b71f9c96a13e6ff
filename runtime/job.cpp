#include "runtime/job.hpp"

#include <sched.h>

#include <cinttypes>
#include <cmath>
#include <string>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "runtime/charter.hpp"
#include "runtime/lifecycle.hpp"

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
  if (!settings_.transport.network.empty()) {
    fatal(routine, "transport '%s' is not in this build.\nUse --transport auto.",
          settings_.transport.network.c_str());
  }
  const Globals& globals = Globals::share();
  const Charter charter = agree_on_charter(routine, manager, generation, settings_, globals);

  join_node(manager, format("farside-%016" PRIx64, charter.job_id), globals);
  if (static_cast<int>(node_->pes().size()) < size_) {
    fatal(routine,
          "only %zu of the %d PEs are on this node, and shared memory is the only "
          "transport.\nRun the job on one node.",
          node_->pes().size(), size_);
  }
  for (const auto use : {DirectMap::kCopy, DirectMap::kAtomic4, DirectMap::kAtomic8}) {
    direct_map.open(use, size_);
  }
  boards_.emplace(pool_->control());
  heap_.emplace(*this);
}

void Job::join_node(ProcessManager& manager, const std::string& place, const Globals& globals) {
  SharedFile file = Mpool::make_file();
  const shm::Rendezvous rendezvous(manager, place, file.descriptor(), globals.descriptor());
  const auto& neighbours = rendezvous.neighbours();
  pool_.emplace(std::move(file),
                SymmetricHeap::capacity(settings_.symmetric_size, neighbours.size()), globals);
  node_.emplace(pe_, size_, neighbours, *pool_, static_cast<Receiver&>(*this));

  const int cores = usable_cores(neighbours);
  set_crowded(static_cast<int>(neighbours.size()) > cores);
  debug("start-up",
        "shared memory reaches %zu PEs on %d usable cores, so waits %s. The heap is at %p and may "
        "grow to %s; the globals take %s.",
        neighbours.size(), cores, crowded() ? "yield at once" : "spin first",
        static_cast<void*>(pool_->heap().base), describe_size(pool_->heap_capacity()).c_str(),
        describe_size(globals.variables().bytes).c_str());
}

bool Job::grow_heap(std::size_t bytes) {
  if (!node_->grow_heaps(bytes) || !pool_->grow_heap(bytes)) return false;
  direct_map.set_heap_size(pool_->heap().bytes);
  return true;
}

bool Job::poll() noexcept {
  const bool worked = node_->progress();
  // Relaxed: the status is all that is passed.
  if (const int status = exit_status_.load(std::memory_order_relaxed); status != kNoExit) {
    leave_ending_job(status);
  }
  return worked;
}

void Job::deliver(int source, const Message& message) {
  switch (message.kind) {
    case Message::Kind::collective: return mailbox_.deposit(message.tag, source, message.payload);
    case Message::Kind::global_exit: return stop_waiting(static_cast<std::uint8_t>(message.tag));
  }
}

void Job::announce_exit(int status) {
  // A PE with a full inbox is not waiting in the library. The launcher ends it.
  const Message message{Message::Kind::global_exit, static_cast<std::uint8_t>(status), {}};
  for (const int pe : node_->pes()) node_->try_send(pe, message);
}

void Job::disown() {
  direct_map.close();
  pool_->make_private();
}

}  // namespace farside
