// Orders to ranks whose memory this one cannot map, at both ends. A rank answers another's orders
// in sequence.
#include "base/diagnostics.hpp"
#include "mpi_compat/completion.hpp"
#include "mpi_compat/plan.hpp"
#include "mpi_compat/window.hpp"

namespace farside::mpi {
namespace {

using net::PacketReader;

constexpr Count kMostBytes = Postbox::kCommonBytes - sizeof(Letter) - 16;
constexpr std::size_t kMostAwaited = 64;

struct alignas(16) Stage : std::array<std::byte, kMostBytes> {};

/// `spans` are in order of their bases. A range may run from one on into the next.
bool covers(const std::vector<Span>& spans, const std::byte* first, std::size_t bytes) {
  for (;;) {
    const auto after = std::ranges::upper_bound(spans, first, {}, &Span::base);
    const auto holder = std::find_if(std::make_reverse_iterator(after), spans.rend(),
                                     [&](Span span) { return span.contains(first); });
    if (holder == spans.rend()) return false;
    if (holder->contains(first, bytes)) return true;
    bytes -= static_cast<std::size_t>(holder->end() - first);
    first = holder->end();
  }
}

}  // namespace

void Window::await_room(std::unique_lock<std::mutex>& lock, int rank) {
  for (Backoff backoff(engine().job());
       engine().has_backlog(members()[rank]) || orders_[rank].awaited.size() >= kMostAwaited;) {
    lock.unlock();
    backoff.pause();
    lock.lock();
  }
}

void Window::send_order(int rank, const Order& order, std::initializer_list<Bytes> rest,
                        std::optional<Awaited> awaited) {
  const auto part = [&](std::size_t index) {
    return index < rest.size() ? rest.begin()[index] : Bytes();
  };
  Orders& orders = orders_[rank];
  orders.has_unconfirmed = !awaited;
  orders.ends_with_lock = order.action == Order::Action::lock;
  if (awaited) orders.awaited.push_back(std::move(*awaited));
  engine().send_letter(members()[rank], Letter::Kind::window, {comm_->context, comm_->rank, 0},
                       {net::bytes_of(order), part(0), part(1), part(2)});
}

/// Each order takes as many whole elements as fit a letter, along with their runs.
void Window::send_orders(Order order, const Access& access, const Data* operand, const Data* result,
                         Count element_bytes) {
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
    order.runs = static_cast<std::uint16_t>(runs.size());
    std::unique_lock lock(engine().mutex);
    await_room(lock, access.rank);
    send_order(access.rank, order,
               {std::as_bytes(std::span(runs)),
                {packed.data(), static_cast<std::size_t>(operand ? bytes : 0)}},
               result ? std::optional(Awaited{*result, done, bytes}) : std::nullopt);
    done += bytes;
  }
}

void Window::answer(const Letter& letter, Bytes data) const {
  engine().send_letter(letter.pe, Letter::Kind::window, {comm_->context, comm_->rank, 0},
                       {net::bytes_of(Order{Order::Action::answer}), data});
}

void Window::take(const Letter& letter, Bytes rest) {
  PacketReader reader(rest);
  const auto order = reader.take<Order>();
  WindowLocks& locks = *part_at(comm_->rank).locks;
  if (order.action == Order::Action::answer) {
    Orders& orders = orders_[letter.envelope.source];
    PacketReader::require(
        !orders.awaited.empty() && orders.awaited.front().bytes == std::ssize(reader.rest()),
        "answers no question");
    const Awaited& awaited = orders.awaited.front();
    awaited.dest.unpack(awaited.skip, awaited.bytes, reader.rest().data());
    orders.awaited.pop_front();
    ++orders.answered;
  } else if (order.action == Order::Action::lock) {
    grant_later(letter, order.mode);
  } else if (order.action == Order::Action::unlock || order.action == Order::Action::confirm) {
    // The origin may next tell a third rank, which reads this memory by load.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (order.action == Order::Action::unlock) locks.release(order.mode);
    answer(letter, {});
  } else {
    carry_out(letter, order, reader);
  }
}

