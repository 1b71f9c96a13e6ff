// Each collective is a board's step if the group lies on one node, and an algorithm of messages if
// no two members share one. Otherwise it is a composition of both, in which one member of each node
// uses the network.
#include "runtime/collectives/group.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "base/hash.hpp"
#include "runtime/collectives/tuning.hpp"

namespace farside {
namespace {

std::byte* bytes_at(void* address) { return static_cast<std::byte*>(address); }
const std::byte* bytes_at(const void* address) { return static_cast<const std::byte*>(address); }

}  // namespace

Group::Group(Resources& resources, PeList pes, std::shared_ptr<const Tiers> tiers, std::uint64_t id,
             bool has_board)
    : resources_(resources),
      pes_(std::move(pes)),
      rank_(pes_.rank_of(resources.pe).value()),
      id_(id),
      tiers_(tiers ? std::move(tiers) : std::make_shared<const Tiers>(resources, pes_)),
      is_one_node_(tiers_->nodes() == 1),
      node_(resources, tiers_->neighbours, id, has_board) {}

Group::Group(Resources& resources, PeList pes, std::uint64_t id)
    : Group(resources, std::move(pes), nullptr, id, true) {}

std::unique_ptr<Group> Group::new_twin(std::uint64_t number, bool has_board) const {
  const std::uint64_t id = context_in(stream_index(id_), hash_of(~id_, 1, number));
  return std::unique_ptr<Group>(new Group(resources_, pes_, tiers_, id, has_board));
}

std::unique_ptr<Group> Group::make_twin() {
  ++twins_;
  return new_twin(twins_, twins_ <= tuning::kTwinsWithBoards);
}

Group& Group::standing_twin() {
  if (!standing_twin_) standing_twin_ = new_twin(0, true);
  return *standing_twin_;
}

Group::~Group() {
  if (log_) resources_.logs.close(*log_);
}

CallLog& Group::log() {
  if (!log_) resources_.logs.open(log_ = std::make_shared<CallLog>(id_, pes_, rank_));
  return *log_;
}

Group::Roles Group::roles(Schedule& schedule, int root) const {
  const Members leaders(schedule, tiers_->leaders, tiers_->own_node);
  const bool is_first = tiers_->neighbours[0] == resources_.pe;
  if (root == kAllRanks) return {leaders, is_first, 0, kAllRanks};
  const int root_node = tiers_->node_of(resources_, pes_[root], root);
  const std::optional<int> near_root = tiers_->neighbours.rank_of(pes_[root]);
  return {leaders.with(root_node, pes_[root]), near_root ? rank_ == root : is_first,
          near_root.value_or(0), root_node};
}

void Group::barrier(Schedule& schedule) {
  if (is_one_node_) return node_.barrier(schedule);
  if (!is_tiered()) return algorithms::barrier(everyone(schedule));
  const Roles role = roles(schedule);
  Step met = schedule.phase({}, [&] { node_.barrier(schedule); });
  if (role.leads) met = schedule.phase({met}, [&] { algorithms::barrier(role.leaders); });
  schedule.phase({met}, [&] { node_.barrier(schedule); });
}

/// A node gets each segment as soon as its leader has.
void Group::broadcast(Schedule& schedule, void* dest_address, const void* source_address,
                      std::size_t bytes, int root) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = rank_ == root ? bytes_at(source_address) : dest;
  if (is_one_node_) return node_.broadcast(schedule, dest, source, bytes, root);
  if (!is_tiered()) return algorithms::broadcast(everyone(schedule), dest, source, bytes, root);
  const Roles role = roles(schedule, root);
  const auto share = [&](std::size_t offset, std::size_t length, Step arrived = nullptr) {
    schedule.phase({arrived}, [&] {
      node_.broadcast(schedule, dest + offset, source + offset, length, role.local_leader);
    });
  };
  if (!role.leads) return for_each_segment(bytes, tuning::segment_bytes(bytes), 1, share);
  algorithms::broadcast_segments(role.leaders, dest, source, bytes, role.root_node, share);
}

