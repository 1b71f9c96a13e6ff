#include "mpi_compat/p2p/checked_messages.hpp"

#include <map>
#include <set>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"
#include "mpi_compat/datatype/ranges.hpp"
#include "mpi_compat/p2p/message_watch.hpp"
#include "mpi_compat/p2p/transfers.hpp"
#include "mpi_compat/request/completion.hpp"

namespace farside::mpi::checked {
namespace {

/// A buffered send is complete once it has started a copy, which has a watch of its own.
class BufferedWatch final : public RequestWatch {
 public:
  explicit BufferedWatch(const Message& message)
      : data_(message.data),
        comm_(message.address.comm),
        dest_{comm_, message.address.pe, message.address.envelope},
        contents_(data_, type_of(message)) {}

 private:
  void on_start() override {
    send_buffered(
        *comm_, dest_.pe, dest_.envelope, data_,
        std::make_unique<SendWatch>(data_, contents_, dest_, Mode::buffered, CallForm::blocking));
  }

  const Data data_;
  const CommPointer comm_;
  const Address dest_;
  const Contents contents_;
};

/// The caller has locked the stream.
void begin(Request& request) {
  if (request.mode != Mode::buffered) return request.start_transfer();
  request.activate();
  request.complete();
}

Request& launch(Request::Kind kind, const Data& data, const Address& address, Mode mode,
                CallForm form, std::unique_ptr<RequestWatch> watch) {
  if (form != CallForm::persistent) watch->start();
  Stream& stream = stream_of(address.envelope.context);
  const std::lock_guard lock(stream);
  Request& request = make_transfer(stream, kind, data, address, mode);
  request.set_watch(std::move(watch));
  request.is_persistent = form == CallForm::persistent;
  if (!request.is_persistent) begin(request);
  return request;
}

std::unique_ptr<RequestWatch> watch_send(const Message& message, Mode mode, CallForm form) {
  if (mode == Mode::buffered) return std::make_unique<BufferedWatch>(message);
  return std::make_unique<SendWatch>(message.data, Contents(message.data, type_of(message)),
                                     message.address, mode, form);
}

// ---- A send and a receive in one call ----

/// It owns the requests of the two, and has the status of the receive.
class Exchange final : public Work {
 public:
  Exchange(Request& send, Request& receive) : send_(send), receive_(receive) {}
  ~Exchange() override {
    send_.abandon();
    receive_.abandon();
  }

  void start(Request& request) override { request_ = &request; }
  bool holds() override {
    if (!send_.is_complete() || !receive_.is_complete()) return false;
    request_->status = receive_.status;
    request_->lost_bytes = receive_.lost_bytes;
    return true;
  }
  std::string describe() const override {
    return receive_.is_complete() ? describe_sent(send_.pe, send_.envelope.tag)
                                  : mpi::describe(receive_);
  }

 private:
  Request& send_;
  Request& receive_;
  Request* request_ = nullptr;
};

class ExchangeWatch final : public RequestWatch {
 public:
  ExchangeWatch(Request& send, Request& receive) : parts_{&send, &receive} {}

 private:
  void on_completion(const Request& /*request*/) override {
    for (Request* part : parts_) part->watch->complete(*part);
  }
  void on_abandonment() override {
    for (Request* part : parts_) part->watch->abandon();
  }

  const std::array<Request*, 2> parts_;
};

MPI_Request join(Request& send, const Message& incoming, CallForm form) {
  Request& receiving = request_of(receive(incoming, form));
  return run_work(make_work(*send.stream, Request::Kind::condition,
                            std::make_unique<Exchange>(send, receiving), incoming.address.comm,
                            std::make_unique<ExchangeWatch>(send, receiving)));
}

/// What a send takes from a buffer that its call also receives into.
struct Copy final : Work {
  explicit Copy(const Data& data) : bytes(data.size()) { data.pack(bytes.data()); }

