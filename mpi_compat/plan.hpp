// A request that takes several steps, such as a non-blocking collective.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "mpi_compat/engine.hpp"

namespace farside::mpi {

/// Steps run in order, with the engine's mutex held. A persistent request runs them many times.
class Plan final : public Task {
 public:
  /// Takes the engine's mutex.
  static MPI_Request start(std::unique_ptr<Plan> plan, std::shared_ptr<Comm> comm);

  /// Memory that lasts as long as the plan.
  std::byte* scratch(Count bytes) {
    return scratch_
        .emplace_back(std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(bytes)))
        .get();
  }

  /// `step` is called until it returns true.
  void then(std::function<bool()> step) { steps_.push_back(std::move(step)); }

  // These steps start a message, and go on.
  void send(int pe, const Envelope& envelope, Data data) {
    add_message(Request::Kind::send, pe, envelope, std::move(data));
  }
  void receive(const Envelope& envelope, Data data) {
    add_message(Request::Kind::receive, 0, envelope, std::move(data));
  }
  /// The plan's status is that of one of its receives: a failed one, if there is any.
  void await_messages() {
    then([this] { return collect(); });
  }

  bool advance(MPI_Status& status) override;
  void rewind() override {
    next_ = 0;
    status_.reset();
  }

 private:
  struct Message {
    Request::Kind kind;
    int pe;
    Envelope envelope;
    Data data;
  };

  void add_message(Request::Kind kind, int pe, const Envelope& envelope, Data data);
  bool collect();

  std::vector<std::function<bool()>> steps_;
  std::size_t next_ = 0;
  std::vector<Message> messages_;
  std::vector<Request*> pending_;
  std::optional<MPI_Status> status_;
  std::vector<std::unique_ptr<std::byte[]>> scratch_;
};

}  // namespace farside::mpi
