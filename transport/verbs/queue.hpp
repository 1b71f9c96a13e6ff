// A completion queue, and the queue pairs that send through it.
#pragma once

#include <array>
#include <unordered_map>

#include "transport/verbs/connector.hpp"

namespace farside::verbs {

class Queue final : public net::Queue {
 public:
  /// Under relaxed ordering, each request may need a read before it.
  static constexpr std::size_t kDeepestPair = 2 * net::kEndpointDepth;
  static constexpr std::size_t kMostInline = 256;

  Queue(const Resources& resources, Connector& connector, std::size_t max_inline);

  std::unique_ptr<net::Endpoint> connect(int pe, const std::string& peer_address) override;
  void ring() override;
  std::size_t poll(std::span<void*> tokens) override;

 private:
  class Endpoint;

  /// A request that waits for the doorbell.
  struct Link {
    ibv_send_wr work;
    ibv_sge entry;
    std::array<std::byte, kMostInline> data;
  };
  /// Half of an endpoint's depth, so that the adapter works on one chain as the next is written.
  static constexpr std::size_t kLongestChain = net::kEndpointDepth / 2;

  [[gnu::cold]] void report_refusal(const ibv_qp& pair, int error) const;

  const Resources& resources_;
  Connector& connector_;
  std::size_t max_inline_;
  Owned<ibv_cq> completions_;
  std::unordered_map<std::uint32_t, int> pe_of_pair_;
  std::array<Link, kLongestChain> chain_{};
  Link* last_link_ = nullptr;
  ibv_qp* chained_pair_ = nullptr;  ///< Null while the chain is empty.
};

}  // namespace farside::verbs
