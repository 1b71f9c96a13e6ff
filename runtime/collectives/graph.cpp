#include "runtime/collectives/graph.hpp"

namespace farside {

void Graph::add_edge(Step from, Node& to) {
  if (!from) return;
  auto* edge = std::pmr::polymorphic_allocator(&arena).new_object<Node::Edge>(Node::Edge{&to, {}});
  (from->first_edge_ ? from->last_edge_->next : from->first_edge_) = edge;
  from->last_edge_ = edge;
  ++to.predecessors_;
}

void Graph::for_each_last(std::size_t first, FunctionRef<void(Node&)> visit) const {
  for (std::size_t index = first, end = nodes_.size(); index < end; ++index) {
    if (!nodes_[index]->first_edge_) visit(*nodes_[index]);
  }
}

void Graph::start(Task* task) {
  task_ = task;
  receipt.reset();
  unfinished_ = nodes_.size();
  for (Node* node : nodes_) {
    node->unmet_ = node->predecessors_;
    if (node->unmet_ == 0) ready_.push(*node);
  }
}

Advance Graph::advance() {
  Advance result;
  do {
    while (Node* node = ready_.pop()) {
      const Advance step = node->advance(*this);
      result.has_moved |= step.has_moved;
      if (step.is_done) {
        release_successors(*node);
      } else {
        result.must_poll |= step.must_poll;
      }
    }
  } while (collect_notified() && (result.has_moved = true));
  ready_ = std::exchange(revisited_, {});
  result.is_done = unfinished_ == 0;
  return result;
}

void Graph::release_successors(Node& node) {
  --unfinished_;
  for (const Node::Edge* edge = node.first_edge_; edge; edge = edge->next) {
    if (--edge->to->unmet_ == 0) ready_.push(*edge->to);
  }
}

void Graph::notify(Node& node) {
  notified_.push(node);
  // Relaxed: the reader locks.
  has_notified_.store(true, std::memory_order_relaxed);
  if (task_) port.wake(*task_);
}

bool Graph::collect_notified() {
  if (!has_notified_.load(std::memory_order_relaxed)) return false;
  const std::lock_guard lock(port);
  has_notified_.store(false, std::memory_order_relaxed);
  while (Node* node = notified_.pop()) release_successors(*node);
  return true;
}

}  // namespace farside
