// One operation in flight. Requests are pooled, and each is guarded by the lock of its stream.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "mpi_compat/core/error_handlers.hpp"
#include "mpi_compat/datatype/data.hpp"
#include "mpi_compat/datatype/status.hpp"
#include "mpi_compat/request/request_watch.hpp"
#include "mpi_compat/request/running_job.hpp"

namespace farside::mpi {

static_assert(MPI_ANY_SOURCE == Envelope::kAnySource && MPI_ANY_TAG == Envelope::kAnyTag);

struct Request;
class SendBuffer;

/// Stands for any operation that was complete when its call returned.
inline MPI_Request finished_request() { return from_int<MPI_Request>(kFirstDynamicHandle - 1); }

/// What a request does, if it is more than one message. Only its destructor runs under the lock.
class Work {
 public:
  virtual ~Work() = default;

  /// For each run. It, or whatever it starts, completes the request.
  virtual void start(Request& /*request*/) {}
  /// For a request of the kind `condition`, which nothing completes.
  virtual bool holds() { return false; }
  /// As an `Awaited`.
  virtual void linger() noexcept {}
  virtual std::string describe() const { return "the other ranks"; }
  /// Why the request has MPI_ERR_TRUNCATE, if its status does not name the message.
  virtual std::optional<Error> truncation(const Request& /*request*/) const { return {}; }

  // These call the program. Each returns an error code.
  virtual int query(MPI_Status& /*status*/) { return MPI_SUCCESS; }
  virtual int cancel(bool /*is_complete*/) { return MPI_SUCCESS; }
  virtual int release() { return MPI_SUCCESS; }
};

enum class Mode : std::uint8_t { standard, ready, synchronous, buffered };

struct Request final : Transfer {
  enum class Kind : std::uint8_t { spare, send, receive, work, condition, generalized };

  /// Acquire pairs with the release in `complete`, so that a waiter needs no lock.
  bool is_complete() const {
    return completed.load(std::memory_order_acquire) || (kind == Kind::condition && work->holds());
  }

  void address(int its_pe, const Envelope& its_envelope, const Payload& its_data, Mode its_mode,
               Dispatch its_dispatch) {
    pe = its_pe;
    envelope = its_envelope.copy();
    data = its_data;
    mode = its_mode;
    is_synchronous = mode == Mode::synchronous;
    dispatch = its_dispatch;
  }

  /// After `address`. A watched send is never eager, so that it carries its note.
  void set_watch(std::unique_ptr<RequestWatch> its_watch) {
    watch = std::move(its_watch);
    annotator = watch.get();
    if (watch) is_synchronous = true;
  }

  // The caller of these has locked the stream.
  void activate() {
    is_active = true;
    completed.store(false, std::memory_order_relaxed);
    set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
  }
  /// Starts its send or receive, either of which may be with MPI_PROC_NULL.
  void start_transfer() {
    activate();
    if (kind == Kind::send) return pe < 0 ? complete() : stream->send(*this);
    if (envelope.source != MPI_PROC_NULL) return stream->receive(*this);
    status.MPI_SOURCE = MPI_PROC_NULL;
    complete();
  }
  void finish(const Receipt& receipt) override;
  void complete() {
    is_abandoned ? complete_abandoned() : completed.store(true, std::memory_order_release);
  }
  inline void recycle();
  /// Recycles it once it is complete.
  void abandon();

  Kind kind = Kind::spare;
  Mode mode = Mode::standard;
  bool is_persistent = false;
  bool is_active = false;
  bool is_abandoned = false;  ///< Nobody will ask for it.
  std::atomic<bool> completed{false};
  std::uint32_t number = 0;
  Stream* stream = nullptr;
  MPI_Status status{};
  Count lost_bytes = 0;  ///< It counts only with MPI_ERR_TRUNCATE.
  std::shared_ptr<const ErrorOwner> comm;
  std::unique_ptr<Work> work;
  std::unique_ptr<RequestWatch> watch;  ///< Null without check=full.
  Request* next_spare = nullptr;

 private:
  [[gnu::noinline]] void complete_abandoned();
  /// Those that a plain message lacks.
  void drop_parts();
};

/// Guarded by the lock of its stream. It has no destructor, since those of the program may call.
struct alignas(kFalseSharingBytes) RequestPool {
  /// By their sessions, and then by their contexts. A buffered one has no session.
  using Sends = std::set<std::tuple<const SendBuffer*, std::uint64_t, const Request*>>;

  Request* spare = nullptr;
  Sends* abandoned_sends = nullptr;
};
inline constinit std::array<RequestPool, kStreams> request_pools;

/// For when a pool has no spare one.
Request& add_request();

/// The caller has locked the stream.
inline Request& make_request(Stream& stream, Request::Kind kind) {
  Request*& spare = request_pools[stream.index()].spare;
  Request& request = spare ? *std::exchange(spare, spare->next_spare) : add_request();
  request.kind = kind;
  request.stream = &stream;
  return request;
}

void Request::recycle() {
  kind = Kind::spare;
  is_persistent = is_active = is_abandoned = false;
  if (work || watch || !data.is_contiguous()) [[unlikely]] {
    drop_parts();
  }
  comm.reset();
  next_spare = std::exchange(request_pools[stream->index()].spare, this);
}

inline constinit Slots<Request> request_slots;

/// Needs no lock. Null unless it is live.
inline Request* find_request(std::uintptr_t number) {
  Request* request = request_slots.find(number - kFirstDynamicHandle);
  return request && request->kind != Request::Kind::spare ? request : nullptr;
}

inline MPI_Request handle_of(const Request& request) {
  return from_int<MPI_Request>(request.number);
}

// The caller of these holds no lock.

/// It is inactive. With check=full it has a plain watch, unless it is given one.
Request& make_work(Stream& stream, Request::Kind kind, std::unique_ptr<Work> work,
                   std::shared_ptr<const ErrorOwner> comm = nullptr,
                   std::unique_ptr<RequestWatch> watch = nullptr);
/// Returns its handle.
MPI_Request run_work(Request& request);

inline MPI_Request start_work(Stream& stream, std::unique_ptr<Work> work,
                              std::shared_ptr<const ErrorOwner> comm,
                              std::unique_ptr<RequestWatch> watch = nullptr) {
  return run_work(
      make_work(stream, Request::Kind::work, std::move(work), std::move(comm), std::move(watch)));
}
MPI_Request prepare_work(Stream& stream, std::unique_ptr<Work> work,
                         std::shared_ptr<const ErrorOwner> comm,
                         std::unique_ptr<RequestWatch> watch = nullptr);

/// Only the calls that ask about this request test it, so it adds nothing to a poll.
MPI_Request start_condition(Stream& stream, std::function<bool()> holds);

/// What a send has to know of its communicator.
struct SessionMember : ErrorOwner {
  std::shared_ptr<SendBuffer> session_buffer;  ///< Null unless it comes from a session.
};

// These wait for the sends that the program has given up. A session goes by its buffer.
void wait_for_abandoned_sends();
void wait_for_abandoned_sends_of(const SendBuffer& session);
void wait_for_abandoned_sends_in(const SessionMember& comm, std::uint64_t context);

}  // namespace farside::mpi
