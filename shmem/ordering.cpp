#include "shmem/ordering.hpp"

#include <span>

#include "shmem/arguments.hpp"

namespace farside::shmem {

void quiet_some(Routine routine, shmem_ctx_t ctx, const int* target_pes,
                std::size_t npes) noexcept {
  Library& state = library(routine);
  if (ctx == SHMEM_CTX_INVALID || npes == 0) return;
  const Context& context = state.context(routine, ctx);
  farside_complete_stores();
  for (const int pe : std::span(target_pes, npes)) {
    require_rank(routine, "target_pes entry", pe, context.pes.size());
    if (context.channel) context.channel->flush(context.pes[pe]);
    if (context.watch) context.watch->complete(routine, context.pes[pe]);
  }
}

}  // namespace farside::shmem
