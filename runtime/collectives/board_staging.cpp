// The collectives of a node for long buffers that the other members cannot map. They pass through
// scratch memory a round at a time. Odd and even rounds use different halves, so one meeting is
// enough between writing a half and reading it. After the last meeting, nobody reads a member's
// scratch any more.
#include <algorithm>

#include "runtime/collectives/board_collectives.hpp"

namespace farside {
namespace {

constexpr std::size_t kHalfBytes = Scratch::kBytes / 2;

}  // namespace

/// The members' scratch, for one operation.
class BoardCollectives::Stage : farside::Pinned {
 public:
  explicit Stage(BoardCollectives& group) : group_(group), own_(group.resources_.scratch) {}

  Meeting open() {
    const std::size_t offset = own_.offset();
    group_.board_->write_note(&offset, sizeof offset);
    return group_.meet();
  }

  /// After `open`. False if other collectives hold all of some member's scratch.
  bool find_areas() {
    areas_.reserve(static_cast<std::size_t>(group_.size_));
    for (int rank = 0; rank < group_.size_; ++rank) {
      const auto theirs =
          *reinterpret_cast<const std::size_t*>(group_.board_->note(rank, sizeof(std::size_t)));
      if (theirs == Scratch::kNone) return false;
      areas_.push_back(
          group_.resources_.node.mapped(group_.pes_[rank], {Segment::control, theirs}));
    }
    return true;
  }

  std::byte* half(int rank, std::size_t round) const {
    return areas_[static_cast<std::size_t>(rank)] + round % 2 * kHalfBytes;
  }

 private:
  BoardCollectives& group_;
  Scratch::Lease own_;
  std::vector<std::byte*> areas_;
};

Coroutine BoardCollectives::broadcast_staged(std::byte* dest, const std::byte* source,
                                             std::size_t bytes, int root) {
  Stage stage(*this);
  co_await stage.open();
  if (!stage.find_areas()) co_return false;
  // Short rounds let the root fill one half while the others empty the other.
  constexpr std::size_t kRoundBytes = kHalfBytes / 2;
  for (std::size_t done = 0, round = 0; done < bytes; done += kRoundBytes, ++round) {
    const std::size_t part = std::min(kRoundBytes, bytes - done);
    if (rank_ == root) copy_block(stage.half(root, round), source + done, part);
    co_await meet();
    if (rank_ != root) copy_block(dest + done, stage.half(root, round), part);
  }
  if (rank_ == root && dest != source) copy_block(dest, source, bytes);
  co_await meet();
  co_return true;
}

/// Each member reduces one share of a round. It stages only the others' shares, and its result.
Coroutine BoardCollectives::reduce_staged(std::byte* dest, const std::byte* source,
                                          std::size_t bytes, Reducer reducer) {
  const std::size_t element = reducer.element_bytes;
  const auto members = static_cast<std::size_t>(size_);
  const std::size_t share_bytes =
      round_down(kHalfBytes / members, kCacheLineBytes) / element * element;
  Stage stage(*this);
  co_await stage.open();
  if (share_bytes == 0 || !stage.find_areas()) co_return false;

  for (std::size_t done = 0, round = 0; done < bytes; done += members * share_bytes, ++round) {
    const std::size_t part = std::min(members * share_bytes, bytes - done);
    const std::size_t share = (part / element + members - 1) / members * element;
    const auto start_of = [=](int rank) { return std::min(part, times(rank, share)); };
    const std::size_t first = start_of(rank_);
    const std::size_t end = start_of(rank_ + 1);
    std::byte* own = stage.half(rank_, round);
    copy_block(own, source + done, first);
    copy_block(own + end, source + done + end, part - end);
    co_await meet();

    const auto operand = [&](int rank) {
      return (rank == rank_ ? source + done : stage.half(rank, round)) + first;
    };
    const std::byte* so_far = operand(0);
    for (int rank = 1; rank < size_ && first < end; ++rank, so_far = own + first) {
      reducer.apply(own + first, so_far, operand(rank), (end - first) / element);
    }
    co_await meet();

    for (int step = 0; step < size_ && dest; ++step) {
      const int rank = (rank_ + step) % size_;
      copy_block(dest + done + start_of(rank), stage.half(rank, round) + start_of(rank),
                 start_of(rank + 1) - start_of(rank));
    }
  }
  co_await meet();
  co_return true;
}

Coroutine BoardCollectives::gather_staged(std::byte* dest, const std::byte* source) {
  std::vector<std::size_t> sizes(static_cast<std::size_t>(size_));
  for (int rank = 0; std::size_t & bytes : sizes) bytes = buffers_of(rank++).bytes;
  const std::size_t own_bytes = buffers_of(rank_).bytes;
  Stage stage(*this);
  co_await stage.open();
  if (!stage.find_areas()) co_return false;
  const std::size_t longest = std::ranges::max(sizes);
  for (std::size_t done = 0, round = 0; done < longest; done += kHalfBytes, ++round) {
    const auto part_of = [=](std::size_t bytes) { return std::min(kHalfBytes, bytes - done); };
    if (done < own_bytes) copy_block(stage.half(rank_, round), source + done, part_of(own_bytes));
    co_await meet();
    std::byte* place = dest;
    for (int rank = 0; rank < size_; ++rank) {
      const std::size_t bytes = sizes[static_cast<std::size_t>(rank)];
      if (done < bytes) copy_block(place + done, stage.half(rank, round), part_of(bytes));
      place += bytes;
    }
  }
  co_await meet();
  co_return true;
}

}  // namespace farside
