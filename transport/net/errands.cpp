#include "transport/net/errands.hpp"

#include <atomic>
#include <cstring>

namespace farside::net {
namespace {

Order transfer(Errand::Kind kind, SymmetricAddress remote, const Strided& shape,
               std::ptrdiff_t remote_stride) {
  return {.errand = {.address = remote,
                     .kind = kind,
                     .block_bytes = static_cast<std::uint16_t>(shape.block_bytes),
                     .blocks = static_cast<std::uint32_t>(shape.blocks)},
          .words = {static_cast<std::uint64_t>(remote_stride)},
          .word_count = shape.blocks > 1 ? 1U : 0U};
}

}  // namespace

Order Order::put(SymmetricAddress dest, const void* source, const Strided& shape) {
  Order order = transfer(Errand::Kind::put, dest, shape, shape.dest_stride);
  order.source = source;
  order.source_stride = shape.source_stride;
  return order;
}

Order Order::get(SymmetricAddress source, const Strided& shape) {
  return transfer(Errand::Kind::get, source, shape, shape.source_stride);
}

Order Order::atomic(SymmetricAddress word, const AtomicRequest& request, bool fetches) {
  return {.errand = {word, fetches ? Errand::Kind::fetch : Errand::Kind::atomic, request.op,
                     request.width},
          .words = {request.operand, request.expected},
          .word_count = request.op == AtomicOp::compare_swap ? 2U : 1U};
}

void ErrandBatch::add(const Order& order) {
  const Errand& errand = order.errand;
  std::byte* start = bytes_.data() + used_;
  used_ += order.bytes();
  std::memset(bytes_.data() + used_ - 8, 0, 8);  // The padding.
  std::memcpy(start, &errand, sizeof errand);
  copy_bytes(start + sizeof errand, order.words.data(), 8 * order.word_count);
  if (errand.kind == Errand::Kind::put) {
    copy_strided(start + sizeof errand + 8 * order.word_count, order.source,
                 {errand.block_bytes, errand.blocks, errand.block_bytes, order.source_stride});
  }
}

std::optional<Bytes> ErrandRunner::run(Bytes errands) {
  for (PacketReader reader(errands); !reader.rest().empty();) {
    const auto errand = reader.take<Errand>();
    // Errands take effect in order. This pairs with the acquire in the program's wait.
    std::atomic_thread_fence(std::memory_order_release);
    if (errand.kind == Errand::Kind::put) {
      const Blocks dest = find_blocks(errand, reader);
      copy_strided(dest.first, reader.take(round_up(dest.bytes, 8)).data(),
                   {errand.block_bytes, errand.blocks, dest.stride, errand.block_bytes});
    } else if (errand.kind == Errand::Kind::atomic) {
      run_atomic(errand, reader);
    } else {
      const Bytes result = answer(errand, reader);
      PacketReader::require(reader.rest().empty(), "goes on after its question");
      return result;
    }
  }
  return std::nullopt;
}

ErrandRunner::Blocks ErrandRunner::find_blocks(const Errand& errand, PacketReader& reader) const {
  const std::size_t bytes = std::size_t{errand.block_bytes} * errand.blocks;
  PacketReader::require(bytes > 0 && bytes <= kMaxErrandData, "has an impossible length");
  const auto stride = errand.blocks > 1 ? reader.take<std::int64_t>() : 0;
  std::int64_t reach = 0;
  const bool wraps = __builtin_mul_overflow(stride, errand.blocks - 1, &reach);
  // A step that leaves the 56 bits of an offset could come back into range.
  constexpr std::int64_t kFarthest = std::int64_t{1} << 55;
  const SymmetricAddress last = errand.address + static_cast<std::size_t>(reach);
  std::byte* first = pool_.find(errand.address, errand.block_bytes);
  PacketReader::require(first && !wraps && reach < kFarthest && reach > -kFarthest &&
                            pool_.find(last, errand.block_bytes),
                        "names memory outside the symmetric segments");
  return {first, stride, bytes};
}

std::uint64_t ErrandRunner::run_atomic(const Errand& errand, PacketReader& reader) const {
  const std::size_t width = errand.block_bytes;
  PacketReader::require((width == 4 || width == 8) && errand.op <= AtomicOp::bit_xor,
                        "has an unknown atomic");
  std::byte* word = pool_.find(errand.address, width);
  PacketReader::require(word != nullptr, "names memory outside the symmetric segments");
  PacketReader::require(errand.address.offset % width == 0, "has a misaligned atomic");
  AtomicRequest request{errand.op, static_cast<std::uint8_t>(width), reader.take<std::uint64_t>(),
                        0};
  if (errand.op == AtomicOp::compare_swap) request.expected = reader.take<std::uint64_t>();
  return apply_atomic(request, word);
}

Bytes ErrandRunner::answer(const Errand& errand, PacketReader& reader) {
  std::size_t bytes = 0;
  if (errand.kind == Errand::Kind::fetch) {
    bytes = errand.block_bytes;
    store_fetched(answer_.data(), run_atomic(errand, reader), bytes);
  } else if (errand.kind == Errand::Kind::get) {
    const Blocks source = find_blocks(errand, reader);
    bytes = source.bytes;
    copy_strided(answer_.data(), source.first,
                 {errand.block_bytes, errand.blocks, errand.block_bytes, source.stride});
  } else if (errand.kind == Errand::Kind::describe) {
    const RegionCard card = regions_.describe(errand.address);
    bytes = sizeof card;
    std::memcpy(answer_.data(), &card, bytes);
  } else {
    PacketReader::require(errand.kind == Errand::Kind::acknowledge, "has an unknown errand");
  }
  return {answer_.data(), bytes};
}

}  // namespace farside::net