void Group::broadcast_private(Schedule& schedule, std::byte* data, std::size_t bytes, int root) {
  if (is_one_node_ && size() <= tuning::kFewRanks && bytes >= tuning::kSingleCopyBytes) {
    return algorithms::broadcast(everyone(schedule), data, data, bytes, root);
  }
  broadcast(schedule, data, data, bytes, root);
}

/// The leaders work on one piece while their nodes work on the next.
void Group::reduce(Schedule& schedule, void* dest_address, const void* source_address,
                   std::size_t bytes, const Reducer& reducer, int root) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = bytes_at(source_address);
  if (is_one_node_) return node_.reduce(schedule, dest, source, bytes, reducer, root);
  // The program's own operation may need its operands in rank order.
  if (!(reducer.custom ? is_tiered_in_order() : is_tiered())) {
    return algorithms::reduce(everyone(schedule), dest, source, bytes, reducer, root);
  }
  const Roles role = roles(schedule, root);
  const bool gets_result = root == kAllRanks || root == rank_;
  if (!gets_result) dest = role.leads ? schedule.scratch(bytes) : nullptr;
  const auto for_pieces = [&](auto visit) {
    for_each_segment(bytes, 2 * tuning::segment_bytes(bytes), reducer.element_bytes,
                     [&](std::size_t offset, std::size_t length) {
                       visit(dest ? dest + offset : nullptr, source + offset, length);
                     });
  };
  std::vector<Step> results;
  for_pieces([&](std::byte* piece, const std::byte* operand, std::size_t length) {
    Step on_node = schedule.phase(
        {}, [&] { node_.reduce(schedule, piece, operand, length, reducer, role.local_leader); });
    results.push_back(schedule.phase({on_node}, [&] {
      if (!role.leads) return;
      algorithms::reduce(role.leaders, piece, piece, length, reducer, role.root_node);
    }));
  });
  if (root != kAllRanks) return;
  auto result = results.begin();
  for_pieces([&](std::byte* piece, const std::byte* /*operand*/, std::size_t length) {
    schedule.phase({*result++}, [&] { node_.broadcast(schedule, piece, piece, length, 0); });
  });
}

void Group::reduce_scatter(Schedule& schedule, void* dest_address, const void* source_address,
                           const Parts& parts, const Reducer& reducer) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = bytes_at(source_address);
  if (is_one_node_) return node_.reduce_scatter(schedule, dest, source, parts, reducer);
  if (!is_tiered_in_order()) {
    return algorithms::reduce_scatter(everyone(schedule), dest, source, parts, reducer);
  }
  const Roles role = roles(schedule);
  const std::size_t total = parts.offset(size());
  const Parts of_nodes = tiers_->parts_of_nodes(parts);
  std::byte* partial = role.leads ? schedule.scratch(total) : nullptr;
  std::byte* of_node = role.leads ? schedule.scratch(of_nodes.bytes(tiers_->own_node)) : nullptr;
  schedule.phase({}, [&] {
    node_.reduce(schedule, partial, source, total, reducer, 0);
    schedule.fence();
    if (role.leads) algorithms::reduce_scatter(role.leaders, of_node, partial, of_nodes, reducer);
    schedule.fence();
    algorithms::scatter(node_.members(schedule), dest, of_node, parts.from(tiers_->first_rank()),
                        0);
  });
}

