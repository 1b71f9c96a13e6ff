#include "runtime/node_collectives.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "runtime/job.hpp"

namespace farside {
namespace {

/// A partial result of this size stays in the first-level cache while operands stream past it.
constexpr std::size_t kTileBytes = 8192;

struct alignas(kCacheLineBytes) Tile : std::array<std::byte, kTileBytes> {};

std::size_t times(int count, std::size_t bytes) { return static_cast<std::size_t>(count) * bytes; }

/// Shares are cut at cache lines, which some of MPI's elements would straddle.
bool fits_shares(Reducer reducer) { return kFalseSharingBytes % reducer.element_bytes == 0; }

}  // namespace

NodeCollectives::NodeCollectives(Job& job, PeList pes, std::byte* board,
                                 std::unique_ptr<MessageCollectives> by_messages)
    : job_(job),
      by_messages_(std::move(by_messages)),
      pes_(std::move(pes)),
      rank_(pes_.rank_of(job.pe()).value()),
      size_(pes_.size()),
      board_(board, rank_, size_, job) {}

/// Returns whether every member can reach all the buffers.
bool NodeCollectives::meet_with_buffers(void* dest, const void* source, std::size_t bytes) {
  const auto shared_dest = job_.pool().locate(dest, 1);
  const auto shared_source = job_.pool().locate(source, 1);
  // An empty source may have any address.
  const bool is_shared = shared_dest && (shared_source || bytes == 0);
  constexpr SymmetricAddress kUnused{Segment::heap, 0};
  const Buffers buffers{shared_dest.value_or(kUnused), shared_source.value_or(kUnused), bytes,
                        is_shared};
  board_.meet_with(&buffers, sizeof buffers);
  for (int rank = 0; rank < size_; ++rank) {
    if (!buffers_of(rank).is_shared) return false;
  }
  return true;
}

const NodeCollectives::Buffers& NodeCollectives::buffers_of(int rank) const {
  return *reinterpret_cast<const Buffers*>(board_.note(rank, sizeof(Buffers)));
}

std::byte* NodeCollectives::dest_of(int rank) const {
  return job_.node().mapped(pes_[rank], buffers_of(rank).dest);
}

const std::byte* NodeCollectives::source_of(int rank) const {
  return job_.node().mapped(pes_[rank], buffers_of(rank).source);
}

/// Combines the notes of the first `ranks` members.
void NodeCollectives::fold_notes(void* dest, int ranks, std::size_t count, Reducer reducer) const {
  const std::size_t bytes = count * reducer.element_bytes;
  const void* so_far = board_.note(0, bytes);
  if (ranks == 1) return copy_bytes(dest, so_far, bytes);
  for (int rank = 1; rank < ranks; ++rank, so_far = dest) {
    reducer.apply(dest, so_far, board_.note(rank, bytes), count);
  }
}

template <class Work>
void NodeCollectives::for_own_share(std::size_t count, std::size_t element_bytes, Work work) const {
  const std::size_t bytes = count * element_bytes;
  const auto members = static_cast<std::size_t>(size_);
  const std::size_t share = round_up((bytes + members - 1) / members, kFalseSharingBytes);
  const std::size_t end = std::min(bytes, times(rank_ + 1, share));
  for (std::size_t offset = times(rank_, share); offset < end; offset += kTileBytes) {
    work(offset, std::min(kTileBytes, end - offset) / element_bytes);
  }
}

void NodeCollectives::broadcast(void* dest, const void* source, std::size_t bytes,
                                int root) noexcept {
  const bool keeps_its_own = rank_ == root && dest == source;
  if (bytes <= board_.max_note_bytes()) {
    board_.meet_with(source, rank_ == root ? bytes : 0);
    if (!keeps_its_own) copy_bytes(dest, board_.note(root, bytes), bytes);
    return;
  }
  if (!meet_with_buffers(dest, source, rank_ == root ? bytes : 0)) {
    return broadcast_staged(static_cast<std::byte*>(dest), static_cast<const std::byte*>(source),
                            bytes, root);
  }
  if (!keeps_its_own) std::memmove(dest, source_of(root), bytes);
  board_.meet();
}

void NodeCollectives::reduce(void* dest, const void* source, std::size_t count,
                             Reducer reducer) noexcept {
  const std::size_t bytes = count * reducer.element_bytes;
  if (bytes <= board_.max_note_bytes()) {
    board_.meet_with(source, bytes);
    return fold_notes(dest, size_, count, reducer);
  }
  if (!fits_shares(reducer) || !meet_with_buffers(dest, source, bytes)) {
    return reduce_staged(static_cast<std::byte*>(dest), static_cast<const std::byte*>(source),
                         count, reducer);
  }
  // Only its owner touches a share, in any member's buffers. So each element is computed once,
  // and working in place is safe.
  Tile tile;
  for_own_share(count, reducer.element_bytes, [&](std::size_t offset, std::size_t elements) {
    std::byte* result = static_cast<std::byte*>(dest) + offset;
    const std::byte* so_far = source_of(0) + offset;
    for (int rank = 1; rank < size_; ++rank, so_far = tile.data()) {
      reducer.apply(rank == size_ - 1 ? result : tile.data(), so_far, source_of(rank) + offset,
                    elements);
    }
    for (int step = 1; step < size_; ++step) {
      std::memcpy(dest_of((rank_ + step) % size_) + offset, result,
                  elements * reducer.element_bytes);
    }
  });
  board_.meet();
}

void NodeCollectives::scan(void* dest, const void* source, std::size_t count, Reducer reducer,
                           Scan kind) noexcept {
  const std::size_t bytes = count * reducer.element_bytes;
  const bool inclusive = kind == Scan::inclusive;
  if (bytes <= board_.max_note_bytes()) {
    board_.meet_with(source, bytes);
    if (inclusive || rank_ > 0) return fold_notes(dest, rank_ + inclusive, count, reducer);
    std::fill_n(static_cast<std::byte*>(dest), bytes, std::byte{});
    return;
  }
  if (!fits_shares(reducer) || !meet_with_buffers(dest, source, bytes)) {
    return by_messages_->scan(dest, source, count, reducer, kind);
  }
  std::array<Tile, 2> tiles;
  for_own_share(count, reducer.element_bytes, [&](std::size_t offset, std::size_t elements) {
    const std::size_t length = elements * reducer.element_bytes;
    std::byte* before = tiles[0].data();
    std::byte* through = tiles[1].data();
    std::memset(before, 0, length);
    std::memcpy(through, source_of(0) + offset, length);
    for (int rank = 0; rank < size_; ++rank, std::swap(before, through)) {
      if (rank > 0) reducer.apply(through, before, source_of(rank) + offset, elements);
      std::memcpy(dest_of(rank) + offset, inclusive ? through : before, length);
    }
  });
  board_.meet();
}

void NodeCollectives::gather_equal(void* dest, const void* source, std::size_t bytes) noexcept {
  if (bytes > board_.max_note_bytes()) {
    gather(dest, times(size_, bytes), source, bytes);
    return;
  }
  board_.meet_with(source, bytes);
  for (int rank = 0; rank < size_; ++rank) {
    copy_bytes(static_cast<std::byte*>(dest) + times(rank, bytes), board_.note(rank, bytes), bytes);
  }
}

std::size_t NodeCollectives::gather(void* dest, std::size_t room, const void* source,
                                    std::size_t bytes) noexcept {
  const bool is_shared = meet_with_buffers(dest, source, bytes);
  std::size_t total = 0;
  for (int rank = 0; rank < size_; ++rank) total += buffers_of(rank).bytes;
  if (total > room) return total;
  if (!is_shared) {
    gather_staged(static_cast<std::byte*>(dest), static_cast<const std::byte*>(source));
    return total;
  }

  auto* next = static_cast<std::byte*>(dest);
  for (int rank = 0; rank < size_; ++rank) {
    // Old codes give their own part of `dest` as the source, which others are reading.
    if (next != source_of(rank)) copy_bytes(next, source_of(rank), buffers_of(rank).bytes);
    next += buffers_of(rank).bytes;
  }
  board_.meet();
  return total;
}

void NodeCollectives::all_to_all(void* dest, const void* source,
                                 const Exchange& exchange) noexcept {
  const auto [element, count, dest_stride, source_stride] = exchange;
  const Strided shape{element, count, static_cast<std::ptrdiff_t>(dest_stride * element),
                      static_cast<std::ptrdiff_t>(source_stride * element)};
  const std::size_t total = times(size_, exchange.bytes());
  const bool by_note = source_stride == 1 && total <= board_.max_note_bytes();
  if (by_note) {
    board_.meet_with(source, total);
  } else if (!meet_with_buffers(dest, source, total)) {
    return by_messages_->all_to_all(dest, source, exchange);
  }
  // Each member starts at a different peer, to spread the load on their caches.
  for (int step = 0; step < size_; ++step) {
    const int rank = (rank_ + step) % size_;
    const std::byte* theirs = by_note ? board_.note(rank, total) : source_of(rank);
    copy_strided(static_cast<std::byte*>(dest) + times(rank, exchange.bytes() * dest_stride),
                 theirs + times(rank_, exchange.bytes() * source_stride), shape);
  }
  if (!by_note) board_.meet();
}

}  // namespace farside
