// A set of PEs that run collectives together: what a team, an active set and a communicator share.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/collectives/board_collectives.hpp"
#include "runtime/collectives/tiers.hpp"

namespace farside {

/// Members write the same collectives in the same order, one at a time. Buffers may be private. A
/// result depends only on the inputs and the placement of the PEs, and has the same bits on all.
class FARSIDE_CORE_API Group : Pinned {
 public:
  /// `pes` include this PE. They all give the same `id`, and no other live group that shares two of
  /// them has it. Making a group and ending one are local, and cannot fail.
  Group(Resources& resources, PeList pes, std::uint64_t id);
  ~Group();

  /// Collective. Another group of the same PEs. Only the first few have boards, since a board
  /// takes room and has to be polled.
  std::unique_ptr<Group> make_twin();
  /// Local. A twin that lasts as long as this does, for calls that need no order with its own.
  Group& standing_twin();

  const PeList& pes() const { return pes_; }
  int size() const { return pes_.size(); }
  int rank() const { return rank_; }
  std::uint64_t id() const { return id_; }
  bool has_everyone() const { return size() == resources_.pes; }
  bool is_one_node() const { return is_one_node_; }
  /// Then even a broadcast waits for everybody. All members say the same, since it changes only in
  /// `learn_of_board`.
  bool is_on_board() const { return is_on_board_; }
  /// Collective, after a blocking broadcast or scan. At other times a non-blocking call may have
  /// opened the board on only some of the members.
  void learn_of_board() { is_on_board_ = is_one_node_ && node_.is_open(); }

  /// Whether `all_to_all` has a better way for private blocks of that size than a message for each.
  bool are_short_blocks(std::size_t bytes) const;

  /// An empty one, with the seal of the latest call.
  Schedule schedule(bool blocks) const { return schedule(blocks, seal_); }
  Schedule schedule(bool blocks, std::uint64_t seal) const {
    return resources_.schedule(id_, seal, blocks ? &resources_.progress : nullptr);
  }
  Members everyone(Schedule& schedule) const { return {schedule, pes_, rank_}; }

  // ---- Each of these writes a collective, with the meaning that it has in `algorithms` ----

  /// It also makes each member's earlier stores visible to the others.
  void barrier(Schedule& schedule);
  void broadcast(Schedule& schedule, void* dest, const void* source, std::size_t bytes, int root);
  /// For buffers that are seldom symmetric.
  void broadcast_private(Schedule& schedule, std::byte* data, std::size_t bytes, int root);
  void reduce(Schedule& schedule, void* dest, const void* source, std::size_t bytes,
              const Reducer& reducer, int root);
  void reduce_scatter(Schedule& schedule, void* dest, const void* source, const Parts& parts,
                      const Reducer& reducer);
  void scan(Schedule& schedule, void* dest, const void* source, std::size_t bytes,
            const Reducer& reducer, Scan kind);
  void gather(Schedule& schedule, void* dest, const void* source, const Parts& parts, int root);
  void scatter(Schedule& schedule, void* dest, const void* source, const Parts& parts, int root);
  void all_gather(Schedule& schedule, void* dest, const void* source, const Parts& parts);
  void all_to_all(Schedule& schedule, void* dest, const void* source, const Exchange& exchange);

  // ---- These block ----

  /// Takes a function that writes a schedule, or one of the above and its further arguments.
  template <class Write, class... Arguments>
  void run(Write write, const Arguments&... arguments) noexcept {
    Schedule steps = schedule(true);
    if constexpr (std::is_member_function_pointer_v<Write>) {
      (this->*write)(steps, arguments...);
    } else {
      write(steps);
    }
    steps.run();
  }

  void sync() noexcept {
    sync_around([] {});
  }
  /// For `work` that no other member waits for. It is done while the arrivals travel.
  template <class Work>
  void sync_around(Work work) noexcept {
    Board* board = is_one_node_ ? node_.idle_board(seal_) : nullptr;
    if (board) [[likely]] {
      board->arrive();
    }
    work();
    board ? board->await_others(resources_.progress) : run(&Group::barrier);
  }

  template <class T>
  T reduced(ReduceOp op, T value) noexcept {
    run(&Group::reduce, &value, &value, sizeof value, find_reducer(op, element_of<T>()), kAllRanks);
    return value;
  }

  /// An all-gather in which each member knows only its own number of bytes. Returns the total, and
  /// copies nothing if that is more than `room`.
  std::size_t collect(void* dest, std::size_t room, const void* source, std::size_t bytes) noexcept;

  /// An allocation of nothing is no collective, and so is told of with the next call.
  bool has_empty_allocation = false;

 private:
  friend class BlockingCall;
  friend class BackgroundCall;
  friend class CheckedCall;

  Group(Resources& resources, PeList pes, std::shared_ptr<const Tiers> tiers, std::uint64_t id,
        bool has_board);

  std::unique_ptr<Group> new_twin(std::uint64_t number, bool has_board) const;

  bool is_checked() const { return resources_.settings.check != CheckLevel::off; }
  CallLog& log();

  /// Whether there is a node with several members, and another node.
  bool is_tiered() const { return !is_one_node_ && tiers_->largest_node > 1; }
  bool is_tiered_in_order() const { return is_tiered() && tiers_->is_blocked; }

  /// This PE's place in a collective that goes by way of one member of each node.
  struct Roles {
    Members leaders;
    bool leads;
    int local_leader;  ///< Its rank among the neighbours.
    int root_node;
  };
  /// The root, if there is one, leads its node.
  Roles roles(Schedule& schedule, int root = kAllRanks) const;

  void all_to_all_by_leaders(Schedule& schedule, std::byte* dest, const std::byte* source,
                             std::size_t block_bytes);

  Resources& resources_;
  const PeList pes_;
  const int rank_;
  const std::uint64_t id_;
  const std::shared_ptr<const Tiers> tiers_;
  const bool is_one_node_;
  BoardCollectives node_;

  std::unique_ptr<Group> standing_twin_;
  std::uint64_t twins_ = 0;
  std::uint64_t calls_ = 0;
  std::uint64_t seal_ = 0;
  unsigned one_way_calls_ = 0;
  bool is_on_board_ = false;
  /// The thread that is in a blocking call. Only the race detector keeps it.
  std::atomic<const Activity*> caller_{nullptr};
  std::shared_ptr<CallLog> log_;  ///< Null until it has something to keep.
};

}  // namespace farside
