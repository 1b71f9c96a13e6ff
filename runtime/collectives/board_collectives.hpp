// The steps of collectives among members that all map each other's memory.
//
// Short data travels as notes on the board, for one meeting. Longer data stays where it is: the
// members post its address, work directly on each other's buffers, and meet again. Private
// buffers pass through scratch memory. Where there is no board or no scratch, messages do the work.
#pragma once

#include <optional>
#include <vector>

#include "runtime/collectives/algorithms.hpp"
#include "runtime/collectives/board.hpp"
#include "runtime/collectives/resources.hpp"

namespace farside {

/// What each member sends to each other member. Strides count elements.
struct Exchange {
  std::size_t element_bytes;
  std::size_t count;
  std::size_t dest_stride = 1;
  std::size_t source_stride = 1;

  std::size_t bytes() const { return element_bytes * count; }
};

/// Has `write` do an exchange of contiguous blocks in the place of one that may have strides.
void exchange_contiguously(Schedule& schedule, int members, std::byte* dest,
                           const std::byte* source, const Exchange& exchange,
                           FunctionRef<void(std::byte* dest, const std::byte* source)> write);

/// Each function writes one step, with the meaning that its namesake in `algorithms` has.
class BoardCollectives : Pinned {
 public:
  /// The first member provides the board, in the first step.
  BoardCollectives(Resources& resources, PeList pes, std::uint64_t id, bool has_board);

  Members members(Schedule& schedule) const { return {schedule, pes_, rank_}; }

  bool is_open() const { return board_.has_value(); }

  /// The board, if nothing else has a claim on it: a blocking call may then use it with no step.
  Board* idle_board(std::uint64_t seal) {
    if (!turns_.are_over() || !board_) return nullptr;
    board_->stamp(seal);
    return &*board_;
  }

  /// Whether an all-to-all of such blocks takes one meeting.
  bool fit_notes(std::size_t block_bytes) const {
    return times(size_ - 1, block_bytes) <= max_note_bytes_;
  }

  void barrier(Schedule& schedule);
  void broadcast(Schedule& schedule, std::byte* dest, const std::byte* source, std::size_t bytes,
                 int root);
  void reduce(Schedule& schedule, std::byte* dest, const std::byte* source, std::size_t bytes,
              const Reducer& reducer, int root);
  void reduce_scatter(Schedule& schedule, std::byte* dest, const std::byte* source,
                      const Parts& parts, const Reducer& reducer);
  void scan(Schedule& schedule, std::byte* dest, const std::byte* source, std::size_t bytes,
            const Reducer& reducer, Scan kind);
  void all_gather(Schedule& schedule, std::byte* dest, const std::byte* source, const Parts& parts);
  void all_to_all(Schedule& schedule, std::byte* dest, const std::byte* source,
                  const Exchange& exchange);

  /// For a blocking call, in which nobody knows the others' sizes. See `Group::collect`.
  std::optional<std::size_t> try_collect(std::uint64_t seal, std::byte* dest, std::size_t room,
                                         const std::byte* source, std::size_t bytes);

 private:
  /// The note for longer data.
  struct Buffers {
    SymmetricAddress dest;
    SymmetricAddress source;
    std::size_t bytes;
    bool is_shared;
  };
  /// For a coroutine to await.
  struct Meeting {
    Advance advance() const { return {false, board.has_met(), true}; }
    Board& board;
  };
  class Stage;

  // `on_board` returns a coroutine, which returns false if `by_messages` must do the work.
  template <class OnBoard, class ByMessages>
  void add_step(Schedule& schedule, OnBoard on_board, ByMessages by_messages);
  template <class OnBoard, class ByMessages>
  Coroutine run_step(std::uint64_t seal, const OnBoard& on_board, const ByMessages& by_messages);
  template <class Write, class Read, class ByMessages>
  void add_notes(Schedule& schedule, Write write, Read read, ByMessages by_messages);
  template <class Write, class Read>
  Coroutine exchange_notes(Write write, Read read);
  /// A `write` for `add_notes`.
  auto copier(const void* note, std::size_t bytes) const {
    return [=, this] { board_->write_note(note, bytes); };
  }
  Coroutine run_by_messages(std::uint64_t seal, FunctionRef<void(const Members&)> write);
  Coroutine open_board(std::uint64_t seal);

  Meeting meet() { return board_->arrive(), Meeting{*board_}; }
  Meeting meet_with_buffers(const void* dest, const void* source, std::size_t bytes);
  bool are_all_shared() const;
  const Buffers& buffers_of(int rank) const;
  std::byte* dest_of(int rank) const;
  const std::byte* source_of(int rank) const;

  Coroutine broadcast_long(std::byte* dest, const std::byte* source, std::size_t bytes, int root);
  Coroutine reduce_long(std::byte* dest, const std::byte* source, std::size_t bytes,
                        Reducer reducer, int root);
  Coroutine scan_long(std::byte* dest, const std::byte* source, std::size_t bytes, Reducer reducer,
                      Scan kind);
  Coroutine gather_long(std::byte* dest, std::size_t room, const std::byte* source,
                        std::size_t bytes, std::size_t* total);
  Coroutine all_to_all_long(std::byte* dest, const std::byte* source, Exchange exchange);

  void fold_notes(std::byte* dest, int ranks, std::size_t note_bytes, std::size_t offset,
                  std::size_t bytes, const Reducer& reducer) const;
  /// Calls `work(offset, bytes)` on this member's share of a vector, a cacheful at a time.
  template <class Work>
  void for_own_share(std::size_t bytes, Work work) const;
  void reduce_share(std::size_t bytes, Reducer reducer, int root) const;
  void scan_share(std::size_t bytes, Reducer reducer, Scan kind) const;
  template <class BlockFrom>
  void take_blocks(std::byte* dest, const Exchange& exchange, BlockFrom block_from) const;

  // In board_staging.cpp.
  Coroutine broadcast_staged(std::byte* dest, const std::byte* source, std::size_t bytes, int root);
  Coroutine reduce_staged(std::byte* dest, const std::byte* source, std::size_t bytes,
                          Reducer reducer);
  Coroutine gather_staged(std::byte* dest, const std::byte* source);

  Resources& resources_;
  const PeList pes_;
  const std::uint64_t id_;
  const int rank_;
  const int size_;
  const std::size_t max_note_bytes_;
  const bool has_board_;  ///< If there is room for one.
  Turns turns_;
  bool is_opened_ = false;
  std::optional<Board> board_;
};

}  // namespace farside
