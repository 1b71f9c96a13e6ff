// Collectives for any group on any transport: blocking calls that drive the message algorithms.
#pragma once

#include <cstdint>

#include "runtime/collectives.hpp"
#include "runtime/message_post.hpp"
#include "runtime/pe_list.hpp"

namespace farside {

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
