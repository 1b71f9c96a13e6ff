#include "shmem/context_watch.hpp"

#include "base/diagnostics.hpp"

namespace farside::shmem {

void ContextWatch::require_owner(const char* routine) const {
  if (!owner || owner == std::this_thread::get_id()) return;
  fatal(routine,
        "ctx is private to the thread that created it, and this is another one.\n"
        "Create a context in each thread, or leave out SHMEM_CTX_PRIVATE.");
}

void ContextWatch::fence(const char* routine) {
  require_owner(routine);
  if (races::is_on()) races::Event(routine).fence(operations);
}

void ContextWatch::complete(const char* routine, std::optional<int> pe) {
  require_owner(routine);
  // The detector goes first, since it can also say where a buffer was changed.
  if (races::is_on()) races::Event(routine).complete(operations, pe);
  puts.complete(routine, pe);
}

}  // namespace farside::shmem
