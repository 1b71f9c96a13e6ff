#include "runtime/job/private_parts.hpp"

#include <algorithm>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "runtime/job/group_memory.hpp"
#include "transport/net/records.hpp"

namespace farside {
namespace {

constexpr std::size_t kPacketBytes = round_down(Stream::kMaxActiveBytes, 8);
constexpr std::size_t kMostData = kPacketBytes - net::PacketBuilder::kLongestHead;

/// The kernel may copy byte by byte, and would tear the words that `copy_bytes` keeps whole. And
/// for many short blocks, one packet costs less than a system call for each.
constexpr std::size_t kLongestInWords = 64;
constexpr std::size_t kLongestPacked = 256;

/// A request's tag is the length of its reply.
constexpr std::int32_t kReplyTag = -1;

struct OwnPart final : net::RecordHandler::Memory {
  explicit OwnPart(Span its_memory) : memory(its_memory) {}
  std::byte* find(SymmetricAddress address, std::size_t bytes, unsigned /*place*/) const override {
    return memory.find(address.offset, bytes);
  }

  Span memory;
};

/// Calls `visit(piece, dest_offset, source_offset)` for pieces of at most `most` bytes: several
/// whole blocks, or some of one.
template <class Visit>
void for_each_piece(const Strided& shape, std::size_t most, Visit visit) {
  const std::size_t together = std::max<std::size_t>(most / shape.block_bytes, 1);
  for (std::size_t block = 0; block < shape.blocks; block += together) {
    for (std::size_t done = 0; done < shape.block_bytes; done += most) {
      const auto offset = [&](std::ptrdiff_t stride) {
        return static_cast<std::ptrdiff_t>(block) * stride + static_cast<std::ptrdiff_t>(done);
      };
      visit(
          Strided{std::min(most, shape.block_bytes - done),
                  std::min(together, shape.blocks - block), shape.dest_stride, shape.source_stride},
          offset(shape.dest_stride), offset(shape.source_stride));
    }
  }
}

void require_copied(bool is_copied, int pe) {
  if (is_copied) return;
  fatal(activity.routine,
        "the local buffer, or the one that PE %d has registered, is unmapped or read-only.\n"
        "Unregister a buffer before freeing it.",
        pe);
}

}  // namespace

PrivateParts::PrivateParts(Job& job, Group& group, std::uint64_t id, Span own)
    : job_(job),
      context_(context_in(stream_index(id), id)),
      stream_(job.messenger().stream_of(context_)),
      own_(own) {
  {
    const std::lock_guard lock(stream_);
    stream_.set_handler(context_, this);
  }
  // This is also the barrier after which requests may come.
  const auto buffers = from_each_member(group, shm::ForeignBuffer(own.base));
  for (int rank = 0; const shm::ForeignBuffer& buffer : buffers) {
    const int pe = group.pes()[rank++];
    if (job.settings().single_copy && job.node().contains(pe) && buffer.is_reachable()) {
      foreign_.emplace(pe, buffer);
    }
  }
}

PrivateParts::~PrivateParts() {
  const std::lock_guard lock(stream_);
  stream_.set_handler(context_, nullptr);
}

const shm::ForeignBuffer* PrivateParts::reached_by_kernel(int pe, const Strided& shape) const {
  const auto found = foreign_.find(pe);
  const bool is_long = shape.block_bytes > (shape.blocks == 1 ? kLongestInWords : kLongestPacked);
  return is_long && found != foreign_.end() ? &found->second : nullptr;
}

void PrivateParts::put(int pe, std::size_t offset, const void* source, const Strided& shape) {
  const shm::ForeignBuffer* foreign = reached_by_kernel(pe, shape);
  for_each_piece(shape, foreign ? shape.block_bytes : kMostData,
                 [&](const Strided& piece, std::ptrdiff_t to, std::ptrdiff_t from) {
                   const std::size_t remote = offset + static_cast<std::size_t>(to);
                   const std::byte* local = static_cast<const std::byte*>(source) + from;
                   if (foreign) {
                     return require_copied(foreign->write(remote, local, piece.block_bytes), pe);
                   }
                   net::PacketBuilder records(kPacketBytes);
                   records.add_put({Segment::exposed, remote}, local, piece);
                   ask(pe, records, nullptr, {});
                 });
}

void PrivateParts::get(int pe, void* dest, std::size_t offset, const Strided& shape) {
  const shm::ForeignBuffer* foreign = reached_by_kernel(pe, shape);
  for_each_piece(shape, foreign ? shape.block_bytes : kMostData,
                 [&](const Strided& piece, std::ptrdiff_t to, std::ptrdiff_t from) {
                   const std::size_t remote = offset + static_cast<std::size_t>(from);
                   std::byte* local = static_cast<std::byte*>(dest) + to;
                   if (foreign) {
                     return require_copied(foreign->read(remote, local, piece.block_bytes), pe);
                   }
                   net::PacketBuilder records(kPacketBytes);
                   records.add_get({Segment::exposed, remote}, piece);
                   ask(pe, records, local, piece);
                 });
}

void PrivateParts::atomic(int pe, std::size_t offset, const AtomicRequest& request, void* fetched) {
  net::PacketBuilder records(kPacketBytes);
  records.add_atomic({Segment::exposed, offset}, request, fetched != nullptr);
  ask(pe, records, fetched, fetched ? Strided{request.width, 1, 0, 0} : Strided{});
}

/// The reply's bytes go to `dest`, as the blocks of `shape`.
void PrivateParts::ask(int pe, const net::PacketBuilder& records, void* dest,
                       const Strided& shape) {
  Question question{pe, dest, shape};
  question.shape.source_stride = static_cast<std::ptrdiff_t>(shape.block_bytes);
  {
    const std::lock_guard lock(stream_);
    questions_.push_back(&question);
    stream_.send_active(pe,
                        {context_, 0, static_cast<std::int32_t>(shape.block_bytes * shape.blocks)},
                        {Bytes(records.bytes().base, records.bytes().bytes)}, Dispatch::now);
  }
  const Awaiting awaiting([&] { return format("PE %d to serve its registered buffer", pe); });
  // Acquire pairs with the release in `handle`, on whichever thread took the reply.
  wait_for(job_, [&] { return question.is_answered.load(std::memory_order_acquire); });
}

void PrivateParts::handle(const Header& header, Bytes body) {
  if (header.envelope.tag != kReplyTag) {
    const OwnPart memory(own_);
    net::RecordHandler handler(
        memory, std::min(static_cast<std::size_t>(header.envelope.tag), kPacketBytes));
    const Bytes fetched = handler.run(body, [](Bytes /*message*/) {});
    return stream_.send_active(header.pe, {context_, 0, kReplyTag}, {fetched}, Dispatch::now);
  }
  const auto oldest = std::ranges::find(questions_, header.pe, &Question::pe);
  PacketReader::require(oldest != questions_.end() &&
                            body.size() == (*oldest)->shape.block_bytes * (*oldest)->shape.blocks,
                        "replies to no request");
  Question& question = **oldest;
  questions_.erase(oldest);
  if (question.dest) copy_strided(question.dest, body.data(), question.shape);
  question.is_answered.store(true, std::memory_order_release);
}

}  // namespace farside
