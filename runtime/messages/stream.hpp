// The messenger's work for some of the contexts, with a lock of its own.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <initializer_list>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/activity.hpp"
#include "base/function_ref.hpp"
#include "base/light_mutex.hpp"
#include "base/settings.hpp"
#include "runtime/messages/copy_choice.hpp"
#include "runtime/messages/credits.hpp"
#include "runtime/messages/transfer.hpp"
#include "transport/fabric.hpp"
#include "transport/packet_reader.hpp"
#include "transport/shm/cross_memory.hpp"
#include "transport/shm/node.hpp"

namespace farside {

/// What a PE's streams share.
struct Wiring {
  int pe;
  int pes;
  const Settings& settings;
  const Mpool& pool;
  const shm::Node& node;
  Fabric* network;  ///< Null if shared memory reaches every PE.
  bool is_crowded;

  Credits credits{settings.unexpected_limit, pes};
  shm::Inbox& inbox = node.inbox_of(pe);
  shm::PipeRack& rack = node.pipes_of(pe);
  /// Only the reader of the inbox writes these, and only while the pipe is not open.
  struct Writer {
    int pe = -1;
    unsigned stream = 0;
  };
  std::array<Writer, shm::PipeRack::kPipes> writers{};

  // A bit for each stream. Relaxed: they are hints, and a lock follows.
  std::atomic<std::uint32_t> streams_to_poll{0};
  std::atomic<std::uint32_t> streams_with_packed{0};
  std::atomic<bool> has_threads{false};
  /// The unfinished ones. Relaxed: `Fabric::poll_soon` follows each increase.
  std::atomic<std::size_t> background_tasks{0};
};

/// Which tasks a poll runs.
enum class Tasks : std::uint8_t { none, background, all };

/// Leaves `reader` at the body.
inline Header take_header(PacketReader& reader, const Wiring& wiring) {
  const auto header = reader.take<Header>();
  PacketReader::require(header.pe >= 0 && header.pe < wiring.pes, "comes from no PE of the job");
  return header;
}

inline bool try_tell(shm::Inbox& inbox, const Header& header) {
  return inbox.try_write(sizeof header, [&](std::byte* place) { new (place) Header(header); });
}

/// A message that no receive has taken yet.
struct Arrival {
  /// Empty unless its send has an `Annotator`.
  Bytes note() const {
    if (header.kind != Header::Kind::ready_to_send) return {};
    PacketReader reader(body);
    return reader.take(reader.take<ReadyToSend>().note_bytes);
  }

  Header header;
  std::size_t bytes;
  std::vector<std::byte> body;
  bool is_indexed = false;  ///< The stream's.
};

/// Of the messages that are no collective's.
struct Tallies {
  std::uint64_t eager_sends = 0;
  std::uint64_t rendezvous_sends = 0;
  std::uint64_t posted_receives = 0;
  std::uint64_t unexpected_messages = 0;
  std::uint64_t unexpected_bytes = 0;
};

/// Unless a function says otherwise, its caller has locked the stream. None of them waits.
class FARSIDE_CORE_API Stream final : public Port, Pinned {
 public:
  /// The parts of an active message to any PE may have this much.
  static constexpr std::size_t kMaxActiveBytes = Fabric::kLeastMaxMessageBytes - sizeof(Header);

  Stream(Wiring& wiring, unsigned index) : wiring_(wiring), index_(index) {}

  unsigned index() const { return index_; }
  const Tallies& tallies() const { return tallies_; }

  /// Makes the stream this thread's, so that others seldom poll it. It needs no lock.
  void adopt() {
    if (is_another_threads()) user_.store(&activity, std::memory_order_relaxed);
  }
  void lock() override {
    mutex_.lock();
    adopt();
  }
  void unlock() override { mutex_.unlock(); }

  // ---- Tagged messages, in eager.cpp ----

