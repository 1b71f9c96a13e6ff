#include "transport/net/network.hpp"

#include <poll.h>

#include <thread>

#include "base/counters.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "transport/net/device_choice.hpp"

namespace farside::net {

using namespace std::chrono_literals;

// ---- Opening and closing ------------------------------------------------------------------------

Network::Network(Surroundings surroundings)
    : around_(std::move(surroundings)),
      pe_(around_.manager.rank()),
      pes_(around_.manager.size()),
      errands_(around_.pool, *this),
      watchdog_(std::chrono::seconds(settings().peer_timeout)) {
  DeviceChoice choice = choose_device(around_.routine, *this, around_.manager, around_.key_prefix);
  name_ = choice.name;
  device_ = std::move(choice.device);
  rdma_pool_.emplace(around_.pool, *device_, settings(), [this] { poll_soon(); });
  commons_ =
      std::make_unique<ChannelCommons>(static_cast<Host&>(*this), device_->traits(), *rdma_pool_,
                                       around_.progress, thread_.polls(), choice.does_atomics);
  around_.manager.publish(around_.key_prefix + "-card", device_->listen());
  Lane& first_lane = add_channel(allocate(Lane::kMemoryBytes))->lane();
  mail_.emplace(static_cast<Host&>(*this), *device_, *rdma_pool_, first_lane,
                static_cast<Mail::Reader&>(*this));
  around_.manager.fence();
  thread_.start(*this, device_->descriptor());
}

Network::~Network() {
  // A peer may still need this PE's last messages. Once all have come here, nobody needs anything,
  // and a connection that breaks is only a peer leaving first.
  is_closing_ = true;
  around_.manager.fence();
  thread_.stop();
  // A thread may have been looking up a late questioner's card, which leaves with that PE's node.
  around_.manager.fence();
  if (settings().mpool_rdma_print_stats) warn("counters", "%s", describe_counters().c_str());
}

void Network::halt() {
  is_closing_ = true;
  thread_.stop();
}

std::shared_ptr<NetworkChannel> Network::add_channel(Region memory) {
  const std::size_t number = channels().size();
  channels_[number] = std::make_shared<NetworkChannel>(
      *commons_, number, *device_, memory,
      [this](int pe) { return around_.manager.look_up(pe, around_.key_prefix + "-card"); });
  // Release pairs with the acquire in `channels`.
  channel_count_.store(number + 1, std::memory_order_release);
  return channels_[number];
}

std::span<const std::shared_ptr<NetworkChannel>> Network::channels() const {
  return std::span(channels_).first(channel_count_.load(std::memory_order_acquire));
}

/// A channel outlives its context, so that the next one finds its connections made.
std::shared_ptr<Channel> Network::open_channel(bool exclusive) {
  if (!exclusive) return channels_[0];
  const std::lock_guard lock(opening_);
  for (const auto& channel : channels().subspan(1)) {
    if (channel.use_count() == 1) return channel;
  }
  if (channels().size() == kMostChannels) return channels_[0];
  const auto memory = rdma_pool_->try_allocate(Lane::kMemoryBytes, Reach::own_device);
  return memory ? add_channel(*memory) : channels_[0];
}

Region Network::allocate(std::size_t bytes) {
  return rdma_pool_->allocate(bytes, Reach::own_device);
}

// ---- Packets ------------------------------------------------------------------------------------

bool Network::try_send(int pe, const Message& message) {
  const std::lock_guard lock(mutex_);
  return mail_->try_send(
      pe, {.tag = message.tag, .kind = PacketHeader::Kind::message, .message_kind = message.kind},
      message.payload);
}

void Network::say_farewell(const Message& message) {
  is_closing_ = true;
  std::unique_lock lock(mutex_);
  const std::vector<int> pes = mail_->correspondents();
  lock.unlock();
  for (const int pe : pes) try_send(pe, message);
}

void Network::receive(Bytes packet) {
  PacketReader reader(packet);
  const auto header = reader.take<PacketHeader>();
  PacketReader::require(header.source >= 0 && header.source < pes_, "comes from no PE of the job");
  if (header.kind != PacketHeader::Kind::errands) return mail_->arrive(header, reader.rest());
  if (const auto answer = errands_.run(reader.rest())) {
    mail_->send(header.source, {.tag = header.tag, .kind = PacketHeader::Kind::answer}, *answer);
  }
}

void Network::read(const PacketHeader& header, Bytes payload) {
  if (header.kind == PacketHeader::Kind::message) {
    PacketReader::require(header.message_kind <= Message::Kind::last, "has an unknown message");
    return around_.receiver.deliver(header.source, {header.message_kind, header.tag, payload});
  }
  PacketReader::require(header.tag < channels().size(), "answers no question");
  NetworkChannel& channel = *channels_[header.tag];
  const std::lock_guard lock(channel.lane().mutex);
  channel.take_answer(header.source, payload);
}

RegionCard Network::describe(SymmetricAddress address) {
  const std::byte* local = around_.pool.find(address, 1);
  const auto region = rdma_pool_->region_holding(local);
  if (!region) return {};
  RegionCard card = card_for(*device_, *region);
  card.first = address + -region->memory.offset_of(local);
  return card;
}

// ---- Progress -----------------------------------------------------------------------------------

bool Network::poll_arrivals() {
  const bool arrived = device_->poll();
  return mail_->poll() || arrived;
}

bool Network::progress() {
  thread_.note_poll();
  bool worked = false;
  // An exclusive channel's thread takes its own completions. But any wait may be for the answer
  // to an update that sits in a batch.
  const bool has_batches = commons_->channels_with_batches.load(std::memory_order_relaxed) > 0;
  for (const auto& channel : channels().first(has_batches ? channels().size() : 1)) {
    if (const std::unique_lock lock{channel->lane().mutex, std::try_to_lock}) {
      worked |= channel->poll();
    }
  }
  if (const std::unique_lock lock{mutex_, std::try_to_lock}) worked |= poll_arrivals();
  return worked;
}

bool Network::serve_and_arm() {
  const std::lock_guard lock(mutex_);
  // The second look finds what came just before the device was armed.
  return !poll_arrivals() && device_->arm() && !poll_arrivals();
}

void Network::do_chores() {
  for (const auto& channel : channels()) {
    const std::lock_guard lock(channel->lane().mutex);
    channel->poll();
  }
  rdma_pool_->cache().sweep();
  const std::lock_guard lock(mutex_);
  poll_arrivals();
}

void Network::doze(std::chrono::nanoseconds time) {
  look_for_silent_peers();
  // This thread may have taken the event that the progress thread sleeps on.
  if (!serve_and_arm()) return poll_soon();
  pollfd arrivals{device_->descriptor(), POLLIN, 0};
  const timespec limit{0, time.count()};
  ::ppoll(&arrivals, 1, &limit, nullptr);
}

// ---- Faults -------------------------------------------------------------------------------------

void Network::look_for_silent_peers() {
  const std::lock_guard lock(mutex_);
  if (!watchdog_.begin_round(Watchdog::Clock::now())) return;
  for (const auto& channel : channels()) {
    std::unique_lock lane_lock(channel->lane().mutex);
    if (const auto pe = channel->find_silent_peer(lane_lock, watchdog_)) {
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

void Network::fail(const std::string& message) { fatal(name_.c_str(), "%s", message.c_str()); }

}  // namespace farside::net