/// Each rank's prefix is that of its node, and then its own within the node.
void Group::scan(Schedule& schedule, void* dest_address, const void* source_address,
                 std::size_t bytes, const Reducer& reducer, Scan kind) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = bytes_at(source_address);
  if (is_one_node_) return node_.scan(schedule, dest, source, bytes, reducer, kind);
  if (!is_tiered_in_order()) {
    return algorithms::scan(everyone(schedule), dest, source, bytes, reducer, kind);
  }
  const Roles role = roles(schedule);
  std::byte* before = schedule.scratch(bytes);
  Step summed =
      schedule.phase({}, [&] { node_.reduce(schedule, before, source, bytes, reducer, 0); });
  Step of_nodes = schedule.phase({summed}, [&] {
    if (role.leads) algorithms::scan(role.leaders, before, before, bytes, reducer, Scan::exclusive);
  });
  Step on_node =
      schedule.phase({summed}, [&] { node_.scan(schedule, dest, source, bytes, reducer, kind); });
  if (tiers_->own_node == 0) return;
  Step shared = schedule.phase({of_nodes, on_node},
                               [&] { node_.broadcast(schedule, before, before, bytes, 0); });
  if (role.leads && kind == Scan::exclusive) {
    schedule.copy(dest, before, bytes, {shared});
  } else {
    schedule.combine(reducer, dest, before, dest, bytes / reducer.element_bytes, {shared});
  }
}

void Group::gather(Schedule& schedule, void* dest_address, const void* source_address,
                   const Parts& parts, int root) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = bytes_at(source_address);
  if (!is_tiered_in_order())
    return algorithms::gather(everyone(schedule), dest, source, parts, root);
  const Roles role = roles(schedule, root);
  const Parts of_nodes = tiers_->parts_of_nodes(parts);
  std::byte* of_node = rank_ == root ? dest + of_nodes.offset(tiers_->own_node)
                       : role.leads  ? schedule.scratch(of_nodes.bytes(tiers_->own_node))
                                     : nullptr;
  Step gathered = schedule.phase({}, [&] {
    algorithms::gather(node_.members(schedule), of_node, source, parts.from(tiers_->first_rank()),
                       role.local_leader);
  });
  if (!role.leads) return;
  schedule.phase({gathered}, [&] {
    algorithms::gather(role.leaders, dest, of_node, of_nodes, role.root_node);
  });
}

void Group::scatter(Schedule& schedule, void* dest_address, const void* source_address,
                    const Parts& parts, int root) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = bytes_at(source_address);
  if (!is_tiered_in_order()) {
    return algorithms::scatter(everyone(schedule), dest, source, parts, root);
  }
  const Roles role = roles(schedule, root);
  const Parts of_nodes = tiers_->parts_of_nodes(parts);
  // The root's is only read, since a copy to the same place is none.
  std::byte* of_node = rank_ == root
                           ? const_cast<std::byte*>(source) + of_nodes.offset(tiers_->own_node)
                       : role.leads ? schedule.scratch(of_nodes.bytes(tiers_->own_node))
                                    : nullptr;
  Step arrived = schedule.phase({}, [&] {
    if (role.leads) algorithms::scatter(role.leaders, of_node, source, of_nodes, role.root_node);
  });
  schedule.phase({arrived}, [&] {
    algorithms::scatter(node_.members(schedule), dest, of_node, parts.from(tiers_->first_rank()),
                        role.local_leader);
  });
}

void Group::all_gather(Schedule& schedule, void* dest_address, const void* source_address,
                       const Parts& parts) {
  std::byte* dest = bytes_at(dest_address);
  const std::byte* source = bytes_at(source_address);
  if (is_one_node_) return node_.all_gather(schedule, dest, source, parts);
  if (!is_tiered_in_order()) return algorithms::all_gather(everyone(schedule), dest, source, parts);
  const Roles role = roles(schedule);
  std::byte* of_node = dest + parts.offset(tiers_->first_rank());
  schedule.phase({}, [&] {
    node_.all_gather(schedule, of_node, source, parts.from(tiers_->first_rank()));
    schedule.fence();
    if (role.leads) {
      algorithms::all_gather(role.leaders, dest, of_node, tiers_->parts_of_nodes(parts));
    }
    schedule.fence();
    node_.broadcast(schedule, dest, dest, parts.offset(size()), 0);
  });
}

bool Group::are_short_blocks(std::size_t bytes) const {
  return bytes <= tuning::kShortBlockBytes ||
         (is_one_node_ && size() > 1 && node_.fit_notes(bytes));
}

