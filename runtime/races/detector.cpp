#include "runtime/races/detector.hpp"

#include <mutex>
#include <optional>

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

std::vector<RecentAccesses*>& Detector::threads() {
  static auto* all = new std::vector<RecentAccesses*>;
  return *all;
}

Detector::Detector(int job_pe, int job_size, SharedStates its_states, bool stops_at_first)
    : states(std::move(its_states)),
      sees_all(std::ssize(states) == job_size),
      pe(sees_all ? job_pe : 0),
      timeline(pe, states),
      sites(state_of(pe)->sites),
      reporter(pe, job_pe, states, stops_at_first),
      correspondents_(states.size()) {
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

void Detector::record(const Piece& piece, const Access& access, BatchNumber fenced) {
  SharedState& owner = state_of(piece.pe);
  const bool is_kept =
      access.batch != 0 || piece.pe != pe || (watch_at(piece.block * kBlockBytes) & kIsShared) != 0;
  std::vector<Race> races;
  bool has_read_allowed_race = false;
  {
    const std::lock_guard lock(owner->shadow);
    // What is forgotten cannot show that an earlier holder of a lock has been here.
    if (owner->shadow.has_forgotten) timeline.take_offers();
    Record* same = nullptr;
    const unsigned kept = owner->shadow.sweep(piece.block, [&](Record& earlier) {
      const Access& first = earlier.access;
      if (earlier.bytes.overlaps(piece.bytes)) {
        const bool is_in_line =
            first.pe == pe && first.context == access.context && access.context != 0;
        bool is_ordered = (is_in_line && first.batch <= fenced) || timeline.precedes(earlier);
        if (!is_ordered && conflicts(earlier, access)) {
          is_ordered = timeline.take_offer_after(earlier);
          const ByteSet racing = owner.without_allowed(piece.block, earlier.bytes & piece.bytes);
          has_read_allowed_race |= racing.is_empty() && !access.use.writes();
          if (!is_ordered && !racing.is_empty())
            races.push_back({first, access, {piece.pe, piece.block, racing}});
        }
        // A context's atomics complete in order, but each signal stands for data of its own.
        const bool is_replaced = is_ordered ? timeline.clock()[first.pe] >= first.time
                                            : is_in_line && first.use.is_atomic() &&
                                                  access.use.is_atomic() &&
                                                  !state_of(pe).batches.is_signalled(first.batch);
        if (is_replaced && is_as_strict(access.use, first.use) && first != access) {
          earlier.bytes = earlier.bytes - piece.bytes;
          if (earlier.bytes.is_empty()) return false;
        }
      }
      if (first == access && earlier.seen.is_empty()) same = &earlier;
      return same == &earlier || !timeline.is_passed(earlier);
    });
    if (same) {
      same->bytes = same->bytes | piece.bytes;
    } else if (is_kept) {
      add(owner, {access, {}, piece.block, 0, piece.bytes}, kept);
    }
  }
  for (const Race& race : races) reporter.report(race, timeline.clock());
  if (has_read_allowed_race) observe(piece);
}

void Detector::add(SharedState& owner, const Record& record, unsigned neighbours) {
  const auto forget_one = [&](const Record& old) { forget(owner, old); };
  // Each access walks its block's records, so the oldest make way.
  const auto most = static_cast<unsigned>(64 + 2 * states.size());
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
  if (access.batch == 0 || access.is_buffer || !access.use.writes()) return;
  const SharedState& origin = state_of(access.pe);
  Batch* batch = origin.batches.find(access.batch);
  owner.forgotten().join(batch ? origin.batches.clock_of(*batch) : origin.clock());
  if (!batch) return;
  timeline.give_up(access.pe, peek(batch->fenced));
  if (batch->kind() == Kind::signalled) batch->completed.give_up();
}

void Detector::observe(const Piece& piece) {
  SharedState& owner = state_of(piece.pe);
  timeline.take_offers();
  const std::lock_guard lock(owner->shadow);
  if (owner->shadow.has_forgotten) timeline.join(owner.forgotten());
  std::vector<Record> parts;
  const unsigned kept = owner->shadow.sweep(piece.block, [&](Record& update) {
    const Access& access = update.access;
    if (access.batch == 0 || access.is_buffer || !access.use.writes() ||
        !update.bytes.overlaps(piece.bytes)) {
      return true;
    }
    if (timeline.clock()[access.pe] < access.time) timeline.acquire_batch(access.pe, access.batch);
    Batch* batch = state_of(access.pe).batches.find(access.batch);
    if (!batch || timeline.precedes(update)) return true;
    timeline.learn_complete(access.pe, peek(batch->fenced));
    if (batch->kind() == Kind::signalled) {
      timeline.stamp_complete(access.pe, *batch);
      return true;
    }
    Record* seen = &update;
    if (const ByteSet rest = update.bytes - piece.bytes; !rest.is_empty()) {
      seen = &parts.emplace_back(update);
      seen->bytes = update.bytes - rest;
      update.bytes = rest;
    }
    if (!seen->seen.add(pe, timeline.fresh_time())) {
      timeline.give_up(access.pe, peek(batch->fenced));
      seen->seen.give_up();
    }
    return true;
  });
  for (const Record& part : parts) add(owner, part, kept);
}

}  // namespace farside::races
