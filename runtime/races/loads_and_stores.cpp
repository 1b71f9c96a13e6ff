// The detector's part for what the program does between its calls, seen or unseen.
#include "runtime/races/detector.hpp"

namespace farside::races {

void Detector::map(int owner, Range theirs, std::uintptr_t mapped) {
  if (owner == pe || theirs.bytes == 0) return;
  Alias& alias = aliases[mapped];
  if (alias.pe == owner && alias.theirs == theirs) return;
  alias = {owner, theirs};
  watch({mapped, theirs.bytes}, kHasAliases);
}

/// Mappings are of whole pages, so a byte has the same place in its block on either side.
template <class Visit>
void Detector::for_each_owner(const Piece& piece, Visit visit) const {
  const std::uintptr_t start = piece.block * kBlockBytes;
  if ((watch_at(start) & kHasAliases) == 0) return visit(piece);
  Piece own = piece;
  for (auto next = aliases.lower_bound(start + kBlockBytes); next != aliases.begin();) {
    const auto& [mapped, alias] = *--next;
    if (mapped + alias.theirs.bytes <= start) break;
    const ByteSet bytes = own.bytes & ByteSet::of(piece.block, {mapped, alias.theirs.bytes});
    if (bytes.is_empty()) continue;
    visit(Piece{alias.pe, (start - mapped + alias.theirs.first) / kBlockBytes, bytes});
    own.bytes = own.bytes - bytes;
  }
  if (!own.bytes.is_empty()) visit(own);
}

void Detector::record_mapped(const Piece& piece, const Access& access) {
  for_each_owner(piece, [&](const Piece& owned) { record(owned, access); });
}

void Detector::publish(RecentAccesses::Entry& entry) {
  const Piece piece{pe, entry.block, entry.bytes.snapshot()};
  poke(entry.block, 0);
  record_mapped(piece,
                access_now(sites.of_instruction(entry.instruction), entry.writes ? kWrite : kRead));
}

/// Another thread may not have made its load yet, so its poll is taken again later.
void Detector::take_polls() {
  for (const RecentAccesses* recent = first_thread; recent; recent = recent->next) {
    for_each_piece(pe, recent->polled, [&](const Piece& piece) {
      for_each_owner(piece, [&](const Piece& owned) { observe(owned); });
    });
  }
  if (own_recent_accesses) own_recent_accesses->polled = {};
}

void Detector::catch_up() {
  take_polls();
  for (RecentAccesses* recent = first_thread; recent; recent = recent->next) {
    for (RecentAccesses::Entry* entry :
         std::span(recent->used.data(), std::exchange(recent->used_count, 0)))
      publish(*entry);
  }
  if (!is_instrumented) assume_polls();
}

void Detector::gather(RecentAccesses& recent, Range range, bool writes,
                      std::uintptr_t instruction) {
  take_polls();
  for_each_piece(pe, range, [&](const Piece& piece) {
    if (watch_at(piece.block * kBlockBytes) == 0) return;
    RecentAccesses::Entry& entry = recent.entry_for(piece.block, instruction);
    if (entry.block == piece.block && entry.instruction == instruction && entry.writes == writes) {
      entry.bytes = entry.bytes | piece.bytes;
      return;
    }
    if (entry.block == 0) {
      recent.used[recent.used_count++] = &entry;
    } else {
      publish(entry);
    }
    entry = {piece.block, instruction, writes, piece.bytes};
  });
}

void Detector::flag(RecentAccesses& recent, Range range, Flagging flagging,
                    std::uintptr_t instruction) {
  catch_up();
  const SiteNumber site = sites.of_instruction(instruction);
  const bool is_reached = (watch_at(range.first) & (kIsShared | kHasAliases)) != 0;
  if (!is_reached) {
    const Access access = access_now(site, flagging == Flagging::poll ? kRead : kWrite);
    return for_each_piece(pe, range, [&](const Piece& piece) { record(piece, access); });
  }
  if (flagging != Flagging::volatile_store) recent.polled = range;
  if (flagging == Flagging::poll) return;

  const Use use = flagging == Flagging::volatile_store ? kWrite : Use{Use::Mode::atomic_update};
  const auto update = [&](const Piece& owned) {
    // It is complete before its clock leaves.
    const Time time = timeline.fresh_time();
    const BatchNumber fenced = correspondents_[static_cast<std::size_t>(owned.pe)].fenced;
    const BatchNumber batch = timeline.open_batch(Kind::update, 0, fenced);
    state_of(pe).batches.find(batch)->completed.add(pe, time);
    record(owned, access_of(batch, site, use));
  };
  for_each_piece(pe, range, [&](const Piece& piece) { for_each_owner(piece, update); });
}

void Detector::note_fence(int target, BatchNumber latest) {
  correspondents_[static_cast<std::size_t>(target)].fenced = latest;
}

void Detector::announce(int target, BatchNumber batch, std::uint32_t context) {
  const SharedState& theirs = state_of(target);
  if (theirs->is_instrumented) return;
  // The batch stands for the earlier ones of its own context only.
  auto& announced = correspondents_[static_cast<std::size_t>(target)].announced_context;
  if (std::exchange(announced, context) != context) {
    if (const Batch* replaced = state_of(pe).batches.find(theirs.arrivals()[pe])) {
      timeline.give_up(pe, replaced->fenced);
    }
  }
  // Pairs with the fence in `assume_polls`, which reads the batch.
  std::atomic_thread_fence(std::memory_order_release);
  theirs.arrivals().set(pe, batch);
}

void Detector::assume_polls() {
  // PEs that map each other may synchronise in any way at all.
  if (!aliases.empty()) timeline.acquire_everyone();
  const Clock arrivals = state_of(pe).arrivals();
  for (int origin = 0; Correspondent & correspondent : correspondents_) {
    const BatchNumber latest = arrivals[origin];
    if (std::exchange(correspondent.heard, latest) != latest) {
      std::atomic_thread_fence(std::memory_order_acquire);
      timeline.acquire_batch(origin, latest);
      if (const Batch* batch = state_of(origin).batches.find(latest)) {
        timeline.learn_complete(origin, peek(batch->fenced));
      }
    }
    ++origin;
  }
}

void Detector::assume_answer() {
  if (is_instrumented) return;
  for (int origin = 0; Correspondent & correspondent : correspondents_) {
    if (std::exchange(correspondent.answered, correspondent.heard) != correspondent.heard) {
      timeline.learn_complete(origin, correspondent.heard);
    }
    ++origin;
  }
}

}  // namespace farside::races