void Window::grant_later(const Letter& letter, LockMode mode) {
  WindowLocks& locks = *part_at(comm_->rank).locks;
  auto plan = std::make_unique<Plan>();
  plan->then([this, &locks, letter, mode, ticket = locks.request(mode)] {
    if (!locks.is_granted(ticket, mode)) return false;
    answer(letter, {});
    return true;
  });
  engine().abandon(engine().start_task(std::move(plan), nullptr));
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

void Window::carry_out(const Letter& letter, const Order& order, PacketReader& reader) {
  using Action = Order::Action;
  std::vector<Run> runs(order.runs);
  Count bytes = 0;
  for (Run& run : runs) {
    run = reader.take<Run>();
    PacketReader::require(run.blocks > 0 && run.blocks <= kMostBytes && run.block_bytes > 0 &&
                              run.block_bytes <= kMostBytes &&
                              (bytes += run.blocks * run.block_bytes) <= kMostBytes,
                          "has an impossible length");
    require_exposed(run, letter.envelope.source);
  }
  const auto length = static_cast<std::size_t>(bytes);
  const auto store = [&](const std::byte* packed) {
    for (const Run& run : runs) packed = scatter_run(run, packed);
  };
  if (order.action == Action::put) return store(reader.take(length).data());

  std::optional<Accumulating> alone;
  if (order.action != Action::get) alone.emplace(*part_at(comm_->rank).locks);
  Stage current;
  for (std::byte* next = current.data(); const Run& run : runs) next = gather_run(run, next);

  const auto op = from_int<MPI_Op>(order.op);
  if (order.action == Action::compare_and_swap) {
    const Bytes replacement = reader.take(length);
    if (std::ranges::equal(reader.take(length), Bytes(current.data(), length)))
      store(replacement.data());
  } else if (order.action != Action::get && op != MPI_NO_OP) {
    const auto* type = handles<Datatype>.find(order.type);
    PacketReader::require(type && (*type)->scalar, "has an unknown datatype");
    Stage operand;  // For its alignment.
    Stage result;
    std::ranges::copy(reader.take(length), operand.data());
    std::copy_n(current.data(), length, result.data());
    accumulate_packed(op, **type, result.data(), operand.data(), bytes);
    store(result.data());
  }
  // Last, because the origin takes the answer to mean that the order is complete.
  if (order.action != Action::accumulate) answer(letter, {current.data(), length});
}

/// Waits for the answers that one rank owes, or all do.
void Window::settle(std::optional<int> rank, Completion completion) {
  if (maps_all_) return;
  std::vector<std::pair<const Orders*, std::uint64_t>> debts;
  {
    const std::lock_guard lock(engine().mutex);
    const auto ask = [&](int target, const Orders& orders) {
      if (orders.has_unconfirmed && completion == Completion::remote)
        send_order(target, {Order::Action::confirm}, {}, Awaited{});
      if (!orders.awaited.empty()) debts.emplace_back(&orders, orders.asked());
    };
    if (rank) {
      ask(*rank, orders_[*rank]);
    } else {
      // A lock that is not granted yet is another thread's, and may be waiting for this one's.
      for (const auto& [target, orders] : orders_) {
        if (!orders.ends_with_lock) ask(target, orders);
      }
    }
  }
  look(Patience::wait, [&] {
    const std::lock_guard lock(engine().mutex);
    while (!debts.empty() && debts.back().first->answered >= debts.back().second) debts.pop_back();
    return debts.empty();
  });
}

MPI_Request Window::answers_so_far(int rank) {
  if (rank == MPI_PROC_NULL || part_of(rank).is_mapped) return finished_request();
  auto plan = std::make_unique<Plan>();
  {
    const std::lock_guard lock(engine().mutex);
    plan->then([&orders = orders_[rank], asked = orders_[rank].asked()] {
      return orders.answered >= asked;
    });
  }
  return Plan::start(std::move(plan), nullptr);
}

}  // namespace farside::mpi
