#include "mpi_compat/engine_life.hpp"

#include "base/activity.hpp"
#include "mpi_compat/attendant.hpp"
#include "mpi_compat/completion.hpp"
#include "mpi_compat/exchanges.hpp"
#include "runtime/lifecycle.hpp"

namespace farside::mpi {
namespace {

constinit std::mutex mutex;
unsigned holders = 0;
constinit std::atomic<bool> lasts_until_exit{false};

/// Never destroyed: a thread that waits in OpenSHMEM may be about to poll it.
struct Kept {
  Engine engine;
  Kept* earlier;
};
constinit std::atomic<Kept*> latest{nullptr};

void end_engine() {
  Attendant::dismiss();
  Engine& moves = engine();
  moves.job().set_guest(nullptr);
  {
    const std::lock_guard lock(moves.mutex);
    moves.close();
    current_engine = nullptr;
  }
  release_job();
}

void end_engine_at_exit() {
  if (holders > 0) return;
  activity.routine = "MPI_Session_finalize (at exit)";
  wait_until_idle();
  barrier(Collective(
              std::make_shared<Comm>(PeList(0, 1, engine().job().size()), hash_of(Job::kMpiTag, 0)))
              .start());
  end_engine();
}

void keep_until_exit() {
  lasts_until_exit = true;
  at_clean_exit(end_engine_at_exit);
}

}  // namespace

Engine& hold_engine(Holder holder, bool is_shared_by_threads) {
  if (is_forked_child()) fail(MPI_ERR_OTHER, "it was called in a forked child, which is no rank.");
  const std::lock_guard lock(mutex);
  if (!current_engine) {
    Job& job = acquire_job(holder == Holder::world ? "MPI_Init" : "MPI_Session_init");
    latest = new Kept{{job, is_shared_by_threads}, latest};
    current_engine = &latest.load()->engine;
    job.set_guest(current_engine);
  }
  if (holder == Holder::session) keep_until_exit();
  ++holders;
  return *current_engine;
}

void meet_for_finalize(const CommPointer& world) {
  if (std::ranges::max(from_each_peer(world, int{lasts_until_exit})) != 0) keep_until_exit();
}

void let_go_of_engine() {
  const std::lock_guard lock(mutex);
  if (--holders == 0 && !lasts_until_exit) end_engine();
}

Engine::Tallies present_tallies() {
  Kept* kept = latest;
  if (!kept) return {};
  const std::lock_guard lock(kept->engine.mutex);
  return kept->engine.tallies();
}

}  // namespace farside::mpi
