#include "runtime/collectives/schedule.hpp"

#include <algorithm>

#include "base/counters.hpp"
#include "base/hash.hpp"
#include "runtime/collectives/graph.hpp"
#include "runtime/collectives/tuning.hpp"

namespace farside {
namespace {

class Join final : public Node {
  Advance advance(Graph& /*graph*/) override { return {true, true}; }
};

class MessageStep final : public Node, private Transfer {
 public:
  static constexpr int kReceives = -1;

  MessageStep(int dest, const Envelope& its_envelope, const Payload& its_data) {
    pe = dest;
    envelope = its_envelope;
    data = its_data;
  }

 private:
  Advance advance(Graph& graph) override {
    graph_ = &graph;
    dispatch = graph.dispatch();
    if (pe != kReceives && (envelope.context & kCollectiveBit) != 0) {
      count(Counter::collective_messages);
      count(Counter::collective_bytes, data.size());
    }
    const std::lock_guard lock(graph.port);
    pe == kReceives ? graph.port.receive(*this) : graph.port.send(*this);
    return {true};
  }

  void finish(const Receipt& receipt) override {
    std::optional<Receipt>& kept = graph_->receipt;
    if (pe == kReceives && (!kept || kept->outcome == Receipt::Outcome::whole)) kept = receipt;
    graph_->notify(*this);
  }

  Graph* graph_ = nullptr;
};

/// A long copy goes in slices with a poll between them, or it would hold up the handshakes of the
/// messages beside it. A thread in the background would sleep between them, and so takes it whole.
class Copy final : public Node {
 public:
  Copy(void* dest, const void* source, std::size_t bytes)
      : dest_(static_cast<std::byte*>(dest)),
        source_(static_cast<const std::byte*>(source)),
        bytes_(bytes) {}

 private:
  Advance advance(Graph& graph) override {
    const bool is_whole = graph.task() && graph.task()->is_in_background();
    const std::size_t slice =
        std::min(is_whole ? bytes_ : tuning::slice_bytes(bytes_), bytes_ - done_);
    copy_block(dest_ + done_, source_ + done_, slice);
    done_ += slice;
    if (done_ < bytes_) return graph.revisit(*this), Advance{.must_poll = true};
    done_ = 0;
    return {true, true};
  }

  std::byte* dest_;
  const std::byte* source_;
  std::size_t bytes_;
  std::size_t done_ = 0;
};

}  // namespace

/// It follows nothing, so it takes its place in the line as soon as its schedule starts.
class Turns::Turn final : public Node {
 public:
  explicit Turn(Turns& turns) : turns_(turns) {}

  void end() {
    const std::lock_guard lock(graph_->port);
    turns_.task_ = next_ ? next_->graph_->task() : nullptr;
    if (next_) {
      next_->graph_->notify(*next_);
    } else {
      turns_.last_ = nullptr;
    }
    turns_.count_.fetch_sub(1, std::memory_order_release);
  }

 private:
  Advance advance(Graph& graph) override {
    const std::lock_guard lock(graph.port);
    graph_ = &graph;
    next_ = nullptr;
    turns_.count_.fetch_add(1, std::memory_order_relaxed);
    Turn* previous = std::exchange(turns_.last_, this);
    if (previous) {
      previous->next_ = this;
    } else {
      turns_.task_ = graph.task();
    }
    return {true, previous == nullptr};
  }

  Turns& turns_;
  Graph* graph_ = nullptr;
  Turn* next_ = nullptr;
};

// ---- Writing ------------------------------------------------------------------------------------

void Schedule::DeleteGraph::operator()(Graph* graph) const { delete graph; }

Graph& Schedule::graph() {
  if (!graph_) graph_.reset(new Graph(*port_));
  return *graph_;
}

void* Schedule::allocate(std::size_t bytes, std::size_t alignment) {
  return graph().arena.allocate(bytes, alignment);
}

std::byte* Schedule::scratch(std::size_t bytes) {
  constexpr std::size_t kLargestInArena = 1024;
  if (bytes <= kLargestInArena) {
    return static_cast<std::byte*>(allocate(bytes + 1, alignof(std::max_align_t)));
  }
  return graph()
      .large_scratch.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes))
      .get();
}

Step Schedule::link(Node* node, After after) {
  has_steps_ = true;
  graph_->add(*node);
  graph_->add_edge(graph_->floor, *node);
  for (Step step : after) graph_->add_edge(step, *node);
  return node;
}

Step Schedule::join(After after) {
  const auto is_pending = [](Step step) { return step != nullptr; };
  if (std::ranges::count_if(after, is_pending) > 1) return add<Join>(after);
  const auto* only = std::ranges::find_if(after, is_pending);
  return only == after.end() ? nullptr : *only;
}

void Schedule::add_fence() {
  Step last = nullptr;
  Step joint = nullptr;
  graph_->for_each_last(graph_->unfenced, [&](Node& node) {
    if (last && !joint) joint = add<Join>({last});
    if (joint) graph_->add_edge(&node, *joint);
    last = joint ? joint : &node;
  });
  if (last) graph_->floor = last;
  graph_->unfenced = graph_->size();
}

Step Schedule::phase(After after, FunctionRef<void()> write) {
  Graph& steps = graph();
  Step outer_floor = steps.floor;
  steps.floor = join({outer_floor, join(after)});
  const std::size_t outer_unfenced = std::exchange(steps.unfenced, steps.size());
  write();
  fence();
  steps.unfenced = outer_unfenced;
  return std::exchange(steps.floor, outer_floor);
}

Envelope Schedule::next_envelope(int peer, bool sends) {
  return {context_in(stream_index(id_), hash_of(id_, seal_)) | kCollectiveBit, sends ? pe_ : peer,
          graph().messages[peer][sends ? 1 : 0]++};
}

Step Schedule::send(int pe, const Payload& data, After after) {
  return send(pe, next_envelope(pe, true), data, after);
}

Step Schedule::receive(int pe, const Payload& data, After after) {
  return receive(next_envelope(pe, false), data, after);
}

Step Schedule::send(int pe, const Envelope& envelope, const Payload& data, After after) {
  return add<MessageStep>(after, pe, envelope, data);
}

Step Schedule::receive(const Envelope& envelope, const Payload& data, After after) {
  return add<MessageStep>(after, MessageStep::kReceives, envelope, data);
}

Step Schedule::copy(void* dest, const void* source, std::size_t bytes, After after) {
  if (dest == source || bytes == 0) return join(after);
  if (immediate()) return copy_block(dest, source, bytes), nullptr;
  return add<Copy>(after, dest, source, bytes);
}

Turns::Turn* Schedule::add_turn(Turns& turns) {
  auto* turn = new (allocate(sizeof(Turns::Turn), alignof(Turns::Turn))) Turns::Turn(turns);
  graph_->add(*turn);
  return turn;
}

Step Schedule::step_of(Turns::Turn* turn) { return turn; }

void Schedule::revisit(Graph& graph, Node& node) { graph.revisit(node); }

void Schedule::end_turn(Turns::Turn& turn) { turn.end(); }

// ---- Running ------------------------------------------------------------------------------------

void Schedule::start(Task* task) {
  if (graph_) graph_->start(task);
}

Advance Schedule::advance() { return graph_ ? graph_->advance() : Advance{true, true}; }

const Receipt* Schedule::receipt() const {
  return graph_ && graph_->receipt ? &*graph_->receipt : nullptr;
}

}  // namespace farside
