#include "runtime/message_post.hpp"

#include <algorithm>

#include "runtime/job.hpp"

namespace farside {

MessagePost::MessagePost(Job& job, const PeList& pes, std::uint64_t tag)
    : job_(job), pes_(pes), tag_(tag) {}

std::size_t MessagePost::send(int rank, Bytes data) {
  const int pe = pes_[rank];
  Transport& transport = job_.transport_to(pe);
  std::size_t sent = 0;
  while (sent < data.size()) {
    const Bytes piece = data.subspan(sent, std::min(data.size() - sent, transport.max_payload()));
    if (!transport.try_send(pe, {Message::Kind::collective, tag_ ^ seal_, piece})) break;
    sent += piece.size();
  }
  return sent;
}

std::size_t MessagePost::receive(int rank, std::span<std::byte> data) {
  return job_.mailbox().take(tag_ ^ seal_, pes_[rank], data);
}

}  // namespace farside