  /// Sends the whole message now, or nothing.
  bool try_send(int pe, const Envelope& envelope, const Payload& data, Dispatch dispatch) {
    Peer& to = peer(pe);
    return to.backlog.empty() && may_be_eager(to, data) && try_eager(to, envelope, data, dispatch);
  }
  void send(Transfer& send) override;

  /// If nothing else is going on, watches for a microsecond or two for the next message. If that is
  /// an eager one that matches and fits, it needs no transfer.
  bool try_receive(const Envelope& wanted, const Payload& data, Receipt& receipt);
  void receive(Transfer& receive) override;

  /// The earliest unexpected message that matches, or null.
  const Arrival* peek(const Envelope& wanted);
  /// After `peek` has found one.
  Arrival take_unexpected(const Envelope& wanted);
  void match(Transfer& receive, const Header& header, Bytes body);

  /// What has gone too far to be cancelled finishes as usual.
  void cancel(Transfer& transfer);

  /// Tells the senders of all unexpected messages that have notes, now and later.
  void decline_noted();

  /// Whether a peer or a device may be writing to the buffer of a receive.
  bool is_receiving() const;

  // ---- Active messages and tasks, in stream.cpp ----

  /// Keeps a copy if there is no room.
  void send_active(int pe, const Envelope& envelope, std::initializer_list<Bytes> parts,
                   Dispatch dispatch) {
    post(peer(pe), {envelope, wiring_.pe, Header::Kind::active}, parts, dispatch);
  }
  bool has_backlog(int pe) { return !peer(pe).backlog.empty(); }
  /// Null takes the context's handler away.
  void set_handler(std::uint64_t context, Handler* handler);
  void retry_later(Handler& handler);

  /// Gives a task its first turn. The caller holds no lock.
  void start(Task& task);
  void wake(Task& task) override;
  /// For a thread that is about to wait for the task, and holds no lock. If the task is the next to
  /// run, it gets turn after turn for some microseconds, which is quicker than a poll for each.
  void spin_on(Task& task);

  // ---- For the messenger, which holds no lock ----

  /// A message that has come by the network or the inbox.
  void deliver(const Header& header, Bytes body);
  /// Returns whether there was anything to do.
  bool poll(Tasks tasks) { return may_have_work() && work(tasks); }
  bool is_another_threads() const { return user_.load(std::memory_order_relaxed) != &activity; }

 private:
  /// A message that waits for its receive, at either end.
  struct Rendezvous {
    Transfer* transfer;
    std::uint64_t number;
    int pe;
    bool is_send;
    bool is_cleared = false;  ///< There has been a `clear_to_send`.
    bool is_read = false;     ///< The receiver reads a part itself, and ends with `finished`.
    bool is_moving = false;   ///< It is in one of its peer's queues, and awaits no message.
    std::uint64_t partner = 0;
    std::size_t moved = 0;
    std::size_t end = 0;
    Receipt receipt = {};
    std::unique_ptr<Exposure> exposure = nullptr;
    std::optional<CopyChoice::Copy> timed = {};
  };

  struct Queued {
    Transfer* send;  ///< Whose first message is still to go; or null, and a whole message.
    std::vector<std::byte> message = {};
    Dispatch dispatch = Dispatch::now;
    Transfer* finishes = nullptr;  ///< When it has gone, so that no peer waits for a later call.
    Receipt receipt = {};
    bool is_indexed = false;
  };

  struct Peer {
    int pe;
    bool is_on_node;
    std::size_t max_body;
    std::size_t max_eager;
    shm::PipeWriter pipe{};
    unsigned messages_without_pipe = 0;
    std::size_t credit = 0;
    std::size_t owed_credit = 0;
    bool is_listed_busy = false;
    bool is_reachable = false;  ///< The kernel has copied from its memory.
    CopyChoice::Clock::time_point last_copied = {};
    // Lists, since an empty deque takes 600 bytes.
    std::list<Queued> backlog = {};
    std::list<Rendezvous*> fragmenting = {};
    std::list<std::pair<Ticket, Rendezvous*>> copying = {};  ///< By the network.
  };

