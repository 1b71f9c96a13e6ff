// Collectives for a group whose members all map each other's memory.
//
// Short data travels as notes on the board, for one meeting. Longer data stays where it is: the
// members post its address, work directly on each other's buffers, and meet again. Private
// buffers pass through scratch memory.
#pragma once

#include <memory>

#include "runtime/board.hpp"
#include "runtime/collectives.hpp"
#include "runtime/message_collectives.hpp"
#include "runtime/pe_list.hpp"

namespace farside {

class Job;

class NodeCollectives final : public Collectives {
 public:
  NodeCollectives(Job& job, PeList pes, std::byte* board,
                  std::unique_ptr<MessageCollectives> by_messages);

  void stamp(std::uint64_t seal) noexcept override {
    board_.stamp(seal);
    by_messages_->stamp(seal);
  }
  void sync() noexcept override { board_.meet(); }
  void broadcast(void* dest, const void* source, std::size_t bytes, int root) noexcept override;
  void reduce(void* dest, const void* source, std::size_t count, Reducer reducer) noexcept override;
  void scan(void* dest, const void* source, std::size_t count, Reducer reducer,
            Scan kind) noexcept override;
  void gather_equal(void* dest, const void* source, std::size_t bytes) noexcept override;
  std::size_t gather(void* dest, std::size_t room, const void* source,
                     std::size_t bytes) noexcept override;
  void all_to_all(void* dest, const void* source, const Exchange& exchange) noexcept override;

 private:
  /// The note for longer data.
  struct Buffers {
    SymmetricAddress dest;
    SymmetricAddress source;
    std::size_t bytes;
    bool is_shared;
  };
  class Stage;

  bool meet_with_buffers(void* dest, const void* source, std::size_t bytes);
  const Buffers& buffers_of(int rank) const;
  std::byte* dest_of(int rank) const;
  const std::byte* source_of(int rank) const;

  void fold_notes(void* dest, int ranks, std::size_t count, Reducer reducer) const;

  /// Calls `work(offset, elements)` on this member's share of a vector, a cacheful at a time.
  template <class Work>
  void for_own_share(std::size_t count, std::size_t element_bytes, Work work) const;

  // In node_staging.cpp.
  void broadcast_staged(std::byte* dest, const std::byte* source, std::size_t bytes, int root);
  void reduce_staged(std::byte* dest, const std::byte* source, std::size_t count, Reducer reducer);
  void gather_staged(std::byte* dest, const std::byte* source);

  Job& job_;
  std::unique_ptr<MessageCollectives> by_messages_;  ///< For what cannot be staged.
  PeList pes_;
  int rank_;
  int size_;
  Board board_;
};

}  // namespace farside
