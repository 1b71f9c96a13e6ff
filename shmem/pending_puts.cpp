#include "shmem/pending_puts.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <functional>

#include "base/diagnostics.hpp"
#include "base/machine.hpp"

namespace farside::shmem {
namespace {

std::size_t digest_of(const char* source, std::size_t bytes) {
  return std::hash<std::string_view>{}({source, bytes});
}

/// Freeing a long buffer unmaps it. Asking about a short one would cost more than its put.
bool is_unmapped(const char* source, std::size_t bytes) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(source) % page_size();
  return bytes >= page_size() &&
         ::msync(const_cast<char*>(source - lead), lead + bytes, MS_ASYNC) != 0;
}

}  // namespace

void PendingPuts::add(const char* routine, const void* source, std::size_t bytes, int pe) {
  const auto* first = static_cast<const char*>(source);
  const Put put{routine, digest_of(first, bytes)};
  const std::lock_guard lock(mutex_);
  if (puts_.size() == kMost) return;
  const auto [entry, is_new] = puts_.try_emplace({pe, first, bytes}, put);
  if (!is_new) require_unchanged(routine, entry->first, entry->second);
}

void PendingPuts::complete(const char* routine, std::optional<int> pe) {
  // Another thread's quiet must not return, and let it reuse a buffer, while this one reads it.
  const std::lock_guard lock(mutex_);
  const auto first = pe ? puts_.lower_bound({*pe, nullptr, 0}) : puts_.begin();
  const auto end = pe ? puts_.lower_bound({*pe + 1, nullptr, 0}) : puts_.end();
  for (auto entry = first; entry != end; ++entry) {
    require_unchanged(routine, entry->first, entry->second);
  }
  puts_.erase(first, end);
}

void PendingPuts::require_unchanged(const char* routine, const Key& key, const Put& put) {
  const auto [pe, source, bytes] = key;
  const bool is_freed = is_unmapped(source, bytes);
  if (!is_freed && digest_of(source, bytes) == put.digest) return;
  fatal(routine,
        "source %p of an earlier %s, of %zu bytes to PE %d, was %s before that put completed.\n"
        "Call shmem_quiet on the put's context before reusing the buffer, or use a blocking put.",
        static_cast<const void*>(source), put.routine, bytes, pe, is_freed ? "freed" : "changed");
}

}  // namespace farside::shmem
