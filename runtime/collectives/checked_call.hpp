// One call of a collective by the program, as the group's log sees it.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include "base/activity.hpp"
#include "runtime/collectives/call_order.hpp"

namespace farside {

/// It gives the group its next seal.
class FARSIDE_CORE_API CheckedCall : Pinned {
 public:
  CheckedCall(Group& group, const Call& call) noexcept
      : group_(group),
        logged_{call.copy(), ++group.calls_, 0, std::exchange(group.has_empty_allocation, false)} {
    constexpr std::uint64_t kOddMixer = 0x9e3779b97f4a7c15;
    const bool is_checked = group.is_checked();
    logged_.seal = group.seal_ = (group.seal_ + (is_checked ? call.essence : 1)) * kOddMixer;
    if (call.reach == Call::Reach::all) {
      group.one_way_calls_ = 0;
    } else if (is_checked) {
      log_one_way();
    }
  }

  const LoggedCall& logged() const { return logged_; }

  /// Whether the call must begin with one, after a run of one-way calls.
  bool has_barrier() const { return has_barrier_; }

  /// For a call that does not block, and so may be followed by others before it is done. It comes
  /// before the call's own steps are written.
  void begin_nonblocking(Schedule& schedule) noexcept {
    log();
    if (has_barrier_) group_.barrier(schedule);
  }

  /// When this member has done its part.
  void settle() const noexcept {
    if (logged_.call.reach == Call::Reach::all && group_.log_) group_.log_->settle(logged_.number);
  }

  // As an `Awaited`.
  std::string describe() const;
  void linger() noexcept;

 private:
  void log() noexcept {
    if (group_.is_checked() && !std::exchange(is_logged_, true)) group_.log().add(logged_);
  }
  void log_one_way() noexcept;

  Group& group_;
  LoggedCall logged_;
  bool has_barrier_ = false;
  bool is_logged_ = false;
  std::optional<std::chrono::steady_clock::time_point> lingering_since_;
};

/// A checked call that blocks. It lasts as long as the program's call does.
class BlockingCall final : Awaited {
 public:
  BlockingCall(Group& group, const Call& call, Flow flow = {}) noexcept
      : group_(group), checked_(group, call) {
    if (races::is_on()) arrive(flow);
    if (checked_.has_barrier()) [[unlikely]] {
      group.sync();
    }
  }
  ~BlockingCall() {
    checked_.settle();
    if (order_) [[unlikely]] {
      depart();
    }
  }

  Group* operator->() const { return &group_; }

 private:
  std::string describe() const override { return checked_.describe(); }
  void linger() noexcept override { checked_.linger(); }
  [[gnu::cold]] FARSIDE_CORE_API void arrive(Flow flow) noexcept;
  [[gnu::cold]] FARSIDE_CORE_API void depart() noexcept;

  Group& group_;
  CheckedCall checked_;
  std::optional<CallOrder> order_;
};

/// A checked call that does not block, and whose steps never call the program. Its group must last
/// until it is done, and it must itself.
class BackgroundCall final : private Task, Pinned {
 public:
  BackgroundCall(Group& group, const Call& call) noexcept;

  void start(FunctionRef<void(Schedule&)> write) noexcept;
  /// Acquire pairs with the release in `finish`, after which the buffers are the program's.
  bool is_done() const { return is_done_.load(std::memory_order_acquire); }
  /// Before the calling thread polls for it.
  void attend() noexcept;
  void wait(Progress& progress) noexcept;

  // These two are for use until it is done.
  const Group& group() const { return group_; }
  CheckedCall& checked() { return checked_; }

 private:
  Advance advance() override { return schedule_.advance(); }
  void finish() override;

  Group& group_;
  Messenger& messenger_;
  Stream& stream_;
  CheckedCall checked_;
  Schedule schedule_;
  std::atomic<bool> is_done_{false};
};

}  // namespace farside
