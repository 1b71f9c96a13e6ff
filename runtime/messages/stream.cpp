// How a stream's messages leave and are told apart, and what a poll does.
#include "runtime/messages/stream.hpp"

#include <algorithm>

#include "base/waiting.hpp"

namespace farside {
namespace {

using Kind = Header::Kind;

}  // namespace

// ---- Sending. Messages to one peer leave in order. ----------------------------------------------

Stream::Peer& Stream::add_peer(int pe) {
  const bool is_on_node = wiring_.node.contains(pe);
  const std::size_t max_body =
      (is_on_node ? shm::Pipe::kMaxPayload : wiring_.network->max_message_bytes()) - sizeof(Header);
  const std::size_t max_eager =
      std::min(max_body, wiring_.settings.max_eager_size.value_or(max_body));
  peers_.resize(static_cast<std::size_t>(wiring_.pes));
  return *(peers_[static_cast<std::size_t>(pe)] =
               std::make_unique<Peer>(Peer{pe, is_on_node, max_body, max_eager}));
}

bool Stream::try_write_slowly(Peer& to, std::size_t bytes, Dispatch dispatch,
                              FunctionRef<void(std::byte*)> fill) {
  if (to.is_on_node) {
    return try_open_pipe(to) ? to.pipe.try_write(bytes, fill)
                             : wiring_.node.inbox_of(to.pe).try_write(bytes, fill);
  }
  const bool is_sent = wiring_.network->try_send(index_, to.pe, bytes, fill, dispatch);
  if (dispatch == Dispatch::packed) mark(wiring_.streams_with_packed);
  return is_sent;
}

bool Stream::try_post(Peer& to, const Header& header, std::initializer_list<Bytes> parts,
                      Dispatch dispatch) {
  std::size_t bytes = sizeof header;
  for (const Bytes part : parts) bytes += part.size();
  return try_write(to, bytes, dispatch, [&](std::byte* place) {
    place = std::ranges::copy(bytes_of(header), place).out;
    for (const Bytes part : parts) place = std::ranges::copy(part, place).out;
  });
}

/// Returns false if it has had to keep a copy, as the last of the backlog.
bool Stream::post(Peer& to, const Header& header, std::initializer_list<Bytes> parts,
                  Dispatch dispatch) {
  if (to.backlog.empty() && try_post(to, header, parts, dispatch)) return true;
  std::vector<std::byte> copy(bytes_of(header).begin(), bytes_of(header).end());
  for (const Bytes part : parts) copy.insert(copy.end(), part.begin(), part.end());
  to.backlog.push_back({nullptr, std::move(copy), dispatch});
  note_busy(to);
  return false;
}

bool Stream::push_backlog(Peer& to) {
  bool worked = false;
  for (; !to.backlog.empty(); worked = true) {
    // It leaves the queue first, since what it finishes may send.
    std::list<Queued> taken;
    taken.splice(taken.end(), to.backlog, to.backlog.begin());
    const Queued& next = taken.front();
    const auto fill = [&](std::byte* place) { std::ranges::copy(next.message, place); };
    if (!(next.send ? try_begin(to, *next.send)
                    : try_write(to, next.message.size(), next.dispatch, fill))) {
      to.backlog.splice(to.backlog.begin(), taken);
      break;
    }
    if (next.is_indexed) queued_sends_.erase(next.send);
    if (next.finishes) next.finishes->finish(next.receipt);
  }
  return worked;
}

// ---- Receiving ----------------------------------------------------------------------------------

void Stream::deliver(const Header& header, Bytes body) {
  const std::lock_guard lock(mutex_);
  if (header.kind != Kind::recall_pipe && wiring_.node.contains(header.pe)) {
    drain_pipe_of(header.pe);
  }
  take(header, body);
}

void Stream::take(const Header& header, Bytes body) {
  const std::uint64_t subject = low_bits_of(header.envelope.context);
  switch (header.kind) {
    case Kind::eager:
    case Kind::ready_to_send: return take_tagged(header, body);
    case Kind::clear_to_send:
      return take_clear_to_send(named_rendezvous(header, subject, true), body);
    case Kind::fragment: return take_fragment(named_rendezvous(header, subject, false), body);
    case Kind::written: return end_receiving(named_rendezvous(header, subject, false));
    case Kind::finished: return close(named_rendezvous(header, subject, true));
    case Kind::withdraw:
      if (try_drop_unmatched(header.pe, subject)) {
        post(peer(header.pe), header_for(Kind::withdrawn, subject));
      }
      return;
    case Kind::withdrawn: {
      Rendezvous& send = named_rendezvous(header, subject, true);
      send.receipt.outcome = Receipt::Outcome::cancelled;
      return close(send);
    }
    case Kind::declined:
      // A send to this PE itself may have been withdrawn meanwhile.
      if (rendezvous_.contains(subject)) {
        Annotator* annotator = named_rendezvous(header, subject, true).transfer->annotator;
        if (annotator) annotator->decline();
      }
      return;
    case Kind::credit:
      return PacketReader::require(wiring_.credits.take_back(header.pe, subject),
                                   "returns credit that was not spent");
    case Kind::active: {
      const auto found = handlers_.find(header.envelope.context);
      PacketReader::require(found != handlers_.end(), "is for a window that has been freed");
      return found->second->handle(header, body);
    }
    case Kind::open_pipe: return take_open_pipe(header);
    case Kind::recall_pipe: return close_pipe(peer(header.pe));
    case Kind::close_pipe:
    case Kind::exit: break;
  }
  PacketReader::require(false, "has an unknown header");
}

void Stream::set_handler(std::uint64_t context, Handler* handler) {
  if (handler) {
    handlers_[context] = handler;
  } else if (const auto gone = handlers_.extract(context)) {
    std::erase(retrying_, gone.mapped());
  }
}

// ---- Polling ------------------------------------------------------------------------------------

void Stream::mark(std::atomic<std::uint32_t>& streams) const {
  const std::uint32_t own = 1U << index_;
  if ((streams.load(std::memory_order_relaxed) & own) == 0) {
    streams.fetch_or(own, std::memory_order_relaxed);
  }
}

void Stream::note_chores() {
  has_chores_.store(true, std::memory_order_relaxed);
  mark(wiring_.streams_to_poll);
  if (wiring_.network && !(busy_.empty() && retrying_.empty())) wiring_.network->poll_soon();
}

void Stream::review_chores() {
  has_chores_.store(false, std::memory_order_relaxed);
  if (!(busy_.empty() && retrying_.empty() && runnable_.empty() &&
        runnable_in_background_.empty())) {
    note_chores();
  }
}

void Stream::note_busy(Peer& to) {
  if (std::exchange(to.is_listed_busy, true)) return;
  busy_.push_back(&to);
  note_chores();
}

void Stream::retry_later(Handler& handler) {
  retrying_.push_back(&handler);
  note_chores();
}

bool Stream::push_peers() {
  bool worked = false;
  for (std::size_t left = busy_.size(); left > 0; --left) {
    Peer& to = *busy_.front();
    busy_.pop_front();
    worked |= collect_copies(to);
    worked |= push_backlog(to);
    worked |= push_fragments(to);
    to.is_listed_busy = !(to.backlog.empty() && to.fragmenting.empty() && to.copying.empty());
    if (to.is_listed_busy) busy_.push_back(&to);
  }
  return worked;
}

bool Stream::work(Tasks tasks) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    // The holder may be about to leave the library.
    if (tasks != Tasks::all && wiring_.network) wiring_.network->poll_soon();
    return false;
  }
  bool worked = read_open_pipes();
  if (!has_chores_.load(std::memory_order_relaxed)) return worked;

  worked |= push_peers();
  worked |= std::erase_if(retrying_, [](Handler* handler) { return handler->retry(); }) > 0;
  if (tasks == Tasks::all) worked |= run_each(runnable_, lock);
  if (tasks != Tasks::none) worked |= run_each(runnable_in_background_, lock);
  review_chores();
  return worked;
}