void Group::all_to_all(Schedule& schedule, void* dest_address, const void* source_address,
                       const Exchange& exchange) {
  if (is_one_node_)
    return node_.all_to_all(schedule, bytes_at(dest_address), bytes_at(source_address), exchange);
  const std::size_t block = exchange.bytes();
  const bool is_relayed =
      is_tiered_in_order() && block <= tuning::kShortBlockBytes &&
      times(tiers_->largest_node, times(size(), block)) <= tuning::kMostRelayedBytes;
  exchange_contiguously(schedule, size(), bytes_at(dest_address), bytes_at(source_address),
                        exchange, [&](std::byte* dest, const std::byte* source) {
                          if (!is_relayed) {
                            return algorithms::all_to_all(everyone(schedule), dest, source, block);
                          }
                          schedule.phase(
                              {}, [&] { all_to_all_by_leaders(schedule, dest, source, block); });
                        });
}

/// A leader gathers its node's rows, swaps one message with each other leader, and scatters rows.
void Group::all_to_all_by_leaders(Schedule& schedule, std::byte* dest, const std::byte* source,
                                  std::size_t block) {
  const Roles role = roles(schedule);
  const Members near = node_.members(schedule);
  const std::size_t row = times(size(), block);
  const auto room = [&] {
    return role.leads ? schedule.scratch(times(near.size(), row)) : nullptr;
  };
  std::byte* rows = room();
  std::byte* outgoing = room();
  std::byte* incoming = room();
  algorithms::gather(near, rows, source, Parts(row), 0);
  schedule.fence();
  if (role.leads) {
    // Between two nodes, the blocks lie in the order of their senders, and then of their receivers.
    const Parts between = tiers_->parts_of_nodes(Parts(times(near.size(), block)));
    schedule.then({}, [=, tiers = tiers_, members = near.size()] {
      for (int node = 0; node < tiers->nodes(); ++node) {
        const std::size_t run = between.bytes(node) / static_cast<std::size_t>(members);
        const std::size_t first = times(tiers->first_ranks[static_cast<std::size_t>(node)], block);
        for (int sender = 0; sender < members; ++sender) {
          std::copy_n(rows + times(sender, row) + first, run,
                      outgoing + between.offset(node) + times(sender, run));
        }
      }
    });
    schedule.fence();
    if (tiers_->nodes() * tiers_->largest_node == size()) {
      algorithms::all_to_all(role.leaders, incoming, outgoing, between.bytes(0));
    } else {
      const auto blocks_of = [&](std::byte* first) {
        return [=](int node) { return Payload(first + between.offset(node), between.bytes(node)); };
      };
      algorithms::exchange_pairwise(role.leaders, blocks_of(incoming), blocks_of(outgoing));
      const std::size_t own = between.offset(tiers_->own_node);
      schedule.copy(incoming + own, outgoing + own, between.bytes(tiers_->own_node));
    }
    schedule.fence();
    schedule.then({}, [=, senders = size(), members = near.size()] {
      for (int receiver = 0; receiver < members; ++receiver) {
        copy_strided(rows + times(receiver, row), incoming + times(receiver, block),
                     {block, static_cast<std::size_t>(senders), static_cast<std::ptrdiff_t>(block),
                      static_cast<std::ptrdiff_t>(times(members, block))});
      }
    });
    schedule.fence();
  }
  algorithms::scatter(near, dest, rows, Parts(row), 0);
}

std::size_t Group::collect(void* dest, std::size_t room, const void* source,
                           std::size_t bytes) noexcept {
  if (is_one_node_) {
    const auto total = node_.try_collect(seal_, bytes_at(dest), room, bytes_at(source), bytes);
    if (total) return *total;
  }
  std::vector<std::size_t> offsets(static_cast<std::size_t>(size()) + 1);
  run(&Group::all_gather, &offsets[1], &bytes, Parts(sizeof bytes));
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const std::size_t total = offsets.back();
  if (total <= room) run(&Group::all_gather, dest, source, Parts(std::move(offsets)));
  return total;
}

}  // namespace farside
