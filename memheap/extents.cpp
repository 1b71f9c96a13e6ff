#include "memheap/extents.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/hash.hpp"
#include "base/pinned.hpp"

namespace farside {
namespace {

struct NoRoom {};

/// A std::bad_alloc would end the job, though the program's own allocation has succeeded.
template <class T>
struct TolerantAllocator {
  using value_type = T;

  TolerantAllocator() = default;
  template <class Other>
  explicit TolerantAllocator(const TolerantAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* memory = std::malloc(count * sizeof(T));
    if (!memory) throw NoRoom{};
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t /*count*/) { std::free(memory); }
  bool operator==(const TolerantAllocator&) const = default;
};

using Blocks = std::map<const void*, std::size_t, std::less<>,
                        TolerantAllocator<std::pair<const void* const, std::size_t>>>;

constinit std::mutex mutex;
/// It is never destroyed, since `free` is called to the very end.
constinit Blocks* blocks = nullptr;

/// How many noted blocks have each hash, so that freeing any other seldom takes the lock.
constinit std::array<std::atomic<std::uint32_t>, 1 << 14> tallies{};

std::atomic<std::uint32_t>& tally_of(const void* base) {
  return tallies[hash_of(0, reinterpret_cast<std::uintptr_t>(base)) % tallies.size()];
}

/// The table allocates and frees its own nodes.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_inside = false;
/// A forked child may have inherited the lock from a thread that it lacks.
constinit bool is_child = false;

bool is_closed() { return is_inside || is_child; }

class Locked : Pinned {
 public:
  Locked() { is_inside = true; }
  ~Locked() { is_inside = false; }

 private:
  std::lock_guard<std::mutex> lock_{mutex};
};

}  // namespace

void note_allocation(void* base, std::size_t bytes) noexcept {
  if (!base || bytes == 0 || is_closed()) return;
  const Locked locked;
  try {
    if (!blocks) {
      blocks = new Blocks;
      ::pthread_atfork(nullptr, nullptr, [] { is_child = true; });
    }
    if (blocks->insert_or_assign(base, bytes).second) ++tally_of(base);
  } catch (const NoRoom&) {
    return;  // The block goes unchecked.
  }
}

std::size_t forget_allocation(const void* base) noexcept {
  if (is_closed() || tally_of(base) == 0) return 0;
  const Locked locked;
  const auto found = blocks->find(base);
  if (found == blocks->end()) return 0;
  const std::size_t bytes = found->second;
  blocks->erase(found);
  --tally_of(base);
  return bytes;
}

std::optional<Span> allocation_at(const void* address) noexcept {
  if (is_closed()) return std::nullopt;
  const Locked locked;
  if (!blocks) return std::nullopt;
  auto block = blocks->upper_bound(address);
  if (block == blocks->begin()) return std::nullopt;
  --block;
  const Span memory{static_cast<std::byte*>(const_cast<void*>(block->first)), block->second};
  return memory.contains(address) ? std::optional(memory) : std::nullopt;
}

std::array<SeenPointer, 3>& seen_pointers() noexcept {
  static constinit thread_local std::array<SeenPointer, 3> seen{};
  return seen;
}

}  // namespace farside
