#include "shmem/rma.hpp"

#include <algorithm>

#include "base/diagnostics.hpp"
#include "shmem/atomics.hpp"
#include "shmem/race_events.hpp"

namespace farside::shmem {
namespace {

Strided in_bytes(const Blocks& blocks) {
  // A product that wraps here is refused by `resolve_blocks`, or belongs to the local buffer.
  const auto scaled = [&](std::ptrdiff_t stride) {
    return static_cast<std::ptrdiff_t>(static_cast<std::size_t>(stride) * blocks.element_bytes);
  };
  return {bytes_of(blocks.block_elements, blocks.element_bytes), blocks.count,
          scaled(blocks.dest_stride), scaled(blocks.source_stride)};
}

/// Checks all that the blocks span. Old codes use strides that are zero or negative.
Target resolve_blocks(Routine routine, shmem_ctx_t ctx, const char* argument, const void* first,
                      const Blocks& blocks, std::ptrdiff_t stride, int pe, Access access) {
  const auto distance = static_cast<std::size_t>(stride);
  const std::size_t reach =
      bytes_of(bytes_of(stride < 0 ? -distance : distance, blocks.count - 1), blocks.element_bytes);
  const std::size_t block = bytes_of(blocks.block_elements, blocks.element_bytes);
  const std::size_t back = stride < 0 ? reach : 0;
  const auto* lowest =
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(first) - back);

  const std::size_t bytes = reach + std::min(block, SIZE_MAX - reach);
  return resolve(routine, ctx, argument, lowest, bytes, pe, access) + back;
}

/// A call that moves nothing may have any addresses.
bool is_empty(Routine routine, std::size_t amount) {
  library(routine);
  return amount == 0;
}

/// Loops over all PEs often copy an array to itself, which does no harm.
void check_overlap(Routine routine, const Target& target, const void* dest, const void* source,
                   std::size_t bytes) {
  if (target.job.checks_fully() && target.pe == target.job.pe() && dest != source) {
    require_no_overlap(routine, dest, bytes, source, bytes);
  }
}

/// The data and the signal are one operation to the race detector. An answer to the signal shows
/// that the source is free, so the put is not among the pending ones.
[[gnu::cold]] void put_with_checked_signal(void* dest, const void* source, std::size_t bytes,
                                           Signal signal, int pe, shmem_ctx_t ctx, Routine routine,
                                           Buffer buffer) {
  constexpr std::size_t kBytes = sizeof signal.value;
  const Target word = resolve(routine, ctx, "sig_addr", signal.address, kBytes, pe, Access::write);
  require_aligned(routine, "sig_addr", signal.address, kBytes);
  const Target target =
      bytes > 0 ? resolve(routine, ctx, "dest", dest, bytes, pe, Access::write) : word;
  check_overlap(routine, target, dest, source, bytes);
  const SignalUpdate update{word, signal.op == SHMEM_SIGNAL_ADD ? AtomicOp::add : AtomicOp::set};
  if (races::is_on()) note_put(routine, {target, source, {bytes, 1, 0, 0}, buffer}, &update);
  if (bytes > 0) target.put(source, bytes, Buffer::on_return);
  if (word.context.channel) word.context.channel->fence(word.pe);
  word.atomic({update.op, kBytes, signal.value, 0}, nullptr, Buffer::on_return);
}

/// The channel takes both at once, and so can send them together.
void put_with_remote_signal(void* dest, const void* source, std::size_t bytes, Signal signal,
                            int pe, shmem_ctx_t ctx, Routine routine, Buffer buffer) {
  constexpr std::size_t kBytes = sizeof signal.value;
  const Target target = resolve(routine, ctx, "dest", dest, bytes, pe, Access::write);
  const Target word = resolve(routine, ctx, "sig_addr", signal.address, kBytes, pe, Access::write);
  require_aligned(routine, "sig_addr", signal.address, kBytes);
  const AtomicOp op = signal.op == SHMEM_SIGNAL_ADD ? AtomicOp::add : AtomicOp::set;
  target.put_with_signal(source, bytes, buffer, word, {op, kBytes, signal.value, 0});
}

[[gnu::noinline]] void resolve_and_get(void* dest, const void* source, std::size_t bytes, int pe,
                                       shmem_ctx_t ctx, Routine routine, Buffer buffer) noexcept {
  if (is_empty(routine, bytes)) return;
  const Target target = resolve(routine, ctx, "source", source, bytes, pe, Access::read);
  check_overlap(routine, target, dest, source, bytes);
  target.get(dest, bytes, buffer);
  if (races::is_on()) note_get(routine, {target, dest, {bytes, 1, 0, 0}, buffer});
}

}  // namespace

