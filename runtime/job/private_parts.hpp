// Puts, gets and atomics on the parts of a `GroupMemory` that are on this node and not mapped.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <unordered_map>

#include "runtime/job/job.hpp"
#include "transport/shm/cross_memory.hpp"

namespace farside {

namespace net {
class PacketBuilder;
}

/// Every call is thread safe, and complete when it returns, as an access to mapped memory is. So a
/// fence or a quiet has nothing to do. The kernel copies long blocks, where it permits that. The
/// rest travels as records, which the owner's processor carries out.
class PrivateParts final : private Handler, Pinned {
 public:
  /// Collective, within a blocking call on `group`. `id` is the memory's.
  PrivateParts(Job& job, Group& group, std::uint64_t id, Span own);
  /// Once all members have stopped using it.
  ~PrivateParts();

  // `offset` is from the start of the part of `pe`.
  void put(int pe, std::size_t offset, const void* source, const Strided& shape);
  void get(int pe, void* dest, std::size_t offset, const Strided& shape);
  void atomic(int pe, std::size_t offset, const AtomicRequest& request, void* fetched);

 private:
  /// A request that waits for its reply.
  struct Question {
    int pe;
    void* dest;
    Strided shape;
    std::atomic<bool> is_answered{false};
  };

  const shm::ForeignBuffer* reached_by_kernel(int pe, const Strided& shape) const;
  void ask(int pe, const net::PacketBuilder& records, void* dest, const Strided& shape);
  void handle(const Header& header, Bytes body) override;

  Job& job_;
  const std::uint64_t context_;
  Stream& stream_;
  const Span own_;
  std::unordered_map<int, shm::ForeignBuffer> foreign_;  ///< Those that the kernel lets it copy.
  std::list<Question*> questions_;  ///< Each PE answers in order. The stream's lock guards it.
};

}  // namespace farside
