#include "shmem/collective_call.hpp"

#include <algorithm>
#include <cstdint>

#include "base/diagnostics.hpp"

namespace farside::shmem {
namespace {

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
  return state.active_sets().group(start, stride, size,
                                   require_symmetric(routine, "pSync", p_sync, 1, Access::write));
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
  require_local(routine_, "dest", dest, bytes, Access::write);
}

void CollectiveCall::require_source(const void* source, std::size_t bytes) const {
  require_local(routine_, "source", source, bytes, Access::read);
}

int CollectiveCall::barrier() const noexcept {
  shmem::barrier(library(routine_), group_.collectives());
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
  collectives().broadcast(dest, source, bytes, root);
  return 0;
}

int CollectiveCall::collect(void* dest, const void* source, std::size_t bytes) const noexcept {
  require_source(source, bytes);
  // The total is known only when all have met, so pass on how much would be safe.
  const Mpool& pool = library(routine_).job().pool();
  std::size_t room = 0;
  for (const Span segment : {pool.heap(), pool.globals().variables()}) {
    if (segment.contains(dest)) room = segment.bytes - segment.offset_of(dest);
  }
  require_dest(dest, collectives().gather(dest, room, source, bytes));
  return 0;
}

int CollectiveCall::fcollect(void* dest, const void* source, std::size_t bytes) const noexcept {
  require_dest(dest, from_each(bytes));
  require_source(source, bytes);
  collectives().gather_equal(dest, source, bytes);
  return 0;
}

int CollectiveCall::alltoall(void* dest, const void* source, std::size_t element_bytes,
                             std::size_t count, std::ptrdiff_t dest_stride,
                             std::ptrdiff_t source_stride) const noexcept {
  if (count == 0) return sync();
  if (dest_stride < 1 || source_stride < 1) {
    fatal(routine_, "dst %td and sst %td are not both positive.\nUse strides of 1 or more.",
          dest_stride, source_stride);
  }
  const Exchange exchange{element_bytes, count, static_cast<std::size_t>(dest_stride),
                          static_cast<std::size_t>(source_stride)};
  require_dest(dest, extent(element_bytes, from_each(count), exchange.dest_stride));
  require_source(source, extent(element_bytes, from_each(count), exchange.source_stride));
  collectives().all_to_all(dest, source, exchange);
  return 0;
}

int CollectiveCall::reduce(void* dest, const void* source, std::size_t count, ReduceOp op,
                           Element element) const noexcept {
  const Reducer reducer = find_reducer(op, element);
  require_dest(dest, bytes_of(count, reducer.element_bytes));
  require_source(source, bytes_of(count, reducer.element_bytes));
  collectives().reduce(dest, source, count, reducer);
  return 0;
}

void CollectiveCall::to_all(void* dest, const void* source, int count, ReduceOp op,
                            Element element) const noexcept {
  if (count < 0) fatal(routine_, "nreduce %d is negative.\nGive the number of elements.", count);
  reduce(dest, source, static_cast<std::size_t>(count), op, element);
}

int CollectiveCall::scan(void* dest, const void* source, std::size_t count, Scan kind,
                         Element element) const noexcept {
  const Reducer reducer = find_reducer(ReduceOp::sum, element);
  require_dest(dest, bytes_of(count, reducer.element_bytes));
  require_source(source, bytes_of(count, reducer.element_bytes));
  collectives().scan(dest, source, count, reducer, kind);
  return 0;
}

}  // namespace farside::shmem
