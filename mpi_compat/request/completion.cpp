#include "mpi_compat/request/completion.hpp"

#include "base/activity.hpp"
#include "base/text.hpp"
#include "mpi_compat/datatype/status.hpp"

namespace farside::mpi {
namespace {

enum class State : std::uint8_t { idle, pending, complete };

State state_of(MPI_Request handle) {
  if (handle == finished_request()) return State::complete;
  if (handle == MPI_REQUEST_NULL) return State::idle;
  const Request& request = request_of(handle);
  return !request.is_active      ? State::idle
         : request.is_complete() ? State::complete
                                 : State::pending;
}

/// A wait cannot throw, so a wrong handle must be found before it.
void begin_completing(Requests handles) {
  for (MPI_Request handle : handles) {
    if (handle != finished_request() && handle != MPI_REQUEST_NULL) request_of(handle);
  }
  // The sends that were complete at once may still wait for company.
  if (current_job) current_job->messenger().send_packed();
}

Error failure_of(const Request& request, int code) {
  if (code != MPI_ERR_TRUNCATE || request.kind == Request::Kind::generalized)
    return {code, format("a request failed with error %d.", code)};
  const MPI_Status& status = request.status;
  return (request.work ? request.work->truncation(request) : std::nullopt)
      .value_or(truncation_error(status.MPI_SOURCE, status.MPI_TAG, bytes_in(status),
                                 request.lost_bytes));
}

/// Takes the outcomes of requests that are not pending, and keeps the first failure.
class Harvest {
 public:
  explicit Harvest(Manner manner) : frees_(manner.frees) {}

  [[gnu::always_inline]] int take(MPI_Request& handle, MPI_Status* dest) {
    Request* request =
        handle == finished_request() || handle == MPI_REQUEST_NULL ? nullptr : &request_of(handle);
    if (!request || !request->is_active) {
      give_status(empty_status(), dest);
      if (!request && dest && handle == MPI_REQUEST_NULL) dest->MPI_ERROR = MPI_SUCCESS;
      if (!request && frees_) handle = MPI_REQUEST_NULL;
      return MPI_SUCCESS;
    }
    if (request->watch) [[unlikely]] {
      request->watch->complete(*request);
    }
    const int code = request->kind == Request::Kind::generalized ? ask_program(*request)
                                                                 : request->status.MPI_ERROR;
    if (code != MPI_SUCCESS && !failure_) note_failure(*request, code);
    give_status(request->status, dest);
    if (frees_ && request->is_persistent) {
      request->is_active = false;
    } else if (frees_) {
      const std::lock_guard lock(*request->stream);
      request->recycle();
      handle = MPI_REQUEST_NULL;
    }
    return code;
  }

  /// As `take`, for one of several statuses. Their error fields are set only once one has failed.
  [[gnu::always_inline]] void take(MPI_Request& handle, MPI_Status* statuses, std::size_t index) {
    const bool had_failed = failure_ != nullptr;
    const int code = take(handle, statuses ? statuses + index : nullptr);
    if (!statuses || !failure_) return;
    for (std::size_t i = 0; i < index && !had_failed; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
    statuses[index].MPI_ERROR = code;
  }

  void raise(std::optional<int> code = std::nullopt) const {
    if (!failure_) return;
    if (code) failure_->code_in_status = std::exchange(failure_->code, *code);
    throw Error(*failure_);
  }

 private:
  [[gnu::noinline]] int ask_program(Request& request) const {
    const int queried = request.work->query(request.status);
    const int released = frees_ ? request.work->release() : MPI_SUCCESS;
    return released != MPI_SUCCESS ? released : queried;
  }

  [[gnu::cold, gnu::noinline]] void note_failure(const Request& request, int code) {
    failure_ = std::make_unique<Error>(failure_of(request, code));
    failure_->owner = request.comm;
  }

  bool frees_;
  std::unique_ptr<Error> failure_;
};

std::string describe(const Envelope& envelope) {
  return (envelope.source == MPI_ANY_SOURCE ? "from any rank"
                                            : format("from rank %d", envelope.source)) +
         (envelope.tag == MPI_ANY_TAG ? " with any tag" : format(" with tag %d", envelope.tag));
}

class AwaitedRequest final : Awaited {
 public:
  void set(const Request& its_request) {
    request = &its_request;
    request->stream->adopt();
  }

  const Request* request = nullptr;

