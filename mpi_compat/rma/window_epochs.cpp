// The three ways to synchronise on a window: fences, post and start, and locks.
#include "base/activity.hpp"
#include "mpi_compat/coll/exchanges.hpp"
#include "mpi_compat/comm/groups.hpp"
#include "mpi_compat/request/completion.hpp"
#include "mpi_compat/request/scheduled.hpp"
#include "mpi_compat/rma/window.hpp"
#include "transport/direct.h"

namespace farside::mpi {
namespace {

enum Tag : std::uint8_t { kPosted, kCompleted };

void require_assertions(int assertions, int allowed) {
  if ((assertions & ~allowed) != 0)
    fail(MPI_ERR_ASSERT, "assert %d has a mode that this call does not take.", assertions);
}

void require_state(bool holds, const char* fault) {
  if (!holds) fail(MPI_ERR_RMA_SYNC, "%s.", fault);
}

/// Transfers to and from mapped parts are done, but a processor may still let later accesses pass
/// them. direct.h says what the fences pair with.
void complete_mapped(Completion completion) {
  completion == Completion::remote ? farside_complete_stores() : farside_complete_loads();
}

MPI_Request signal(const Comm& comm, const std::vector<int>& to, const std::vector<int>& from,
                   Tag sent, Tag awaited) {
  auto work = std::make_unique<Scheduled>(comm.context);
  for (const int rank : to)
    work->schedule.send(comm.members[rank], {comm.context, comm.rank, sent}, {});
  for (const int rank : from) work->schedule.receive({comm.context, rank, awaited}, {});
  return start_work(stream_of(comm.context), std::move(work), nullptr);
}

}  // namespace

/// A program may poll a window for a long time with calls that never wait.
inline void Window::breathe() {
  const unsigned breaths = breaths_.load(std::memory_order_relaxed) + 1;
  breaths_.store(breaths, std::memory_order_relaxed);
  if (breaths % 64 == 0) offer_processor(running_job());
}

inline void Window::leave_fence_epoch() {
  if (!is_fenced_) return;
  require_fenced();
  is_fenced_ = false;
}

std::vector<int> Window::ranks_of(const PeList& group) const {
  std::vector<int> ranks = ranks_in(group, members());
  if (std::ranges::count(ranks, MPI_UNDEFINED) > 0)
    fail(MPI_ERR_GROUP, "group has a member that win lacks.");
  return ranks;
}

void Window::fence(int assertions) {
  require_assertions(assertions,
                     MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
  require_state(lock_count_ == 0 && !started_ && !posted_, "win is in an epoch of another kind");
  settle(std::nullopt, Completion::remote);
  if (watch_) watch_->flush(std::nullopt, Completion::remote);
  checks_fully() && !is_cut_off() ? check_fence(assertions) : barrier(Collective(comm_).start());
  is_fenced_ = (assertions & MPI_MODE_NOSUCCEED) == 0;
}

void Window::post(const PeList& origins, int assertions) {
  require_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
  require_state(!posted_, "win has been posted already.\nCall MPI_Win_wait first");
  const std::vector<int> ranks = ranks_of(origins);
  if (watch_) watch_->post(ranks);
  posted_ = signal(*comm_, (assertions & MPI_MODE_NOCHECK) != 0 ? std::vector<int>() : ranks, ranks,
                   kPosted, kCompleted);
}

void Window::start(const PeList& targets, int assertions) {
  require_assertions(assertions, MPI_MODE_NOCHECK);
  require_state(!started_ && lock_count_ == 0, "win is in an access epoch already");
  started_ = ranks_of(targets);
  leave_fence_epoch();
  for (const int rank : *started_) part_at(rank).is_started = true;
  if (assertions == 0) finish(signal(*comm_, {}, *started_, kPosted, kPosted), MPI_STATUS_IGNORE);
  if (watch_) watch_->start(*started_);
}

/// The signal follows the messages, but not what the channel carries.
void Window::complete() {
  require_state(started_.has_value(), "win has not been started.\nCall MPI_Win_start first");
  if (channel_) channel_->flush();
  settle(std::nullopt, Completion::local);
  complete_mapped(Completion::local);
  if (watch_) watch_->complete(*started_);
  for (const int rank : *started_) part_at(rank).is_started = false;
  finish(signal(*comm_, *std::exchange(started_, std::nullopt), {}, kCompleted, kCompleted),
         MPI_STATUS_IGNORE);
}

bool Window::end_exposure(Patience patience) {
  require_state(posted_.has_value(), "win has not been posted.\nCall MPI_Win_post first");
  int is_over = 0;
  complete_one(*posted_, {patience, true}, MPI_STATUS_IGNORE, &is_over);
  if (is_over == 0) return false;
  posted_.reset();
  if (watch_) watch_->end_exposure();
  return true;
}

void Window::take_lock(int rank, LockMode mode) {
  Part& part = part_at(rank);
  require_state(part.lock == LockMode::none && !started_,
                "win is locked for that rank already, or started");
  if (mode != LockMode::unchecked && part.locks) {
    const WindowLocks::Ticket ticket = part.locks->request(mode);
    const Awaiting awaiting([&] { return "the window's lock at rank " + std::to_string(rank); });
    wait_for(running_job(), [&] { return part.locks->is_granted(ticket, mode); });
  } else if (mode != LockMode::unchecked) {
    std::unique_lock lock(stream_);
    send(rank, {RmaHeader::Action::lock, mode}, {}, Reply{});
    lock.unlock();
    settle(rank, Completion::local);
  }
  part.lock = mode;
  ++lock_count_;
  leave_fence_epoch();
}

/// The channel is flushed, and on this node so are the messages.
void Window::release_lock(int rank) {
  Part& part = part_at(rank);
  const LockMode mode = part.lock.exchange(LockMode::none);
  --lock_count_;
  if (mode == LockMode::unchecked) return;
  if (part.locks) return part.locks->release(mode);
  const std::lock_guard lock(stream_);
  send(rank, {RmaHeader::Action::unlock, mode}, {}, Reply{});
}

void Window::lock(int type, int rank, int assertions) {
  require_assertions(assertions, MPI_MODE_NOCHECK);
  if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE) {
    fail(MPI_ERR_LOCKTYPE, "lock_type %d is unknown.\nUse MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE.",
         type);
  }
  if (rank == MPI_PROC_NULL) return;
  part_of(rank);
  take_lock(rank, assertions != 0           ? LockMode::unchecked
                  : type == MPI_LOCK_SHARED ? LockMode::shared
                                            : LockMode::exclusive);
  if (watch_ && assertions == 0) {
    watch_->lock(rank,
                 type == MPI_LOCK_SHARED ? races::Sharing::shared : races::Sharing::exclusive);
  }
}

void Window::unlock(int rank) {
  if (rank == MPI_PROC_NULL) return;
  const Part& part = part_of(rank);
  require_state(part.lock != LockMode::none && !locks_all_,
                "MPI_Win_lock has not locked that rank");
  if (part.locks || watch_) flush(rank, Completion::remote);
  if (watch_) watch_->unlock(rank);
  if (part.exposed) channel_->flush(members()[rank]);
  release_lock(rank);
  if (!part.locks) settle(rank, Completion::remote);
}

/// Asks the ranks from `first` on for shared locks, all at once. Keeps those up to the first rank
/// that refuses, and returns that rank, or the size.
int Window::try_lock_from(int first) {
  std::vector<char> is_granted(parts_.size());
  for (int rank = first; rank < comm_->size(); ++rank) {
    char& answer = is_granted[static_cast<std::size_t>(rank)];
    if (WindowLocks* locks = part_at(rank).locks) {
      answer = locks->try_shared() ? 1 : 0;
    } else {
      const std::lock_guard lock(stream_);
      send(rank, {RmaHeader::Action::try_lock}, {}, Reply{{&answer, 1}, 0, 1});
    }
  }
  settle(std::nullopt, Completion::local);
  int refuser = comm_->size();
  for (int rank = first; rank < comm_->size(); ++rank) {
    if (is_granted[static_cast<std::size_t>(rank)] == 0) {
      refuser = std::min(refuser, rank);
      continue;
    }
    part_at(rank).lock = LockMode::shared;
    ++lock_count_;
    if (rank > refuser) release_lock(rank);
  }
  return refuser;
}

void Window::lock_all(int assertions) {
  require_assertions(assertions, MPI_MODE_NOCHECK);
  require_state(lock_count_ == 0 && !started_, "win is locked already, or started");
  leave_fence_epoch();
  // It waits only with the lower ranks' locks in hand, or two of these and two exclusive locks
  // could wait in a circle.
  for (int rank = 0; rank < comm_->size(); ++rank) {
    if (assertions == 0 && (rank = try_lock_from(rank)) == comm_->size()) break;
    take_lock(rank, assertions != 0 ? LockMode::unchecked : LockMode::shared);
  }
  locks_all_ = true;
  for (int rank = 0; watch_ && assertions == 0 && rank < comm_->size(); ++rank) {
    watch_->lock(rank, races::Sharing::shared);
  }
}

void Window::unlock_all() {
  require_state(std::exchange(locks_all_, false), "MPI_Win_lock_all has not locked win");
  flush_all(Completion::remote);
  for (int rank = 0; rank < comm_->size(); ++rank) {
    if (watch_) watch_->unlock(rank);
    release_lock(rank);
  }
  settle(std::nullopt, Completion::local);
}

void Window::flush(int rank, Completion completion) {
  if (rank == MPI_PROC_NULL) return;
  const Part& part = part_of(rank);
  require_state(part.lock.load(std::memory_order_relaxed) != LockMode::none,
                "that rank is not locked.\nCall MPI_Win_lock first");
  if (!part.is_direct) {
    if (!part.is_mapped) settle(rank, completion);
    if (watch_) watch_->flush(rank, completion);
  }
  complete_mapped(completion);
  breathe();
}

void Window::flush_all(Completion completion) {
  require_state(lock_count_ > 0, "no rank is locked.\nCall MPI_Win_lock_all first");
  settle(std::nullopt, completion);
  if (watch_) watch_->flush(std::nullopt, completion);
  complete_mapped(completion);
  breathe();
}

void Window::sync() {
  farside_complete_stores();
  offer_processor(running_job());
}

}  // namespace farside::mpi
