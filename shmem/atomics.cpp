#include "shmem/atomics.hpp"

#include <optional>
#include <string_view>

namespace farside::shmem {

void atomic_at(const Job& job, Context& context, int pe, SymmetricAddress word,
               const AtomicRequest& request, void* fetched, Buffer buffer) noexcept {
  const bool by_processor =
      word.segment == Segment::constants ||
      (direct_map.is_open(DirectMap::atomic_of(request.width)) && job.node().contains(pe));
  if (!by_processor) return context.channel->atomic(pe, word, request, fetched, buffer);
  const std::uint64_t before = apply_atomic(request, job.node().mapped(pe, word));
  if (fetched) store_fetched(fetched, before, request.width);
}

std::uint64_t note_polled(std::uint64_t value, Routine routine) noexcept {
  thread_local std::uint64_t previous = 0;
  if (value == previous) offer_processor(library(routine).job());
  return previous = value;
}

void atomic_slowly(const void* dest, const AtomicRequest& request, int pe, shmem_ctx_t ctx,
                   Caller caller, Operand operand, void* fetched, Buffer buffer) noexcept {
  const Access access = request.op == AtomicOp::fetch ? Access::read : Access::write;
  const Target target =
      resolve(caller.routine, ctx, caller.argument, dest, request.width, pe, access);
  require_aligned(caller.routine, caller.argument, dest, request.width);
  std::optional<NotedAtomic> noted;
  if (races::is_on()) {
    if (caller.argument == std::string_view("sig_addr")) operand = Operand::signal;
    noted.emplace(caller.routine, target, request, operand, fetched, buffer);
  }
  atomic_at(target.job, target.context, target.pe, target.address, request, fetched, buffer);
}

}  // namespace farside::shmem
