#include "mpi_compat/rma/window_watch.hpp"

#include <string_view>
#include <utility>

#include "base/diagnostics.hpp"
#include "mpi_compat/datatype/ranges.hpp"

namespace farside::mpi {
namespace {

using races::Event;
using races::Kind;
using races::Range;
using races::Use;

struct Started {
  races::BatchNumber batch = 0;
  int pe = 0;
  Range fetched;
};
constinit thread_local Started latest_request;

/// MPI_Rput and its like.
bool has_request() { return std::string_view(activity.routine).starts_with("MPI_R"); }

void remember(const Started& started) {
  if (has_request()) latest_request = started;
}

Use::Number number_of_type(const Datatype& basic) {
  switch (basic.scalar->kind) {
    case Scalar::Kind::signed_integer: return Use::Number::signed_integer;
    case Scalar::Kind::unsigned_integer: return Use::Number::unsigned_integer;
    case Scalar::Kind::real: return Use::Number::real;
    default: return Use::Number::other;
  }
}

/// Queue locks mix compare-and-swap with other operations, and every library lets them.
Use atomic_use(MPI_Op op, const Datatype& basic) {
  static_assert(Use::kAnyOperation == 0);
  return {.mode = op == MPI_NO_OP ? Use::Mode::atomic_read : Use::Mode::atomic_update,
          .number = number_of_type(basic),
          // The members of a pair lie apart, and so in no one place of an element.
          .bytes = static_cast<std::uint8_t>(basic.is_dense ? basic.size : 0),
          .operation = static_cast<std::uint8_t>(number_of(op) - number_of(MPI_OP_NULL))};
}

Range hull_of(races::Ranges ranges) {
  std::uintptr_t first = UINTPTR_MAX;
  std::uintptr_t end = 0;
  ranges([&](Range range) {
    first = std::min(first, range.first);
    end = std::max(end, range.first + range.bytes);
  });
  return first < end ? Range{first, end - first} : Range{};
}

}  // namespace

void WindowWatch::add_part(int rank, Range memory) const {
  Event event(activity.routine);
  event.name(comm_.members[rank], memory, "window");
  if (rank != comm_.rank) return;
  event.share(memory);
  if (allows_races_ && !event.allow(comm_.members[rank], memory)) {
    fatal(activity.routine,
          "races are allowed on %zu ranges already, which is the limit.\nUse fewer such windows.",
          races::kMostAllowedRanges);
  }
}

void WindowWatch::remove_part(int rank, Range memory) const {
  Event event(activity.routine);
  event.unname(comm_.members[rank], memory);
  if (rank == comm_.rank && allows_races_) event.disallow(memory);
}

void WindowWatch::map(int rank, Range memory, const void* mapped) const {
  Event(activity.routine).map(comm_.members[rank], memory, mapped);
}

void WindowWatch::unmap(const void* mapped) const { Event(activity.routine).unmap(mapped); }

void WindowWatch::put(const Data& origin, const Remote& target) {
  Event event(activity.routine);
  remember({event.start(operations_, comm_.members[target.rank],
                        has_request() ? Kind::request : Kind::update, target.is_passive),
            0,
            {}});
  event.buffer(ranges_of(origin), races::kRead);
  event.target(ranges_of(target.data, origin.bytes(), target.shift), races::kWrite);
}

void WindowWatch::get(const Data& origin, const Remote& target) {
  Event event(activity.routine);
  remember({event.start(operations_, comm_.members[target.rank],
                        has_request() ? Kind::lone_read : Kind::read),
            0,
            {}});
  event.target(ranges_of(target.data, target.data.bytes(), target.shift), races::kRead);
  event.buffer(ranges_of(origin, target.data.bytes()), races::kWrite);
}

void WindowWatch::accumulate(std::initializer_list<Data> operands, const Data* result,
                             const Remote& target, MPI_Op op, const Datatype& basic) {
  const int pe = comm_.members[target.rank];
  const auto elements =
      ranges_of(target.data, (result ? target.data : *operands.begin()).bytes(), target.shift);
  const Kind kind = result ? Kind::fetch : has_request() ? Kind::request : Kind::update;
  const Range fetched = result ? hull_of(elements) : Range{};
  Event event(activity.routine);
  remember({event.start(operations_, pe, kind, target.is_passive && op != MPI_NO_OP), pe, fetched});
  for (const Data& operand : operands) event.buffer(ranges_of(operand), races::kRead);
  event.target(elements, atomic_use(op, basic));
  if (!result) return;
  event.buffer(ranges_of(*result, target.data.bytes()), races::kWrite);
  event.fetches(fetched);
}

std::function<void()> WindowWatch::take_completion() {
  return [started = std::exchange(latest_request, {})] {
    if (!races::is_on()) return;
    Event event(activity.routine);
    event.free_buffers(started.batch);
    event.observe(started.pe, started.fetched);
  };
}

void WindowWatch::flush(std::optional<int> rank, Completion completion) {
  const auto pe = rank ? std::optional(comm_.members[*rank]) : std::nullopt;
  Event event(activity.routine);
  completion == Completion::remote ? event.complete(operations_, pe)
                                   : event.free_buffers(operations_, pe);
}

races::Key WindowWatch::key_of_lock(int rank) const { return hash_of(~comm_.context, rank); }

void WindowWatch::lock(int rank, races::Sharing sharing) const {
  Event(activity.routine).lock(key_of_lock(rank), sharing);
}

void WindowWatch::unlock(int rank) const { Event(activity.routine).unlock(key_of_lock(rank)); }

races::Key WindowWatch::key_of_post(int target, int origin) const {
  return hash_of(key_of_lock(target), origin);
}

/// An access epoch ends like a fence and a flag. The flag has an address that no memory has.
Range WindowWatch::completion_flag(int origin) const {
  return {hash_of(comm_.context, origin) >> 2 | std::uintptr_t{1} << 62, 1};
}

void WindowWatch::post(std::vector<int> origins) {
  origins_ = std::move(origins);
  Event event(activity.routine);
  for (const int origin : origins_) event.release(key_of_post(comm_.rank, origin));
}

void WindowWatch::start(const std::vector<int>& targets) const {
  Event event(activity.routine);
  for (const int target : targets) event.acquire(key_of_post(target, comm_.rank));
}

void WindowWatch::complete(const std::vector<int>& targets) {
  Event event(activity.routine);
  event.free_buffers(operations_);
  event.fence(operations_);
  for (const int target : targets) {
    event.start(operations_, comm_.members[target], Kind::update, false);
    event.target(completion_flag(comm_.rank), {Use::Mode::atomic_update});
  }
}

void WindowWatch::end_exposure() const {
  Event event(activity.routine);
  for (const int origin : origins_)
    event.observe(comm_.members[comm_.rank], completion_flag(origin));
}

}  // namespace farside::mpi
