#include "shmem/collective_call.hpp"

#include <algorithm>
#include <cstdint>

#include "base/diagnostics.hpp"

namespace farside::shmem {
namespace {

/// Other libraries need it, and hang or go wrong without. Fortran's is an array of integers.
void require_initialized(Routine routine, const void* p_sync) {
  constexpr std::size_t kBytes = SHMEM_SYNC_SIZE * sizeof(int);
  static_assert(SHMEM_SYNC_VALUE == 0);
  require_symmetric(routine, "pSync", p_sync, kBytes, Access::write);
  const auto* first = static_cast<const char*>(p_sync);
  if (std::count(first, first + kBytes, 0) == kBytes) return;
  fatal(routine,
        "pSync %p has not been initialised.\n"
        "Set all its elements to SHMEM_SYNC_VALUE on all PEs, and then call shmem_barrier_all.",
        p_sync);
}

Group& active_set(Routine routine, int start, int log_stride, int size, const void* p_sync) {
  Library& state = library(routine);
  const int pes = state.job().size();
  if (size == 1 && log_stride > 0) log_stride = 0;
  if (start < 0 || size < 1 || log_stride < 0 || log_stride > 30 ||
      start + (std::int64_t{size - 1} << log_stride) >= pes) {
    fatal(routine,
          "PE_start %d, logPE_stride %d and PE_size %d are out of range: the job has %d PEs.\n"
          "Keep PE_start + (PE_size - 1) * 2^logPE_stride below %d, with PE_size at least 1.",
          start, log_stride, size, pes, pes);
  }
  const int stride = 1 << log_stride;
  const int distance = state.job().pe() - start;
  if (distance < 0 || (distance & (stride - 1)) != 0 || distance >> log_stride >= size) {
    fatal(routine,
          "this PE is not in the active set of PE_start %d, logPE_stride %d and PE_size %d.\n"
          "Call the routine only on the set's members.",
          start, log_stride, size);
  }
  if (state.job().checks_fully()) require_initialized(routine, p_sync);
  const Object object =
      require_symmetric(routine, "pSync", p_sync, 1, Access::write, PeList(start, stride, size));
  return state.active_sets().group(start, stride, size, object.name());
}

/// The bytes from the first of `count` elements to the end of the last.
std::size_t extent(std::size_t element_bytes, std::size_t count, std::size_t stride) {
  if (count == 0) return 0;
  return bytes_of(std::min(bytes_of(count - 1, stride), SIZE_MAX - 1) + 1, element_bytes);
}

}  // namespace

CollectiveCall::CollectiveCall(Routine routine, int start, int log_stride, int size,
                               const void* p_sync) noexcept
    : routine_(routine), group_(active_set(routine, start, log_stride, size, p_sync)) {}

void CollectiveCall::require_dest(void* dest, std::size_t bytes) const {
  const Job& job = require_local(routine_, "dest", dest, bytes, Access::write);
  if (bytes > 0) require_common(job, routine_, "dest", dest, group_.pes());
}

void CollectiveCall::require_source(const void* source, std::size_t bytes) const {
  const Job& job = require_local(routine_, "source", source, bytes, Access::read);
  if (bytes > 0) require_common(job, routine_, "source", source, group_.pes());
}

void CollectiveCall::require_apart(const void* dest, std::size_t dest_bytes, const void* source,
                                   std::size_t source_bytes, InPlace in_place) const {
  if (!checks_fully() || (dest == source && in_place == InPlace::allowed)) return;
  require_no_overlap(routine_, dest, dest_bytes, source, source_bytes);
}

void CollectiveCall::require_operands(void* dest, const void* source, std::size_t bytes) const {
  require_dest(dest, bytes);
  require_source(source, bytes);
  require_apart(dest, bytes, source, bytes, InPlace::allowed);
}

template <class Write, class... Arguments>
[[gnu::always_inline]] inline int CollectiveCall::perform(Call call, Flow flow, Operands operands,
                                                          Write write,
                                                          const Arguments&... arguments) const {
  if (request_) [[unlikely]] {
    return start(call.copy(), flow, operands,
                 [=, this](Schedule& schedule) { (group_.*write)(schedule, arguments...); });
  }
  note_read(operands.source, operands.source_bytes);
  meet(call, flow)->run(write, arguments...);
  if (call.reach == Call::Reach::one_way) group_.learn_of_board();
  return note_written(operands.dest, operands.dest_bytes);
}

int CollectiveCall::start(Call call, Flow flow, Operands operands,
                          FunctionRef<void(Schedule&)> write) const noexcept {
  *request_ = current_library->requests().start(group_, as_nonblocking(as_checked(call)), flow,
                                                operands, write);
  return 0;
}

int CollectiveCall::start_sync() const noexcept {
  return start(call_of(Kind::sync, routine_), {}, {},
               [this](Schedule& schedule) { group_.barrier(schedule); });
}

int CollectiveCall::barrier() const noexcept {
  shmem::barrier(routine_, group_);
  return 0;
}

int CollectiveCall::broadcast(void* dest, const void* source, std::size_t bytes, int root,
                              RootDest root_dest) const noexcept {
  require_rank(routine_, "PE_root", root, group_.size());
  const bool is_root = group_.rank() == root;
  if (is_root) require_source(source, bytes);
  if (is_root && root_dest == RootDest::untouched) {
    dest = const_cast<void*>(source);
  } else {
    require_dest(dest, bytes);
  }
  if (is_root) require_apart(dest, bytes, source, bytes, InPlace::allowed);
  return perform(call_of(Kind::broadcast, routine_, " with %tu bytes and PE_root %td", bytes, root),
                 {Flow::Way::from_root, root},
                 {source, is_root ? bytes : 0, dest, is_root && dest == source ? 0 : bytes},
                 &Group::broadcast, dest, source, bytes, root);
}

int CollectiveCall::collect(void* dest, const void* source, std::size_t bytes) const noexcept {
  require_source(source, bytes);
  note_read(source, bytes);
  // The total is known only when all have met, so pass on how much would be safe.
  const std::size_t room = room_at(library(routine_), dest);
  const std::size_t total =
      meet(call_of(Kind::collect, routine_))->collect(dest, room, source, bytes);
  require_dest(dest, total);
  require_apart(dest, total, source, bytes, InPlace::refused);
  return note_written(dest, total);
}

int CollectiveCall::fcollect(void* dest, const void* source, std::size_t bytes) const noexcept {
  require_dest(dest, from_each(bytes));
  require_source(source, bytes);
  require_apart(dest, from_each(bytes), source, bytes, InPlace::refused);
  const Call call = call_of(Kind::fcollect, routine_, " with %tu bytes", bytes);
  if (bytes == 0) return perform(call, {}, {}, &Group::barrier);
  return perform(call, {}, {source, bytes, dest, from_each(bytes)}, &Group::all_gather, dest,
                 source, Parts(bytes));
}

int CollectiveCall::alltoall(void* dest, const void* source, std::size_t element_bytes,
                             std::size_t count, std::ptrdiff_t dest_stride,
                             std::ptrdiff_t source_stride) const noexcept {
  const Call call = call_of(Kind::alltoall, routine_, " with nelems %tu, dst %td and sst %td",
                            count, dest_stride, source_stride);
  if (count == 0) return perform(call, {}, {}, &Group::barrier);
  if (dest_stride < 1 || source_stride < 1) {
    fatal(routine_, "dst %td and sst %td are not both positive.\nUse strides of 1 or more.",
          dest_stride, source_stride);
  }
  const Exchange exchange{element_bytes, count, static_cast<std::size_t>(dest_stride),
                          static_cast<std::size_t>(source_stride)};
  require_dest(dest, extent(element_bytes, from_each(count), exchange.dest_stride));
  require_source(source, extent(element_bytes, from_each(count), exchange.source_stride));
  // Strided arrays may interleave, and share no element.
  const std::size_t solid =
      dest_stride == 1 && source_stride == 1 ? from_each(exchange.bytes()) : element_bytes;
  require_apart(dest, solid, source, solid, InPlace::refused);
  return perform(call, {}, {source, solid, dest, solid}, &Group::all_to_all, dest, source,
                 exchange);
}

int CollectiveCall::reduce(void* dest, const void* source, std::size_t count, ReduceOp op,
                           Element element) const noexcept {
  const Reducer reducer = find_reducer(op, element);
  const std::size_t bytes = bytes_of(count, reducer.element_bytes);
  require_operands(dest, source, bytes);
  const Call call = call_of(Kind::reduce, routine_, " with nreduce %tu", count);
  if (count == 0) return perform(call, {}, {}, &Group::barrier);
  return perform(call, {}, {source, bytes, dest, bytes}, &Group::reduce, dest, source, bytes,
                 reducer, kAllRanks);
}

void CollectiveCall::to_all(void* dest, const void* source, int count, ReduceOp op,
                            Element element) const noexcept {
  if (count < 0) fatal(routine_, "nreduce %d is negative.\nGive the number of elements.", count);
  reduce(dest, source, static_cast<std::size_t>(count), op, element);
}

int CollectiveCall::scan(void* dest, const void* source, std::size_t count, Scan kind,
                         Element element) const noexcept {
  const Reducer reducer = find_reducer(ReduceOp::sum, element);
  const std::size_t bytes = bytes_of(count, reducer.element_bytes);
  require_operands(dest, source, bytes);
  return perform(call_of(Kind::scan, routine_, " with nelems %tu", count), {Flow::Way::upwards},
                 {source, bytes, dest, bytes}, &Group::scan, dest, source, bytes, reducer, kind);
}

}  // namespace farside::shmem
