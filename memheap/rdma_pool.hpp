// The memory pool's RDMA side, which every network transport shares: all that is registered with
// the device.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/export.hpp"
#include "base/pinned.hpp"
#include "base/settings.hpp"
#include "memheap/mpool.hpp"
#include "memheap/registrar.hpp"
#include "memheap/registration_cache.hpp"
#include "memheap/unmap_watcher.hpp"

namespace farside {

/// Every call is thread safe.
class RdmaPool : Pinned {
 public:
  /// `on_unmap` says that the cache should be swept. One PE of a job `warns` if it has to be off.
  RdmaPool(const Mpool& pool, Registrar& registrar, const Settings& settings,
           std::function<void()> on_unmap, bool warns = true);
  ~RdmaPool();

  const Mpool& symmetric() const { return pool_; }
  RegistrationCache& cache() { return cache_; }

  /// Registers the globals, once they are shared, or ends the job.
  void cover_globals();

  /// Registers the new extent of a heap that has grown to `bytes`.
  bool cover_heap(std::size_t bytes);

  /// The part of the heap or the globals that holds `address`.
  std::optional<Region> region_holding(const void* address) const;

  /// Registers private memory for peers, until `unpin`. Empty if the device refuses.
  std::vector<Region> pin(Span memory);
  void unpin(const std::vector<Region>& regions);

  /// Zeros for the transport's own use, which last as long as the pool.
  std::optional<Region> try_allocate(std::size_t bytes, Reach reach);
  /// Ends the job if the device refuses.
  Region allocate(std::size_t bytes, Reach reach);

  /// Why the device last refused, with the cure. Empty if it never has.
  std::string refusal() const;
  /// The same for `pin`, whose failures the other leaves out.
  std::string pin_refusal() const;

  /// For a forked child.
  void disown() { watcher_.disown(); }

 private:
  /// Some devices take no more in one registration.
  static constexpr std::size_t kLargestRegion = std::size_t{1} << 31;

  bool add_regions(std::vector<Region>& regions, Span pages, Reach reach, const char* what);
  MemoryKey register_lasting(Span pages, Reach reach, const char* what);

  const Mpool& pool_;
  Registrar& registrar_;
  UnmapWatcher watcher_;
  RegistrationCache cache_;
  mutable std::mutex mutex_;
  std::vector<Region> symmetric_;
  std::vector<Region> buffers_;
  std::size_t covered_heap_ = 0;
  std::size_t lasting_bytes_ = 0;
  std::string refusal_;
  std::string pin_refusal_;
};

/// As far as this process may. It comes before a device opens, since queues count too.
void raise_locked_memory_limit();

FARSIDE_CORE_API RegistrationCache::Limits cache_limits(const Settings& settings);

}  // namespace farside
