#include "runtime/races/event.hpp"

#include "runtime/races/detector.hpp"

namespace farside::races {

Event::Event(const char* routine) noexcept : detector_(*detector), routine_(routine) {
  Detector::Lock::enter();
  detector_.catch_up();
}

Event::~Event() { Detector::Lock::leave(); }

SiteNumber Event::site() {
  if (!site_) site_ = detector_.sites.of_call(routine_);
  return *site_;
}

Range Event::range_of(int pe, SymmetricAddress address, std::size_t bytes) const {
  if (!detector_.sees_all) return {};
  const SharedState& theirs = detector_.state_of(pe);
  switch (address.segment) {
    case Segment::heap: return {theirs->heap.first + address.offset, bytes};
    case Segment::globals: return {theirs->globals.first + address.offset, bytes};
    case Segment::exposed: return {address.offset, bytes};
    default: return {};
  }
}

void Event::share(Range memory) {
  if (detector_.sees_all) watch(memory, kIsShared);
}

void Event::map(int pe, Range theirs, const void* mapped) {
  if (detector_.sees_all) detector_.map(pe, theirs, Range::of(mapped, 0).first);
}

void Event::unmap(const void* mapped) { detector_.aliases.erase(Range::of(mapped, 0).first); }

void Event::name(int pe, Range memory, const char* noun) {
  if (detector_.sees_all) detector_.reporter.name(pe, memory, noun, site());
}

bool Event::allow(int pe, Range memory) {
  return !detector_.sees_all || detector_.state_of(pe).allow(memory);
}

void Event::unname(int pe, Range memory) { detector_.reporter.unname(pe, memory); }

void Event::disallow(Range memory) { detector_.state_of(detector_.pe).disallow(memory); }

void Event::access(int pe, Ranges memory, Use use) {
  if (!detector_.sees_all) return;
  if (pe == detector_.pe) return access_own(memory, use);
  const Access access = detector_.access_now(site(), use);
  for_each_merged_piece(pe, memory, [&](const Piece& piece) { detector_.record(piece, access); });
}

void Event::access_own(Ranges memory, Use use) {
  for_each_merged_piece(detector_.pe, memory, [&](const Piece& piece) {
    if (watch_at(piece.block * kBlockBytes) == 0) return;
    detector_.record_mapped(piece, detector_.access_now(site(), use));
  });
}

void Event::observe(int pe, Range memory) {
  if (!detector_.sees_all) return;
  for_each_piece(pe, memory, [&](const Piece& piece) { detector_.observe(piece); });
}

BatchNumber Event::start(Context& context, int pe, Kind kind, bool may_be_polled) {
  Timeline& timeline = detector_.timeline;
  const bool updates_another = detector_.sees_all && is_fenced(kind) && pe != detector_.pe;
  if (updates_another && may_be_polled) detector_.assume_answer();

  if (context.number_ == 0) context.number_ = ++detector_.contexts;
  Context::Lane& lane = context.lanes_[pe];
  BatchNumber alone = 0;
  BatchNumber& batch = kind == Kind::update ? lane.updates
                       : kind == Kind::read ? lane.reads
                                            : alone;
  if (!timeline.is_open(batch)) {
    batch = timeline.open_batch(kind, lane.latest, is_fenced(kind) ? lane.fenced : 0);
    lane.latest = batch;
    if (updates_another && may_be_polled) detector_.announce(pe, batch, context.number_);
  }
  lane_ = &lane;
  context_ = is_fenced(kind) ? context.number_ : 0;
  pe_ = pe;
  kind_ = kind;
  return batch_ = batch;
}

BatchNumber Event::start() {
  kind_ = Kind::lone_read;
  return batch_ = detector_.timeline.open_batch(kind_, 0, 0);
}

void Event::buffer(Ranges memory, Use use) {
  // An answer to the signal shows that the buffer is free, and may come from another machine.
  if (kind_ == Kind::signalled && !detector_.sees_all) return;
  Access access = detector_.access_of(batch_, site(), use);
  access.is_buffer = true;
  for_each_merged_piece(detector_.pe, memory, [&](const Piece& piece) {
    watch({piece.block * kBlockBytes, 1}, kHasBuffers);
    detector_.record_mapped(piece, access);
  });
}

void Event::target(Ranges memory, Use use) {
  if (!detector_.sees_all) return;
  Access access = detector_.access_of(batch_, site(), use);
  access.context = context_;
  if (use.bytes != 0) {
    memory([&](Range range) {
      access.use.phase = static_cast<std::uint8_t>(range.first % use.bytes);
    });
  }
  for_each_merged_piece(pe_, memory, [&](const Piece& piece) {
    if (!detector_.record(piece, access, lane_->fenced)) return;
    const ByteSet::Run run = piece.bytes.first_run();
    fetches({piece.block * kBlockBytes + run.first, run.count});
  });
}

void Event::fetches(Range memory) { lane_->fetched.insert(memory); }

template <class Visit>
void Event::for_each_lane(Context& context, std::optional<int> pe, Visit visit) {
  if (!pe) {
    for (auto& [target, lane] : context.lanes_) visit(target, lane);
  } else if (const auto found = context.lanes_.find(*pe); found != context.lanes_.end()) {
    visit(*pe, found->second);
  }
}

void Event::observe_fetched(int pe, Context::Lane& lane) {
  for (const Range range : std::exchange(lane.fetched, {})) observe(pe, range);
}

void Event::fence(Context& context, std::optional<int> pe) {
  for_each_lane(context, pe, [&](int target, Context::Lane& lane) {
    if (detector_.sees_all) detector_.note_fence(target, lane.latest);
    lane.fenced = lane.latest;
    lane.updates = 0;
  });
}

void Event::complete(Context& context, std::optional<int> pe) {
  const Batches& own = detector_.state_of(detector_.pe).batches;
  for_each_lane(context, pe, [&](int target, Context::Lane& lane) {
    for (Batch* batch = own.find(lane.latest); batch; batch = own.find(batch->earlier)) {
      detector_.timeline.stamp_complete(detector_.pe, *batch);
    }
    observe_fetched(target, lane);
  });
  pe ? static_cast<void>(context.lanes_.erase(*pe)) : context.lanes_.clear();
}

void Event::free_buffers(Context& context, std::optional<int> pe) {
  const Batches& own = detector_.state_of(detector_.pe).batches;
  for_each_lane(context, pe, [&](int target, Context::Lane& lane) {
    const BatchNumber freed = std::exchange(lane.freed, lane.latest);
    for (Batch* batch = own.find(lane.latest); batch && batch->number > freed;
         batch = own.find(batch->earlier)) {
      free_buffers(batch->number);
    }
    observe_fetched(target, lane);
  });
}

void Event::free_buffers(BatchNumber operation) {
  Timeline& timeline = detector_.timeline;
  Batch* batch = detector_.state_of(detector_.pe).batches.find(operation);
  if (!batch) return;
  if (ends_with_buffers(batch->kind())) {
    timeline.learn_complete(detector_.pe, batch->fenced);
    timeline.stamp_complete(detector_.pe, *batch);
  } else {
    batch->buffers_freed.add(detector_.pe, timeline.fresh_time());
  }
}

void Event::release(Key key) { detector_.timeline.release(key, site()); }

void Event::acquire(Key key) { detector_.timeline.acquire(key); }

void Event::note_all_met(Key key) { detector_.timeline.note_all_met(key); }

void Event::forward(Key from, Key to) noexcept { detector->timeline.forward(from, to); }

void Event::lock(Key key, Sharing sharing) {
  // What the program reads under the lock goes unseen.
  if (!Detector::is_instrumented) find_locked();
  detector_.timeline.lock(key, sharing);
}

void Event::unlock(Key key) { detector_.timeline.unlock(key); }

void Event::find_locked() { detector_.timeline.always_take_offers(); }

}  // namespace farside::races
