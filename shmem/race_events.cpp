#include "shmem/race_events.hpp"

#include <algorithm>

#include "base/diagnostics.hpp"

namespace farside::shmem {
namespace {

using races::Event;
using races::Kind;
using races::Range;
using races::Use;

auto blocks_from(std::uintptr_t first, const Strided& blocks, std::ptrdiff_t stride) {
  return [=](races::RangeVisitor visit) {
    // With a stride of 0, the blocks are one.
    for (std::size_t i = 0; i < (stride == 0 ? 1 : blocks.blocks) && first != 0; ++i) {
      visit({first + i * static_cast<std::size_t>(stride), blocks.block_bytes});
    }
  };
}

auto local_blocks(const Move& move, std::ptrdiff_t stride) {
  return blocks_from(Range::of(move.local, 0).first, move.blocks, stride);
}

Range range_at(const Event& event, const Target& target, std::size_t bytes) {
  return event.range_of(target.pe, target.watched_address(), bytes);
}

auto remote_blocks(const Event& event, const Move& move, std::ptrdiff_t stride) {
  return blocks_from(range_at(event, move.target, 0).first, move.blocks, stride);
}

/// Loops over all PEs often copy an array to itself, which changes nothing.
bool is_idle(const Move& move) {
  return move.target.pe == move.target.job.pe() && move.target.mapped() == move.local &&
         move.blocks.dest_stride == move.blocks.source_stride;
}

Use atomic_use(const Context& context, AtomicOp op, Operand operand, std::size_t bytes) {
  using Number = Use::Number;
  return {.mode = op == AtomicOp::fetch ? Use::Mode::atomic_read : Use::Mode::atomic_update,
          .number = operand == Operand::real             ? Number::real
                    : operand == Operand::signed_integer ? Number::signed_integer
                                                         : Number::unsigned_integer,
          .bytes = static_cast<std::uint8_t>(bytes),
          // Only signals need to agree on their operation.
          .operation = operand == Operand::signal
                           ? static_cast<std::uint8_t>(static_cast<int>(op) + 1)
                           : Use::kAnyOperation,
          .domain = context.watch->is_from_shared_team};
}

int own_pe() { return current_library->job().pe(); }

Range range_of(const TeamRegion& region, int rank) {
  return {region.memory->part(rank).address, region.own.bytes};
}

/// Whether another region has the very same bytes, and so the name that a report gives them.
bool has_double(const TeamRegion& region) {
  const auto others = current_library->regions().overlapping(region.own.base, region.own.bytes);
  return std::ranges::any_of(others, [&](const TeamRegion* other) {
    return other != &region && other->own.base == region.own.base &&
           other->own.bytes == region.own.bytes;
  });
}

}  // namespace

void note_put(Routine routine, const Move& put, const SignalUpdate* signal) noexcept {
  const Target& target = put.target;
  const bool moves = !is_idle(put);
  const bool holds_source = put.buffer == Buffer::after_flush;
  Event event(routine);
  const auto source = local_blocks(put, put.blocks.source_stride);
  if (moves && !holds_source) event.access_own(source, races::kRead);
  event.start(target.context.watch->operations, target.pe, signal ? Kind::signalled : Kind::update);
  if (moves && holds_source) event.buffer(source, races::kRead);
  if (moves) event.target(remote_blocks(event, put, put.blocks.dest_stride), races::kWrite);
  if (!signal) return;
  event.target(range_at(event, signal->word, sizeof(std::uint64_t)),
               atomic_use(target.context, signal->op, Operand::signal, sizeof(std::uint64_t)));
}

void note_get(Routine routine, const Move& get) noexcept {
  if (is_idle(get)) return;
  Event event(routine);
  const auto source = remote_blocks(event, get, get.blocks.source_stride);
  const auto dest = local_blocks(get, get.blocks.dest_stride);
  if (get.buffer == Buffer::on_return) {
    event.access(get.target.pe, source, races::kRead);
    return event.access_own(dest, races::kWrite);
  }
  event.start(get.target.context.watch->operations, get.target.pe, Kind::read);
  event.target(source, races::kRead);
  event.buffer(dest, races::kWrite);
}

NotedAtomic::NotedAtomic(Routine routine, const Target& target, const AtomicRequest& request,
                         Operand operand, void* fetched, Buffer buffer) noexcept
    : routine_(routine), pe_(target.pe) {
  Event event(routine);
  word_ = range_at(event, target, request.width);
  const races::BatchNumber batch =
      event.start(target.context.watch->operations, pe_, fetched ? Kind::fetch : Kind::update,
                  request.op != AtomicOp::fetch);
  event.target(word_, atomic_use(target.context, request.op, operand, request.width));
  if (fetched && buffer == Buffer::on_return) {
    awaited_ = batch;
  } else if (fetched) {
    event.buffer(Range::of(fetched, request.width), races::kWrite);
    event.fetches(word_);
  }
}

NotedAtomic::~NotedAtomic() {
  if (awaited_ == 0) return;
  Event event(routine_);
  event.free_buffers(awaited_);
  event.observe(pe_, word_);
}

void note_seen(Routine routine, const void* variables, std::size_t bytes) noexcept {
  Event(routine).observe(own_pe(), Range::of(variables, bytes));
}

void note_used(Routine routine, const void* memory, std::size_t bytes, Access access) noexcept {
  Event(routine).access_own(Range::of(memory, bytes),
                            access == Access::read ? races::kRead : races::kWrite);
}

void note_started(Routine routine, Job& job) noexcept {
  const Span variables = job.pool().globals().variables();
  Event(routine).share(Range::of(variables.base, variables.bytes));
}

void note_allocated(Routine routine, const void* block) noexcept {
  const Range memory = Range::of(block, *current_library->job().heap().size_of(block));
  Event event(routine);
  event.share(memory);
  event.name(own_pe(), memory, "block");
}

void note_freed(Routine routine, const void* block, std::size_t bytes) noexcept {
  Event event(routine);
  event.unname(own_pe(), Range::of(block, bytes));
  event.disallow(Range::of(block, bytes));
}

void note_allocated(Routine routine, const TeamRegion& region) noexcept {
  if (region.own.bytes == 0) return;
  const bool is_named = has_double(region);
  Event event(routine);
  event.share(Range::of(region.own.base, region.own.bytes));
  for (int rank = 0; !is_named && rank < region.pes.size(); ++rank) {
    event.name(region.pes[rank], range_of(region, rank), region.is_block ? "block" : "buffer");
  }
}

void note_freed(Routine routine, const TeamRegion& region) noexcept {
  const auto [base, bytes] = region.own;
  if (bytes == 0) return;
  const bool stays_named = has_double(region);
  const bool stays_symmetric = current_library->regions().overlapping(base, bytes).size() > 1;
  Event event(routine);
  if (!stays_symmetric) event.disallow(Range::of(base, bytes));
  for (int rank = 0; rank < region.pes.size(); ++rank) {
    if (!stays_named) event.unname(region.pes[rank], range_of(region, rank));
    if (region.is_block) event.unmap(region.memory->part(rank).mapped);
  }
}

void note_mapped(Routine routine, int pe, const Object& object) noexcept {
  const Segment segment = object.address.segment;
  if (is_read_only(segment)) return;
  Job& job = current_library->job();
  const Span own = object.region              ? object.region->own
                   : segment == Segment::heap ? job.pool().heap()
                                              : job.pool().globals().variables();
  const Target start(job, current_library->default_context(), pe, {{segment, 0}, object.region});
  Event event(routine);
  event.map(pe, range_at(event, start, own.bytes), start.mapped());
}

void allow_races(Routine routine, const void* address, std::size_t bytes) noexcept {
  Library& state = library(routine);
  if (bytes == 0) return;
  require_symmetric(routine, "address", address, bytes, Access::read);
  for (int pe = 0; races::is_on() && pe < state.job().size(); ++pe) {
    const auto object = find_object(state, address, bytes, PeList(pe, 1, 1));
    if (!object) continue;
    Event event(routine);
    const Target target(state.job(), state.default_context(), pe, *object);
    if (event.allow(pe, range_at(event, target, bytes))) continue;
    fatal(
        routine,
        "races are allowed on %zu ranges already, which is the limit.\nAllow them on whole arrays.",
        races::kMostAllowedRanges);
  }
}

}  // namespace farside::shmem