  std::vector<std::byte> bytes;
};

bool overlap(const Data& first, const Data& second) {
  std::vector<std::pair<races::Range, bool>> ranges;
  for (const bool side : {false, true}) {
    // A longer list would take too much memory, so the rest goes unchecked.
    const std::size_t most = ranges.size() + (1 << 18);
    ranges_of(side ? second : first)([&](races::Range range) {
      if (ranges.size() < most) ranges.emplace_back(range, side);
    });
  }
  std::ranges::sort(ranges);
  std::array<std::uintptr_t, 2> ends{};
  for (const auto& [range, side] : ranges) {
    if (range.bytes > 0 && range.first < ends[!side]) return true;
    ends[side] = std::max(ends[side], range.first + range.bytes);
  }
  return false;
}

// ---- Messages that a probe has matched ----

constinit std::mutex matched_mutex;

/// It has no destructor, since those of the program may call.
std::map<MPI_Message, ProgramCall>& matched() {
  static auto* all = new std::map<MPI_Message, ProgramCall>;
  return *all;
}

}  // namespace

MPI_Request send(const Message& message, Mode mode, CallForm form) {
  return handle_of(launch(Request::Kind::send, message.data, message.address, mode, form,
                          watch_send(message, mode, form)));
}

MPI_Request receive(const Message& message, CallForm form) {
  return handle_of(launch(Request::Kind::receive, message.data, message.address, Mode::standard,
                          form,
                          std::make_unique<ReceiveWatch>(message.data, type_of(message),
                                                         message.address.envelope, form)));
}

void restart(Request& request) {
  request.watch->start();
  const std::lock_guard lock(*request.stream);
  begin(request);
}

MPI_Request exchange(const Message& outgoing, const Message& incoming, CallForm form) {
  if (outgoing.address.pe >= 0 && incoming.address.envelope.source != MPI_PROC_NULL &&
      overlap(outgoing.data, incoming.data)) {
    fatal(activity.routine,
          "sendbuf, of %zu bytes, and recvbuf, of %zu, overlap.\nUse separate buffers, or "
          "%s_replace.",
          outgoing.data.size(), incoming.data.size(),
          form == CallForm::blocking ? "MPI_Sendrecv" : "MPI_Isendrecv");
  }
  return join(request_of(send(outgoing, Mode::standard, form)), incoming, form);
}

MPI_Request replace(const Message& outgoing, const Message& incoming, CallForm form) {
  auto copy = std::make_unique<Copy>(outgoing.data);
  // The buffer is the receive's, unless there is none.
  const bool receives = incoming.address.envelope.source != MPI_PROC_NULL;
  auto watch = std::make_unique<SendWatch>(
      outgoing.data, Contents(outgoing.data, type_of(outgoing)), outgoing.address, Mode::standard,
      receives ? CallForm::blocking : form);
  Request& send = launch(Request::Kind::send, {copy->bytes.data(), outgoing.data.bytes()},
                         outgoing.address, Mode::standard, form, std::move(watch));
  send.work = std::move(copy);
  return join(send, incoming, form);
}

void note_probe(const Arrival& found) { ReceiveWatch::note_probe(found); }

void note_matched(MPI_Message message) {
  const ProgramCall call(activity.routine);
  const std::lock_guard lock(matched_mutex);
  matched().insert_or_assign(message, call);
}

MPI_Request receive_matched(const Data& data, MPI_Datatype type, MPI_Message& message,
                            CallForm form) {
  object_of<MatchedMessage>(message);
  {
    const std::lock_guard lock(matched_mutex);
    matched().erase(message);
  }
  auto watch = std::make_unique<ReceiveWatch>(data, type_of(data, type), std::nullopt, form);
  watch->start();
  return start_matched(data, message, std::move(watch));
}

void decline_messages() {
  for (unsigned index = 0; index < kStreams; ++index) {
    Stream& stream = running_job().messenger().stream(index);
    const std::lock_guard lock(stream);
    stream.decline_noted();
  }
}

void report_leftovers() {
  RequestWatch::report_leftovers();
  std::unique_lock lock(matched_mutex);
  const std::map<MPI_Message, ProgramCall> left = std::exchange(matched(), {});
  lock.unlock();
  std::set<ProgramCall> reported;
  for (auto [message, call] : left) {
    if (reported.insert(call).second) {
      warn(activity.routine,
           "a message that was matched in %s has never been received.\nCall MPI_Mrecv.",
           call.describe().c_str());
    }
    // Its sender waits.
    MPI_Message handle = message;
    MPI_Request request = start_matched({}, handle, nullptr);
    free_request(request);
  }
}

}  // namespace farside::mpi::checked
