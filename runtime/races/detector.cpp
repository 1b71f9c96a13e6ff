#include "runtime/races/detector.hpp"

#include <mutex>

namespace farside::races {
namespace {

constinit std::mutex mutex;

/// Whether `later` races with all that `earlier` would.
bool is_as_strict(const Use& later, const Use& earlier) {
  return later.mode == Use::Mode::write || later == earlier;
}

}  // namespace

constinit Detector* detector = nullptr;

/// A signal handler, or a template that the library shares with the program, may be instrumented.
void Detector::Lock::enter() {
  begin_ignoring();
  mutex.lock();
}

void Detector::Lock::leave() {
  mutex.unlock();
  end_ignoring();
}

Detector::Detector(int job_pe, int job_size, SharedStates its_states, bool stops_at_first)
    : states(std::move(its_states)),
      sees_all(std::ssize(states) == job_size),
      pe(sees_all ? job_pe : 0),
      timeline(pe, states),
      sites(state_of(pe)->sites),
      reporter(pe, job_pe, states, stops_at_first),
      correspondents_(states.size()) {
  split_off_.reserve(2 * std::size_t{most_in_block()});
  const Lock lock;
  std::atomic_ref(detector).store(this, std::memory_order_relaxed);
}

Detector::~Detector() {
  const Lock lock;
  catch_up();
  std::atomic_ref(detector).store(nullptr, std::memory_order_relaxed);
}

Access Detector::access_now(SiteNumber site, Use use) {
  return {timeline.fresh_time(), 0, 0, static_cast<std::uint16_t>(pe), site, use};
}

Access Detector::access_of(BatchNumber batch, SiteNumber site, Use use) const {
  const Batches& own = state_of(pe).batches;
  return {own.clock_of(*own.find(batch))[pe], batch, 0, static_cast<std::uint16_t>(pe), site, use};
}

/// Of two accesses to one byte, neither of which precedes the other.
bool Detector::conflicts(const Record& earlier, const Access& access) const {
  const Access& first = earlier.access;
  if (!first.use.writes() && !access.use.writes()) return false;
  const bool is_own = first.pe == pe;
  if (first.use.is_atomic() && access.use.is_atomic()) {
    const bool both_update = first.use.writes() && access.use.writes();
    return !first.use.has_type_of(access.use) || first.use.domain != access.use.domain ||
           (both_update && !is_own && !first.use.has_operation_of(access.use));
  }
  // One operation may use a buffer in two ways, as a compare-and-swap often does.
  const Batch* shared =
      is_own && first.batch == access.batch ? state_of(pe).batches.find(access.batch) : nullptr;
  return !shared || shared->kind() == Kind::update || shared->kind() == Kind::read;
}

bool Detector::is_same_context(const Access& earlier, const Access& access) const {
  return earlier.pe == pe && earlier.context == access.context && access.context != 0;
}

/// Whether nothing is lost if `access` takes the place of `earlier` on the bytes that they share.
bool Detector::replaces(const Access& access, const Access& earlier, bool is_ordered) const {
  if (access == earlier || !is_as_strict(access.use, earlier.use)) return false;
  // A wait that sees the later one must get the clock of the earlier one too.
  if (is_ordered) return timeline.clock()[earlier.pe] >= earlier.time;
  // A context's atomics complete together, but each signal stands for data of its own.
  return is_same_context(earlier, access) && access.use.is_atomic() &&
         !state_of(pe).batches.is_signalled(earlier.batch);
}

/// The caller has the owner's lock.
void Detector::compare(Record& earlier, const Piece& piece, const Access& access,
                       BatchNumber fenced) {
  bool is_ordered = (is_same_context(earlier.access, access) && earlier.access.batch <= fenced) ||
                    timeline.precedes(earlier);
  if (!is_ordered && conflicts(earlier, access)) {
    is_ordered = timeline.take_offer_after(earlier);
    const ByteSet racing =
        state_of(piece.pe).without_allowed(piece.block, earlier.bytes & piece.bytes);
    if (!is_ordered && !racing.is_empty()) {
      reporter.note({earlier.access, access, {piece.pe, piece.block, racing}});
    }
  }
  if (replaces(access, earlier.access, is_ordered)) earlier.bytes = earlier.bytes - piece.bytes;
}

bool Detector::record(const Piece& piece, const Access& access, BatchNumber fenced) {
  SharedState& owner = state_of(piece.pe);
  std::unique_lock lock(owner->shadow);
  // What is forgotten cannot show that an earlier holder of a lock has been here.
  if (owner->shadow.has_forgotten) timeline.take_offers();
  Record* same = nullptr;
  const unsigned kept = owner->shadow.sweep(piece.block, [&](Record& earlier) {
    if (earlier.bytes.overlaps(piece.bytes)) {
      compare(earlier, piece, access, fenced);
      if (earlier.bytes.is_empty()) return false;
    }
    if (earlier.access == access && earlier.seen.is_empty()) same = &earlier;
    return same == &earlier || !timeline.is_passed(earlier);
  });
  if (same) {
    same->bytes = same->bytes | piece.bytes;
  } else if (access.batch != 0 || piece.pe != pe ||
             (watch_at(piece.block * kBlockBytes) & kIsShared) != 0) {
    add(owner, {access, {}, piece.block, 0, piece.bytes}, kept);
  }
  const bool polls = !access.use.writes() && owner.allows_any(piece);
  lock.unlock();

  reporter.report_noted(timeline.clock());
  if (polls && access.batch == 0) observe(piece);
  return polls;
}

void Detector::add(SharedState& owner, const Record& record, unsigned neighbours) {
  const auto forget_one = [&](const Record& old) { forget(owner, old); };
  const unsigned most = most_in_block();
  if (unsigned count = 0; neighbours >= most) {
    owner->shadow.sweep(record.block, [&](const Record& old) {
      if (++count < most) return true;
      forget_one(old);
      return false;
    });
  }
  owner->shadow.add(record, forget_one);
}

/// A wait may yet see the update, and must then get the order that it carries.
void Detector::forget(SharedState& owner, const Record& record) {
  const Access& access = record.access;
  if (timeline.is_passed(record)) return;
  owner->shadow.has_forgotten = true;
  if (!access.is_update()) return;
  const SharedState& origin = state_of(access.pe);
  Batch* batch = origin.batches.find(access.batch);
  owner.forgotten().join(batch ? origin.batches.clock_of(*batch) : origin.clock());
  if (!batch) return;
  timeline.give_up(access.pe, peek(batch->fenced));
  if (batch->kind() == Kind::signalled) batch->completed.give_up();
}

/// The caller has the owner's lock.
void Detector::observe(Record& update, const ByteSet& bytes) {
  const Access& access = update.access;
  if (timeline.clock()[access.pe] < access.time) timeline.acquire_batch(access.pe, access.batch);
  Batch* batch = state_of(access.pe).batches.find(access.batch);
  if (!batch) return;
  timeline.learn_complete(access.pe, peek(batch->fenced));
  if (timeline.precedes(update)) return;
  if (batch->kind() == Kind::signalled) return timeline.stamp_complete(access.pe, *batch);

  Record* seen = &update;
  if (const ByteSet rest = update.bytes - bytes; !rest.is_empty()) {
    seen = &split_off_.emplace_back(update);
    seen->bytes = update.bytes - rest;
    update.bytes = rest;
  }
  if (seen->seen.add(pe, timeline.fresh_time())) return;
  timeline.give_up(access.pe, peek(batch->fenced));
  seen->seen.give_up();
}

void Detector::observe(const Piece& piece) {
  SharedState& owner = state_of(piece.pe);
  timeline.take_offers();
  const std::lock_guard lock(owner->shadow);
  if (owner->shadow.has_forgotten) timeline.join(owner.forgotten());
  const unsigned kept = owner->shadow.sweep(piece.block, [&](Record& record) {
    if (record.access.is_update() && record.bytes.overlaps(piece.bytes))
      observe(record, piece.bytes);
    return true;
  });
  for (const Record& part : split_off_) add(owner, part, kept);
  split_off_.clear();
}

}  // namespace farside::races
