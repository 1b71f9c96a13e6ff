#include "transport/net/records.hpp"

#include <atomic>
#include <bit>
#include <cstring>

namespace farside::net {
namespace {

using Kind = Record::Kind;

constexpr const char* kOutside = "names memory outside the symmetric segments";

Record record_of(Kind kind, const Strided& shape, unsigned place) {
  return {kind,
          {},
          static_cast<std::uint16_t>(shape.blocks),
          static_cast<std::uint32_t>(shape.block_bytes),
          place};
}

template <class T>
std::uint64_t word_of(T value) {
  return std::bit_cast<std::uint64_t>(value);
}

/// Records take effect in order. This pairs with the acquire in the program's wait.
void order_records() { std::atomic_thread_fence(std::memory_order_release); }

}  // namespace

inline std::byte* PacketBuilder::add(Record record, std::initializer_list<std::uint64_t> words,
                                     bool has_last_word, std::size_t data_bytes,
                                     std::size_t reply_bytes) {
  const std::size_t word_bytes = 8 * (words.size() - (has_last_word ? 0 : 1));
  std::byte* start = bytes_.get() + used_;
  used_ += sizeof record + word_bytes + round_up(data_bytes, 8);
  std::memset(bytes_.get() + used_ - 8, 0, 8);  // The padding.
  std::memcpy(start, &record, sizeof record);
  copy_bytes(start + sizeof record, words.begin(), word_bytes);
  reply_bytes_ += reply_bytes;
  if (record.kind != Kind::message) flags |= PacketHeader::kWakes | PacketHeader::kHasOperations;
  if (reply_bytes > 0) flags |= PacketHeader::kIsRequest;
  return start + sizeof record + word_bytes;
}

std::byte* PacketBuilder::add_message(std::size_t bytes) {
  return add(record_of(Kind::message, {bytes, 1, 0, 0}, 0), {0}, false, bytes, 0);
}

void PacketBuilder::add_put(SymmetricAddress dest, const void* source, const Strided& shape,
                            unsigned place) {
  std::byte* data =
      add(record_of(Kind::put, shape, place), {word_of(dest), word_of(shape.dest_stride)},
          shape.blocks > 1, shape.block_bytes * shape.blocks, 0);
  const auto block = static_cast<std::ptrdiff_t>(shape.block_bytes);
  copy_strided(data, source, {shape.block_bytes, shape.blocks, block, shape.source_stride});
}

void PacketBuilder::add_get(SymmetricAddress source, const Strided& shape, unsigned place) {
  add(record_of(Kind::get, shape, place), {word_of(source), word_of(shape.source_stride)},
      shape.blocks > 1, 0, shape.block_bytes * shape.blocks);
}

void PacketBuilder::add_atomic(SymmetricAddress word, const AtomicRequest& request, bool fetches,
                               unsigned place) {
  add({fetches ? Kind::fetch : Kind::atomic, request.op, 1, request.width, place},
      {word_of(word), request.operand, request.expected}, request.op == AtomicOp::compare_swap, 0,
      fetches ? request.width : 0);
}

Bytes RecordHandler::run(Bytes records, FunctionRef<void(Bytes)> deliver) {
  std::size_t fetched = 0;
  const auto reply_room = [&](std::size_t bytes) {
    PacketReader::require(bytes <= reply_.size() - fetched, "has an impossible length");
    return reply_.data() + std::exchange(fetched, fetched + bytes);
  };
  for (PacketReader reader(records); !reader.rest().empty();) {
    const auto record = reader.take<Record>();
    const std::size_t bytes = std::size_t{record.block_bytes} * record.blocks;
    const std::ptrdiff_t block = record.block_bytes;
    order_records();
    if (record.kind == Kind::message) {
      deliver(reader.take(round_up(bytes, 8)).first(bytes));
    } else if (record.kind == Kind::put) {
      const Blocks dest = find_blocks(record, reader);
      copy_strided(dest.first, reader.take(round_up(bytes, 8)).data(),
                   {record.block_bytes, record.blocks, dest.stride, block});
    } else if (record.kind == Kind::get) {
      const Blocks source = find_blocks(record, reader);
      copy_strided(reply_room(bytes), source.first,
                   {record.block_bytes, record.blocks, block, source.stride});
    } else {
      PacketReader::require(record.kind <= Kind::fetch, "has an unknown record");
      const std::uint64_t before = run_atomic(record, reader);
      if (record.kind == Kind::atomic) continue;
      store_fetched(reply_room(record.block_bytes), before, record.block_bytes);
    }
  }
  order_records();  // And before the reply, which tells a neighbour's writer that they are done.
  return {reply_.data(), fetched};
}

void RecordHandler::put(SymmetricAddress dest, Bytes data) const {
  order_records();
  copy_bytes(reach(dest, data.size(), 0), data.data(), data.size());
}

std::byte* RecordHandler::reach(SymmetricAddress address, std::size_t bytes, unsigned place) const {
  std::byte* found = memory_.find(address, bytes, place);
  PacketReader::require(found != nullptr, kOutside);
  return found;
}

RecordHandler::Blocks RecordHandler::find_blocks(const Record& record, PacketReader& reader) const {
  PacketReader::require(record.block_bytes > 0 && record.blocks > 0, "has an impossible length");
  const auto first = reader.take<SymmetricAddress>();
  const auto stride = record.blocks > 1 ? reader.take<std::int64_t>() : 0;
  std::int64_t span = 0;
  // A step that leaves the 56 bits of an offset could come back into range.
  constexpr std::int64_t kFarthest = std::int64_t{1} << 55;
  PacketReader::require(!__builtin_mul_overflow(stride, record.blocks - 1, &span) &&
                            span < kFarthest && span > -kFarthest,
                        kOutside);
  const auto distance = static_cast<std::size_t>(span < 0 ? -span : span);
  const std::size_t back = span < 0 ? distance : 0;
  return {reach(first + -back, distance + record.block_bytes, record.place) + back, stride};
}

std::uint64_t RecordHandler::run_atomic(const Record& record, PacketReader& reader) const {
  const std::size_t width = record.block_bytes;
  PacketReader::require((width == 2 || width == 4 || width == 8) && record.op <= AtomicOp::bit_xor,
                        "has an unknown atomic");
  std::byte* word = reach(reader.take<SymmetricAddress>(), width, record.place);
  PacketReader::require((Span{}.offset_of(word) & (width - 1)) == 0, "has a misaligned atomic");
  AtomicRequest request{record.op, static_cast<std::uint8_t>(width), reader.take<std::uint64_t>(),
                        0};
  if (record.op == AtomicOp::compare_swap) request.expected = reader.take<std::uint64_t>();
  return apply_atomic(request, word);
}

}  // namespace farside::net