// ---- Tasks --------------------------------------------------------------------------------------

void Stream::start(Task& task) {
  std::unique_lock lock(mutex_);
  run(task, lock);
}

void Stream::wake(Task& task) {
  if (task.state_ == Task::State::running) task.state_ = Task::State::woken;
  if (task.state_ != Task::State::blocked) return;
  task.state_ = Task::State::queued;
  queue_of(task).push_back(&task);
  note_chores();
}

void Stream::spin_on(Task& task) {
  constexpr unsigned kSpins = 128;
  if (wiring_.is_crowded) return;
  std::unique_lock lock(mutex_);
  std::deque<Task*>& runnable = queue_of(task);
  if (runnable.empty() || runnable.front() != &task) return;
  runnable.pop_front();
  run(task, lock, kSpins);
  review_chores();
}

bool Stream::run_each(std::deque<Task*>& runnable, std::unique_lock<LightMutex>& lock) {
  bool worked = false;
  for (auto left = runnable.size(); left > 0 && !runnable.empty(); --left) {
    Task& task = *runnable.front();
    runnable.pop_front();
    worked |= run(task, lock);
  }
  return worked;
}

bool Stream::run(Task& task, std::unique_lock<LightMutex>& lock, unsigned spins) {
  task.state_ = Task::State::running;
  lock.unlock();
  Advance advance = task.advance();
  for (; spins > 0 && advance.must_poll && !advance.is_done; --spins) {
    relax_processor();
    advance = task.advance();
  }
  lock.lock();
  const bool is_woken = std::exchange(task.state_, Task::State::blocked) == Task::State::woken;
  if (advance.is_done) {
    if (task.is_in_background()) wiring_.background_tasks.fetch_sub(1, std::memory_order_relaxed);
    task.finish();
  } else if (is_woken || advance.must_poll) {
    wake(task);
  }
  return advance.has_moved || advance.is_done;
}

}  // namespace farside
