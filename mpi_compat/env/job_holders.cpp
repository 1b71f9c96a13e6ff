#include "mpi_compat/env/job_holders.hpp"

#include "base/activity.hpp"
#include "mpi_compat/check/inspection.hpp"
#include "mpi_compat/coll/agreement.hpp"
#include "mpi_compat/env/leaks.hpp"
#include "mpi_compat/p2p/checked_messages.hpp"
#include "mpi_compat/request/completion.hpp"
#include "mpi_compat/rma/window.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::mpi {
namespace {

constinit std::mutex mutex;
unsigned holders = 0;
constinit Tallies last_tallies;
constinit std::atomic<bool> lasts_until_exit{false};

void end_job() {
  Window::close_all();
  last_tallies = current_job->messenger().tallies();
  job_checks_fully = false;
  current_job = nullptr;
  release_job();
}

void end_job_at_exit() {
  if (holders > 0) return;
  activity.routine = "MPI_Session_finalize (at exit)";
  wait_for_abandoned_sends();
  Job& job = running_job();
  Group(job.resources(), PeList(0, 1, job.size()), hash_of(Job::kMpiTag, 0)).sync();
  end_job();
}

void keep_until_exit() {
  lasts_until_exit = true;
  at_clean_exit(end_job_at_exit);
}

}  // namespace

Job& hold_job(Holder holder, bool is_shared_by_threads) {
  if (is_forked_child()) fail(MPI_ERR_OTHER, "it was called in a forked child, which is no rank.");
  const std::lock_guard lock(mutex);
  if (!current_job) {
    current_job = &acquire_job(holder == Holder::world ? "MPI_Init" : "MPI_Session_init");
    job_checks_fully = current_job->checks_fully();
  }
  if (is_shared_by_threads) current_job->messenger().expect_threads();
  if (holder == Holder::session) {
    keep_until_exit();
    waive_thread_level();
  }
  ++holders;
  return *current_job;
}

void prepare_to_let_go(Holder holder) {
  if (!running_job().checks_fully()) return;
  if (holder == Holder::world) checked::decline_messages();
  const std::lock_guard lock(mutex);
  if (holders == 1) checked::report_leftovers();
}

void meet_for_finalize(const CommPointer& world) {
  // What a session has made may outlast MPI_Finalize.
  if (checks_fully() && !lasts_until_exit) Window::check_all_closed();
  // The non-blocking calls are compared too. A rank may be stuck in either kind, so both meetings
  // are open at once.
  abandon_call_if_cut_off();
  MPI_Request request = MPI_REQUEST_NULL;
  Collective beside(world);
  beside.start(request).begin(call_for({Kind::finalize}));
  beside.write(&Group::barrier);
  beside.finish();

  Collective call(world);
  agree(call, {Kind::finalize});
  call.finish();
  const bool lasts_anywhere = call.group().reduced(ReduceOp::max, int{lasts_until_exit}) != 0;
  finish(request, MPI_STATUS_IGNORE);
  if (lasts_anywhere) {
    keep_until_exit();
  } else if (checks_fully()) {
    warn_of_leaks(call.group());
  }
}

void let_go_of_job() {
  const std::lock_guard lock(mutex);
  if (--holders == 0 && !lasts_until_exit) end_job();
}

Tallies present_tallies() {
  const std::lock_guard lock(mutex);
  return current_job ? current_job->messenger().tallies() : last_tallies;
}

}  // namespace farside::mpi
