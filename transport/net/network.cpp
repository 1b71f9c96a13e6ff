#include "transport/net/network.hpp"

#include <poll.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "base/background_thread.hpp"
#include "base/counters.hpp"
#include "base/diagnostics.hpp"
#include "base/long_wait.hpp"
#include "base/text.hpp"
#include "transport/net/device_choice.hpp"

namespace farside::net {

using namespace std::chrono_literals;

constexpr const char* kAddress = "-address";

static_assert(Fabric::kLeastMaxMessageBytes + sizeof(PacketHeader) + sizeof(Record) <=
              kPacketBytes);

// ---- Opening and closing ------------------------------------------------------------------------

Network::Network(Surroundings surroundings)
    : around_(std::move(surroundings)),
      pe_(around_.manager.rank()),
      pes_(around_.manager.size()),
      directory_(
          [this](int pe) { return around_.manager.look_up(pe, around_.key_prefix + kAddress); }),
      has_met_(static_cast<std::size_t>(pes_)),
      watchdog_(std::chrono::seconds(settings().peer_timeout)) {
  raise_locked_memory_limit();
  DeviceChoice choice =
      choose_device(around_.routine, *this, around_.site, around_.manager, around_.key_prefix);
  name_ = choice.name;
  device_ = std::move(choice.device);
  const auto on_unmap = [this] { poll_soon(); };
  rdma_pool_.emplace(around_.pool, *device_, settings(), on_unmap, pe_ == 0);
  exposures_.emplace(*rdma_pool_, *device_, &around_.node);
  records_.emplace(*exposures_, NetworkChannel::max_payload(device_->traits()));
  limit_.emplace(static_cast<Host&>(*this), device_->traits().max_connections);
  shared_.emplace(NetworkChannel::Shared{*this, *device_, *rdma_pool_, around_.progress, directory_,
                                         *limit_, polls_, operations_, choice.does_atomics,
                                         &around_.node});
  const std::string address = [this] {
    const BlockedSignals for_the_threads_of_the_device;
    return device_->listen();
  }();
  around_.manager.publish(around_.key_prefix + kAddress, address);
  if (!try_add_channel()) fatal("mpool", "%s", rdma_pool_->refusal().c_str());
  sequencer_.emplace(*shared_, *channels_[0], static_cast<Sequencer::Handler&>(*this));
  around_.manager.fence();
}

void Network::start(Receiver& receiver) {
  const std::lock_guard lock(arrivals_);
  receiver_ = &receiver;
  thread_.start(*this, arrivals(), polls_);
}

void Network::learn_nodes(std::span<const int> nodes) {
  if (settings().packing) directory_.choose_relays(pe_, nodes);
}

void Network::close() {
  if (std::exchange(is_closed_, true)) return;
  // A peer may still need this PE's last messages. Once all have come here, nobody needs anything,
  // and a connection that breaks is only a peer leaving first.
  is_closing_ = true;
  around_.manager.fence();
  thread_.stop();
  // A thread may have been looking up the address of a late caller, which leaves with that PE's
  // node.
  around_.manager.fence();
  const std::lock_guard lock(arrivals_);
  receiver_ = nullptr;
  if (settings().mpool_rdma_print_stats)
    farside::warn("counters", "%s", describe_counters().c_str());
}

void Network::halt() {
  is_closing_ = true;
  thread_.stop();
}

// ---- Channels -----------------------------------------------------------------------------------

std::shared_ptr<NetworkChannel> Network::try_add_channel() {
  const std::size_t number = channels().size();
  if (number == kMostChannels) return nullptr;
  const auto memory =
      has_rdma() ? rdma_pool_->try_allocate(SendQueue::kMemoryBytes, Reach::own_device) : Region{};
  if (!memory) return nullptr;
  const BlockedSignals for_the_threads_of_the_device;
  channels_[number] = std::make_shared<NetworkChannel>(*shared_, number, *memory);
  // Release pairs with the acquire in `channels`.
  channel_count_.store(number + 1, std::memory_order_release);
  return channels_[number];
}

std::span<const std::shared_ptr<NetworkChannel>> Network::channels() const {
  return std::span(channels_).first(channel_count_.load(std::memory_order_acquire));
}

/// A channel outlives its user, so that the next one finds its connections made. The caller holds
/// `opening_`.
std::shared_ptr<NetworkChannel> Network::least_used_channel() {
  const auto others = channels().subspan(1);
  const auto least = std::min_element(
      others.begin(), others.end(), [](auto& a, auto& b) { return a.use_count() < b.use_count(); });
  if (least != others.end() && least->use_count() == 1) return *least;
  if (auto added = try_add_channel()) return added;
  return least == others.end() ? channels_[0] : *least;
}

std::shared_ptr<Channel> Network::open_channel(bool exclusive) {
  const std::lock_guard lock(opening_);
  return exclusive ? least_used_channel() : channels_[0];
}

NetworkChannel& Network::stream_channel(unsigned stream) {
  if (NetworkChannel* channel = streams_[stream]) return *channel;
  const std::lock_guard lock(opening_);
  std::shared_ptr<NetworkChannel>& owner = stream_owners_[stream];
  const bool is_for_a_thread = expects_threads_ && std::this_thread::get_id() != first_thread_;
  if (!owner) owner = is_for_a_thread ? least_used_channel() : channels_[0];
  return *(streams_[stream] = owner.get());
}

void Network::flush() {
  for (const auto& channel : channels()) channel->flush(Completion::remote);
}

void Network::forget(int pe, SymmetricAddress exposed) {
  for (const auto& channel : channels()) channel->forget(pe, exposed);
}

void Network::renew_exposures() {
  exposures_->pin_again(around_.pool.globals().variables());
  for (const auto& channel : channels()) channel->forget_exposures();
}

Region Network::allocate(std::size_t bytes) {
  return rdma_pool_->allocate(bytes, Reach::own_device);
}

// ---- Packets ------------------------------------------------------------------------------------

bool Network::try_send(unsigned stream, int pe, std::size_t bytes,
                       FunctionRef<void(std::byte*)> fill, Dispatch dispatch) {
  if (auto& has_met = has_met_[static_cast<std::size_t>(pe)]; !has_met) has_met = true;
  return stream_channel(stream).try_send(pe, bytes, fill, dispatch);
}

void Network::send_packed(unsigned stream) {
  if (NetworkChannel* channel = streams_[stream]) channel->poll();
}

void Network::say_farewell(Bytes message) {
  is_closing_ = true;
  const auto fill = [&](std::byte* place) { std::ranges::copy(message, place); };
  for (int pe = 0; pe < pes_; ++pe) {
    if (!has_met_[static_cast<std::size_t>(pe)]) continue;
    channels_[0]->try_send(pe, message.size(), fill, Dispatch::waking);
  }
  poll_own_channels();
}

void Network::receive(Bytes packet) {
  PacketReader reader(packet);
  const auto header = reader.take<PacketHeader>();
  PacketReader::require(header.source >= 0 && header.source < pes_, "comes from no PE of the job");
  if (auto& has_met = has_met_[static_cast<std::size_t>(header.source)]; !has_met) has_met = true;
  if ((header.flags & PacketHeader::kHasOperations) != 0) operations_.beat();
  sequencer_->arrive(header, reader.rest());
}

bool Network::try_place(Bytes& head, Bytes body) {
  PacketReader reader(head);
  const auto header = reader.take<PacketHeader>();
  if (header.kind != PacketHeader::Kind::put) return false;
  const auto dest = std::bit_cast<SymmetricAddress>(header.tag);
  const Bytes lead = reader.rest();
  if (!lead.empty()) records_->put(dest, lead);
  records_->put(dest + lead.size(), body);
  head = head.first(sizeof header);
  return true;
}

void Network::handle(const PacketHeader& header, Bytes payload) {
  using Kind = PacketHeader::Kind;
  const int pe = header.source;
  const auto address = std::bit_cast<SymmetricAddress>(header.tag);
  const auto reply = [&](Kind kind, Bytes bytes) {
    // A key always has a backlog behind it, whose program may be computing.
    const std::uint8_t flags = kind == Kind::key ? PacketHeader::kWakes : 0;
    channels_[0]->send_urgent(pe, {.tag = header.channel, .kind = kind, .flags = flags}, bytes);
  };
  const auto requester = [&]() -> NetworkChannel& {
    PacketReader::require(header.tag < channels().size(), "replies to no request");
    return *channels_[header.tag];
  };
  switch (header.kind) {
    case Kind::records: {
      const Bytes fetched =
          records_->run(payload, [&](Bytes message) { receiver_->deliver(message); });
      if ((header.flags & PacketHeader::kIsRequest) != 0) reply(Kind::reply, fetched);
      return;
    }
    case Kind::put: return payload.empty() ? void() : records_->put(address, payload);
    case Kind::reply: return requester().take_reply(pe, payload);
    case Kind::key_request: {
      const std::string key = exposures_->key_of(address);
      return reply(Kind::key, std::as_bytes(std::span(key)));
    }
    case Kind::key: return requester().take_key(pe, payload);
    default: PacketReader::require(false, "is of an unknown kind");
  }
}

// ---- Progress -----------------------------------------------------------------------------------

[[gnu::noinline]] bool Network::poll_channels(std::uint64_t which) {
  bool worked = false;
  // A thread's bits may be from an earlier job, which had more channels.
  for (; which != 0 && std::countr_zero(which) < std::ssize(channels()); which &= which - 1) {
    worked |= channels_[static_cast<std::size_t>(std::countr_zero(which))]->poll();
  }
  return worked;
}

/// Those in which this thread has left work, and those that hold up others.
[[gnu::always_inline]] inline bool Network::poll_own_channels() {
  const bool has_fetched = directory_.fetch_wanted();
  const std::uint64_t which = channels_to_poll | limit_->channels_with_recalls();
  return (which != 0 && poll_channels(which)) || has_fetched;
}

bool Network::poll_arrivals() {
  if (!receiver_) return false;
  const bool arrived = device_->poll();
  return sequencer_->poll() || arrived;
}

bool Network::progress() {
  polls_.beat();
  // Any wait may be for the response to something that this thread has packed.
  bool worked = poll_own_channels();
  if (const std::unique_lock lock{arrivals_, std::try_to_lock}) worked |= poll_arrivals();
  return worked;
}

bool Network::serve_and_arm() {
  if (poll_own_channels()) return false;
  const std::lock_guard lock(arrivals_);
  if (!device_->traits().has_events) return !poll_arrivals();
  // The second look finds what came just before the device was armed.
  return !poll_arrivals() && device_->arm() && !poll_arrivals();
}

void Network::do_chores() {
  rdma_pool_->cache().sweep();
  const auto drive_device = [this] {
    const std::lock_guard lock(arrivals_);
    poll_arrivals();
  };
  drive_device();
  receiver_->serve();
  directory_.fetch_wanted();
  // A completion wakes nobody, and an atomic may hold back the next until it has one.
  constexpr auto kRoundTrip = 20us;
  const std::uint64_t polls = polls_.count();
  const auto start = Watchdog::Clock::now();
  poll_channels(~std::uint64_t{0});
  // A program that polls does this work itself.
  for (auto moved = start; std::ranges::any_of(channels(), &NetworkChannel::waits_for_atomic) &&
                           polls_.count() == polls;) {
    const auto now = Watchdog::Clock::now();
    if (now - start > 1ms) break;
    // Whoever is to answer may need this core. A yield could give away a whole time slice.
    if (around_.progress.crowded() || now - moved > kRoundTrip) {
      std::this_thread::sleep_for(kRoundTrip);
    }
    drive_device();
    if (poll_channels(~std::uint64_t{0})) moved = Watchdog::Clock::now();
  }
  // What is left is its owners' work, until the next alarm.
  channels_to_poll = 0;
}

bool Network::advance_tasks() {
  turns_.fetch_add(1, std::memory_order_relaxed);
  const bool worked = receiver_->advance_tasks();
  turns_.fetch_add(1, std::memory_order_relaxed);
  return worked;
}

void Network::doze(std::chrono::nanoseconds time) {
  look_for_silent_peers();
  if (is_in_judged_wait() && (is_in_long_turn() || !is_at_rest())) note_traffic();
  // This thread may have taken the event that the progress thread sleeps on.
  if (!serve_and_arm()) return poll_soon();
  pollfd source{arrivals(), POLLIN, 0};
  const timespec limit{0, time.count()};
  ::ppoll(&source, 1, &limit, nullptr);
}

// ---- Faults -------------------------------------------------------------------------------------

/// Whether all that this PE has sent has taken effect, and had by the last call. The lock also
/// holds off a verdict while a thread of the program opens a queue, and has the mask of the
/// library's.
bool Network::is_at_rest() {
  const std::lock_guard lock(opening_);
  Serial arrived = 0;
  bool is_all = true;
  for (const auto& channel : channels()) {
    const std::optional<Serial> count = channel->count_arrived();
    is_all = is_all && count;
    arrived += count.value_or(0);
  }
  return is_all && std::exchange(arrived_, arrived) == arrived;
}

/// Whether the progress thread has been at work on tasks since the last call, as on a long vector.
bool Network::is_in_long_turn() {
  const std::uint64_t turns = turns_.load(std::memory_order_relaxed);
  return turns_seen_.exchange(turns, std::memory_order_relaxed) == turns && turns % 2 == 1;
}

void Network::look_for_silent_peers() {
  const std::lock_guard lock(arrivals_);
  if (!watchdog_.begin_round(Watchdog::Clock::now())) return;
  for (const auto& channel : channels()) {
    if (const auto pe = channel->find_silent_peer(watchdog_)) {
      give_up_on(*pe, format("it has not answered for %u s, the limit that peer_timeout sets",
                             settings().peer_timeout));
    }
  }
}

void Network::lose(int pe, const std::string& cause) {
  // If the peer has left, its launcher knows why, and is about to end the job with that status.
  // Open MPI's mpirun takes 3 s to.
  const auto deadline = Watchdog::Clock::now() + 5s;
  while (!is_closing_ && Watchdog::Clock::now() < deadline) std::this_thread::sleep_for(10ms);
  give_up_on(pe, cause);
}

void Network::give_up_on(int pe, const std::string& cause) {
  if (is_closing_) return;
  fatal(name_.c_str(),
        "PE %d cannot be reached: %s.\nIf it has died, its own messages say why. If not, check the "
        "link and the adapters of both nodes with oshinfo.",
        pe, cause.c_str());
}

void Network::warn(const std::string& message) {
  farside::warn(name_.c_str(), "%s", message.c_str());
}

void Network::fail(const std::string& message) { fatal(name_.c_str(), "%s", message.c_str()); }

}  // namespace farside::net
