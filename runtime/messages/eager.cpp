// Tagged messages: their start, their matching, and the eager protocol with its credits.
#include "base/waiting.hpp"
#include "runtime/messages/stream.hpp"

namespace farside {
namespace {

using Kind = Header::Kind;

std::size_t length_of(const Header& header, Bytes body) {
  return header.kind == Kind::eager ? body.size() : PacketReader(body).take<ReadyToSend>().bytes;
}

std::pair<int, std::uint64_t> send_of(const Arrival& ready) {
  return {ready.header.pe, PacketReader(ready.body).take<ReadyToSend>().send};
}

}  // namespace

bool Stream::draw_credit(Peer& to, std::size_t cost) {
  to.credit += wiring_.credits.draw(to.pe, cost - to.credit);
  return cost <= to.credit;
}

void Stream::repay_credit(int pe, std::size_t bytes) {
  Peer& from = peer(pe);
  if ((from.owed_credit += Credits::cost_of(bytes)) > wiring_.credits.lot()) send_credit(from);
}

void Stream::send_credit(Peer& from) {
  if (const std::size_t due = wiring_.credits.owe(from.pe, std::exchange(from.owed_credit, 0))) {
    post(from, header_for(Kind::credit, due));
  }
}

void Stream::send(Transfer& send) {
  Peer& to = peer(send.pe);
  if (to.backlog.empty() && try_begin(to, send)) return;
  to.backlog.push_back({&send});
  note_busy(to);
}

bool Stream::try_begin(Peer& to, Transfer& send) {
  if (send.is_synchronous || !may_be_eager(to, send.data)) return try_announce(to, send);
  if (!try_eager(to, send.envelope, send.data, send.dispatch)) return false;
  send.finish({});
  return true;
}

bool Stream::try_receive(const Envelope& wanted, const Payload& data, Receipt& receipt) {
  // The lock stays held and nothing else is driven, so now and then the caller has to poll.
  constexpr unsigned kMostInARow = 64;
  if (wiring_.network || wiring_.is_crowded || posted_.size() > 0 || unexpected_.size() > 0 ||
      wiring_.has_threads.load(std::memory_order_relaxed) ||
      has_chores_.load(std::memory_order_relaxed) || ++quick_receives_ % kMostInARow == 0) {
    return false;
  }
  bool is_received = false;
  const auto try_take = [&](const Header& header, Bytes body) {
    if (is_received || header.kind != Kind::eager || body.size() > data.size() ||
        header.envelope.with_pattern(wanted.pattern()) != wanted || unexpected_.size() > 0) {
      return take(header, body);
    }
    data.unpack(0, body.size(), body.data());
    receipt = {Receipt::Outcome::whole, header.envelope.source, header.envelope.tag, body.size()};
    repay_credit(header.pe, body.size());
    is_received = true;
  };
  constexpr int kLooks = 96;
  const std::uint32_t open = open_pipes_.load(std::memory_order_relaxed);
  for (int look = 0; look < kLooks && !read_pipes(open, try_take); ++look) {
    if (wiring_.inbox.has_message()) break;
    relax_processor();
  }
  return is_received;
}

void Stream::receive(Transfer& receive) {
  if (auto* entry = unexpected_.find(receive.envelope)) return match_unexpected(receive, *entry);
  posted_.add(receive);
  tallies_.posted_receives += counted(receive.envelope);
}

void Stream::match_unexpected(Transfer& receive, UnexpectedMessages<Arrival>::Entry& entry) {
  const Arrival arrival = remove_unexpected(entry);
  match(receive, arrival.header, arrival.body);
}

/// Flattened, so that an eager message goes from its pipe to its receive without a call.
[[gnu::flatten]] bool Stream::read_open_pipes() {
  const auto take_message = [this](const Header& header, Bytes body) {
    header.kind == Kind::eager ? take_tagged(header, body) : take(header, body);
  };
  // Reading on when no receive is left would only make messages unexpected.
  constexpr int kMostRounds = 32;
  int rounds = 0;
  while (rounds < kMostRounds && (rounds == 0 || posted_.size() > 0) &&
         read_pipes(open_pipes_.load(std::memory_order_relaxed), take_message)) {
    ++rounds;
  }
  return rounds > 0;
}

void Stream::take_tagged(const Header& header, Bytes body) {
  Transfer* receive = posted_.take(header.envelope);
  if (!receive) return keep_unexpected(header, body);
  tallies_.posted_receives -= counted(header.envelope);
  match(*receive, header, body);
}

void Stream::keep_unexpected(const Header& header, Bytes body) {
  unexpected_.add(header.envelope, {header, length_of(header, body), {body.begin(), body.end()}});
  if (declines_noted_) decline_if_noted(unexpected_.entries().back().message);
  tallies_.unexpected_messages += counted(header.envelope);
  if (header.kind == Kind::eager)
    tallies_.unexpected_bytes += counted(header.envelope) * body.size();
}

void Stream::decline_noted() {
  declines_noted_ = true;
  for (const auto& entry : unexpected_.entries()) decline_if_noted(entry.message);
}

void Stream::decline_if_noted(const Arrival& arrival) {
  if (arrival.note().empty()) return;
  post(peer(arrival.header.pe),
       header_for(Kind::declined, PacketReader(arrival.body).take<ReadyToSend>().send), {},
       Dispatch::waking);
}

const Arrival* Stream::peek(const Envelope& wanted) {
  const auto* entry = unexpected_.find(wanted);
  return entry ? &entry->message : nullptr;
}

Arrival Stream::take_unexpected(const Envelope& wanted) {
  return remove_unexpected(*unexpected_.find(wanted));
}

Arrival Stream::remove_unexpected(UnexpectedMessages<Arrival>::Entry& entry) {
  const Header& header = entry.message.header;
  tallies_.unexpected_messages -= counted(header.envelope);
  if (header.kind == Kind::eager) {
    tallies_.unexpected_bytes -= counted(header.envelope) * entry.message.bytes;
  } else if (entry.message.is_indexed) {
    unmatched_sends_.erase(send_of(entry.message));
  }
  return unexpected_.take(entry);
}

void Stream::match(Transfer& receive, const Header& header, Bytes body) {
  const std::size_t length = length_of(header, body);
  const bool fits = length <= receive.data.size();
  const Receipt receipt{fits ? Receipt::Outcome::whole : Receipt::Outcome::truncated,
                        header.envelope.source, header.envelope.tag,
                        fits ? length : receive.data.size(),
                        fits ? 0 : length - receive.data.size()};
  if (header.kind != Kind::eager) return accept(receive, receipt, header, body);
  receive.data.unpack(0, receipt.bytes, body.data());
  repay_credit(header.pe, length);
  receive.finish(receipt);
}

void Stream::cancel(Transfer& transfer) {
  const Receipt cancelled{Receipt::Outcome::cancelled};
  if (transfer.posting != 0) {
    posted_.remove(transfer);
    tallies_.posted_receives -= counted(transfer.envelope);
    return transfer.finish(cancelled);
  }
  if (transfer.rendezvous != 0) {
    Rendezvous& send = rendezvous_.at(transfer.rendezvous);
    if (!send.is_send || send.is_cleared) return;
    if (send.pe != wiring_.pe || !try_drop_unmatched(send.pe, send.number)) {
      post(peer(send.pe), header_for(Kind::withdraw, send.number), {}, Dispatch::waking);
      return;
    }
    send.receipt = cancelled;
    return close(send);
  }
  if (try_drop_queued(transfer)) transfer.finish(cancelled);
}

bool Stream::try_drop_queued(const Transfer& send) {
  std::list<Queued>& backlog = peer(send.pe).backlog;
  for (auto queued = backlog.end();
       queued != backlog.begin() && !std::exchange((--queued)->is_indexed, true);) {
    if (queued->send) queued_sends_.emplace(queued->send, queued);
  }
  const auto found = queued_sends_.extract(&send);
  if (found) backlog.erase(found.mapped());
  return !found.empty();
}

bool Stream::try_drop_unmatched(int pe, std::uint64_t send) {
  auto& entries = unexpected_.entries();
  for (auto entry = entries.rbegin();
       entry != entries.rend() && !std::exchange(entry->message.is_indexed, true); ++entry) {
    if (entry->message.header.kind != Kind::ready_to_send) continue;
    unmatched_sends_.emplace(send_of(entry->message), &*entry);
  }
  const auto found = unmatched_sends_.find({pe, send});
  if (found == unmatched_sends_.end()) return false;
  remove_unexpected(*found->second);
  return true;
}

}  // namespace farside