 private:
  std::string describe() const override { return mpi::describe(*request); }
  void linger() noexcept override {
    if (request->work) request->work->linger();
  }
};

void set_flag(int* flag, bool value) {
  if (flag) *flag = value;
}

/// The first that is complete, or the size if all are idle. Nothing if a test finds only pending
/// ones.
std::optional<std::size_t> await_any(Requests handles, Patience patience) {
  std::size_t found = 0;
  AwaitedRequest awaited;
  const bool is_done = look(patience, [&] {
    awaited.request = nullptr;
    for (found = 0; found < handles.size(); ++found) {
      const State state = state_of(handles[found]);
      if (state == State::complete) return true;
      if (state == State::pending && !awaited.request) awaited.set(request_of(handles[found]));
    }
    return !awaited.request;
  });
  return is_done ? std::optional(found) : std::nullopt;
}

bool await_all(Requests handles, Patience patience) {
  std::size_t settled = 0;
  AwaitedRequest awaited;
  return look(patience, [&] {
    while (settled < handles.size() && state_of(handles[settled]) != State::pending) ++settled;
    if (settled < handles.size()) awaited.set(request_of(handles[settled]));
    return settled == handles.size();
  });
}

}  // namespace

std::string describe(const Request& request) {
  if (request.kind == Request::Kind::send) {
    return describe_sent(request.pe, request.envelope.tag) +
           (request.watch ? request.watch->remark() : "");
  }
  if (request.kind == Request::Kind::receive) return describe_wanted(request.envelope);
  return request.kind == Request::Kind::generalized ? "MPI_Grequest_complete"
                                                    : request.work->describe();
}

std::string describe_sent(int pe, int tag) {
  return format("PE %d to receive its message with tag %d", pe, tag);
}

std::string describe_wanted(const Envelope& wanted) {
  std::string text = "a message " + describe(wanted);
  Stream& stream = stream_of(wanted.context);
  const std::lock_guard lock(stream);
  // The likeliest mistake first.
  for (const Envelope& similar : {Envelope{wanted.context, wanted.source, MPI_ANY_TAG},
                                  Envelope{wanted.context, MPI_ANY_SOURCE, wanted.tag},
                                  Envelope{wanted.context, MPI_ANY_SOURCE, MPI_ANY_TAG}}) {
    if (const Arrival* other = stream.peek(similar)) {
      return format("%s (one of %zu bytes %s has come, and no receive has taken it)", text.c_str(),
                    other->bytes, describe(other->header.envelope).c_str());
    }
  }
  return text;
}

void note_failed_test(Job& job) {
  constexpr unsigned kTestsInLongWait = 1024;
  static constinit thread_local unsigned tests = 0;
  if (++tests % kTestsInLongWait != 0) return;
  if (activity.awaited) activity.awaited->linger();
  job.resources().logs.review_claims();
}

Error truncation_error(int source, std::optional<int> tag, Count room, Count lost_bytes) {
  const std::string origin = tag ? describe({0, source, *tag}) : format("from rank %d", source);
  return {MPI_ERR_TRUNCATE,
          format("the message %s is truncated: it has %ld bytes, and count and datatype leave room "
                 "for only %ld.\n%s",
                 origin.c_str(), room + lost_bytes, room,
                 tag ? "Receive into a larger buffer. MPI_Probe tells the length."
                     : "Give the sender and the receiver counts that agree.")};
}

Request& request_of(MPI_Request handle) {
  running_job();
  Request* request = find_request(number_of(handle));
  if (!request || request->is_abandoned) [[unlikely]] {
    refuse_handle(MPI_ERR_REQUEST, "request", "request", number_of(handle),
                  handle == MPI_REQUEST_NULL);
  }
  return *request;
}

void complete_one(MPI_Request& handle, Manner manner, MPI_Status* status, int* flag) {
  begin_completing({});
  if (state_of(handle) == State::pending) {
    const Request& request = request_of(handle);
    AwaitedRequest awaited;
    awaited.set(request);
    if (!look(manner.patience, [&] { return request.is_complete(); })) return set_flag(flag, false);
  }
  set_flag(flag, true);
  Harvest harvest(manner);
  harvest.take(handle, status);
  harvest.raise();
}

void complete_all(Requests handles, Manner manner, MPI_Status* statuses, int* flag) {
  begin_completing(handles);
  const bool is_done = await_all(handles, manner.patience);
  set_flag(flag, is_done);
  if (!is_done) return;
  Harvest harvest(manner);
  for (std::size_t i = 0; i < handles.size(); ++i) harvest.take(handles[i], statuses, i);
  harvest.raise(MPI_ERR_IN_STATUS);
}

void complete_any(Requests handles, Manner manner, int& index, MPI_Status* status, int* flag) {
  begin_completing(handles);
  const std::optional<std::size_t> found = await_any(handles, manner.patience);
  set_flag(flag, found.has_value());
  index = MPI_UNDEFINED;
  if (found == handles.size() && status) *status = empty_status();
  if (!found || *found == handles.size()) return;
  index = static_cast<int>(*found);
  Harvest harvest(manner);
  harvest.take(handles[*found], status);
  harvest.raise();
}

void complete_some(Requests handles, Manner manner, int& count, int* indices,
                   MPI_Status* statuses) {
  begin_completing(handles);
  const std::optional<std::size_t> found = await_any(handles, manner.patience);
  count = found == handles.size() ? MPI_UNDEFINED : 0;
  Harvest harvest(manner);
  for (std::size_t i = found.value_or(handles.size()); i < handles.size(); ++i) {
    if (state_of(handles[i]) != State::complete) continue;
    indices[count] = static_cast<int>(i);
    harvest.take(handles[i], statuses, static_cast<std::size_t>(count++));
  }
  harvest.raise(MPI_ERR_IN_STATUS);
}

void cancel(MPI_Request handle) {
  if (handle == finished_request()) return;
  Request& request = request_of(handle);
  if (request.kind == Request::Kind::generalized) {
    return require_success(request.work->cancel(request.is_complete()), "cancel function");
  }
  if (request.kind != Request::Kind::send && request.kind != Request::Kind::receive) return;
  if (request.watch) request.watch->note_cancel();
  running_job().poll();  // A send to this rank itself is then withdrawn at once.
  const std::lock_guard lock(*request.stream);
  if (request.is_active && !request.is_complete()) request.stream->cancel(request);
}

void free_request(MPI_Request& handle) {
  if (handle != finished_request()) {
    Request& request = request_of(handle);
    if (request.watch) request.watch->abandon();
    std::unique_lock lock(*request.stream);
    const auto work = request.kind == Request::Kind::generalized && request.is_complete()
                          ? std::move(request.work)
                          : nullptr;
    request.abandon();
    lock.unlock();
    if (work) require_success(work->release(), "free function");
  }
  handle = MPI_REQUEST_NULL;
}

}  // namespace farside::mpi
