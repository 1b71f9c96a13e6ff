// One device queue: its connections, its bounce buffers, and what each unfinished request holds.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "memheap/registration_cache.hpp"
#include "transport/device.hpp"

namespace farside::net {

/// Counts a link's requests from 1.
using Ticket = std::uint64_t;

/// The connection to one peer.
class Link : Pinned {
 public:
  Link(int pe, std::unique_ptr<Endpoint> endpoint) : pe_(pe), endpoint_(std::move(endpoint)) {}

  int pe() const { return pe_; }
  std::uint64_t attach(Bytes packed_key) { return endpoint_->attach(packed_key); }
  void detach(std::uint64_t key) { endpoint_->detach(key); }

  /// Every signalled request up to `ticket` has completed.
  bool has_finished(Ticket ticket) const { return retired_ >= ticket; }
  Ticket posted() const { return posted_; }
  Ticket retired() const { return retired_; }
  bool is_waiting() const { return !is_connected_ || retired_ < last_signalled_; }

  /// The next request takes effect after all earlier writes and atomics.
  void fence() { is_fenced_ = true; }

 private:
  friend class Lane;

  struct Pending {
    Link* link = nullptr;
    Span bounce = {};
    void* copy_to = nullptr;
    RegistrationCache::Lease lease = {};
  };

  int pe_;
  bool is_connected_ = false;
  bool is_fenced_ = false;
  Ticket posted_ = 0;
  Ticket retired_ = 0;
  Ticket last_signalled_ = 0;
  Ticket last_atomic_ = 0;
  std::array<Pending, kEndpointDepth> pending_;
  std::unique_ptr<Endpoint> endpoint_;  ///< Last, so that it lets go of memory first.
};

/// No call waits. The caller holds `mutex`, and asks `has_room` before each request.
class Lane : Pinned {
 public:
  using CardOf = std::function<std::string(int pe)>;

  static constexpr std::size_t kBounceBuffers = 64;
  static constexpr std::size_t kMemoryBytes = kBounceBuffers * kPacketBytes;

  /// `memory` has `kMemoryBytes`.
  Lane(Device& device, Region memory, CardOf card_of);

  /// Begins to connect on first use.
  Link& link_to(int pe);
  std::unordered_map<int, Link>& links() { return links_; }

  bool has_room(Link& link) {
    return (link.is_connected_ || (link.is_connected_ = link.endpoint_->is_connected())) &&
           link.posted_ - link.retired_ < kEndpointDepth && signalled_ < kQueueDepth &&
           !spare_.empty() && !(link.is_fenced_ && link.retired_ < link.last_atomic_);
  }

  /// The device works on the request's own memory, which `lease` may keep registered.
  Ticket post_in_place(Link& link, Request request, RegistrationCache::Lease lease = {});

  /// A send or write of `pieces`, which have at most `kPacketBytes` and are free on return.
  void post_copy(Link& link, Request request, std::initializer_list<Bytes> pieces);

  /// A request with a result of at most `kPacketBytes`, which goes to `dest` unless that is null.
  Ticket post_for_result(Link& link, Request request, void* dest, std::size_t bytes);

  /// Returns whether any request has completed.
  bool poll();

  std::mutex mutex;

 private:
  Ticket post(Link& link, Request& request, Link::Pending holds);
  Span take_bounce(std::size_t bytes);
  void retire_through(Link::Pending& last);

  const std::size_t max_inline_;
  const MemoryKey key_;
  CardOf card_of_;
  std::unique_ptr<Queue> queue_;
  std::unordered_map<int, Link> links_;
  std::vector<std::byte*> spare_;
  std::size_t signalled_ = 0;
};

}  // namespace farside::net
