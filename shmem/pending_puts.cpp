#include "shmem/pending_puts.hpp"

#include "base/diagnostics.hpp"
#include "memheap/digest.hpp"

namespace farside::shmem {

void PendingPuts::add(const char* routine, const void* source, std::size_t bytes, int pe) {
  const auto* first = static_cast<const char*>(source);
  const Put put{routine, digest_of(first, bytes)};
  const std::lock_guard lock(mutex_);
  if (puts_.size() == kMost) return;
  const auto entry = puts_.try_emplace({pe, first, bytes}, put).first;
  if (entry->second.digest != put.digest) report(routine, entry->first, entry->second, "changed");
}

void PendingPuts::complete(const char* routine, std::optional<int> pe) {
  // Another thread's quiet must not return, and let it reuse a buffer, while this one reads it.
  const std::lock_guard lock(mutex_);
  const auto first = pe ? puts_.lower_bound({*pe, nullptr, 0}) : puts_.begin();
  const auto end = pe ? puts_.lower_bound({*pe + 1, nullptr, 0}) : puts_.end();
  MappedPages pages;
  for (auto entry = first; entry != end; ++entry) {
    const auto& [key, put] = *entry;
    const auto [target, source, bytes] = key;
    if (!pages.hold(source, bytes)) report(routine, key, put, "freed");
    if (digest_of(source, bytes) != put.digest) report(routine, key, put, "changed");
  }
  puts_.erase(first, end);
}

void PendingPuts::report(const char* routine, const Key& key, const Put& put, const char* fate) {
  const auto [pe, source, bytes] = key;
  fatal(routine,
        "source %p of an earlier %s, of %zu bytes to PE %d, was %s before that put completed.\n"
        "Call shmem_quiet on the put's context before reusing the buffer, or use a blocking put.",
        static_cast<const void*>(source), put.routine, bytes, pe, fate);
}

}  // namespace farside::shmem
