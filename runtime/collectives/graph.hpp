// The steps of a schedule, and the state of one run through them.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/collectives/schedule.hpp"

namespace farside {

class Graph : Pinned {
 public:
  explicit Graph(Port& its_port) : port(its_port) { nodes_.reserve(16); }
  ~Graph() {
    for (Node* node : nodes_) node->~Node();
  }

  // ---- Writing ----

  /// `node` is in the arena.
  void add(Node& node) { nodes_.push_back(&node); }
  void add_edge(Step from, Node& to);

  std::size_t size() const { return nodes_.size(); }
  /// Calls `visit` with each node, from the one with that index on, that nothing follows yet.
  void for_each_last(std::size_t first, FunctionRef<void(Node&)> visit) const;

  // ---- Running ----

  void start(Task* task);
  Advance advance();

  Task* task() const { return task_; }
  /// For a node that is not done, to be advanced whenever the graph next is.
  void revisit(Node& node) { revisited_.push(node); }

  /// A node has finished by itself. The caller has locked the port.
  void notify(Node& node);

  /// A peer's part of a task in the background is one too, and its program may be computing.
  Dispatch dispatch() const {
    return task_ && task_->is_in_background() ? Dispatch::waking : Dispatch::now;
  }

  Port& port;
  std::optional<Receipt> receipt;  ///< Guarded by the port's lock, while it runs.

 private:
  class Queue {
   public:
    void push(Node& node) {
      node.next_in_queue_ = nullptr;
      (first_ ? last_->next_in_queue_ : first_) = &node;
      last_ = &node;
    }
    Node* pop() { return first_ ? std::exchange(first_, first_->next_in_queue_) : nullptr; }

   private:
    Node* first_ = nullptr;
    Node* last_ = nullptr;
  };

  void release_successors(Node& node);
  bool collect_notified();

  /// It holds most schedules, which then cost one allocation. With more, a graph would be too large
  /// for the cache that glibc's allocator keeps for each thread.
  std::array<std::byte, 672> first_block_;

 public:
  std::pmr::monotonic_buffer_resource arena{first_block_.data(), first_block_.size()};
  std::pmr::vector<std::unique_ptr<std::byte[]>> large_scratch{&arena};
  /// For each peer, the receives and the sends that have been written.
  std::pmr::unordered_map<int, std::array<int, 2>> messages{&arena};
  Step floor = nullptr;      ///< What a new step follows anyway.
  std::size_t unfenced = 0;  ///< The first node since the last fence, or the start of the phase.

 private:
  std::pmr::vector<Node*> nodes_{&arena};
  std::size_t unfinished_ = 0;
  Queue ready_;
  Queue revisited_;
  Task* task_ = nullptr;
  Queue notified_;  ///< Guarded by the port's lock.
  std::atomic<bool> has_notified_{false};
};

}  // namespace farside
