// Collectives for any group on any transport: blocking calls that drive the message algorithms.
#pragma once

#include <cstdint>

#include "base/export.hpp"
#include "runtime/collectives.hpp"
#include "runtime/pe_list.hpp"
#include "runtime/schedule.hpp"

namespace farside {

class Job;

/// A schedule's streams, as the transports' messages.
class FARSIDE_PRIVATE MessagePost final : public Post {
 public:
  /// `tag` is the same on all members, and differs from that of any other streams.
  MessagePost(Job& job, const PeList& pes, std::uint64_t tag);

  void stamp(std::uint64_t seal) { seal_ = seal; }

  std::size_t send(int rank, Bytes data) override;
  std::size_t receive(int rank, std::span<std::byte> data) override;

 private:
  Job& job_;
  const PeList& pes_;
  std::uint64_t tag_;
  std::uint64_t seal_ = 0;
};

class MessageCollectives final : public Collectives {
 public:
  MessageCollectives(Job& job, PeList pes, std::uint64_t tag);

  void stamp(std::uint64_t seal) noexcept override { post_.stamp(seal); }
  void sync() noexcept override;
  void broadcast(void* dest, const void* source, std::size_t bytes, int root) noexcept override;
  void reduce(void* dest, const void* source, std::size_t count, Reducer reducer) noexcept override;
  void scan(void* dest, const void* source, std::size_t count, Reducer reducer,
            Scan kind) noexcept override;
  void gather_equal(void* dest, const void* source, std::size_t bytes) noexcept override;
  std::size_t gather(void* dest, std::size_t room, const void* source,
                     std::size_t bytes) noexcept override;
  void all_to_all(void* dest, const void* source, const Exchange& exchange) noexcept override;

 private:
  template <class Algorithm, class... Arguments>
  void run(Algorithm algorithm, Arguments&&... arguments);
  void limit_lead(std::size_t bytes);

  Job& job_;
  PeList pes_;
  int rank_;
  MessagePost post_;
  std::size_t lead_bytes_ = 0;
};

}  // namespace farside
