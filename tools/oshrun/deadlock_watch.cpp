#include "tools/oshrun/deadlock_watch.hpp"

#include <algorithm>
#include <set>

#include "tools/oshrun/descendants.hpp"
#include "tools/oshrun/processes.hpp"

namespace farside::oshrun {
namespace {

using namespace std::chrono_literals;

// Over a second together, in which the PEs' own checks can find a more exact cause.
constexpr auto kInterval = 250ms;
constexpr int kRounds = 5;

/// The first look that is counted may have begun before the round.
constexpr std::uint64_t kLooksInARound = 2;

}  // namespace

std::optional<DeadlockWatch::Standstill> DeadlockWatch::find_standstill(const RunningPes& running,
                                                                        BulletinReader& bulletin) {
  Standstill found;
  for (const auto& [started, pe] : running) {
    const PostedColumn column = bulletin.read(pe);
    if (column.waits.empty()) return std::nullopt;
    const Tasks threads = live_threads_of(column.process);
    // Only the wait of a thread of the program's tells of the PE's traffic.
    bool has_program_wait = false;
    for (const auto& [thread, task] : threads) {
      const bool is_background = is_background_thread(column.process, threads, thread);
      if (const auto wait = column.waits.find(thread); wait != column.waits.end()) {
        if (!wait->second.may_be_judged) return std::nullopt;
        found.waiters[thread] = {column.process, wait->second.id, wait->second.looks};
        has_program_wait |= !is_background;
      } else if (is_background) {
        if (!task.is_asleep()) found.awake.insert(thread);
      } else if (const auto joined = thread_joined_by(column.process, threads, thread);
                 !joined || is_background_thread(column.process, threads, *joined)) {
        return std::nullopt;
      }
    }
    if (!has_program_wait) return std::nullopt;
  }
  return found;
}

/// Such as a PE's child, which may yet signal it. A wrapper only waits for its PE.
bool DeadlockWatch::has_other_process(const Waiters& waiters) {
  const Tasks processes = all_processes();
  std::set<pid_t> others = descendants(processes);
  for (const auto& [thread, waiter] : waiters) {
    for (pid_t process = waiter.process; others.erase(process) > 0;) {
      process = processes.at(process).parent;
    }
  }
  return std::any_of(others.begin(), others.end(),
                     [](pid_t process) { return !live_threads_of(process).empty(); });
}

bool DeadlockWatch::finds_deadlock(const RunningPes& running, BulletinReader& bulletin) {
  next_look_ = Clock::now() + kInterval;
  const Standstill found = find_standstill(running, bulletin).value_or(Standstill());
  const Waiters& waiters = found.waiters;
  std::erase_if(awake_all_round_, [&](pid_t thread) { return !found.awake.contains(thread); });
  const auto holds_for_each = [&](auto relation) {
    return std::equal(waiters.begin(), waiters.end(), at_start_of_round_.begin(),
                      at_start_of_round_.end(), [&](const auto& now, const auto& before) {
                        return now.first == before.first && relation(now.second, before.second);
                      });
  };
  const auto is_same = [](const Waiter& now, const Waiter& before) { return now.id == before.id; };
  const auto has_looked = [](const Waiter& now, const Waiter& before) {
    return now.looks - before.looks >= kLooksInARound;
  };

  if (waiters.empty() || !holds_for_each(is_same) || has_other_process(waiters)) {
    rounds_ = 0;
  } else if (holds_for_each(has_looked) && awake_all_round_.empty()) {
    ++rounds_;
  } else {
    return false;
  }
  at_start_of_round_ = waiters;
  awake_all_round_ = found.awake;
  return rounds_ >= kRounds;
}

}  // namespace farside::oshrun
