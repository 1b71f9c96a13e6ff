#include "transport/net/exposures.hpp"

#include <algorithm>
#include <utility>

#include "base/diagnostics.hpp"

namespace farside::net {

struct Exposures::Entry final : Exposure {
  Entry(Exposures& its_table, Span its_memory) : table(its_table), memory(its_memory) {}
  ~Entry() override {
    if (first.segment != Segment::exposed) return;
    if (!lease && !regions.empty()) table.pool_.unpin(regions);
    const std::lock_guard lock(table.mutex_);
    table.live_.erase(first.offset);
  }

  SymmetricAddress address() const override { return first; }
  Bytes descriptor() const override {
    return lease ? std::as_bytes(std::span(keyed_descriptor)) : bytes_of(first);
  }

  Exposures& table;
  Span memory;
  SymmetricAddress first{Segment::heap, 0};
  std::vector<Region> regions;
  RegistrationCache::Lease lease;
  std::string keyed_descriptor;
};

std::unique_ptr<Exposure> Exposures::expose(Span memory, Exposed use) {
  auto entry = std::make_unique<Entry>(*this, memory);
  if (const auto symmetric = pool_.symmetric().locate_shared(memory.base, memory.bytes)) {
    entry->first = *symmetric;
    return entry;
  }
  const bool needs_key = device_.traits().has_rdma && memory.bytes > 0;
  if (needs_key && use == Exposed::lasting) {
    entry->regions = pool_.pin(memory);
    if (entry->regions.empty()) return nullptr;
  } else if (needs_key) {
    const auto& lease = entry->lease = pool_.cache().acquire(memory);
    if (!lease || !lease->memory.contains(memory.base, memory.bytes)) return nullptr;
    entry->regions = {*lease};
    entry->keyed_descriptor = with_key(Span{}.offset_of(memory.base), device_, lease->key);
  }
  list(*entry);
  return entry;
}

void Exposures::pin_again(Span moved) {
  std::vector<Entry*> stale;
  std::unique_lock lock(mutex_);
  for (const auto& [offset, entry] : live_) {
    if (!entry->lease && !entry->regions.empty() && moved.contains(entry->memory.base)) {
      stale.push_back(entry);
    }
  }
  lock.unlock();  // The pool's lock comes first.
  for (Entry* entry : stale) {
    std::vector<Region> regions = pool_.pin(entry->memory);
    if (regions.empty()) {
      fatal("mpool",
            "the adapter refused to register a window in the global variables again.\n"
            "Call shmem_init before making the window.");
    }
    lock.lock();
    std::swap(regions, entry->regions);
    lock.unlock();
    pool_.unpin(regions);
  }
}

void Exposures::list(Entry& entry) {
  const std::lock_guard lock(mutex_);
  // The offsets come round after 32 PiB, and then pass over those that are in use.
  if (next_offset_ >= std::uint64_t{1} << 55) next_offset_ = 0;
  const auto end_of = [](std::uint64_t offset, const Entry& exposed) {
    return round_up(offset + exposed.memory.bytes + 8, 8);
  };
  for (auto next = live_.lower_bound(next_offset_);
       next != live_.end() && next->first < end_of(next_offset_, entry); ++next) {
    next_offset_ = end_of(next->first, *next->second);
  }
  // An offset is aligned as its address is, so that a sender can keep words whole.
  entry.first = {Segment::exposed, next_offset_ + Span{}.offset_of(entry.memory.base) % 8};
  live_.emplace(std::uint64_t{entry.first.offset}, &entry);
  next_offset_ = end_of(next_offset_, entry);
}

/// The last that begins at or before `address`. The caller holds the mutex.
const Exposures::Entry* Exposures::holder_of(SymmetricAddress address) const {
  const auto after = live_.upper_bound(address.offset);
  return after == live_.begin() ? nullptr : std::prev(after)->second;
}

std::byte* Exposures::find(SymmetricAddress address, std::size_t bytes, unsigned place) const {
  if (place > 0) {
    const bool is_neighbour = node_ && place <= node_->pes().size();
    return is_neighbour ? node_->find(node_->pes()[place - 1], address, bytes) : nullptr;
  }
  if (address.segment != Segment::exposed) return pool_.symmetric().find(address, bytes);
  const std::lock_guard lock(mutex_);
  const Entry* entry = holder_of(address);
  if (!entry) return nullptr;
  const std::size_t offset = address.offset - entry->first.offset;
  const bool fits = offset < entry->memory.bytes && bytes <= entry->memory.bytes - offset;
  return fits ? entry->memory.base + offset : nullptr;
}

std::string Exposures::key_of(SymmetricAddress address) const {
  const std::byte* local = find(address, 1, 0);
  std::optional<Region> region = pool_.region_holding(local);
  SymmetricAddress exposure{Segment::heap, 0};
  std::unique_lock lock(mutex_);
  if (const Entry* entry =
          local && address.segment == Segment::exposed ? holder_of(address) : nullptr) {
    exposure = entry->first;
    for (const auto& [pages, key] : entry->regions) {
      // The rest of its pages may belong to other offsets.
      std::byte* base = std::max(pages.base, entry->memory.base);
      const std::size_t bytes = Span{base}.offset_of(std::min(pages.end(), entry->memory.end()));
      if (pages.contains(local)) region = {{base, bytes}, key};
    }
  }
  lock.unlock();
  if (!region) return std::string(sizeof(RegionKey), '\0');
  const Span memory = region->memory;
  return with_key(RegionKey{address + -memory.offset_of(local), exposure,
                            Span{}.offset_of(memory.base), memory.bytes},
                  device_, region->key);
}

}  // namespace farside::net
