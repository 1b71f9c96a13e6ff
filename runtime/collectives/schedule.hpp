// One PE's part in a collective: a graph of steps, each of which runs once those before it are
// done.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "runtime/collectives/coroutine.hpp"
#include "runtime/collectives/kernels.hpp"

namespace farside {

class Graph;

class FARSIDE_CORE_API Node : Pinned {
 public:
  virtual ~Node() = default;

 protected:
  /// One that is not done has the graph revisit it, or else notifies the graph later.
  virtual Advance advance(Graph& graph) = 0;

 private:
  friend class Graph;

  struct Edge {
    Node* to;
    Edge* next;
  };

  Edge* first_edge_ = nullptr;
  Edge* last_edge_ = nullptr;
  Node* next_in_queue_ = nullptr;
  unsigned predecessors_ = 0;
  unsigned unmet_ = 0;
};

/// Null is a step that is done.
using Step = Node*;
using After = std::initializer_list<Step>;

/// Puts the steps that use one board, of whatever schedules, in the order of their writing.
class Turns : Pinned {
 public:
  /// Acquire pairs with the release when a turn ends.
  bool are_over() const { return count_.load(std::memory_order_acquire) == 0; }
  /// For the step whose turn it is: the task that its messages must wake, if it is part of one.
  Task* task() const { return task_; }

 private:
  friend class Schedule;
  class Turn;

  Turn* last_ = nullptr;  ///< Guarded by the stream's lock.
  Task* task_ = nullptr;
  std::atomic<std::size_t> count_{0};
};

/// It is written, and then run any number of times. A blocking call's schedule does its first steps
/// as they are written, up to its first message, and so costs nothing if it has none.
class FARSIDE_CORE_API Schedule {
 public:
  /// Its messages match only those of schedules with the same `id` and `seal`. A blocking call
  /// gives a `waiter`.
  Schedule(Port& port, int pe, std::uint64_t id, std::uint64_t seal, Progress* waiter)
      : port_(&port), waiter_(waiter), id_(id), seal_(seal), pe_(pe) {}

  std::uint64_t seal() const { return seal_; }
  /// The waiter, if a step that is written now may be done at once.
  Progress* immediate() const { return has_steps_ ? nullptr : waiter_; }

  // ---- Writing ----

  /// Memory that lasts as long as the schedule.
  std::byte* scratch(std::size_t bytes);

  // The nth send to a PE matches that PE's nth receive from this one, whenever each of them runs.
  Step send(int pe, const Payload& data, After after = {});
  Step receive(int pe, const Payload& data, After after = {});
  // These match by the envelope, whose context is on the schedule's stream.
  Step send(int pe, const Envelope& envelope, const Payload& data, After after = {});
  Step receive(const Envelope& envelope, const Payload& data, After after = {});

  template <class Work>
  Step then(After after, Work work) {
    if (immediate()) return work(), nullptr;
    return add<Local<Work>>(after, std::move(work));
  }
  /// `dest` may overlap `source` only from below.
  Step copy(void* dest, const void* source, std::size_t bytes, After after = {});
  Step combine(Reducer reducer, void* out, const void* left, const void* right, std::size_t count,
               After after) {
    return then(after, [=] { reducer.apply(out, left, right, count); });
  }

  /// Runs the coroutine that `make` returns, alone among those with these `turns`.
  template <class Make>
  Step in_turn(Turns& turns, Make make) {
    if (immediate() && turns.are_over()) {
      Coroutine work = make();
      return drive(*waiter_, work), nullptr;
    }
    Turns::Turn* turn = add_turn(turns);
    return add<InTurn<Make>>({step_of(turn)}, turn, std::move(make));
  }

  Step join(After after);

  /// All later steps follow all earlier ones, within the present phase.
  void fence() {
    if (has_steps_) add_fence();
  }

  /// The steps that `write` adds follow `after`. Returns a step that follows them all.
  Step phase(After after, FunctionRef<void()> write);

  // ---- Running ----

  /// Before each run. Messages that finish wake `task`, unless that is null.
  void start(Task* task = nullptr);
  Advance advance();

  /// For a blocking call.
  void run() {
    if (!has_steps_) return;
    start();
    drive(*waiter_, *this);
  }

  /// That of a truncated receive, if there has been one, or else of any. Null without receives.
  const Receipt* receipt() const;

 private:
  template <class Work>
  class Local final : public Node {
   public:
    explicit Local(Work work) : work_(std::move(work)) {}

   private:
    Advance advance(Graph& /*graph*/) override { return work_(), Advance{true, true}; }

    Work work_;
  };

  template <class Make>
  class InTurn final : public Node {
   public:
    InTurn(Turns::Turn* turn, Make make) : turn_(turn), make_(std::move(make)) {}

   private:
    Advance advance(Graph& graph) override {
      if (!work_) work_.emplace(make_());
      const Advance result = work_->advance();
      if (!result.is_done) return revisit(graph, *this), result;
      work_.reset();
      end_turn(*turn_);
      return result;
    }

    Turns::Turn* turn_;
    Make make_;
    std::optional<Coroutine> work_;
  };

  struct FARSIDE_CORE_API DeleteGraph {
    void operator()(Graph* graph) const;
  };

  template <class Kind, class... Arguments>
  Step add(After after, Arguments&&... arguments) {
    void* place = allocate(sizeof(Kind), alignof(Kind));
    return link(new (place) Kind(std::forward<Arguments>(arguments)...), after);
  }
  Graph& graph();
  void* allocate(std::size_t bytes, std::size_t alignment);
  Step link(Node* node, After after);
  void add_fence();
  Envelope next_envelope(int peer, bool sends);
  Turns::Turn* add_turn(Turns& turns);
  static Step step_of(Turns::Turn* turn);
  static void revisit(Graph& graph, Node& node);
  static void end_turn(Turns::Turn& turn);

  Port* port_;
  Progress* waiter_;
  std::uint64_t id_;
  std::uint64_t seal_;
  int pe_;
  bool has_steps_ = false;
  std::unique_ptr<Graph, DeleteGraph> graph_;
};

}  // namespace farside
