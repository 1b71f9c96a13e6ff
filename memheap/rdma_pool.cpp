#include "memheap/rdma_pool.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/counters.hpp"
#include "base/diagnostics.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

constexpr const char* kOrigin = "mpool";

std::string describe_refusal(const char* what, std::size_t bytes, std::size_t total, int error) {
  const std::string cause = format("the adapter refused to register %s of %s: %s.\n",
                                   describe_size(bytes).c_str(), what, std::strerror(error));
  rlimit locked{};
  ::getrlimit(RLIMIT_MEMLOCK, &locked);
  if (locked.rlim_cur == RLIM_INFINITY) {
    return cause + "Registered memory must be resident. Use less, or fewer PEs on each node.";
  }
  return cause + format(
                     "The limit on locked memory is %s, and this PE needs at least %s. Raise it "
                     "with ulimit -l unlimited, or memlock in /etc/security/limits.conf.",
                     describe_size(locked.rlim_cur).c_str(), describe_size(total).c_str());
}

}  // namespace

void raise_locked_memory_limit() {
  rlimit locked{};
  if (::getrlimit(RLIMIT_MEMLOCK, &locked) != 0) return;
  locked.rlim_cur = locked.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &locked);
}

RegistrationCache::Limits cache_limits(const Settings& settings) {
  return {settings.mpool_rdma_rcache_size_limit, settings.mpool_rdma_rcache_region_limit,
          settings.leave_pinned};
}

RdmaPool::RdmaPool(const Mpool& pool, Registrar& registrar, const Settings& settings,
                   std::function<void()> on_unmap, bool warns)
    : pool_(pool),
      registrar_(registrar),
      watcher_(std::move(on_unmap), warns),
      cache_(registrar, watcher_, cache_limits(settings)) {}

RdmaPool::~RdmaPool() {
  for (const Region& region : symmetric_) registrar_.deregister_memory(region.key);
  for (const Region& region : buffers_) {
    registrar_.deregister_memory(region.key);
    ::munmap(region.memory.base, region.memory.bytes);
  }
}

MemoryKey RdmaPool::register_lasting(Span pages, Reach reach, const char* what) {
  MemoryKey key = nullptr;
  while (!(key = registrar_.register_memory(pages, reach))) {
    const int error = errno;
    if (cache_.evict_one()) continue;
    refusal_ = describe_refusal(what, pages.bytes, lasting_bytes_ + pages.bytes, error);
    return nullptr;
  }
  lasting_bytes_ += pages.bytes;
  count(Counter::registrations);
  return key;
}

bool RdmaPool::add_regions(std::vector<Region>& regions, Span pages, Reach reach,
                           const char* what) {
  for (std::size_t done = 0; done < pages.bytes; done += kLargestRegion) {
    const Span part{pages.base + done, std::min(kLargestRegion, pages.bytes - done)};
    MemoryKey key = register_lasting(part, reach, what);
    if (!key) return false;
    regions.push_back({part, key});
    if (&regions == &symmetric_ && pool_.heap().contains(part.base)) covered_heap_ += part.bytes;
  }
  return true;
}

void RdmaPool::cover_globals() {
  const std::lock_guard lock(mutex_);
  const auto cover = [&](Span pages, Reach reach) {
    if (!add_regions(symmetric_, pages, reach, "global variables")) {
      fatal(kOrigin, "%s", refusal_.c_str());
    }
  };
  for (const Executable::Piece& piece : pool_.globals().executable().pieces) {
    cover(piece.pages, (piece.protection & PROT_WRITE) != 0 ? Reach::peers : Reach::peers_reading);
  }
  cover(pool_.relocated_copy(), Reach::peers);
}

bool RdmaPool::cover_heap(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  return bytes <= covered_heap_ ||
         add_regions(symmetric_, {pool_.heap().base + covered_heap_, bytes - covered_heap_},
                     Reach::peers, "symmetric heap");
}

std::optional<Region> RdmaPool::region_holding(const void* address) const {
  if (!pool_.heap().contains(address) && !pool_.globals().variables().contains(address) &&
      !pool_.relocated_copy().contains(address)) {
    return std::nullopt;
  }
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(symmetric_.begin(), symmetric_.end(), [&](const Region& region) {
    return region.memory.contains(address);
  });
  return found == symmetric_.end() ? std::nullopt : std::optional(*found);
}

std::vector<Region> RdmaPool::pin(Span memory) {
  std::vector<Region> regions;
  std::unique_lock lock(mutex_);
  // `refusal` explains why the heap cannot grow, and this is no reason for that.
  const std::string earlier = refusal_;
  if (add_regions(regions, pages_of(memory), Reach::peers, "a shared buffer")) return regions;
  pin_refusal_ = std::exchange(refusal_, earlier);
  lock.unlock();
  unpin(regions);
  return {};
}

void RdmaPool::unpin(const std::vector<Region>& regions) {
  const std::lock_guard lock(mutex_);
  for (const Region& region : regions) {
    registrar_.deregister_memory(region.key);
    lasting_bytes_ -= region.memory.bytes;
  }
}

std::optional<Region> RdmaPool::try_allocate(std::size_t bytes, Reach reach) {
  bytes = round_up(bytes, page_size());
  // Shared, so that a fork cannot move the pages away from under the device.
  void* base = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) fatal_errno(kOrigin, "map the network's buffers");
  const Span pages{static_cast<std::byte*>(base), bytes};

  const std::lock_guard lock(mutex_);
  if (MemoryKey key = register_lasting(pages, reach, "network buffers")) {
    return buffers_.emplace_back(Region{pages, key});
  }
  ::munmap(base, bytes);
  return std::nullopt;
}

Region RdmaPool::allocate(std::size_t bytes, Reach reach) {
  const auto region = try_allocate(bytes, reach);
  if (!region) fatal(kOrigin, "%s", refusal().c_str());
  return *region;
}

std::string RdmaPool::pin_refusal() const {
  const std::lock_guard lock(mutex_);
  return pin_refusal_;
}

std::string RdmaPool::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

}  // namespace farside
