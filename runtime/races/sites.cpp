#include "runtime/races/sites.hpp"

#include <string_view>

#include "base/hash.hpp"

namespace farside::races {
namespace {

/// The word belongs to another frame, and other threads may have been given its neighbours.
__attribute__((no_sanitize("address", "thread"))) std::uintptr_t stack_word(
    const std::uintptr_t* word) {
  return *word;
}

std::uint64_t root_of(const char* routine) { return reinterpret_cast<std::uintptr_t>(routine); }

}  // namespace

SiteNumber Sites::add(const char* routine, const CallSite& place) {
  if (latest_ == table_.size() - 1) return kNoSite;
  Site& site = table_[++latest_];
  std::string_view(routine).copy(site.routine.data(), site.routine.size() - 1);
  site.place = place;
  return latest_;
}

SiteNumber Sites::of_call(const char* routine) {
  const auto* stack = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  std::uint64_t path = root_of(routine);
  for (auto step = paths_.find(path); step != paths_.end(); step = paths_.find(path)) {
    if (step->second.next_word == 0) return step->second.site;
    path = hash_of(path, stack_word(stack + step->second.next_word));
  }
  const SiteNumber site = unwind(routine, stack);
  asm("");  // After a tail call, `stack` would lie in a frame that has gone.
  return site;
}

SiteNumber Sites::unwind(const char* routine, const std::uintptr_t* stack) {
  const CallSite place = CallSite::capture();
  std::uint64_t key = root_of(routine);
  for (const std::uint64_t offset : place.offsets) key = offset == 0 ? key : hash_of(key, offset);
  if (!calls_.contains(key) && latest_ == table_.size() - 1) return kNoSite;
  const auto [call, is_new] = calls_.try_emplace(key);
  if (is_new) call->second = add(routine, place);

  std::uint64_t path = root_of(routine);
  for (const std::uintptr_t* word : return_addresses_up_to_program()) {
    if (word <= stack) continue;
    // A frame with an array of varying length has no fixed place for it.
    const Step& step = paths_.try_emplace(path, Step{word - stack, kNoSite}).first->second;
    if (step.next_word != word - stack) return call->second;
    path = hash_of(path, stack_word(word));
  }
  if (path != root_of(routine)) paths_.try_emplace(path, Step{0, call->second});
  return call->second;
}

SiteNumber Sites::of_instruction(std::uintptr_t return_address) {
  const auto [entry, is_new] = instructions_.try_emplace(return_address);
  if (is_new) entry->second = add("", CallSite::before(return_address));
  return entry->second;
}

}  // namespace farside::races
