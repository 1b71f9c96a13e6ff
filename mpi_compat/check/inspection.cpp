#include "mpi_compat/check/inspection.hpp"

#include <mpi.h>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "memheap/extents.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::mpi {
namespace {

constinit std::atomic<int> enforced_level{MPI_THREAD_MULTIPLE};
constinit std::atomic<bool> is_waived{false};
constinit thread_local bool is_main = false;

/// The call that some thread is in, at MPI_THREAD_SERIALIZED.
constinit std::atomic<const char*> present_call{nullptr};

}  // namespace

void enforce_thread_level(int level) {
  is_main = true;
  enforced_level = level;
}

void waive_thread_level() { is_waived = true; }

Inspection::Inspection(const char* routine, Threads threads) noexcept {
  activity.routine = routine;
  is_inspected = true;
  const int level = enforced_level;
  if (threads == Threads::any || level == MPI_THREAD_MULTIPLE || is_waived || is_cut_off()) return;
  if (level == MPI_THREAD_SERIALIZED) {
    is_serialized_ = true;
    if (const char* other = present_call.exchange(routine)) {
      fatal(routine,
            "another thread is in %s, and the thread level is MPI_THREAD_SERIALIZED.\n"
            "Let the threads take turns, or ask MPI_Init_thread for MPI_THREAD_MULTIPLE.",
            other);
    }
  } else if (!is_main) {
    fatal(routine,
          "this is not the thread that initialized MPI, and the thread level is %s.\n"
          "Ask MPI_Init_thread for MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE.",
          level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED");
  }
}

Inspection::~Inspection() {
  if (is_serialized_) present_call = nullptr;
  seen_pointers() = {};
  is_inspected = false;
}

}  // namespace farside::mpi
