#include "runtime/meeting.hpp"

#include <algorithm>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;

/// Most waits for a slow PE are shorter, and so cause no traffic.
constexpr auto kPatience = 200ms;

std::string description_of(const CallLog::Entry& entry) {
  const auto [first, second, third] = entry.call.arguments;
  return entry.call.routine + format(entry.call.pattern, first, second, third) +
         (entry.follows_empty_allocation ? " (after allocating 0 bytes)" : "");
}

std::string name_of(const Group& group) {
  const PeList& pes = group.pes();
  if (pes.size() == group.job().size()) return format("all %d PEs", pes.size());
  return format("the %d PEs of the team from PE %d to PE %d", pes.size(), pes[0],
                pes[pes.size() - 1]);
}

}  // namespace

void Meeting::leave_unsettled() noexcept {
  std::vector<CallLog::Entry>& unsettled = group_.log().unsettled;
  if (unsettled.size() + 1 < Claims::kMostKept) return unsettled.push_back(entry_);
  group_.collectives().sync();
  unsettled.clear();
}

std::string Meeting::describe() const { return name_of(group_) + " to arrive"; }

void Meeting::linger() noexcept {
  const auto now = std::chrono::steady_clock::now();
  if (!lingering_since_) lingering_since_ = now;
  if (!is_checked() || now - *lingering_since_ < kPatience) return;

  // The earliest difference is the cause of the later ones.
  const std::vector<CallLog::Entry>& earlier = group_.log().unsettled;
  for (std::size_t index = 0; index <= earlier.size(); ++index) {
    const CallLog::Entry& own = index < earlier.size() ? earlier[index] : entry_;
    if (index == told_ && try_tell_next(own)) ++told_;
    compare(own);
  }
}

bool Meeting::try_tell_next(const CallLog::Entry& own) const {
  const int next = group_.pes()[(group_.rank() + 1) % group_.size()];
  const std::string payload = Claim{own.number, own.seal, description_of(own)}.to_payload();
  return group_.job().transport_to(next).try_send(
      next, {Message::Kind::claim, group_.id(), std::as_bytes(std::span(payload))});
}

void Meeting::compare(const CallLog::Entry& own) const {
  const std::optional<Claim> claim = group_.job().claims().find(group_.id(), own.number);
  if (!claim || claim->seal == own.seal) return;
  const int previous = group_.pes()[(group_.rank() + group_.size() - 1) % group_.size()];
  // In the order of the PEs, so that it reads the same whichever of them notices.
  const std::pair ours{group_.job().pe(), description_of(own)};
  const std::pair theirs{previous, claim->description};
  const auto& [first, second] = std::minmax(ours, theirs);
  fatal(entry_.call.routine,
        "the PEs have made different calls: PE %d called %s, but PE %d called %s.\n"
        "That was collective call %ju among %s. Make the same calls on each, in the same order and "
        "with the same arguments.\nIf the difference is harmless, FARSIDE_CHECK=off lets it pass.",
        first.first, first.second.c_str(), second.first, second.second.c_str(),
        std::uintmax_t{own.number}, name_of(group_).c_str());
}

}  // namespace farside
