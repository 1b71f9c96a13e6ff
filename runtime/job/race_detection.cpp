#include "runtime/job/race_detection.hpp"

#include <unistd.h>

#include "base/diagnostics.hpp"
#include "transport/shm/handshake.hpp"

namespace farside {
namespace {

using races::Range;
using races::SharedState;

void describe_own(const SharedState& own, const Mpool& pool) {
  const Span variables = pool.globals().variables();
  own->is_instrumented = races::Detector::is_instrumented;
  own->executable = pool.globals().executable().fingerprint;
  own->heap = Range::of(pool.heap().base, pool.heap_capacity());
  own->globals = Range::of(variables.base, variables.bytes);
  own->shadow.initialize();
}

}  // namespace

std::unique_ptr<races::Detector> start_race_detector(const char* routine, ProcessManager& manager,
                                                     const std::string& place, const Mpool& pool,
                                                     bool is_one_machine, RaceReports reports) {
  const int pes = is_one_machine ? manager.size() : 1;
  const SharedFile file = SharedState::make_file(pes);
  races::SharedStates states;
  bool has_room = true;
  if (is_one_machine) {
    shm::Handshake handshake(
        manager.rank(), [&](const auto& meanwhile) { manager.fence(meanwhile); }, place,
        file.descriptor(), Globals::of_process());
    for (const shm::Neighbour& neighbour : handshake.neighbours()) {
      has_room &= states.emplace_back(SharedState::map(neighbour.pool.get(), pes)) != nullptr;
    }
    if (has_room) describe_own(*states[static_cast<std::size_t>(manager.rank())], pool);
    // All must agree, and a PE without room can still write to the first one's file.
    const int first = handshake.neighbours().front().pool.get();
    if (!has_room && ::pwrite(first, "\1", 1, 0) != 1) {
      fatal_errno(routine, "write to shared memory");
    }
    manager.fence();
    has_room = has_room && !(*states.front())->has_failed;
  } else {
    has_room = states.emplace_back(SharedState::map(file.descriptor(), pes)) != nullptr;
    if (has_room) describe_own(*states.front(), pool);
  }

  if (manager.rank() == 0 && !has_room) {
    warn(routine,
         "races go unchecked, for want of address space.\nRaise the limit (ulimit -v), or run "
         "fewer PEs.");
  } else if (manager.rank() == 0 && !is_one_machine) {
    warn(routine,
         "the job spans several machines, so races between PEs go unchecked; those on the buffers "
         "of unfinished operations are found.\nRun it on one machine, with FARSIDE_NODE_SIZE for "
         "pretend nodes.");
  }
  if (!has_room) return nullptr;
  return std::make_unique<races::Detector>(manager.rank(), manager.size(), std::move(states),
                                           reports == RaceReports::first);
}

}  // namespace farside