  Peer& peer(int pe) {
    const auto index = static_cast<std::size_t>(pe);
    return index < peers_.size() && peers_[index] ? *peers_[index] : add_peer(pe);
  }
  Header header_for(Header::Kind kind, std::uint64_t subject) const {
    return {{context_in(index_, subject), 0, 0}, wiring_.pe, kind};
  }
  static unsigned counted(const Envelope& envelope) {
    return (envelope.context & kCollectiveBit) == 0 ? 1 : 0;
  }

  template <class Fill>
  bool try_write(Peer& to, std::size_t bytes, Dispatch dispatch, Fill fill) {
    return to.pipe ? to.pipe.try_write(bytes, fill) : try_write_slowly(to, bytes, dispatch, fill);
  }
  bool may_be_eager(Peer& to, const Payload& data) {
    const std::size_t cost = Credits::cost_of(data.size());
    return data.size() <= to.max_eager && (cost <= to.credit || draw_credit(to, cost));
  }
  bool try_eager(Peer& to, const Envelope& envelope, const Payload& data, Dispatch dispatch) {
    const bool is_sent =
        try_write(to, sizeof(Header) + data.size(), dispatch, [&](std::byte* place) {
          new (place) Header{envelope.copy(), wiring_.pe, Header::Kind::eager};
          data.pack(place + sizeof(Header));
        });
    if (!is_sent) return false;
    to.credit -= Credits::cost_of(data.size());
    tallies_.eager_sends += counted(envelope);
    return true;
  }

  bool may_have_work() const {
    // Relaxed: they are hints, and `work` locks.
    for (auto open = open_pipes_.load(std::memory_order_relaxed); open != 0; open &= open - 1) {
      if (first_of(open).may_have_record()) return true;
    }
    return has_chores_.load(std::memory_order_relaxed);
  }
  shm::Pipe& first_of(std::uint32_t pipes) const {
    return wiring_.rack.pipes[static_cast<std::size_t>(std::countr_zero(pipes))];
  }

  // In stream.cpp.
  Peer& add_peer(int pe);
  bool try_write_slowly(Peer& to, std::size_t bytes, Dispatch dispatch,
                        FunctionRef<void(std::byte*)> fill);
  bool try_post(Peer& to, const Header& header, std::initializer_list<Bytes> parts,
                Dispatch dispatch);
  bool post(Peer& to, const Header& header, std::initializer_list<Bytes> parts = {},
            Dispatch dispatch = Dispatch::now);
  void take(const Header& header, Bytes body);
  void mark(std::atomic<std::uint32_t>& streams) const;
  void note_chores();
  void review_chores();
  void note_busy(Peer& to);
  bool work(Tasks tasks);
  bool push_backlog(Peer& to);
  bool push_peers();
  std::deque<Task*>& queue_of(const Task& task) {
    return task.is_in_background() ? runnable_in_background_ : runnable_;
  }
  bool run_each(std::deque<Task*>& runnable, std::unique_lock<LightMutex>& lock);
  bool run(Task& task, std::unique_lock<LightMutex>& lock, unsigned spins = 0);

  // In eager.cpp.
  [[gnu::noinline]] bool draw_credit(Peer& to, std::size_t cost);
  void repay_credit(int pe, std::size_t bytes);
  [[gnu::noinline]] void send_credit(Peer& from);
  bool try_begin(Peer& to, Transfer& send);
  bool read_open_pipes();
  void take_tagged(const Header& header, Bytes body);
  [[gnu::noinline]] void keep_unexpected(const Header& header, Bytes body);
  [[gnu::noinline]] void match_unexpected(Transfer& receive,
                                          UnexpectedMessages<Arrival>::Entry& entry);
  void decline_if_noted(const Arrival& arrival);
  Arrival remove_unexpected(UnexpectedMessages<Arrival>::Entry& entry);
  bool try_drop_queued(const Transfer& send);
  bool try_drop_unmatched(int pe, std::uint64_t send);

