#include "mpi_compat/request/send_buffers.hpp"

#include <chrono>
#include <set>

#include "mpi_compat/request/completion.hpp"

namespace farside::mpi {

struct SendBuffer::State {
  State(void* its_buffer, Count its_bytes) : buffer(its_buffer), bytes(its_bytes) {}

  bool has_room_for(Count charge) const {
    return buffer == MPI_BUFFER_AUTOMATIC || charge <= bytes - used;
  }

  void* const buffer;
  const Count bytes;
  std::atomic<Count> used = 0;
  std::mutex mutex;  ///< For the rest.
  std::uint64_t messages = 0;
  std::set<std::uint64_t> unsent;  ///< By their numbers.
};

namespace {

/// A message, which is charged to the buffer for as long as its request lasts.
struct Copy final : Work {
  Copy(std::shared_ptr<SendBuffer::State> its_state, Count its_charge, const Payload& data)
      : state(std::move(its_state)),
        charge(its_charge),
        bytes(std::make_unique_for_overwrite<std::byte[]>(data.size())) {
    data.pack(bytes.get());
    state->used += charge;
    const std::lock_guard lock(state->mutex);
    state->unsent.insert(number = ++state->messages);
  }
  ~Copy() override {
    state->used -= charge;
    const std::lock_guard lock(state->mutex);
    state->unsent.erase(number);
  }

  std::shared_ptr<SendBuffer::State> state;
  Count charge;
  std::uint64_t number;
  std::unique_ptr<std::byte[]> bytes;
};

/// Finished messages give their room back as they are noticed. The word that one has been received
/// may lie behind others, or still be on the network.
void collect_room(const SendBuffer::State& state, Count charge) {
  using Clock = std::chrono::steady_clock;
  running_job().poll();
  if (state.has_room_for(charge) || charge > state.bytes) return;
  const auto deadline = Clock::now() + std::chrono::milliseconds(10);
  do {
    Messenger::poll_all_next();
  } while ((running_job().poll() || Clock::now() < deadline) && !state.has_room_for(charge));
}

}  // namespace

void SendBuffer::attach(void* buffer, Named<Count> bytes) {
  running_job();
  if (state_) fail(MPI_ERR_BUFFER, "a buffer is attached already.\nDetach it first.");
  state_ =
      std::make_shared<State>(buffer, buffer == MPI_BUFFER_AUTOMATIC ? 0 : non_negative(bytes));
}

Count SendBuffer::detach(void* buffer_address) {
  finish(flush(), MPI_STATUS_IGNORE);
  const std::shared_ptr<State> state = std::exchange(state_, nullptr);
  give_pointer(state ? state->buffer : nullptr, {buffer_address, "buffer_addr"});
  return state ? state->bytes : 0;
}

/// It waits only for the messages that are in the buffer now.
MPI_Request SendBuffer::flush() const {
  if (!state_) return start_condition(stream_of(0), [] { return true; });
  std::unique_lock lock(state_->mutex);
  const std::uint64_t last = state_->messages;
  lock.unlock();
  return start_condition(stream_of(0), [state = state_, last] {
    const std::lock_guard again(state->mutex);
    return state->unsent.empty() || *state->unsent.begin() > last;
  });
}

void SendBuffer::send(int pe, const Envelope& envelope, const Payload& data,
                      std::unique_ptr<RequestWatch> watch) const {
  Stream& stream = stream_of(envelope.context);
  const Count charge = static_cast<Count>(data.size()) + MPI_BSEND_OVERHEAD;
  if (state_) collect_room(*state_, charge);
  if (!state_ || !state_->has_room_for(charge)) {
    fail(MPI_ERR_BUFFER,
         "the attached buffer has %ld bytes free, and the message needs %ld.\n"
         "Attach a larger one, or MPI_BUFFER_AUTOMATIC.",
         state_ ? state_->bytes - state_->used : 0, charge);
  }
  if (watch) {
    watch->start();
    watch->abandon();
  }
  const std::lock_guard lock(stream);
  if (!watch && stream.try_send(pe, envelope, data, Dispatch::now)) return;
  auto copy = std::make_unique<Copy>(state_, charge, data);
  Request& request = make_request(stream, Request::Kind::send);
  request.address(pe, envelope, {copy->bytes.get(), data.size()}, Mode::standard, Dispatch::now);
  request.work = std::move(copy);
  request.set_watch(std::move(watch));
  request.start_transfer();
  request.abandon();
}

SendBuffer& process_buffer() {
  static auto* buffer = new SendBuffer;
  return *buffer;
}

}  // namespace farside::mpi
