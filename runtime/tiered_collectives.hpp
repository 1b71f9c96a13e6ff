// Collectives for a group that spans nodes: each node works on its own, and only its first member
// uses the network.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/collectives.hpp"
#include "runtime/message_collectives.hpp"
#include "runtime/pe_list.hpp"

namespace farside {

class Job;

/// How a group's ranks fall on nodes. Nodes are numbered in the order of their first ranks.
struct Tiers {
  Tiers(const Job& job, const PeList& pes);

  std::vector<int> leaders;     ///< The first PE of each node.
  std::vector<int> neighbours;  ///< The members on this PE's node.
  int first_neighbour_rank = 0;
  bool is_blocked = true;  ///< Whether each node's ranks are consecutive.
};

/// Scans and exchanges have no part that is the same for a whole node, so they use messages
/// throughout. So do gathers and custom reductions, when the nodes' ranks are interleaved.
class TieredCollectives final : public Collectives {
 public:
  /// `on_node` is for `tiers.neighbours`.
  TieredCollectives(Job& job, const PeList& pes, std::uint64_t tag, const Tiers& tiers,
                    std::unique_ptr<Collectives> on_node);

  void stamp(std::uint64_t seal) noexcept override;
  void sync() noexcept override;
  void broadcast(void* dest, const void* source, std::size_t bytes, int root) noexcept override;
  void reduce(void* dest, const void* source, std::size_t count, Reducer reducer) noexcept override;
  void scan(void* dest, const void* source, std::size_t count, Reducer reducer,
            Scan kind) noexcept override {
    everyone_.scan(dest, source, count, reducer, kind);
  }
  void gather_equal(void* dest, const void* source, std::size_t bytes) noexcept override;
  std::size_t gather(void* dest, std::size_t room, const void* source,
                     std::size_t bytes) noexcept override;
  void all_to_all(void* dest, const void* source, const Exchange& exchange) noexcept override {
    everyone_.all_to_all(dest, source, exchange);
  }

 private:
  Job& job_;
  PeList pes_;
  PeList neighbours_;
  PeList leaders_;
  std::size_t first_neighbour_rank_;
  bool is_blocked_;
  std::unique_ptr<Collectives> on_node_;
  std::optional<MessageCollectives> between_nodes_;  ///< Only a leader has these.
  MessageCollectives everyone_;
};

}  // namespace farside
