#include "runtime/collectives/checked_call.hpp"

#include "base/diagnostics.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;

/// Most waits for a slow PE are shorter, and so cause no traffic.
constexpr auto kPatience = 200ms;

void require_sole_caller(const char* routine, const Activity* other) {
  if (!other || other == &activity) return;
  fatal(routine,
        "another thread of this PE is in a collective call on the same team or communicator.\n"
        "Let one thread make the calls, or give each thread a team or communicator of its own.");
}

}  // namespace

void CheckedCall::log_one_way() noexcept {
  if (logged_.call.reach == Call::Reach::one_way &&
      ++group_.one_way_calls_ == CallLog::kLongestRun) {
    group_.one_way_calls_ = 0;
    has_barrier_ = true;
    logged_.call.reach = Call::Reach::all;
  }
  log();
}

std::string CheckedCall::describe() const {
  return group_.resources_.logs.name_of(group_.pes()) + " to arrive";
}

void CheckedCall::linger() noexcept {
  const auto now = std::chrono::steady_clock::now();
  if (!lingering_since_) lingering_since_ = now;
  if (!group_.is_checked() || now - *lingering_since_ < kPatience) return;
  log();
  group_.resources_.logs.claim(group_.log());
}

void BlockingCall::arrive(Flow flow) noexcept {
  const LoggedCall& logged = checked_.logged();
  require_sole_caller(logged.call.routine, group_.caller_.exchange(&activity));
  order_.emplace(group_, logged.number, logged.call.routine, flow).arrive();
}

void BlockingCall::depart() noexcept {
  group_.caller_ = nullptr;
  if (races::is_on()) order_->depart(checked_.logged().call.reach == Call::Reach::all);
}

BackgroundCall::BackgroundCall(Group& group, const Call& call) noexcept
    : group_(group),
      messenger_(group.resources_.messenger),
      stream_(messenger_.stream_of(group.id())),
      checked_(group, call),
      schedule_(group.schedule(false)) {
  require_sole_caller(call.routine, group.caller_);
  checked_.begin_nonblocking(schedule_);
}

void BackgroundCall::start(FunctionRef<void(Schedule&)> write) noexcept {
  write(schedule_);
  schedule_.start(this);
  messenger_.start_in_background(stream_, *this);
}

void BackgroundCall::attend() noexcept {
  messenger_.note_return();
  stream_.adopt();
}

void BackgroundCall::wait(Progress& progress) noexcept {
  stream_.spin_on(*this);
  wait_for(progress, [this] { return is_done(); });
}

void BackgroundCall::finish() {
  checked_.settle();
  is_done_.store(true, std::memory_order_release);
}

}  // namespace farside