  // In rendezvous.cpp.
  Rendezvous& open_rendezvous(Transfer& transfer, int pe, bool is_send);
  Rendezvous& named_rendezvous(const Header& header, std::uint64_t number, bool is_send);
  void close(Rendezvous& rendezvous, std::optional<Header::Kind> last_word = std::nullopt);
  bool try_announce(Peer& to, Transfer& send);
  void accept(Transfer& transfer, const Receipt& receipt, const Header& header, Bytes body);
  void accept_on_node(Rendezvous& receive, Place place, Bytes locator);
  bool can_reach(int pe, const shm::ForeignBuffer& buffer);
  void accept_foreign(Rendezvous& receive, Bytes locator);
  void accept_from_network(Rendezvous& receive, Place place, Bytes locator);
  void clear_to_send(Rendezvous& receive, Place place = Place::hidden, Bytes locator = {});
  void take_clear_to_send(Rendezvous& send, Bytes body);
  void take_fragment(Rendezvous& receive, Bytes data);
  void end_receiving(Rendezvous& receive);
  bool push_fragments(Peer& to);
  void await_copy(Rendezvous& rendezvous, Ticket ticket);
  bool collect_copies(Peer& partner);

  // In pipes.cpp.
  bool try_open_pipe(Peer& to);
  void take_open_pipe(const Header& header);
  void close_pipe(Peer& to);
  template <class Take>
  bool read_pipes(std::uint32_t pipes, Take take_message);
  void drain_pipe_of(int pe);

  Wiring& wiring_;
  const unsigned index_;
  alignas(kFalseSharingBytes) LightMutex mutex_;
  // Other threads look at these three, which seldom change.
  alignas(kFalseSharingBytes) std::atomic<const Activity*> user_{nullptr};
  std::atomic<std::uint32_t> open_pipes_{0};  ///< A bit for each pipe of the rack.
  std::atomic<bool> has_chores_{false};       ///< One of the next four is not empty.
  alignas(kFalseSharingBytes) std::deque<Peer*> busy_;
  std::vector<Handler*> retrying_;
  std::deque<Task*> runnable_;
  std::deque<Task*> runnable_in_background_;

  std::vector<std::unique_ptr<Peer>> peers_;
  PostedReceives<Transfer> posted_;
  UnexpectedMessages<Arrival> unexpected_;
  // Few programs cancel a send. So each that does extends these two, by what has come since.
  std::map<const Transfer*, std::list<Queued>::iterator> queued_sends_;
  /// By the sender's PE and its number for the send.
  std::map<std::pair<int, std::uint64_t>, UnexpectedMessages<Arrival>::Entry*> unmatched_sends_;
  std::unordered_map<std::uint64_t, Rendezvous> rendezvous_;
  std::uint64_t rendezvous_made_ = 0;
  unsigned quick_receives_ = 0;
  bool declines_noted_ = false;
  std::unordered_map<std::uint64_t, Handler*> handlers_;
  std::optional<CopyChoice> copy_choice_;
  Tallies tallies_;
};

/// Gives one message of each of these pipes to `take_message`, and returns whether there was any.
template <class Take>
bool Stream::read_pipes(std::uint32_t pipes, Take take_message) {
  bool found = false;
  for (; pipes != 0; pipes &= pipes - 1) {
    bool is_closed = false;
    found |= first_of(pipes).read([&](Bytes message) {
      PacketReader reader(message);
      const Header header = take_header(reader, wiring_);
      is_closed = header.kind == Header::Kind::close_pipe;
      if (!is_closed) take_message(header, reader.rest());
    });
    if (!is_closed) [[likely]] {
      continue;
    }
    open_pipes_.fetch_and(~(pipes & -pipes), std::memory_order_relaxed);
    wiring_.rack.release(static_cast<unsigned>(std::countr_zero(pipes)));
  }
  return found;
}

}  // namespace farside
