#include "mpi_compat/p2p/point_to_point.hpp"

#include "base/activity.hpp"
#include "mpi_compat/datatype/status.hpp"
#include "mpi_compat/p2p/transfers.hpp"
#include "mpi_compat/request/scheduled.hpp"

namespace farside::mpi {
namespace {

MPI_Request prepare(Request::Kind kind, const Data& data, const Address& address, Mode mode) {
  Stream& stream = stream_of(address.envelope.context);
  const std::lock_guard lock(stream);
  Request& request = make_transfer(stream, kind, data, address, mode);
  request.is_persistent = true;
  return handle_of(request);
}

/// A send and a receive, as one request.
class Exchange final : public Scheduled {
 public:
  Exchange(const Address& dest, const Address& source)
      : Scheduled(dest.comm->context),
        pe_(dest.pe),
        tag_(dest.envelope.tag),
        wanted_(source.envelope) {}

  std::string describe() const override {
    return has_received() ? describe_sent(pe_, tag_) : describe_wanted(wanted_);
  }

 private:
  bool has_received() const {
    const std::lock_guard lock(stream_of(wanted_.context));
    return wanted_.source == MPI_PROC_NULL || schedule.receipt();
  }

  int pe_;
  int tag_;
  Envelope wanted_;
};

MPI_Request start_both(std::unique_ptr<Scheduled> work, const Payload& outgoing,
                       const Address& dest, const Data& incoming, const Address& source) {
  if (dest.pe >= 0) work->schedule.send(dest.pe, dest.envelope, outgoing);
  if (source.envelope.source != MPI_PROC_NULL) work->schedule.receive(source.envelope, incoming);
  work->receipt_without_receives.source = MPI_PROC_NULL;
  return start_work(stream_of(source.comm->context), std::move(work), source.comm);
}

}  // namespace

MPI_Request start_send(const Data& data, const CommPointer& comm, int pe, const Envelope& envelope,
                       Mode mode, Dispatch dispatch) {
  if (mode == Mode::buffered || pe < 0) [[unlikely]] {
    send_buffered(*comm, pe, envelope, data);
    return finished_request();
  }
  Stream& stream = stream_of(envelope.context);
  const std::lock_guard lock(stream);
  if (mode != Mode::synchronous && stream.try_send(pe, envelope, data, dispatch)) {
    return finished_request();
  }
  Request& request =
      make_transfer(stream, Request::Kind::send, data, {comm, pe, envelope.copy()}, mode, dispatch);
  request.start_transfer();
  return handle_of(request);
}

MPI_Request start_receive(const Data& data, const CommPointer& comm, const Envelope& envelope) {
  Stream& stream = stream_of(envelope.context);
  const std::lock_guard lock(stream);
  Request& request =
      make_transfer(stream, Request::Kind::receive, data, {comm, 0, envelope.copy()});
  request.start_transfer();
  return handle_of(request);
}

void receive(const Data& data, const CommPointer& comm, const Envelope& envelope,
             MPI_Status* status) {
  if (envelope.source != MPI_PROC_NULL) {
    Stream& stream = stream_of(envelope.context);
    const std::lock_guard lock(stream);
    if (Receipt receipt; stream.try_receive(envelope, data, receipt)) {
      return give_status(status_of(receipt.source, receipt.tag, static_cast<Count>(receipt.bytes)),
                         status);
    }
  }
  finish(start_receive(data, comm, envelope), status);
}

MPI_Request prepare_send(const Data& data, MPI_Datatype type, const Address& dest, Mode mode) {
  if (checks_messages()) return checked::send({data, type, dest}, mode, CallForm::persistent);
  return prepare(Request::Kind::send, data, dest, mode);
}

MPI_Request prepare_receive(const Data& data, MPI_Datatype type, const Address& source) {
  if (checks_messages()) return checked::receive({data, type, source}, CallForm::persistent);
  return prepare(Request::Kind::receive, data, source, Mode::standard);
}

void start_all(Requests handles) {
  for (MPI_Request handle : handles) {
    Request& request = request_of(handle);
    if (!request.is_persistent || request.is_active) {
      fail(MPI_ERR_REQUEST, "request is %s.",
           request.is_persistent ? "still active.\nWait for it first" : "not persistent");
    }
    if (request.kind == Request::Kind::work) {
      run_work(request);
    } else if (request.watch) [[unlikely]] {
      checked::restart(request);
    } else if (request.kind == Request::Kind::send && request.mode == Mode::buffered) {
      send_buffered(comm_of(request), request.pe, request.envelope, request.data);
      request.activate();
      request.completed = true;
    } else {
      const std::lock_guard lock(*request.stream);
      request.start_transfer();
    }
  }
  running_job().messenger().send_packed();
}

MPI_Request start_both(const Data& outgoing, MPI_Datatype sent_type, const Address& dest,
                       const Data& incoming, MPI_Datatype received_type, const Address& source,
                       CallForm form) {
  if (checks_messages()) {
    return checked::exchange({outgoing, sent_type, dest}, {incoming, received_type, source}, form);
  }
  Stream& stream = stream_of(dest.comm->context);
  std::unique_lock lock(stream);
  const bool is_sent =
      dest.pe < 0 || stream.try_send(dest.pe, dest.envelope, outgoing, Dispatch::now);
  lock.unlock();
  if (is_sent) return start_receive(incoming, source.comm, source.envelope);
  return start_both(std::make_unique<Exchange>(dest, source), outgoing, dest, incoming, source);
}

MPI_Request start_replacing(const Data& data, MPI_Datatype type, const Address& dest,
                            const Address& source, CallForm form) {
  if (checks_messages()) return checked::replace({data, type, dest}, {data, type, source}, form);
  auto work = std::make_unique<Exchange>(dest, source);
  const Payload copy(work->schedule.scratch(data.size()), data.size());
  data.pack(copy.first());
  return start_both(std::move(work), copy, dest, data, source);
}

bool probe(const Address& source, Patience patience, MPI_Message* message, MPI_Status* status) {
  if (source.envelope.source == MPI_PROC_NULL) {
    give_status(status_of(MPI_PROC_NULL, MPI_ANY_TAG, 0), status);
    if (message) *message = MPI_MESSAGE_NO_PROC;
    return true;
  }
  if (message) *message = MPI_MESSAGE_NULL;
  Stream& stream = stream_of(source.envelope.context);
  const Awaiting awaiting([&] { return describe_wanted(source.envelope); });
  return look(patience, [&] {
    const std::lock_guard lock(stream);
    const Arrival* arrival = stream.peek(source.envelope);
    if (!arrival) return false;
    if (checks_messages()) checked::note_probe(*arrival);
    const Envelope& found = arrival->header.envelope;
    give_status(status_of(found.source, found.tag, static_cast<Count>(arrival->bytes)), status);
    if (message) {
      *message = publish(std::make_shared<MatchedMessage>(
          MatchedMessage{{}, stream.take_unexpected(source.envelope), source.comm}));
      if (checks_messages()) checked::note_matched(*message);
    }
    return true;
  });
}

MPI_Request receive_matched(const Data& data, MPI_Datatype type, MPI_Message& message,
                            CallForm form) {
  if (message == MPI_MESSAGE_NO_PROC) {
    message = MPI_MESSAGE_NULL;
    return start_receive(data, nullptr, Envelope{0, MPI_PROC_NULL, MPI_ANY_TAG});
  }
  if (running_job().checks_fully()) return checked::receive_matched(data, type, message, form);
  return start_matched(data, message, nullptr);
}

MPI_Request start_matched(const Data& data, MPI_Message& message,
                          std::unique_ptr<RequestWatch> watch) {
  const auto matched = object_of<MatchedMessage>(message);
  free_handle<MatchedMessage>({&message, "message"});
  Stream& stream = stream_of(matched->comm->context);
  const std::lock_guard lock(stream);
  Request& request = make_transfer(stream, Request::Kind::receive, data, {matched->comm, 0, {}});
  request.set_watch(std::move(watch));
  request.activate();
  stream.match(request, matched->arrival.header, matched->arrival.body);
  return handle_of(request);
}

}  // namespace farside::mpi
