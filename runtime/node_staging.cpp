// The collectives of a node for long buffers that the other members cannot map. They pass through
// scratch memory a round at a time. Odd and even rounds use different halves, so one meeting is
// enough between writing a half and reading it.
#include <algorithm>
#include <cstring>

#include "runtime/job.hpp"
#include "runtime/node_collectives.hpp"

namespace farside {
namespace {

constexpr std::size_t kHalfBytes = Scratch::kBytes / 2;

}  // namespace

/// Collective. It lasts for one operation.
class NodeCollectives::Stage : farside::Pinned {
 public:
  explicit Stage(NodeCollectives& group) : group_(group), own_(group.job_.scratch()) {
    const std::size_t offset = own_.offset();
    group.board_.meet_with(&offset, sizeof offset);
    for (int rank = 0; rank < group.size_; ++rank) {
      const auto theirs =
          *reinterpret_cast<const std::size_t*>(group.board_.note(rank, sizeof offset));
      if (theirs == Scratch::kNone) break;
      areas_.push_back(group.job_.node().mapped(group.pes_[rank], {Segment::control, theirs}));
    }
  }
  /// Nobody gives up scratch that another is reading.
  ~Stage() { group_.board_.meet(); }

  /// False if other threads hold all of some member's scratch.
  explicit operator bool() const { return std::ssize(areas_) == group_.size_; }

  std::byte* half(int rank, std::size_t round) const {
    return areas_[static_cast<std::size_t>(rank)] + round % 2 * kHalfBytes;
  }

 private:
  NodeCollectives& group_;
  Scratch::Lease own_;
  std::vector<std::byte*> areas_;
};

void NodeCollectives::broadcast_staged(std::byte* dest, const std::byte* source, std::size_t bytes,
                                       int root) {
  const Stage stage(*this);
  if (!stage) return by_messages_->broadcast(dest, source, bytes, root);
  // Short rounds let the root fill one half while the others empty the other.
  constexpr std::size_t kRoundBytes = kHalfBytes / 2;
  for (std::size_t done = 0, round = 0; done < bytes; done += kRoundBytes, ++round) {
    const std::size_t part = std::min(kRoundBytes, bytes - done);
    if (rank_ == root) std::memcpy(stage.half(root, round), source + done, part);
    board_.meet();
    if (rank_ != root) std::memcpy(dest + done, stage.half(root, round), part);
  }
  if (rank_ == root && dest != source) std::memmove(dest, source, bytes);
}

/// Each member reduces one share of a round. It stages only the others' shares, and its result.
void NodeCollectives::reduce_staged(std::byte* dest, const std::byte* source, std::size_t count,
                                    Reducer reducer) {
  const std::size_t element = reducer.element_bytes;
  const auto members = static_cast<std::size_t>(size_);
  const std::size_t share_bytes =
      round_down(kHalfBytes / members, kCacheLineBytes) / element * element;
  const Stage stage(*this);
  if (!stage || share_bytes == 0) return by_messages_->reduce(dest, source, count, reducer);

  const std::size_t bytes = count * element;
  for (std::size_t done = 0, round = 0; done < bytes; done += members * share_bytes, ++round) {
    const std::size_t part = std::min(members * share_bytes, bytes - done);
    const std::size_t share = (part / element + members - 1) / members * element;
    const auto start_of = [&](int rank) {
      return std::min(part, static_cast<std::size_t>(rank) * share);
    };
    const std::size_t first = start_of(rank_);
    const std::size_t end = start_of(rank_ + 1);
    std::byte* own = stage.half(rank_, round);
    std::memcpy(own, source + done, first);
    std::memcpy(own + end, source + done + end, part - end);
    board_.meet();

    const auto operand = [&](int rank) {
      return (rank == rank_ ? source + done : stage.half(rank, round)) + first;
    };
    const std::byte* so_far = operand(0);
    for (int rank = 1; rank < size_; ++rank, so_far = own + first) {
      reducer.apply(own + first, so_far, operand(rank), (end - first) / element);
    }
    board_.meet();

    for (int step = 0; step < size_; ++step) {
      const int rank = (rank_ + step) % size_;
      std::memcpy(dest + done + start_of(rank), stage.half(rank, round) + start_of(rank),
                  start_of(rank + 1) - start_of(rank));
    }
  }
}

void NodeCollectives::gather_staged(std::byte* dest, const std::byte* source) {
  std::vector<std::size_t> sizes;
  for (int rank = 0; rank < size_; ++rank) sizes.push_back(buffers_of(rank).bytes);
  const std::size_t own_bytes = buffers_of(rank_).bytes;
  const Stage stage(*this);
  if (!stage) {
    by_messages_->gather(dest, SIZE_MAX, source, own_bytes);
    return;
  }
  const std::size_t longest = *std::max_element(sizes.begin(), sizes.end());
  for (std::size_t done = 0, round = 0; done < longest; done += kHalfBytes, ++round) {
    const auto part_of = [&](std::size_t bytes) { return std::min(kHalfBytes, bytes - done); };
    if (done < own_bytes) std::memcpy(stage.half(rank_, round), source + done, part_of(own_bytes));
    board_.meet();
    std::byte* place = dest;
    for (int rank = 0; const std::size_t bytes : sizes) {
      if (done < bytes) std::memcpy(place + done, stage.half(rank, round), part_of(bytes));
      place += bytes;
      ++rank;
    }
  }
}

}  // namespace farside
