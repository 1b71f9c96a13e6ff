#include "mpi_compat/point_to_point.hpp"

#include "base/activity.hpp"
#include "mpi_compat/plan.hpp"
#include "mpi_compat/status.hpp"

namespace farside::mpi {
namespace {

struct MatchedMessage : Handled {
  FARSIDE_MPI_HANDLE(MPI_Message, MPI_MESSAGE_NULL, MPI_ERR_REQUEST, "message", "message", false);

  Arrival arrival;
  CommPointer comm;
};

[[gnu::always_inline]] inline Request& make_request(Engine& moves, Request::Kind kind,
                                                    const Data& data, const Address& address,
                                                    Mode mode) {
  Request& request = moves.make_request(kind);
  request.mode = mode;
  request.pe = address.pe;
  request.envelope = address.envelope.copy();
  request.data = data;
  request.comm = address.comm;
  return request;
}

void send_buffered(Comm& comm, int pe, Envelope envelope, const Data& data) {
  if (pe < 0) return;
  SendBuffer* buffer = &process_buffer();
  for (SendBuffer* nearer : {comm.session_buffer.get(), &comm.send_buffer}) {
    if (nearer && nearer->is_attached()) buffer = nearer;
  }
  buffer->send(pe, envelope, data);
}

MPI_Request prepare(Request::Kind kind, const Data& data, const Address& address, Mode mode) {
  const std::lock_guard lock(engine().mutex);
  Request& request = make_request(engine(), kind, data, address, mode);
  request.is_persistent = true;
  return handle_of(request);
}

MPI_Request start_both(std::unique_ptr<Plan> plan, const Data& outgoing, const Address& dest,
                       const Data& incoming, const Address& source) {
  plan->send(dest.pe, dest.envelope, outgoing);
  plan->receive(source.envelope, incoming);
  plan->await_messages();
  return Plan::start(std::move(plan), source.comm);
}

}  // namespace

MPI_Request start_send(const Data& data, const CommPointer& comm, int pe, Envelope envelope,
                       Mode mode) {
  if (mode == Mode::buffered || pe < 0) [[unlikely]] {
    send_buffered(*comm, pe, envelope, data);
    return finished_request();
  }
  Engine& moves = engine();
  const std::lock_guard lock(moves.mutex);
  if (mode == Mode::standard && moves.try_send(pe, envelope, data)) return finished_request();
  Request& request = make_request(moves, Request::Kind::send, data, {comm, pe, envelope}, mode);
  moves.start_send(request);
  return handle_of(request);
}

MPI_Request start_receive(const Data& data, const CommPointer& comm, Envelope envelope) {
  Engine& moves = engine();
  const std::lock_guard lock(moves.mutex);
  Request& request =
      make_request(moves, Request::Kind::receive, data, {comm, 0, envelope}, Mode::standard);
  moves.start_receive(request);
  return handle_of(request);
}

void receive(const Data& data, const CommPointer& comm, Envelope envelope, MPI_Status* status) {
  if (const std::lock_guard lock(engine().mutex); engine().try_receive(envelope, data, status))
    return;
  finish(start_receive(data, comm, envelope), status);
}

MPI_Request prepare_send(const Data& data, const Address& dest, Mode mode) {
  return prepare(Request::Kind::send, data, dest, mode);
}

MPI_Request prepare_receive(const Data& data, const Address& source) {
  return prepare(Request::Kind::receive, data, source, Mode::standard);
}

void start_all(Requests handles) {
  Engine& moves = engine();
  for (MPI_Request handle : handles) {
    Request& request = request_of(handle);
    if (!request.is_persistent || request.is_active) {
      fail(MPI_ERR_REQUEST, "request is %s.",
           request.is_persistent ? "still active.\nWait for it first" : "not persistent");
    }
    const bool is_buffered = request.kind == Request::Kind::send && request.mode == Mode::buffered;
    if (is_buffered) send_buffered(*request.comm, request.pe, request.envelope, request.data);
    const std::lock_guard lock(moves.mutex);
    if (request.kind == Request::Kind::task) {
      moves.run_task(request);
    } else if (is_buffered) {
      moves.activate(request);
      moves.complete(request);
    } else {
      request.kind == Request::Kind::send ? moves.start_send(request)
                                          : moves.start_receive(request);
    }
  }
}

MPI_Request start_both(const Data& outgoing, const Address& dest, const Data& incoming,
                       const Address& source) {
  std::unique_lock lock(engine().mutex);
  const bool is_sent = dest.pe < 0 || engine().try_send(dest.pe, dest.envelope, outgoing);
  lock.unlock();
  if (is_sent) return start_receive(incoming, source);
  return start_both(std::make_unique<Plan>(), outgoing, dest, incoming, source);
}

MPI_Request start_replacing(const Data& data, const Address& dest, const Address& source) {
  auto plan = std::make_unique<Plan>();
  const Data copy(plan->scratch(data.bytes()), data.bytes());
  data.pack(copy.first());
  return start_both(std::move(plan), copy, dest, data, source);
}

bool probe(const Address& source, Patience patience, MPI_Message* message, MPI_Status* status) {
  if (source.envelope.source == MPI_PROC_NULL) {
    give_status(status_of(MPI_PROC_NULL, MPI_ANY_TAG, 0), status);
    if (message) *message = MPI_MESSAGE_NO_PROC;
    return true;
  }
  if (message) *message = MPI_MESSAGE_NULL;
  const Awaiting awaiting([&] { return describe_wanted(source.envelope); });
  return look(patience, [&] {
    const std::lock_guard lock(engine().mutex);
    const Arrival* arrival = engine().peek(source.envelope);
    if (!arrival) return false;
    give_status(
        status_of(arrival->letter.envelope.source, arrival->letter.envelope.tag, arrival->bytes),
        status);
    if (message) {
      *message = publish(std::make_shared<MatchedMessage>(
          MatchedMessage{{}, engine().take_unexpected(source.envelope), source.comm}));
    }
    return true;
  });
}

MPI_Request receive_matched(const Data& data, MPI_Message& message) {
  if (message == MPI_MESSAGE_NO_PROC) {
    message = MPI_MESSAGE_NULL;
    return start_receive(data, nullptr, {0, MPI_PROC_NULL, MPI_ANY_TAG});
  }
  const auto matched = object_of<MatchedMessage>(message);
  free_handle<MatchedMessage>({&message, "message"});
  const std::lock_guard lock(engine().mutex);
  Request& request =
      make_request(engine(), Request::Kind::receive, data, {matched->comm, 0, {}}, Mode::standard);
  engine().activate(request);
  engine().deliver(request, matched->arrival);
  return handle_of(request);
}

}  // namespace farside::mpi
