#include "runtime/races/timeline.hpp"

#include <utility>

#include "base/hash.hpp"

namespace farside::races {
namespace {

Key released_by(Sharing holders, Key lock) { return lock + static_cast<Key>(holders); }

}  // namespace

Timeline::Timeline(int pe, const SharedStates& states)
    : pe_(pe),
      states_(states),
      told_from_lock_(static_cast<int>(states.size())),
      clock_(states[static_cast<std::size_t>(pe)]->clock()),
      learnt_(states.size()),
      zeros_(states.size() + 1),
      passed_(zeros_),
      last_meeting_(zeros_) {
  tick();
}

void Timeline::tick() {
  clock_.set(pe_, time() + 1);
  is_told_ = false;
}

Time Timeline::fresh_time() {
  if (is_told_) tick();
  return time();
}

/// The tick lets one time stand for the whole clock that this PE had at it.
void Timeline::join(Clock other) {
  if (!clock_.join(other)) return;
  tick();
  if (clock_[told_from_lock_] != 0) take_offers();
}

Clock Timeline::slot(Key key) const {
  const std::uint64_t place = hash_of(0, key);
  return states_[place / SharedState::kSlots % states_.size()]->slot(place % SharedState::kSlots);
}

void Timeline::mark_if_locked(Clock told) const {
  if (!held_.empty()) told.set(told_from_lock_, 1);
}

void Timeline::release(Key key, SiteNumber site) {
  const Clock told = slot(key);
  told.join(clock_);
  mark_if_locked(told);
  tick();
  for (BatchNumber number = latest_batch_; number > latest_passed_; --number) {
    Batch* batch = batches_of(pe_).find(number);
    if (!batch) break;
    poke(batch->passed_by, site);
  }
  latest_passed_ = latest_batch_;
}

/// The others may not have acquired this key yet, but they have the one before.
void Timeline::note_all_met(Key key) {
  passed_.swap(last_meeting_);
  Clock(last_meeting_).assign(slot(key));
}

void Timeline::acquire_everyone() {
  for (const auto& state : states_) join(state->clock());
}

void Timeline::lock(Key key, Sharing sharing) {
  held_.emplace(key, Held{sharing, ++latest_offer_});
  std::vector<Time> times = zeros_;
  const Clock offer(times);
  offer.join(slot(released_by(Sharing::exclusive, key)));
  if (sharing == Sharing::exclusive) offer.join(slot(released_by(Sharing::shared, key)));
  tick();
  if (clock_[told_from_lock_] != 0) return join(offer);
  if (times != zeros_) offers_.emplace(latest_offer_, std::move(times));
}

void Timeline::unlock(Key key) {
  const auto [first, end] = held_.equal_range(key);
  if (first == end) return;
  const Held latest = held_.extract(std::prev(end)).mapped();
  slot(released_by(latest.sharing, key)).join(clock_);
  offers_.erase(latest.offer);
  tick();
}

bool Timeline::take_offer_after(const Record& record) {
  const auto follows = [&](auto& offer) { return precedes(record, Clock(offer.second)); };
  if (std::ranges::none_of(offers_, follows)) return false;
  take_offers();
  return true;
}

void Timeline::take_offers() {
  for (auto& [number, offer] : offers_) {
    if (clock_.join(Clock(offer))) tick();
  }
  offers_.clear();
}

void Timeline::always_take_offers() {
  clock_.set(told_from_lock_, 1);
  take_offers();
}

BatchNumber Timeline::open_batch(Kind kind, BatchNumber earlier, BatchNumber fenced) {
  Batches& own = batches_of(pe_);
  own.open(++latest_batch_, kind, earlier, fenced, clock_);
  mark_if_locked(own.clock_of(*own.find(latest_batch_)));
  is_told_ = true;
  return latest_batch_;
}

bool Timeline::is_open(BatchNumber number) const {
  Batch* batch = batches_of(pe_).find(number);
  return batch && batches_of(pe_).clock_of(*batch)[pe_] == time() && batch->completed.is_empty() &&
         batch->buffers_freed.is_empty();
}

void Timeline::acquire_batch(int origin, BatchNumber number) {
  SharedState& theirs = *states_[static_cast<std::size_t>(origin)];
  Batch* batch = theirs.batches.find(number);
  join(batch ? theirs.batches.clock_of(*batch) : theirs.clock());
}

void Timeline::stamp_complete(int origin, Batch& batch) {
  if (batch.completed.precede(clock_) || batch.completed.add(pe_, fresh_time())) return;
  give_up(origin, peek(batch.fenced));
  batch.completed.give_up();
}

void Timeline::learn_complete(int origin, BatchNumber latest) {
  if (latest == 0) return;
  const BatchNumber done = std::exchange(learnt_[static_cast<std::size_t>(origin)], latest);
  batches_of(origin).for_each_fenced(latest, done, clock_,
                                     [&](Batch& batch) { stamp_complete(origin, batch); });
}

void Timeline::give_up(int origin, BatchNumber latest) {
  batches_of(origin).for_each_fenced(latest, 0, Clock(zeros_),
                                     [](Batch& batch) { batch.completed.give_up(); });
}

bool Timeline::precedes(const Record& record, Clock clock) const {
  const Access& access = record.access;
  if (access.batch == 0) return clock[access.pe] >= access.time;
  const Batches& batches = batches_of(access.pe);
  return access.is_buffer ? batches.are_buffers_free(access.batch, clock)
                          : record.seen.precede(clock) || batches.is_complete(access.batch, clock);
}

bool Timeline::is_passed(const Record& record) const {
  const Clock passed(passed_);
  return passed[record.access.pe] >= record.access.time && precedes(record, passed);
}

}  // namespace farside::races
