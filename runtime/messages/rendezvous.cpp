// The rendezvous protocol, in which a message moves straight between its two buffers.
#include "base/diagnostics.hpp"
#include "runtime/messages/stream.hpp"

namespace farside {
namespace {

using Kind = Header::Kind;

/// Below this, fragments cost less than two registrations and a read.
constexpr std::size_t kSmallestExposed = 32 << 10;
/// Below this, they cost less than a system call that pins pages.
constexpr std::size_t kSmallestForeign = 16 << 10;

/// Null if it is not worth it, or cannot be done.
std::unique_ptr<Exposure> expose(Fabric& network, const Payload& data, std::size_t bytes) {
  if (!data.is_contiguous() || bytes < kSmallestExposed) return nullptr;
  return network.expose({data.first(), bytes}, Exposed::for_one_transfer);
}

/// The kernel cannot write to pages that the program's own signal handler would unprotect.
bool read_by_copying(const shm::ForeignBuffer& source, std::byte* dest, std::size_t bytes) {
  std::vector<std::byte> piece(64 << 10);
  for (std::size_t done = 0; done < bytes; done += piece.size()) {
    piece.resize(std::min(piece.size(), bytes - done));
    if (!source.read(done, piece.data(), piece.size())) return false;
    std::ranges::copy(piece, dest + done);
  }
  return true;
}

}  // namespace

Stream::Rendezvous& Stream::open_rendezvous(Transfer& transfer, int pe, bool is_send) {
  const std::uint64_t number = transfer.rendezvous = ++rendezvous_made_;
  return rendezvous_.emplace(number, Rendezvous{&transfer, number, pe, is_send}).first->second;
}

Stream::Rendezvous& Stream::named_rendezvous(const Header& header, std::uint64_t number,
                                             bool is_send) {
  const auto found = rendezvous_.find(number);
  PacketReader::require(found != rendezvous_.end() && found->second.is_send == is_send &&
                            found->second.pe == header.pe && !found->second.is_moving,
                        "names no pending request");
  return found->second;
}

bool Stream::is_receiving() const {
  return std::ranges::any_of(rendezvous_, [](const auto& open) { return !open.second.is_send; });
}

bool Stream::can_reach(int pe, const shm::ForeignBuffer& buffer) {
  bool& is_known = peer(pe).is_reachable;
  return is_known = is_known || buffer.is_reachable();
}

/// Finishes the transfer, once the partner has been told.
void Stream::close(Rendezvous& rendezvous, std::optional<Kind> last_word) {
  Transfer& transfer = *rendezvous.transfer;
  const Receipt receipt = rendezvous.receipt;
  Peer& to = peer(rendezvous.pe);
  const Dispatch dispatch = std::max(transfer.dispatch, Dispatch::now);
  const bool is_told =
      !last_word || post(to, header_for(*last_word, rendezvous.partner), {}, dispatch);
  rendezvous_.erase(std::exchange(transfer.rendezvous, 0));
  if (is_told) return transfer.finish(receipt);
  to.backlog.back().finishes = &transfer;
  to.backlog.back().receipt = receipt;
}

// ---- The sender ---------------------------------------------------------------------------------

bool Stream::try_announce(Peer& to, Transfer& send) {
  const Payload& data = send.data;
  const Bytes note = send.annotator ? send.annotator->note() : Bytes();
  ReadyToSend ready{rendezvous_made_ + 1, data.size(), Place::hidden, note.size()};
  Bytes locator;
  std::optional<SymmetricAddress> address;
  shm::ForeignBuffer foreign;
  std::unique_ptr<Exposure> exposure;
  if (!to.is_on_node) {
    if (wiring_.network->has_rdma() && (exposure = expose(*wiring_.network, data, data.size()))) {
      ready.place = Place::exposed;
      locator = exposure->descriptor();
    }
  } else if (data.is_contiguous()) {
    address = wiring_.pool.locate_shared(data.first(), data.size());
    if (address) {
      ready.place = Place::symmetric;
      locator = bytes_of(*address);
    } else if (data.size() >= kSmallestForeign && wiring_.settings.single_copy) {
      ready.place = Place::foreign;
      locator = bytes_of(foreign = shm::ForeignBuffer(data.first()));
    }
  }
  if (!try_post(to, {send.envelope, wiring_.pe, Kind::ready_to_send},
                {bytes_of(ready), note, locator}, Dispatch::waking)) {
    return false;
  }
  open_rendezvous(send, to.pe, true).exposure = std::move(exposure);
  tallies_.rendezvous_sends += counted(send.envelope);
  return true;
}

void Stream::take_clear_to_send(Rendezvous& send, Bytes body) {
  PacketReader reader(body);
  const auto clear = reader.take<ClearToSend>();
  const Payload& data = send.transfer->data;
  PacketReader::require(!send.is_cleared && clear.first < clear.end && clear.end <= data.size(),
                        "accepts what was not announced");
  send.is_cleared = true;
  send.is_read = clear.first > 0;
  send.partner = clear.receive;
  send.moved = clear.first;
  send.end = clear.end;

  Peer& to = peer(send.pe);
  if (data.is_contiguous() && clear.place == (to.is_on_node ? Place::foreign : Place::exposed)) {
    const Span part{data.first() + clear.first, clear.end - clear.first};
    if (!to.is_on_node) {
      Channel& channel = wiring_.network->channel_of(index_);
      const Ticket ticket = channel.start_put(to.pe, reader.rest(), clear.first, part);
      channel.fence(to.pe);
      post(to, header_for(Kind::written, send.partner));
      return channel.is_complete(to.pe, ticket) ? close(send) : await_copy(send, ticket);
    }
    const auto dest = reader.take<shm::ForeignBuffer>();
    if (can_reach(to.pe, dest) && dest.write(clear.first, part.base, part.bytes)) {
      if (!send.is_read) return close(send, Kind::written);
      post(to, header_for(Kind::written, send.partner));
      return;
    }
  }
  send.is_moving = true;
  to.fragmenting.push_back(&send);
  note_busy(to);
}

bool Stream::push_fragments(Peer& to) {
  // A bound, so that two PEs that send to each other both read as well.
  constexpr int kMostAtOnce = 4;
  // A whole number of cache lines, so that both copies keep their alignment.
  const std::size_t most = round_down(to.max_body, kCacheLineBytes);
  int sent = 0;
  for (; sent < kMostAtOnce && to.backlog.empty() && !to.fragmenting.empty(); ++sent) {
    Rendezvous& send = *to.fragmenting.front();
    const std::size_t bytes = std::min(most, send.end - send.moved);
    const auto fill = [&](std::byte* place) {
      new (place) Header(header_for(Kind::fragment, send.partner));
      send.transfer->data.pack(send.moved, bytes, place + sizeof(Header));
    };
    if (!try_write(to, sizeof(Header) + bytes, Dispatch::waking, fill)) break;
    if ((send.moved += bytes) < send.end) continue;
    to.fragmenting.pop_front();
    send.is_moving = false;
    if (!send.is_read) close(send);
  }
  return sent > 0;
}

// ---- The receiver -------------------------------------------------------------------------------

void Stream::accept(Transfer& transfer, const Receipt& receipt, const Header& header, Bytes body) {
  PacketReader reader(body);
  const auto ready = reader.take<ReadyToSend>();
  const Bytes note = reader.take(ready.note_bytes);
  if (transfer.annotator) transfer.annotator->take_note(note);
  if (header.pe == wiring_.pe) {
    Rendezvous& send = named_rendezvous(header, ready.send, true);
    send.transfer->data.copy_to(transfer.data);
    close(send);
    return transfer.finish(receipt);
  }
  Rendezvous& receive = open_rendezvous(transfer, header.pe, false);
  receive.partner = ready.send;
  receive.receipt = receipt;
  receive.end = receipt.bytes;
  if (receive.end == 0) return close(receive, Kind::finished);
  peer(header.pe).is_on_node ? accept_on_node(receive, ready.place, reader.rest())
                             : accept_from_network(receive, ready.place, reader.rest());
}

void Stream::accept_on_node(Rendezvous& receive, Place place, Bytes locator) {
  const Payload& data = receive.transfer->data;
  if (place == Place::foreign && data.is_contiguous()) return accept_foreign(receive, locator);
  if (place != Place::symmetric) return clear_to_send(receive);
  const auto source = PacketReader(locator).take<SymmetricAddress>();
  // The sender's heap may have grown before this PE's.
  const std::byte* mapped = wiring_.node.find(receive.pe, source, receive.end);
  if (!mapped) return clear_to_send(receive);
  data.unpack(0, receive.end, mapped);
  close(receive, Kind::finished);
}

void Stream::accept_foreign(Rendezvous& receive, Bytes locator) {
  const auto source = PacketReader(locator).take<shm::ForeignBuffer>();
  std::byte* dest = receive.transfer->data.first();
  if (!copy_choice_) copy_choice_.emplace();
  CopyChoice::Copy& copy =
      receive.timed.emplace(copy_choice_->begin(receive.end, CopyChoice::Clock::now()));
  if (copy.way == CopyWay::in_fragments) return clear_to_send(receive);
  const std::size_t half = round_down(receive.end / 2, kCacheLineBytes);
  if (copy.way == CopyWay::read_whole || wiring_.is_crowded || half == 0) {
    receive.is_read = can_reach(receive.pe, source) && source.read(0, dest, receive.end);
    return receive.is_read ? end_receiving(receive) : clear_to_send(receive);
  }
  // Afresh, since it is too late for another way once the sender has been told.
  if (!source.is_reachable()) return clear_to_send(receive);
  receive.is_read = true;
  receive.moved = half;
  clear_to_send(receive, Place::foreign, bytes_of(shm::ForeignBuffer(dest)));
  if (!source.read(0, dest, half) && !read_by_copying(source, dest, half)) {
    fatal("shared memory",
          "cannot read the %zu bytes of a message from PE %d.\n"
          "Check the counts and the buffers of the send and the receive. If they are right, set "
          "FARSIDE_SINGLE_COPY=0.",
          receive.end, receive.pe);
  }
  copy.own_part = CopyChoice::Clock::now() - copy.start;
}

/// An adapter reads without the sender's help. Without one, a write is one large send.
void Stream::accept_from_network(Rendezvous& receive, Place place, Bytes locator) {
  Fabric& network = *wiring_.network;
  const Payload& data = receive.transfer->data;
  if (place == Place::exposed && data.is_contiguous()) {
    receive.is_read = true;
    Channel& channel = network.channel_of(index_);
    return await_copy(receive,
                      channel.start_get(receive.pe, {data.first(), receive.end}, locator, 0));
  }
  if (!network.has_rdma()) receive.exposure = expose(network, data, receive.end);
  receive.exposure ? clear_to_send(receive, Place::exposed, receive.exposure->descriptor())
                   : clear_to_send(receive);
}

void Stream::clear_to_send(Rendezvous& receive, Place place, Bytes locator) {
  const ClearToSend clear{receive.number, receive.moved, receive.end, place};
  post(peer(receive.pe), header_for(Kind::clear_to_send, receive.partner),
       {bytes_of(clear), locator}, Dispatch::waking);
}

void Stream::take_fragment(Rendezvous& receive, Bytes data) {
  PacketReader::require(data.size() <= receive.end - receive.moved,
                        "has more data than was accepted");
  receive.transfer->data.unpack(receive.moved, data.size(), data.data());
  if ((receive.moved += data.size()) == receive.end) end_receiving(receive);
}

void Stream::end_receiving(Rendezvous& receive) {
  if (receive.timed) {
    const auto now = CopyChoice::Clock::now();
    copy_choice_->end(*receive.timed, std::exchange(peer(receive.pe).last_copied, now), now);
  }
  close(receive, receive.is_read ? std::optional(Kind::finished) : std::nullopt);
}

// ---- Copies that the network makes --------------------------------------------------------------

void Stream::await_copy(Rendezvous& rendezvous, Ticket ticket) {
  Peer& partner = peer(rendezvous.pe);
  rendezvous.is_moving = true;
  partner.copying.emplace_back(ticket, &rendezvous);
  note_busy(partner);
}

bool Stream::collect_copies(Peer& partner) {
  bool worked = false;
  for (; !partner.copying.empty(); worked = true) {
    const auto [ticket, rendezvous] = partner.copying.front();
    if (!wiring_.network->channel_of(index_).is_complete(partner.pe, ticket)) break;
    partner.copying.pop_front();
    rendezvous->is_moving = false;
    rendezvous->is_send ? close(*rendezvous) : end_receiving(*rendezvous);
  }
  return worked;
}

}  // namespace farside
