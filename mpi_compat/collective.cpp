#include "mpi_compat/collective.hpp"

#include "mpi_compat/completion.hpp"
#include "runtime/algorithms.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/message_post.hpp"

namespace farside::mpi {
namespace {

std::size_t unsigned_size(Count bytes) { return static_cast<std::size_t>(bytes); }

}  // namespace

Collectives& Collective::collectives() const {
  abandon_call_if_cut_off();
  return side().group().collectives();
}

void Collective::add_schedule(std::function<void(Schedule&)> write) {
  struct Running {
    Running(CommPointer its_comm, Comm& among)
        : comm(std::move(its_comm)),
          post(engine().job(), among.members, hash_of(~among.context, 3, among.next_collective())) {
    }

    CommPointer comm;
    MessagePost post;
    std::optional<Schedule> schedule;  ///< Running uses one up.
  };
  plan().then([running = std::make_shared<Running>(comm_, side()), write = std::move(write),
               rank = side().rank, size = side().size()] {
    std::optional<Schedule>& schedule = running->schedule;
    if (!schedule) write(schedule.emplace(rank, size));
    if (schedule->advance(running->post)) schedule.reset();
    return !schedule;
  });
}

const std::byte* Collective::packed(const Data& source) {
  std::byte* place = room_for(source);
  if (!source.is_contiguous()) then([=] { source.pack(place); });
  return place;
}

void Collective::barrier() {
  if (request_) return add_schedule(algorithms::barrier);
  if (is_cut_off()) return skip_barrier();
  side().group().collectives().sync();
}

void Collective::broadcast(std::byte* dest, const std::byte* source, Count bytes, int root) {
  if (bytes == 0) return;
  if (!request_) return collectives().broadcast(dest, source, unsigned_size(bytes), root);
  add_schedule([=](Schedule& schedule) {
    algorithms::broadcast(schedule, dest, source, unsigned_size(bytes), root);
  });
}

void Collective::reduce(std::byte* dest, const std::byte* source, Count bytes,
                        const Reduction& reduction) {
  if (bytes == 0) return;
  const std::size_t count = reduction.elements_in(bytes);
  if (!request_) return collectives().reduce(dest, source, count, reduction.reducer());
  add_schedule([=](Schedule& schedule) {
    algorithms::reduce(schedule, dest, source, count, reduction.reducer());
  });
}

void Collective::scan(std::byte* dest, const std::byte* source, Count bytes,
                      const Reduction& reduction, Scan kind) {
  if (bytes == 0) return;
  const std::size_t count = reduction.elements_in(bytes);
  if (!request_) return collectives().scan(dest, source, count, reduction.reducer(), kind);
  add_schedule([=](Schedule& schedule) {
    algorithms::scan(schedule, dest, source, count, reduction.reducer(), kind);
  });
}

void Collective::gather(std::byte* dest, const std::byte* source,
                        std::vector<std::size_t> offsets) {
  if (offsets.back() == 0) return;
  if (request_)
    return add_schedule(
        [=](Schedule& schedule) { algorithms::gather(schedule, dest, source, offsets); });
  const auto rank = static_cast<std::size_t>(side().rank);
  const std::size_t own = offsets[rank + 1] - offsets[rank];
  const auto differs = [&](std::size_t a, std::size_t b) { return b - a != own; };
  if (std::ranges::adjacent_find(offsets, differs) == offsets.end())
    return collectives().gather_equal(dest, source, own);
  collectives().gather(dest, offsets.back(), source, own);
}

void Collective::all_to_all(std::byte* dest, const std::byte* source, Count block_bytes) {
  if (block_bytes == 0) return;
  if (!request_) return collectives().all_to_all(dest, source, {1, unsigned_size(block_bytes)});
  add_schedule([=](Schedule& schedule) {
    algorithms::all_to_all(schedule, dest, source, unsigned_size(block_bytes));
  });
}

Plan& Collective::messages() {
  if (request_) return plan();
  if (!round_) round_ = std::make_unique<Plan>();
  return *round_;
}

/// A collective that has any message has one, or at least `await_messages`, on every member.
Envelope Collective::envelope_from(int source) {
  if (tag_ < 0) tag_ = static_cast<int>(comm_->next_collective() & INT_MAX);
  return {comm_->collective_context(), source, tag_};
}

void Collective::send(int rank, Data data) {
  messages().send(rank == MPI_PROC_NULL ? -1 : comm_->peers()[rank], envelope_from(comm_->rank),
                  std::move(data));
}

void Collective::receive(int rank, Data data) {
  messages().receive(envelope_from(rank), std::move(data));
}

void Collective::await_messages() {
  envelope_from(MPI_PROC_NULL);
  messages().await_messages();
  if (!request_) mpi::finish(Plan::start(std::move(round_), comm_), MPI_STATUS_IGNORE);
}

void Collective::launch() {
  plan();
  Engine& moves = engine();
  const std::lock_guard lock(moves.mutex);
  *request_ = handle_of(is_persistent_ ? moves.prepare_task(std::move(plan_), comm_)
                                       : moves.start_task(std::move(plan_), comm_));
}

int checked_root(const Comm& comm, int root) {
  if (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)) return root;
  return rank_below({root, "root"}, comm.peers().size(), MPI_ERR_ROOT);
}

}  // namespace farside::mpi
