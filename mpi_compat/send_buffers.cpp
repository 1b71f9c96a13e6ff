#include "mpi_compat/send_buffers.hpp"

#include "mpi_compat/completion.hpp"
#include "mpi_compat/plan.hpp"

namespace farside::mpi {

struct SendBuffer::State {
  void* buffer;
  Count bytes;
  Count used = 0;  ///< Guarded by the engine's mutex.
};

void SendBuffer::attach(void* buffer, Named<Count> bytes) {
  engine();
  if (state_) fail(MPI_ERR_BUFFER, "a buffer is attached already.\nDetach it first.");
  state_ = std::make_shared<State>(
      State{buffer, buffer == MPI_BUFFER_AUTOMATIC ? 0 : non_negative(bytes)});
}

Count SendBuffer::detach(void* buffer_address) {
  finish(flush(), MPI_STATUS_IGNORE);
  const State state = state_ ? *std::exchange(state_, nullptr) : State{nullptr, 0};
  give_pointer(state.buffer, {buffer_address, "buffer_addr"});
  return state.bytes;
}

MPI_Request SendBuffer::flush() const {
  auto plan = std::make_unique<Plan>();
  plan->then([state = state_] { return !state || state->used == 0; });
  return Plan::start(std::move(plan), nullptr);
}

void SendBuffer::send(int pe, const Envelope& envelope, const Data& data) {
  Engine& moves = engine();
  // Finished messages give their room back as they are noticed.
  moves.job().poll();
  const Count charge = data.bytes() + MPI_BSEND_OVERHEAD;
  const std::lock_guard lock(moves.mutex);
  if (!state_ ||
      (state_->buffer != MPI_BUFFER_AUTOMATIC && charge > state_->bytes - state_->used)) {
    fail(MPI_ERR_BUFFER,
         "the attached buffer has %ld bytes free, and the message needs %ld.\nAttach a larger one, "
         "or "
         "MPI_BUFFER_AUTOMATIC.",
         state_ ? state_->bytes - state_->used : 0, charge);
  }
  if (moves.try_send(pe, envelope, data)) return;
  auto plan = std::make_unique<Plan>();
  std::byte* copy = plan->scratch(data.bytes());
  data.pack(copy);
  state_->used += charge;
  plan->send(pe, envelope, {copy, data.bytes()});
  plan->await_messages();
  plan->then([state = state_, charge] {
    state->used -= charge;
    return true;
  });
  moves.abandon(moves.start_task(std::move(plan), nullptr));
}

SendBuffer& process_buffer() {
  static auto* buffer = new SendBuffer;
  return *buffer;
}

}  // namespace farside::mpi
