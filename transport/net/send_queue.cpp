#include "transport/net/send_queue.hpp"

#include <algorithm>
#include <utility>

namespace farside::net {
namespace {

constexpr std::size_t kLargestInline = 512;

}  // namespace

SendQueue::SendQueue(Device& device, Region memory, Directory& directory, ConnectionLimit& limit)
    : has_rdma_(device.traits().has_rdma),
      has_doorbell_(device.traits().has_doorbell),
      max_inline_(std::min(device.traits().max_inline, kLargestInline)),
      key_(memory.key),
      directory_(directory),
      limit_(limit),
      queue_(device.open_queue()) {
  for (std::size_t offset = 0; offset < memory.memory.bytes; offset += kPacketBytes) {
    spare_.push_back(memory.memory.base + offset);
  }
}

bool SendQueue::try_open(Connection& connection) {
  using State = Connection::State;
  State& state = connection.state_;
  const int pe = connection.claim_.pe;
  if (state == State::closed) {
    if (!directory_.address_of(pe)) return false;
    state = State::claimed;
    limit_.request(connection.claim_);
  }
  if (state == State::claimed && connection.claim_.is_granted) {
    state = State::connecting;
    connection.link_ = std::make_unique<Connection::Link>();
    connection.link_->posted_before = connection.posted_;
    connection.link_->endpoint = queue_->connect(pe, directory_.address_of(pe).value());
    count(Counter::connections);
  }
  if (state == State::connecting && connection.link_->endpoint->is_connected()) state = State::open;
  return state == State::open;
}

bool SendQueue::finish_closing(Connection& connection) {
  if (connection.state_ != Connection::State::closing || connection.retired_ < connection.posted_) {
    return false;
  }
  connection.state_ = Connection::State::closed;
  connection.link_.reset();
  limit_.release(connection.claim_);
  return true;
}

void SendQueue::post_joined(Connection& connection, Request& request) {
  const Bytes head = std::exchange(request.head, {});
  const Span body = request.local;
  const std::size_t bytes = head.size() + body.bytes;
  std::array<std::byte, kLargestInline> joined;
  request.local = {joined.data(), bytes};
  if (bytes > max_inline_) use_bounce(connection, request, bytes);
  std::copy_n(body.base, body.bytes, std::ranges::copy(head, request.local.base).out);
  post(connection, request);
}

bool SendQueue::take_completions() {
  std::array<void*, 16> tokens;
  const std::size_t completed = queue_->poll(tokens);
  for (void* token : std::span(tokens).first(completed)) {
    retire_through(*static_cast<Connection::Pending*>(token));
  }
  return completed > 0;
}

/// The requests between two signalled ones hold nothing.
void SendQueue::retire_through(Connection::Pending& last) {
  Connection& connection = *last.connection;
  while (&connection.link_->pending[++connection.retired_ % kEndpointDepth] != &last) continue;
  if (last.copy_to) copy_bytes(last.copy_to, last.bounce.base, last.bounce.bytes);
  if (last.bounce.base) spare_.push_back(last.bounce.base);
  last = {};
  --signalled_;
}

}  // namespace farside::net
