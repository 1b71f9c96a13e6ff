// A window's active messages, at both ends. A rank replies to another's messages in their order.
// Accumulates all come here, since an adapter's atomics are not atomic with a processor's.
#include "base/diagnostics.hpp"
#include "mpi_compat/request/completion.hpp"
#include "mpi_compat/rma/window.hpp"
#include "transport/direct.h"

namespace farside::mpi {
namespace {

constexpr Count kMostBytes = Stream::kMaxActiveBytes - 16;
constexpr std::size_t kMostReplies = 64;

struct alignas(16) Stage : std::array<std::byte, kMostBytes> {};

/// A range may run from one span on into the next.
bool covers(const std::multimap<const void*, Span>& spans, const std::byte* first,
            std::size_t bytes) {
  for (;;) {
    const auto found =
        std::find_if(std::make_reverse_iterator(spans.upper_bound(first)), spans.rend(),
                     [&](const auto& span) { return span.second.contains(first); });
    if (found == spans.rend()) return false;
    const Span holder = found->second;
    if (holder.contains(first, bytes)) return true;
    bytes -= static_cast<std::size_t>(holder.end() - first);
    first = holder.end();
  }
}

}  // namespace

void Window::await_room(std::unique_lock<Stream>& lock, int rank) {
  for (Backoff backoff(running_job());
       stream_.has_backlog(members()[rank]) || outstanding_[rank].replies.size() >= kMostReplies;) {
    lock.unlock();
    backoff.pause();
    lock.lock();
  }
}

void Window::send(int rank, const RmaHeader& rma, std::initializer_list<Bytes> rest,
                  std::optional<Reply> reply) {
  const auto part = [&](std::size_t index) {
    return index < rest.size() ? rest.begin()[index] : Bytes();
  };
  Outstanding& owed = outstanding_[rank];
  owed.has_unflushed = !reply;
  owed.ends_with_lock = rma.action == RmaHeader::Action::lock;
  if (reply) owed.replies.push_back(std::move(*reply));
  stream_.send_active(members()[rank], {comm_->context, comm_->rank, 0},
                      {bytes_of(rma), part(0), part(1), part(2)},
                      reply ? Dispatch::waking : Dispatch::packed);
}

/// Each message takes as many whole elements as fit, along with their runs.
void Window::send_pieces(RmaHeader rma, const Access& access, const Data* operand,
                         const Data* result, Count element_bytes) {
  const Count total = operand ? operand->bytes() : access.data.bytes();
  std::vector<Run> runs;
  Stage packed;
  for (Count done = 0, step = kMostBytes - Count{sizeof(Run)}; done < total;) {
    const Count bytes = std::min(total - done, step / element_bytes * element_bytes);
    runs.clear();
    access.data.for_each_run(done, bytes, [&](const Run& run) { runs.push_back(run); });
    if (bytes + static_cast<Count>(runs.size() * sizeof(Run)) > kMostBytes) {
      step = std::max(step * 3 / 4, element_bytes);
      continue;
    }
    if (operand) operand->pack(done, bytes, packed.data());
    rma.runs = static_cast<std::uint16_t>(runs.size());
    std::unique_lock lock(stream_);
    await_room(lock, access.rank);
    send(access.rank, rma,
         {std::as_bytes(std::span(runs)),
          {packed.data(), static_cast<std::size_t>(operand ? bytes : 0)}},
         result ? std::optional(Reply{*result, done, bytes}) : std::nullopt);
    done += bytes;
  }
}

void Window::reply(int pe, Bytes data) const {
  stream_.send_active(pe, {comm_->context, comm_->rank, 0},
                      {bytes_of(RmaHeader{RmaHeader::Action::reply}), data}, Dispatch::now);
}

void Window::handle(const Header& header, Bytes body) {
  using Action = RmaHeader::Action;
  PacketReader reader(body);
  const auto rma = reader.take<RmaHeader>();
  WindowLocks& locks = *part_at(comm_->rank).locks;
  if (rma.action == Action::reply) {
    Outstanding& owed = outstanding_[header.envelope.source];
    PacketReader::require(
        !owed.replies.empty() && owed.replies.front().bytes == std::ssize(reader.rest()),
        "replies to no request");
    const Reply& awaited = owed.replies.front();
    awaited.dest.unpack(awaited.skip, awaited.bytes, reader.rest().data());
    owed.replies.pop_front();
    ++owed.replied;
  } else if (rma.action == Action::lock) {
    waiters_.push_back({header.pe, rma.mode, locks.request(rma.mode)});
    grant_locks();
    if (!waiters_.empty() && !std::exchange(is_retrying_, true)) stream_.retry_later(*this);
  } else if (rma.action == Action::try_lock) {
    reply(header.pe, bytes_of(char{locks.try_shared()}));
  } else if (rma.action == Action::unlock || rma.action == Action::flush) {
    // The origin may next tell a third rank, which reads this memory by load.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (rma.action == Action::unlock) locks.release(rma.mode);
    reply(header.pe, {});
    grant_locks();
  } else {
    carry_out(header, rma, reader);
  }
}

void Window::grant_locks() {
  const WindowLocks& locks = *part_at(comm_->rank).locks;
  while (!waiters_.empty() && locks.is_granted(waiters_.front().ticket, waiters_.front().mode)) {
    reply(waiters_.front().pe, {});
    waiters_.pop_front();
  }
}

/// The node's ranks release the lock with no message.
bool Window::retry() {
  grant_locks();
  is_retrying_ = !waiters_.empty();
  return !is_retrying_;
}

void Window::require_exposed(const Run& run, int origin) const {
  const Part& own = parts_[static_cast<std::size_t>(comm_->rank)];
  const auto is_exposed = [&](Count block) {
    const std::byte* first =
        at_offset(nullptr, wrapping_add(run.offset, product(block, run.stride)));
    const auto bytes = static_cast<std::size_t>(run.block_bytes);
    return Span{own.mapped, static_cast<std::size_t>(own.bytes)}.contains(first, bytes) ||
           covers(attached_, first, bytes);
  };
  for (Count block = 0; block < run.blocks; ++block) {
    if (is_exposed(block)) continue;
    fatal("window",
          "rank %d has accessed %#lx, which is not in this rank's part of the window.\nAttach the "
          "memory first.",
          origin, run.offset + block * run.stride);
  }
}

void Window::carry_out(const Header& header, const RmaHeader& rma, PacketReader& reader) {
  using Action = RmaHeader::Action;
  std::vector<Run> runs(rma.runs);
  Count bytes = 0;
  for (Run& run : runs) {
    run = reader.take<Run>();
    PacketReader::require(run.blocks > 0 && run.blocks <= kMostBytes && run.block_bytes > 0 &&
                              run.block_bytes <= kMostBytes &&
                              (bytes += run.blocks * run.block_bytes) <= kMostBytes,
                          "has an impossible length");
    require_exposed(run, header.envelope.source);
  }
  const auto length = static_cast<std::size_t>(bytes);
  const auto store = [&](const std::byte* packed) {
    for (const Run& run : runs) packed = scatter_run(run, packed);
  };
  if (rma.action == Action::put) return store(reader.take(length).data());

  std::optional<Accumulating> alone;
  if (rma.action != Action::get) alone.emplace(*part_at(comm_->rank).locks);
  Stage current;
  for (std::byte* next = current.data(); const Run& run : runs) next = gather_run(run, next);

  const auto op = from_int<MPI_Op>(rma.op);
  if (rma.action == Action::compare_and_swap) {
    const Bytes replacement = reader.take(length);
    if (std::ranges::equal(reader.take(length), Bytes(current.data(), length)))
      store(replacement.data());
  } else if (rma.action != Action::get && op != MPI_NO_OP) {
    const auto* type = handles<Datatype>.find(rma.type);
    PacketReader::require(type && (*type)->scalar, "has an unknown datatype");
    Stage operand;  // For its alignment.
    Stage result;
    std::ranges::copy(reader.take(length), operand.data());
    std::copy_n(current.data(), length, result.data());
    accumulate_packed(op, **type, result.data(), operand.data(), bytes);
    store(result.data());
  }
  // Last, because the origin takes the reply to mean that the operation is complete.
  if (rma.action != Action::accumulate) reply(header.pe, {current.data(), length});
}

/// Waits for what one rank owes, or all do.
void Window::settle(std::optional<int> rank, Completion completion) {
  if (maps_all_) return;
  std::vector<std::pair<const Outstanding*, std::uint64_t>> awaited;
  {
    const std::lock_guard lock(stream_);
    const auto ask = [&](int target, const Outstanding& owed) {
      if (owed.has_unflushed && completion == Completion::remote)
        send(target, {RmaHeader::Action::flush}, {}, Reply{});
      if (!owed.replies.empty()) awaited.emplace_back(&owed, owed.asked());
    };
    if (rank) {
      ask(*rank, outstanding_[*rank]);
    } else {
      // A lock that is not granted yet is another thread's, and may be waiting for this one's.
      for (const auto& [target, owed] : outstanding_) {
        if (!owed.ends_with_lock) ask(target, owed);
      }
    }
  }
  if (rank ? part_at(*rank).exposed.has_value() : channel_ != nullptr) {
    rank ? channel_->flush(members()[*rank], completion) : channel_->flush(completion);
  }
  look(Patience::wait, [&] {
    const std::lock_guard lock(stream_);
    while (!awaited.empty() && awaited.back().first->replied >= awaited.back().second) {
      awaited.pop_back();
    }
    return awaited.empty();
  });
}

/// Only the calls that ask about the request test its condition, and only until it holds.
MPI_Request Window::request_for(std::function<bool()> is_complete) {
  if (!watch_) return start_condition(stream_, std::move(is_complete));
  return start_condition(
      stream_, [is_complete = std::move(is_complete), complete = WindowWatch::take_completion()] {
        return is_complete() && (complete(), true);
      });
}

MPI_Request Window::request_done() {
  return watch_ ? request_for([] { return true; }) : finished_request();
}

MPI_Request Window::request_so_far(int rank) {
  if (rank == MPI_PROC_NULL || part_of(rank).is_mapped) {
    farside_complete_loads();  // As in a local flush.
    return request_done();
  }
  const int pe = members()[rank];
  const Ticket ticket = part_at(rank).exposed ? channel_->start_flush(pe, Completion::local) : 0;
  std::unique_lock lock(stream_);
  const std::uint64_t asked = outstanding_[rank].asked();
  lock.unlock();
  return request_for([weak = weak_from_this(), rank, pe, ticket, asked] {
    const std::shared_ptr<Window> window = weak.lock();
    if (!window) return true;
    const std::lock_guard its_lock(window->stream_);
    return window->outstanding_[rank].replied >= asked &&
           (ticket == 0 || window->channel_->is_complete(pe, ticket));
  });
}

}  // namespace farside::mpi
