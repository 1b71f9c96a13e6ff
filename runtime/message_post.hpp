// A schedule's streams, as the transports' messages.
#pragma once

#include <cstdint>

#include "base/export.hpp"
#include "runtime/pe_list.hpp"
#include "runtime/schedule.hpp"

namespace farside {

class Job;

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

}  // namespace farside