void resolve_and_put(void* dest, const void* source, std::size_t bytes, int pe, shmem_ctx_t ctx,
                     Routine routine, Buffer buffer) noexcept {
  if (is_empty(routine, bytes)) return;
  const Target target = resolve(routine, ctx, "dest", dest, bytes, pe, Access::write);
  check_overlap(routine, target, dest, source, bytes);
  if (ContextWatch* watch = target.context.watch.get()) [[unlikely]] {
    if (races::is_on()) note_put(routine, {target, source, {bytes, 1, 0, 0}, buffer});
    if (buffer == Buffer::after_flush) watch->puts.add(routine, source, bytes, target.pe);
  }
  target.put(source, bytes, buffer);
}

void put_slowly(void* dest, const void* source, std::size_t bytes, int pe, shmem_ctx_t ctx,
                Routine routine, Buffer buffer) noexcept {
  if (std::byte* mapped = find_in_team_block(dest, job_pe(ctx, pe), bytes)) {
    return copy_bytes(mapped, source, bytes);
  }
  resolve_and_put(dest, source, bytes, pe, ctx, routine, buffer);
}

void get_slowly(void* dest, const void* source, std::size_t bytes, int pe, shmem_ctx_t ctx,
                Routine routine, Buffer buffer) noexcept {
  if (const std::byte* mapped = find_in_team_block(source, job_pe(ctx, pe), bytes)) {
    copy_bytes(dest, mapped, bytes);
    return farside_complete_loads();
  }
  resolve_and_get(dest, source, bytes, pe, ctx, routine, buffer);
}

void put_strided(void* dest, const void* source, const Blocks& blocks, int pe, shmem_ctx_t ctx,
                 Routine routine) noexcept {
  if (is_empty(routine, std::min(blocks.count, blocks.block_elements))) return;
  const Target target =
      resolve_blocks(routine, ctx, "dest", dest, blocks, blocks.dest_stride, pe, Access::write);
  if (races::is_on()) note_put(routine, {target, source, in_bytes(blocks), Buffer::on_return});
  target.put_strided(source, in_bytes(blocks));
}

void get_strided(void* dest, const void* source, const Blocks& blocks, int pe, shmem_ctx_t ctx,
                 Routine routine) noexcept {
  if (is_empty(routine, std::min(blocks.count, blocks.block_elements))) return;
  const Target target = resolve_blocks(routine, ctx, "source", source, blocks, blocks.source_stride,
                                       pe, Access::read);
  target.get_strided(dest, in_bytes(blocks));
  if (races::is_on()) note_get(routine, {target, dest, in_bytes(blocks), Buffer::on_return});
}

void put_with_signal(void* dest, const void* source, std::size_t bytes, Signal signal, int pe,
                     shmem_ctx_t ctx, Routine routine, Buffer buffer) noexcept {
  if (signal.op != SHMEM_SIGNAL_SET && signal.op != SHMEM_SIGNAL_ADD) {
    fatal(routine, "sig_op %d is no signal operator.\nUse SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD.",
          signal.op);
  }
  const int peer = job_pe(ctx, pe);
  if (std::byte* mapped = direct_map.find(dest, peer, bytes)) {
    copy_bytes(mapped, source, bytes);  // The atomic's release orders the signal after it.
  } else if (library(routine).job().checks_fully()) {
    return put_with_checked_signal(dest, source, bytes, signal, pe, ctx, routine, buffer);
  } else if (const Job& job = current_library->job();
             bytes > 0 && peer >= 0 && peer < job.size() && !job.node().contains(peer)) {
    return put_with_remote_signal(dest, source, bytes, signal, pe, ctx, routine, buffer);
  } else if (bytes > 0) {
    put_slowly(dest, source, bytes, pe, ctx, routine, buffer);
    if (Channel* channel = library(routine).context(routine, ctx).channel.get()) {
      channel->fence(peer);
    }
  }
  const Caller caller{routine, "sig_addr"};
  if (signal.op == SHMEM_SIGNAL_ADD) {
    return update<AtomicOp::add>(signal.address, signal.value, pe, ctx, caller);
  }
  constexpr std::size_t kBytes = sizeof signal.value;
  if (direct_map.is_open(FARSIDE_DIRECT_ATOMIC8) && direct_map.find(signal.address, peer, kBytes))
      [[likely]] {
    return update<AtomicOp::set>(signal.address, signal.value, pe, ctx, caller);
  }
  // An adapter's atomic set is a loop of round trips, and a processor's holds up the RDMA after the
  // next fence. A signal need only be atomic with updates by the same operator and with reads, as
  // the write of an aligned word is.
  const Target target =
      resolve(routine, ctx, "sig_addr", signal.address, kBytes, pe, Access::write);
  require_aligned(routine, "sig_addr", signal.address, kBytes);
  if (std::byte* mapped = target.mapped()) {
    apply<AtomicOp::set, std::uint64_t>(mapped, signal.value, 0);
    return;
  }
  target.put(&signal.value, kBytes, Buffer::on_return);
}

}  // namespace farside::shmem
