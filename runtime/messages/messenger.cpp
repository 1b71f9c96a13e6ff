#include "runtime/messages/messenger.hpp"

#include <bit>

namespace farside {
namespace {

/// One poll in so many also visits the streams that other threads use.
constexpr unsigned kPollsPerRound = 32;
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned polls = 0;

/// How many messages come by the inbox between two looks for an idle pipe.
constexpr unsigned kRecallPeriod = 64;

/// A program that is back for its task within this time has had nothing to overlap it with.
constexpr std::chrono::microseconds kAtOnce{10};

template <class Visit>
void for_each_bit(std::uint32_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

}  // namespace

Messenger::Messenger(int pe, int pes, const Settings& settings, const Mpool& pool,
                     const shm::Node& node, Fabric* network, bool is_crowded)
    : wiring_{pe, pes, settings, pool, node, network, is_crowded} {
  for (unsigned index = 0; index < kStreams; ++index) streams_[index].emplace(wiring_, index);
}

void Messenger::expect_threads() {
  wiring_.has_threads = true;
  if (!wiring_.network) return;
  wiring_.network->channel_of(0);  // It keeps the channel that has the eager rings.
  wiring_.network->expect_threads();
}

bool Messenger::try_between_receives(FunctionRef<void()> work) {
  std::array<std::unique_lock<Stream>, kStreams> locks;
  for (unsigned index = 0; index < kStreams; ++index) {
    locks[index] = std::unique_lock(stream(index));
    if (stream(index).is_receiving()) return false;
  }
  work();
  return true;
}

Tallies Messenger::tallies() {
  Tallies sum;
  for (std::optional<Stream>& stream : streams_) {
    const std::lock_guard lock(*stream);
    for (const auto field :
         {&Tallies::eager_sends, &Tallies::rendezvous_sends, &Tallies::posted_receives,
          &Tallies::unexpected_messages, &Tallies::unexpected_bytes}) {
      sum.*field += stream->tallies().*field;
    }
  }
  return sum;
}

// ---- Tasks in the background --------------------------------------------------------------------

void Messenger::start_in_background(Stream& stream, Task& task) {
  note_visit();
  task.is_in_background_ = true;
  wiring_.background_tasks.fetch_add(1, std::memory_order_relaxed);
  stream.start(task);
  if (!wiring_.network || !has_tasks()) return;
  // Waking the thread for nothing would cost as much as a short collective does.
  returns_at_once_.load(std::memory_order_relaxed) ? wiring_.network->poll_soon()
                                                   : wiring_.network->take_over();
  latest_start_.store(std::chrono::steady_clock::now(), std::memory_order_relaxed);
}

void Messenger::note_visit() { visits_.store(visits() + 1, std::memory_order_relaxed); }

void Messenger::note_return() {
  note_visit();
  const auto started = latest_start_.load(std::memory_order_relaxed);
  if (started == decltype(started){}) return;
  latest_start_.store({}, std::memory_order_relaxed);
  returns_at_once_.store(std::chrono::steady_clock::now() - started < kAtOnce,
                         std::memory_order_relaxed);
}

// ---- Polling ------------------------------------------------------------------------------------

bool Messenger::poll_streams() {
  const bool visits_all =
      !wiring_.has_threads.load(std::memory_order_relaxed) || polls++ % kPollsPerRound == 0;
  bool worked = false;
  for_each_bit(wiring_.streams_to_poll.load(std::memory_order_relaxed), [&](unsigned index) {
    if (visits_all || !stream(index).is_another_threads()) {
      worked |= stream(index).poll(Tasks::all);
    }
  });
  return worked;
}

void Messenger::poll_all_next() { polls = 0; }

bool Messenger::poll_in_background(Tasks tasks) {
  bool worked = wiring_.inbox.has_message() && read_inbox();
  for_each_bit(wiring_.streams_to_poll.load(std::memory_order_relaxed),
               [&](unsigned index) { worked |= stream(index).poll(tasks); });
  return worked;
}

void Messenger::send_all_packed() {
  for_each_bit(wiring_.streams_with_packed.exchange(0, std::memory_order_relaxed),
               [&](unsigned index) { wiring_.network->send_packed(index); });
}

// ---- Arrivals -----------------------------------------------------------------------------------

void Messenger::deliver(Bytes message) {
  PacketReader reader(message);
  const Header header = take_header(reader, wiring_);
  if (header.kind == Header::Kind::exit) {
    return note_exit(static_cast<std::uint8_t>(header.envelope.context));
  }
  stream_of(header.envelope.context).deliver(header, reader.rest());
}

bool Messenger::read_inbox() {
  // A bound, so that a stream of messages cannot keep a waiter from looking at its condition.
  constexpr int kMostAtOnce = 64;
  const std::unique_lock lock(reading_, std::try_to_lock);
  if (!lock) return false;
  const auto take_message = [this](Bytes message) { deliver(message); };
  for (int i = 0; i < kMostAtOnce && wiring_.inbox.read(take_message); ++i) {
    if (++inbox_messages_ % kRecallPeriod == 0 && wiring_.rack.is_exhausted()) recall_idle_pipe();
  }
  return true;
}

/// A pipe is idle if nothing has come through it since the last look.
void Messenger::recall_idle_pipe() {
  bool has_recalled = false;
  for (unsigned index = 0; index < shm::PipeRack::kPipes; ++index) {
    PipeUse& use = pipe_uses_[index];
    const auto [writer, its_stream] = wiring_.writers[index];
    if (const std::uint64_t position = wiring_.rack.pipes[index].position();
        position != use.position) {
      use = {position, false};
    } else if (writer >= 0 && !use.is_recalled && !has_recalled) {
      has_recalled = use.is_recalled =
          try_tell(wiring_.node.inbox_of(writer),
                   {{context_in(its_stream, 0), 0, 0}, wiring_.pe, Header::Kind::recall_pipe});
    }
  }
}

void Messenger::announce_exit(int status) {
  // A PE with a full inbox is not waiting in the library. The launcher ends it.
  const Header header{{static_cast<std::uint8_t>(status), 0, 0}, wiring_.pe, Header::Kind::exit};
  for (const int pe : wiring_.node.pes()) try_tell(wiring_.node.inbox_of(pe), header);
  if (wiring_.network) wiring_.network->say_farewell(bytes_of(header));
}

}  // namespace farside
