#include "runtime/tiered_collectives.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "base/hash.hpp"
#include "runtime/job.hpp"

namespace farside {

Tiers::Tiers(const Job& job, const PeList& pes) {
  std::unordered_set<int> seen;
  for (int rank = 0, previous = -1; rank < pes.size(); ++rank) {
    const int node = job.node_of(pes[rank]);
    const bool is_new = seen.insert(node).second;
    if (is_new) leaders.push_back(pes[rank]);
    if (std::exchange(previous, node) != node && !is_new) is_blocked = false;
    if (node != job.node_of(job.pe())) continue;
    if (is_new) first_neighbour_rank = rank;
    neighbours.push_back(pes[rank]);
  }
}

TieredCollectives::TieredCollectives(Job& job, const PeList& pes, std::uint64_t tag,
                                     const Tiers& tiers, std::unique_ptr<Collectives> on_node)
    : job_(job),
      pes_(pes),
      neighbours_(tiers.neighbours),
      leaders_(tiers.leaders),
      first_neighbour_rank_(static_cast<std::size_t>(tiers.first_neighbour_rank)),
      is_blocked_(tiers.is_blocked),
      on_node_(std::move(on_node)),
      everyone_(job, pes, hash_of(~tag, 1)) {
  if (neighbours_[0] == job.pe()) between_nodes_.emplace(job, leaders_, hash_of(~tag, 2));
}

void TieredCollectives::stamp(std::uint64_t seal) noexcept {
  on_node_->stamp(seal);
  if (between_nodes_) between_nodes_->stamp(seal);
  everyone_.stamp(seal);
}

void TieredCollectives::sync() noexcept {
  on_node_->sync();
  if (between_nodes_) between_nodes_->sync();
  on_node_->sync();
}

void TieredCollectives::broadcast(void* dest, const void* source, std::size_t bytes,
                                  int root) noexcept {
  const auto root_on_node = neighbours_.rank_of(pes_[root]);
  if (root_on_node) on_node_->broadcast(dest, source, bytes, *root_on_node);
  if (between_nodes_) {
    int leader = 0;
    while (job_.node_of(leaders_[leader]) != job_.node_of(pes_[root])) ++leader;
    between_nodes_->broadcast(dest, dest, bytes, leader);
  }
  if (!root_on_node) on_node_->broadcast(dest, dest, bytes, 0);
}

void TieredCollectives::reduce(void* dest, const void* source, std::size_t count,
                               Reducer reducer) noexcept {
  // The program's own operation may need its operands in rank order.
  if (reducer.custom && !is_blocked_) return everyone_.reduce(dest, source, count, reducer);
  on_node_->reduce(dest, source, count, reducer);
  if (between_nodes_) between_nodes_->reduce(dest, dest, count, reducer);
  on_node_->broadcast(dest, dest, count * reducer.element_bytes, 0);
}

void TieredCollectives::gather_equal(void* dest, const void* source, std::size_t bytes) noexcept {
  if (!is_blocked_) return everyone_.gather_equal(dest, source, bytes);
  const std::size_t total = static_cast<std::size_t>(pes_.size()) * bytes;
  std::byte* part = static_cast<std::byte*>(dest) + first_neighbour_rank_ * bytes;
  on_node_->gather_equal(part, source, bytes);
  if (between_nodes_) {
    between_nodes_->gather(dest, total, part, static_cast<std::size_t>(neighbours_.size()) * bytes);
  }
  on_node_->broadcast(dest, dest, total, 0);
}

std::size_t TieredCollectives::gather(void* dest, std::size_t room, const void* source,
                                      std::size_t bytes) noexcept {
  if (!is_blocked_) return everyone_.gather(dest, room, source, bytes);
  // With no room, a gather only adds up.
  const std::size_t on_node = on_node_->gather(dest, 0, source, bytes);
  struct {
    std::size_t before = 0;
    std::size_t total = 0;
  } layout;
  if (between_nodes_) {
    std::vector<std::size_t> sizes(static_cast<std::size_t>(leaders_.size()));
    between_nodes_->gather_equal(sizes.data(), &on_node, sizeof on_node);
    const auto own = sizes.begin() + leaders_.rank_of(job_.pe()).value();
    layout.before = std::reduce(sizes.begin(), own);
    layout.total = std::reduce(sizes.begin(), sizes.end());
  }
  on_node_->broadcast(&layout, &layout, sizeof layout, 0);
  if (layout.total > room) return layout.total;

  std::byte* part = static_cast<std::byte*>(dest) + layout.before;
  on_node_->gather(part, on_node, source, bytes);
  if (between_nodes_) between_nodes_->gather(dest, layout.total, part, on_node);
  on_node_->broadcast(dest, dest, layout.total, 0);
  return layout.total;
}

}  // namespace farside
