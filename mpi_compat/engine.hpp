// Moves MPI's messages, and drives every request. Whoever waits, in MPI or in OpenSHMEM, polls it.
#pragma once

#include <deque>
#include <initializer_list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "mpi_compat/copy_choice.hpp"
#include "mpi_compat/protocol.hpp"
#include "mpi_compat/request.hpp"
#include "runtime/job.hpp"
#include "transport/shm/cross_memory.hpp"

namespace farside::mpi {

/// A message that no receive has taken yet.
struct Arrival {
  Letter letter;
  Count bytes;
  std::vector<std::byte> rest;  ///< Of its letter.
};

/// Takes the letters of one window.
class LetterService {
 public:
  virtual void take(const Letter& letter, Bytes rest) = 0;

 protected:
  ~LetterService() = default;
};

/// The caller of every function but `job` and `poll` holds `mutex`. None of them blocks.
class Engine final : public Job::Guest, Pinned {
 public:
  struct Tallies {
    std::uint64_t eager_sends = 0;
    std::uint64_t rendezvous_sends = 0;
    std::uint64_t posted_receives = 0;
    std::uint64_t unexpected_messages = 0;
    std::uint64_t unexpected_bytes = 0;
  };

  Engine(Job& job, bool is_shared_by_threads);

  Job& job() const { return job_; }
  bool poll() noexcept override;
  Tallies tallies() const;
  /// From now on it touches nothing of the job, which may end.
  void close();
  /// Whether nothing waits to be sent, and no abandoned send is unfinished.
  bool is_idle() const { return busy_.empty() && abandoned_sends_.empty(); }
  bool has_abandoned_sends(std::uint64_t context) const {
    return abandoned_sends_.contains(context);
  }
  template <class Matches>
  bool has_abandoned_send(Matches matches) const {
    for (std::uint32_t index = 0; index < made_requests_ && !abandoned_sends_.empty(); ++index) {
      const Request& request = *requests_.find(index);
      if (request.is_abandoned && request.kind == Request::Kind::send && matches(request))
        return true;
    }
    return false;
  }

  // ---- Requests, in engine.cpp ----

  Request& make_request(Request::Kind kind) {
    if (spare_.empty()) add_request();
    Request& request = *spare_.back();
    spare_.pop_back();
    request.kind = kind;
    return request;
  }
  /// Needs no lock. Null unless it is live.
  Request* find_request(std::uintptr_t number) const {
    Request* request = requests_.find(number - kFirstDynamicHandle);
    return request && request->kind != Request::Kind::spare ? request : nullptr;
  }
  void activate(Request& request);
  void complete(Request& request);
  void recycle(Request& request);
  /// Recycles it once it is complete.
  void abandon(Request& request);
  Request& start_task(std::unique_ptr<Task> task, std::shared_ptr<Comm> comm);
  /// It is persistent, and inactive.
  Request& prepare_task(std::unique_ptr<Task> task, std::shared_ptr<Comm> comm);
  void run_task(Request& request);
  /// For a task's own messages. Null if it is a send that is already complete.
  Request* start_message(Request::Kind kind, int pe, const Envelope& envelope, const Data& data);
  void cancel(Request& request);

  // ---- Sending, in engine_send.cpp ----

  /// Sends the whole message now, or nothing.
  bool try_send(int pe, Envelope envelope, const Data& data) {
    Peer& to = peer(pe);
    return to.outbox.empty() && is_eager(to, data) && try_eager(to, envelope, data);
  }
  void start_send(Request& send);
  /// Keeps a copy if there is no room.
  void send_letter(int pe, Letter::Kind kind, const Envelope& envelope,
                   std::initializer_list<Bytes> parts = {});
  bool has_backlog(int pe) { return !peer(pe).outbox.empty(); }

  // ---- Receiving, in engine_receive.cpp ----

  /// If nothing else is going on, watches for a microsecond or two for the next letter. Returns
  /// true if that is a short message that matches and fits, which then needs no request.
  bool try_receive(Envelope wanted, const Data& data, MPI_Status* status);
  void start_receive(Request& receive);
  /// The earliest unexpected message that matches, or null.
  const Arrival* peek(const Envelope& wanted);
  /// After `peek` has found one.
  Arrival take_unexpected(const Envelope& wanted);
  void deliver(Request& receive, const Arrival& arrival);

