// The memory that peers may reach: the symmetric segments of this node's PEs, and what this one has
// exposed.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "memheap/rdma_pool.hpp"
#include "transport/net/records.hpp"
#include "transport/shm/node.hpp"

namespace farside::net {

/// Every call is thread safe. Private memory gets offsets of `Segment::exposed` that no earlier
/// exposure had, so a key that a peer still has for an old one matches nothing.
///
/// A descriptor is a `SymmetricAddress`, or else a virtual address and then a packed key.
class Exposures final : public RecordHandler::Memory, Pinned {
 public:
  /// With a null `node`, only this PE's own.
  Exposures(RdmaPool& pool, Device& device, const shm::Node* node)
      : pool_(pool), device_(device), node_(node) {}

  /// Null if the device refuses.
  std::unique_ptr<Exposure> expose(Span memory, Exposed use);

  /// For the lasting exposures in `moved`, which has new pages. None ends meanwhile.
  void pin_again(Span moved);

  std::byte* find(SymmetricAddress address, std::size_t bytes, unsigned place) const override;
  /// The `RegionKey` of the region that holds `address`.
  std::string key_of(SymmetricAddress address) const;

 private:
  struct Entry;

  void list(Entry& entry);
  const Entry* holder_of(SymmetricAddress address) const;

  RdmaPool& pool_;
  Device& device_;
  const shm::Node* node_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Entry*> live_;  ///< By offset.
  std::uint64_t next_offset_ = 0;
};

}  // namespace farside::net
