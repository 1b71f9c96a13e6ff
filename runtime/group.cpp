#include "runtime/group.hpp"

#include <utility>

#include "runtime/job.hpp"
#include "runtime/message_collectives.hpp"
#include "runtime/node_collectives.hpp"
#include "runtime/tiered_collectives.hpp"

namespace farside {
namespace {

/// The first member provides the board. If it has no room for one, messages do the work.
std::unique_ptr<Collectives> collectives_on_node(Job& job, const PeList& pes, std::uint64_t tag) {
  auto by_messages = std::make_unique<MessageCollectives>(job, pes, tag);
  if (pes.size() == 1) return by_messages;

  constexpr std::size_t kNoBoard = 0;
  std::size_t offset = kNoBoard;
  if (pes[0] == job.pe() && job.settings().node_collectives) {
    offset = job.boards().add(pes.size()).value_or(kNoBoard);
  }
  by_messages->broadcast(&offset, &offset, sizeof offset, 0);
  if (offset == kNoBoard) return by_messages;
  return std::make_unique<NodeCollectives>(
      job, pes, job.node().mapped(pes[0], {Segment::control, offset}), std::move(by_messages));
}

std::unique_ptr<Collectives> collectives_for(Job& job, const PeList& pes, std::uint64_t tag) {
  if (!job.spans_nodes()) return collectives_on_node(job, pes, tag);
  const Tiers tiers(job, pes);
  if (tiers.leaders.size() == 1) return collectives_on_node(job, pes, tag);
  if (std::ssize(tiers.leaders) == pes.size()) {
    return std::make_unique<MessageCollectives>(job, pes, tag);
  }
  return std::make_unique<TieredCollectives>(
      job, pes, tag, tiers, collectives_on_node(job, PeList(tiers.neighbours), tag));
}

}  // namespace

Group::Group(Job& job, PeList pes, std::uint64_t id)
    : job_(&job),
      pes_(std::move(pes)),
      rank_(pes_.rank_of(job.pe()).value()),
      id_(id),
      collectives_(collectives_for(job, pes_, id)) {}

}  // namespace farside