  void set_service(std::uint64_t context, LetterService* service);

  std::mutex mutex;

 private:
  /// What a message costs its receiver to keep, beyond its data.
  static constexpr Count kKeepingCost = 320;

  struct Queued {
    Request* send;                  ///< Whose first letter is still to go; or null, and
    std::vector<std::byte> letter;  ///< a whole letter.
  };

  struct Peer {
    Peer(Job& job, int its_pe, Count share) : postbox(job, its_pe), pe(its_pe), credit(share) {}

    Postbox postbox;
    int pe;
    Count credit;
    bool is_listed_busy = false;
    std::deque<Queued> outbox;
    std::deque<Request*> streams;  ///< Accepted sends.
  };

  Peer& peer(int pe) {
    std::unique_ptr<Peer>& found = peers_[static_cast<std::size_t>(pe)];
    if (!found) found = std::make_unique<Peer>(job_, pe, credit_share_);
    return *found;
  }

  static bool is_eager(const Peer& to, const Data& data) {
    return data.bytes() <= static_cast<Count>(to.postbox.max_bytes() - sizeof(Letter)) &&
           data.bytes() + kKeepingCost <= to.credit;
  }
  bool try_eager(Peer& to, Envelope envelope, const Data& data) {
    const bool is_sent = to.postbox.try_send(
        sizeof(Letter) + static_cast<std::size_t>(data.bytes()), [&](std::byte* place) {
          new (place) Letter{envelope.copy(), own_pe_, Letter::Kind::eager};
          data.pack(place + sizeof(Letter));
        });
    if (!is_sent) return false;
    to.credit -= data.bytes() + kKeepingCost;
    ++tallies_.eager_sends;
    return true;
  }

  void add_request();
  bool advance_tasks();

  bool try_letter(Peer& to, const Letter& letter, std::initializer_list<Bytes> parts);
  bool try_begin(Peer& to, Request& send);
  bool try_offer(Peer& to, Request& send);
  bool try_fragment(Peer& to, Request& send);
  void note_busy(Peer& to);
  bool push_letters();
  Request& accepted_send(int pe, const Acceptance& acceptance);
  void stream(Request& send);
  void write_half(Request& send, const shm::ForeignBuffer& dest);

  void take_letter(Bytes bytes);
  void take_message(const Letter& letter, Bytes rest);
  void repay(int pe, Count length);
  void take_fragment(Request& receive, Bytes data);
  bool try_drop_offer(int pe, std::uint64_t send);
  void match(Request& receive, const Letter& letter, Bytes rest);
  bool try_fetch(Request& receive, const Offer& offer, Bytes card);
  bool try_fetch_foreign(Request& receive, const shm::ForeignBuffer& source);
  void note_time(const Request& receive);
  void finish_fetch(Request& receive);
  Request& named_request(std::uint64_t number, Request::Kind kind) const;

  Job& job_;
  const int own_pe_;
  const Count credit_share_;
  const bool may_watch_pipes_;  ///< With the mutex held, and driving nothing else.
  LetterReader reader_;
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Count> owed_credit_;  ///< To each PE.
  std::vector<Peer*> busy_;         ///< Those with something to send.

  Slots<Request> requests_;
  std::uint32_t made_requests_ = 0;
  std::vector<Request*> spare_;
  std::vector<Request*> tasks_;
  std::vector<Request*> pulls_;
  std::unordered_map<std::uint64_t, std::size_t> abandoned_sends_;  ///< A count, by context.

  PostedReceives<Request> posted_;
  UnexpectedMessages<Arrival> unexpected_;
  std::unordered_map<std::uint64_t, LetterService*> services_;
  CopyChoice copy_choice_;
  Tallies tallies_;
  bool is_closed_ = false;
};

/// Null outside MPI_Init and MPI_Finalize.
extern constinit Engine* current_engine;

[[noreturn, gnu::cold]] void refuse_uninitialized();

inline Engine& engine() {
  if (!current_engine) refuse_uninitialized();
  return *current_engine;
}

}  // namespace farside::mpi
