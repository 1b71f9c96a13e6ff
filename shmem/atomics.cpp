#include "shmem/atomics.hpp"

#include <optional>
#include <string_view>

namespace farside::shmem {

std::uint64_t note_polled(std::uint64_t value, Routine routine) noexcept {
  thread_local std::uint64_t previous = 0;
  if (value == previous) offer_processor(library(routine).job());
  return previous = value;
}

void atomic_slowly(const void* dest, const AtomicRequest& request, int pe, shmem_ctx_t ctx,
                   Caller caller, Operand operand, void* fetched, Buffer buffer) noexcept {
  if (std::byte* mapped = find_in_team_block(dest, job_pe(ctx, pe), request.width);
      mapped && (Span{}.offset_of(dest) & (request.width - 1U)) == 0 && mapped != dest &&
      direct_map.is_open(DirectMap::atomic_of(request.width))) {
    return apply_atomic(request, mapped, fetched);
  }
  const Access access = request.op == AtomicOp::fetch ? Access::read : Access::write;
  const Target target =
      resolve(caller.routine, ctx, caller.argument, dest, request.width, pe, access);
  require_aligned(caller.routine, caller.argument, dest, request.width);
  std::optional<NotedAtomic> noted;
  if (races::is_on()) {
    if (caller.argument == std::string_view("sig_addr")) operand = Operand::signal;
    noted.emplace(caller.routine, target, request, operand, fetched, buffer);
  }
  target.atomic(request, fetched, buffer);
  // A PE that polls its own word may be keeping the update that it waits for from being served.
  if (request.op == AtomicOp::fetch && target.mapped() == dest && buffer == Buffer::on_return) {
    note_polled(apply_atomic(request, target.mapped()), caller.routine);
  }
}

}  // namespace farside::shmem
