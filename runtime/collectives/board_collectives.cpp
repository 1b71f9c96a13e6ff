#include "runtime/collectives/board_collectives.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/hash.hpp"

namespace farside {
namespace {

/// A partial result of this size stays in the first-level cache while operands stream past it.
constexpr std::size_t kTileBytes = 8192;

struct alignas(kCacheLineBytes) Tile : std::array<std::byte, kTileBytes> {};

/// Shares are cut at cache lines, which some of MPI's elements would straddle.
bool fits_shares(Reducer reducer) { return kFalseSharingBytes % reducer.element_bytes == 0; }

std::ptrdiff_t step_of(const Exchange& exchange, std::size_t stride) {
  return static_cast<std::ptrdiff_t>(stride * exchange.element_bytes);
}

}  // namespace

void exchange_contiguously(Schedule& schedule, int members, std::byte* dest,
                           const std::byte* source, const Exchange& exchange,
                           FunctionRef<void(std::byte* dest, const std::byte* source)> write) {
  if (exchange.dest_stride == 1 && exchange.source_stride == 1) return write(dest, source);
  const auto restride = [=](std::byte* to, std::size_t to_stride, const std::byte* from,
                            std::size_t from_stride) {
    const Strided shape{exchange.element_bytes, times(members, exchange.count),
                        step_of(exchange, to_stride), step_of(exchange, from_stride)};
    return [=] { copy_strided(to, from, shape); };
  };
  std::byte* outgoing = schedule.scratch(times(members, exchange.bytes()));
  std::byte* incoming = schedule.scratch(times(members, exchange.bytes()));
  Step packed = schedule.then({}, restride(outgoing, 1, source, exchange.source_stride));
  Step exchanged = schedule.phase({packed}, [&] { write(incoming, outgoing); });
  schedule.then({exchanged}, restride(dest, exchange.dest_stride, incoming, 1));
}

BoardCollectives::BoardCollectives(Resources& resources, PeList pes, std::uint64_t id,
                                   bool has_board)
    : resources_(resources),
      pes_(std::move(pes)),
      id_(context_in(stream_index(id), hash_of(~id, 0))),
      rank_(pes_.rank_of(resources.pe).value()),
      size_(pes_.size()),
      max_note_bytes_(Board::max_note_bytes(size_)),
      has_board_(has_board && size_ > 1) {}

// ---- Steps --------------------------------------------------------------------------------------

template <class OnBoard, class ByMessages>
void BoardCollectives::add_step(Schedule& schedule, OnBoard on_board, ByMessages by_messages) {
  if (!has_board_) return by_messages(members(schedule));
  if (Progress* waiter = schedule.immediate(); waiter && idle_board(schedule.seal())) {
    Coroutine work = on_board();
    drive(*waiter, work);
    if (work.result()) return;
    Coroutine otherwise = run_by_messages(schedule.seal(), by_messages);
    return drive(*waiter, otherwise);
  }
  schedule.in_turn(turns_, [this, seal = schedule.seal(), on_board, by_messages] {
    return run_step(seal, on_board, by_messages);
  });
}

template <class OnBoard, class ByMessages>
Coroutine BoardCollectives::run_step(std::uint64_t seal, const OnBoard& on_board,
                                     const ByMessages& by_messages) {
  if (!std::exchange(is_opened_, true)) co_await open_board(seal);
  bool is_done = false;
  if (board_) {
    board_->stamp(seal);
    is_done = co_await on_board();
  }
  if (!is_done) co_await run_by_messages(seal, by_messages);
  co_return true;
}

/// These take turns, so their messages need not be told apart.
Coroutine BoardCollectives::run_by_messages(std::uint64_t seal,
                                            FunctionRef<void(const Members&)> write) {
  Schedule schedule = resources_.schedule(id_, seal, nullptr);
  write(members(schedule));
  schedule.start(turns_.task());
  co_await schedule;
  co_return true;
}

Coroutine BoardCollectives::open_board(std::uint64_t seal) {
  constexpr std::size_t kNoBoard = 0;
  std::size_t offset = kNoBoard;
  if (rank_ == 0 && resources_.settings.node_collectives) {
    offset = resources_.boards.add(size_).value_or(kNoBoard);
  }
  const auto share = [place = reinterpret_cast<std::byte*>(&offset)](const Members& all) {
    algorithms::broadcast(all, place, place, sizeof(std::size_t), 0);
  };
  co_await run_by_messages(seal, share);
  if (offset != kNoBoard) {
    board_.emplace(resources_.node.mapped(pes_[0], {Segment::control, offset}), rank_, size_);
  }
  co_return true;
}

template <class Write, class Read, class ByMessages>
[[gnu::always_inline]] inline void BoardCollectives::add_notes(Schedule& schedule, Write write,
                                                               Read read, ByMessages by_messages) {
  Progress* waiter = schedule.immediate();
  if (Board* board = waiter ? idle_board(schedule.seal()) : nullptr) [[likely]] {
    write();
    board->meet(*waiter);
    return read();
  }
  add_step(
      schedule, [this, write, read] { return exchange_notes(write, read); }, by_messages);
}

template <class Write, class Read>
Coroutine BoardCollectives::exchange_notes(Write write, Read read) {
  write();
  co_await meet();
  read();
  co_return true;
}

// ---- Reaching the members' data -----------------------------------------------------------------

/// A member that gets nothing has a null `dest`, and one that gives nothing may have any `source`.
BoardCollectives::Meeting BoardCollectives::meet_with_buffers(const void* dest, const void* source,
                                                              std::size_t bytes) {
  const auto shared_dest = resources_.pool.locate_shared(dest, 1);
  const auto shared_source = resources_.pool.locate_shared(source, 1);
  constexpr SymmetricAddress kUnused{Segment::heap, 0};
  const Buffers buffers{shared_dest.value_or(kUnused), shared_source.value_or(kUnused), bytes,
                        (shared_dest || !dest) && (shared_source || bytes == 0)};
  board_->write_note(&buffers, sizeof buffers);
  return meet();
}

bool BoardCollectives::are_all_shared() const {
  for (int rank = 0; rank < size_; ++rank) {
    if (!buffers_of(rank).is_shared) return false;
  }
  return true;
}

const BoardCollectives::Buffers& BoardCollectives::buffers_of(int rank) const {
  return *reinterpret_cast<const Buffers*>(board_->note(rank, sizeof(Buffers)));
}

std::byte* BoardCollectives::dest_of(int rank) const {
  return resources_.node.mapped(pes_[rank], buffers_of(rank).dest);
}

const std::byte* BoardCollectives::source_of(int rank) const {
  return resources_.node.mapped(pes_[rank], buffers_of(rank).source);
}

/// Combines `bytes` at `offset` in the notes of the first `ranks` members.
void BoardCollectives::fold_notes(std::byte* dest, int ranks, std::size_t note_bytes,
                                  std::size_t offset, std::size_t bytes,
                                  const Reducer& reducer) const {
  const std::byte* so_far = board_->note(0, note_bytes) + offset;
  if (ranks == 1 || bytes == 0) return copy_bytes(dest, so_far, bytes);
  const std::size_t count = bytes == reducer.element_bytes ? 1 : bytes / reducer.element_bytes;
  for (int rank = 1; rank < ranks; ++rank, so_far = dest) {
    reducer.apply(dest, so_far, board_->note(rank, note_bytes) + offset, count);
  }
}

/// Only its owner touches a share, in any member's buffers. So each element is computed once, and
/// working in place is safe.
template <class Work>
void BoardCollectives::for_own_share(std::size_t bytes, Work work) const {
  const auto members = static_cast<std::size_t>(size_);
  const std::size_t share = round_up((bytes + members - 1) / members, kFalseSharingBytes);
  const std::size_t end = std::min(bytes, times(rank_ + 1, share));
  for (std::size_t offset = times(rank_, share); offset < end; offset += kTileBytes) {
    work(offset, std::min(kTileBytes, end - offset));
  }
}

// ---- The collectives ----------------------------------------------------------------------------

void BoardCollectives::barrier(Schedule& schedule) {
  add_notes(
      schedule, [] {}, [] {}, &algorithms::barrier);
}

void BoardCollectives::broadcast(Schedule& schedule, std::byte* dest, const std::byte* source,
                                 std::size_t bytes, int root) {
  const auto by_messages = [=](const Members& all) {
    algorithms::broadcast(all, dest, source, bytes, root);
  };
  if (bytes > max_note_bytes_) {
    return add_step(
        schedule, [=, this] { return broadcast_long(dest, source, bytes, root); }, by_messages);
  }
  const auto read = [=, this] {
    if (rank_ != root || dest != source) copy_bytes(dest, board_->note(root, bytes), bytes);
  };
  add_notes(schedule, copier(source, rank_ == root ? bytes : 0), read, by_messages);
}

Coroutine BoardCollectives::broadcast_long(std::byte* dest, const std::byte* source,
                                           std::size_t bytes, int root) {
  co_await meet_with_buffers(nullptr, source, rank_ == root ? bytes : 0);
  if (!are_all_shared()) co_return co_await broadcast_staged(dest, source, bytes, root);
  if (rank_ != root || dest != source) copy_block(dest, source_of(root), bytes);
  co_await meet();
  co_return true;
}

void BoardCollectives::reduce(Schedule& schedule, std::byte* dest, const std::byte* source,
                              std::size_t bytes, const Reducer& reducer, int root) {
  if (root != kAllRanks && root != rank_) dest = nullptr;
  const auto by_messages = [=](const Members& all) {
    algorithms::reduce(all, dest, source, bytes, reducer, root);
  };
  if (bytes > max_note_bytes_) {
    return add_step(
        schedule, [=, this] { return reduce_long(dest, source, bytes, reducer, root); },
        by_messages);
  }
  const auto read = [=, this] {
    if (dest) fold_notes(dest, size_, bytes, 0, bytes, reducer);
  };
  add_notes(schedule, copier(source, bytes), read, by_messages);
}

Coroutine BoardCollectives::reduce_long(std::byte* dest, const std::byte* source, std::size_t bytes,
                                        Reducer reducer, int root) {
  co_await meet_with_buffers(dest, source, bytes);
  if (!fits_shares(reducer) || !are_all_shared()) {
    co_return co_await reduce_staged(dest, source, bytes, reducer);
  }
  reduce_share(bytes, reducer, root);
  co_await meet();
  co_return true;
}

void BoardCollectives::reduce_share(std::size_t bytes, Reducer reducer, int root) const {
  Tile tile;
  for_own_share(bytes, [&](std::size_t offset, std::size_t length) {
    std::byte* result = dest_of(root == kAllRanks ? rank_ : root) + offset;
    const std::byte* so_far = source_of(0) + offset;
    for (int rank = 1; rank < size_; ++rank, so_far = tile.data()) {
      reducer.apply(rank == size_ - 1 ? result : tile.data(), so_far, source_of(rank) + offset,
                    length / reducer.element_bytes);
    }
    for (int step = 1; step < size_ && root == kAllRanks; ++step) {
      copy_block(dest_of((rank_ + step) % size_) + offset, result, length);
    }
  });
}

void BoardCollectives::reduce_scatter(Schedule& schedule, std::byte* dest, const std::byte* source,
                                      const Parts& parts, const Reducer& reducer) {
  const auto by_messages = [=](const Members& all) {
    algorithms::reduce_scatter(all, dest, source, parts, reducer);
  };
  const std::size_t total = parts.offset(size_);
  if (total > max_note_bytes_) return by_messages(members(schedule));
  const auto read = [=, this] {
    fold_notes(dest, size_, total, parts.offset(rank_), parts.bytes(rank_), reducer);
  };
  add_notes(schedule, copier(source, total), read, by_messages);
}

void BoardCollectives::scan(Schedule& schedule, std::byte* dest, const std::byte* source,
                            std::size_t bytes, const Reducer& reducer, Scan kind) {
  const auto by_messages = [=](const Members& all) {
    algorithms::scan(all, dest, source, bytes, reducer, kind);
  };
  if (bytes > max_note_bytes_) {
    return add_step(
        schedule, [=, this] { return scan_long(dest, source, bytes, reducer, kind); }, by_messages);
  }
  const auto read = [=, this] {
    const int ranks = rank_ + (kind == Scan::inclusive ? 1 : 0);
    if (ranks > 0) return fold_notes(dest, ranks, bytes, 0, bytes, reducer);
    std::fill_n(dest, bytes, std::byte{});
  };
  add_notes(schedule, copier(source, bytes), read, by_messages);
}

Coroutine BoardCollectives::scan_long(std::byte* dest, const std::byte* source, std::size_t bytes,
                                      Reducer reducer, Scan kind) {
  co_await meet_with_buffers(dest, source, bytes);
  if (!fits_shares(reducer) || !are_all_shared()) co_return false;
  scan_share(bytes, reducer, kind);
  co_await meet();
  co_return true;
}

void BoardCollectives::scan_share(std::size_t bytes, Reducer reducer, Scan kind) const {
  std::array<Tile, 2> tiles;
  for_own_share(bytes, [&](std::size_t offset, std::size_t length) {
    std::byte* before = tiles[0].data();
    std::byte* through = tiles[1].data();
    std::memset(before, 0, length);
    copy_block(through, source_of(0) + offset, length);
    for (int rank = 0; rank < size_; ++rank, std::swap(before, through)) {
      if (rank > 0) {
        reducer.apply(through, before, source_of(rank) + offset, length / reducer.element_bytes);
      }
      copy_block(dest_of(rank) + offset, kind == Scan::inclusive ? through : before, length);
    }
  });
}

void BoardCollectives::all_gather(Schedule& schedule, std::byte* dest, const std::byte* source,
                                  const Parts& parts) {
  const auto by_messages = [=](const Members& all) {
    algorithms::all_gather(all, dest, source, parts);
  };
  const std::size_t bytes = parts.bytes(rank_);
  if (!parts.are_equal() || bytes > max_note_bytes_) {
    const std::size_t room = parts.offset(size_);
    return add_step(
        schedule, [=, this] { return gather_long(dest, room, source, bytes, nullptr); },
        by_messages);
  }
  const auto read = [=, this] {
    for (int rank = 0; rank < size_; ++rank) {
      copy_bytes(dest + times(rank, bytes), board_->note(rank, bytes), bytes);
    }
  };
  add_notes(schedule, copier(source, bytes), read, by_messages);
}

std::optional<std::size_t> BoardCollectives::try_collect(std::uint64_t seal, std::byte* dest,
                                                         std::size_t room, const std::byte* source,
                                                         std::size_t bytes) {
  std::size_t total = 0;
  bool is_done = true;
  Schedule schedule = resources_.schedule(id_, seal, &resources_.progress);
  add_step(
      schedule, [&] { return gather_long(dest, room, source, bytes, &total); },
      [&](const Members& /*all*/) { is_done = false; });
  schedule.run();
  return is_done ? std::optional(total) : std::nullopt;
}

Coroutine BoardCollectives::gather_long(std::byte* dest, std::size_t room, const std::byte* source,
                                        std::size_t bytes, std::size_t* total) {
  co_await meet_with_buffers(nullptr, source, bytes);
  std::size_t sum = 0;
  for (int rank = 0; rank < size_; ++rank) sum += buffers_of(rank).bytes;
  if (total) *total = sum;
  if (sum > room) co_return true;
  if (!are_all_shared()) co_return co_await gather_staged(dest, source);
  for (int rank = 0; rank < size_; ++rank) {
    // Old codes give their own part of `dest` as the source, which others are reading.
    if (dest != source_of(rank)) copy_bytes(dest, source_of(rank), buffers_of(rank).bytes);
    dest += buffers_of(rank).bytes;
  }
  co_await meet();
  co_return true;
}

/// Each member starts at a different peer, to spread the load on their caches.
template <class BlockFrom>
void BoardCollectives::take_blocks(std::byte* dest, const Exchange& exchange,
                                   BlockFrom block_from) const {
  const Strided shape{exchange.element_bytes, exchange.count,
                      step_of(exchange, exchange.dest_stride),
                      step_of(exchange, exchange.source_stride)};
  for (int step = 0; step < size_; ++step) {
    const int rank = (rank_ + step) % size_;
    copy_strided(dest + times(rank, exchange.bytes() * exchange.dest_stride), block_from(rank),
                 shape);
  }
}

void BoardCollectives::all_to_all(Schedule& schedule, std::byte* dest, const std::byte* source,
                                  const Exchange& exchange) {
  const auto by_messages = [=](const Members& all) {
    exchange_contiguously(all.schedule, all.size(), dest, source, exchange,
                          [&](std::byte* to, const std::byte* from) {
                            algorithms::all_to_all(all, to, from, exchange.bytes());
                          });
  };
  const std::size_t block = exchange.bytes();
  if (exchange.source_stride != 1 || !fit_notes(block)) {
    return add_step(
        schedule, [=, this] { return all_to_all_long(dest, source, exchange); }, by_messages);
  }
  // A note leaves out its writer's own block.
  const std::size_t total = times(size_ - 1, block);
  const std::size_t own = times(rank_, block);
  const auto write = [=, this] {
    copy_bytes(board_->next_note(total), source, own);
    copy_bytes(board_->next_note(total) + own, source + own + block, total - own);
  };
  const auto read = [=, this] {
    take_blocks(dest, exchange, [&](int rank) {
      return rank == rank_ ? source + own
                           : board_->note(rank, total) + own - (rank < rank_ ? block : 0);
    });
  };
  add_notes(schedule, write, read, by_messages);
}

Coroutine BoardCollectives::all_to_all_long(std::byte* dest, const std::byte* source,
                                            Exchange exchange) {
  co_await meet_with_buffers(nullptr, source, times(size_, exchange.bytes()));
  if (!are_all_shared()) co_return false;
  const std::size_t own = times(rank_, exchange.bytes() * exchange.source_stride);
  take_blocks(dest, exchange, [=, this](int rank) { return source_of(rank) + own; });
  co_await meet();
  co_return true;
}

}  // namespace farside
