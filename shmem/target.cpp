#include "shmem/target.hpp"

#include "base/diagnostics.hpp"

namespace farside::shmem {

void Target::put_strided(const void* source, const Strided& shape) const noexcept {
  if (mapped_) return copy_strided(mapped_, source, shape);
  if (PrivateParts* parts = private_parts()) {
    return parts->put(pe, object_.address.offset, source, shape);
  }
  context.channel->put_strided(pe, on_network(), source, shape);
}

void Target::get_strided(void* dest, const Strided& shape) const noexcept {
  if (mapped_) {
    copy_strided(dest, mapped_, shape);
  } else if (PrivateParts* parts = private_parts()) {
    parts->get(pe, dest, object_.address.offset, shape);
  } else {
    context.channel->get_strided(pe, dest, on_network(), shape);
  }
  farside_complete_loads();
}

void Target::atomic(const AtomicRequest& request, void* fetched, Buffer buffer) const noexcept {
  if (part_ && !mapped_ && watched_address().offset % request.width != 0) {
    fatal(activity.routine,
          "the word is misaligned on PE %d, where it is at %#zx, in %s.\n"
          "For atomics on %d bytes, register buffers that have that alignment on all members.",
          pe, std::size_t{watched_address().offset}, object_.region->describe().c_str(),
          request.width);
  }
  // An adapter's atomics are not atomic with a processor's, so it does all on what it can reach.
  const bool is_by_adapter =
      !direct_map.is_open(DirectMap::atomic_of(request.width)) &&
      (part_ ? part_->exposed.has_value() : object_.address.segment != Segment::constants);
  if (is_by_adapter || !(mapped_ || private_parts())) {
    return context.channel->atomic(pe, on_network(), request, fetched, buffer);
  }
  if (!mapped_) return private_parts()->atomic(pe, object_.address.offset, request, fetched);
  apply_atomic(request, mapped_, fetched);
}

Target resolve_with_checks(Routine routine, shmem_ctx_t ctx, const char* argument,
                           const void* address, std::size_t bytes, int pe, Access access) noexcept {
  Library& state = library(routine);
  Context& context = state.context(routine, ctx);
  require_rank(routine, "pe", pe, context.pes.size());
  if (context.watch) context.watch->require_owner(routine);
  const int peer = context.pes[pe];
  return {state.job(), context, peer,
          require_symmetric(routine, argument, address, bytes, access, PeList(peer, 1, 1))};
}

}  // namespace farside::shmem
