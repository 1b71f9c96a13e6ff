// Waiting for, and testing, the values of local symmetric variables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/activity.hpp"
#include "base/waiting.hpp"
#include "shmem/arguments.hpp"
#include "shmem/race_events.hpp"

namespace farside::shmem {

/// A comparison, as the set of outcomes that satisfy it, so that applying it takes no branch.
class Comparison {
 public:
  Comparison(Routine routine, int cmp) noexcept : outcomes_(static_cast<unsigned>(cmp)) {
    static_assert(SHMEM_CMP_LT == 1 && SHMEM_CMP_EQ == 2 && SHMEM_CMP_GT == 4);
    static_assert(SHMEM_CMP_LE == 3 && SHMEM_CMP_NE == 5 && SHMEM_CMP_GE == 6);
    if (cmp < SHMEM_CMP_LT || cmp > SHMEM_CMP_GE) report_unknown(routine, cmp);
  }

  template <class T>
  bool holds(T value, T bound) const {
    return (outcomes_ >> ((value >= bound) + (value > bound)) & 1) != 0;
  }

  /// Such as "ivar, now 3, to be >= 4".
  std::string describe(const char* argument, const std::string& value,
                       const std::string& bound) const;

 private:
  [[noreturn, gnu::cold]] static void report_unknown(Routine routine, int cmp) noexcept;

  unsigned outcomes_;
};

/// Acquire pairs with the release in the writer's fence or atomic.
template <class T>
T load_polled(const T* variable) {
  return __atomic_load_n(variable, __ATOMIC_ACQUIRE);
}

/// Returns the value that satisfied the comparison.
template <class T>
[[gnu::noinline]] T wait_until(const T* variable, int cmp, T bound, Routine routine,
                               const char* argument = "ivar") noexcept {
  const Comparison comparison(routine, cmp);
  T value{};
  const Awaiting awaiting(
      [&] { return comparison.describe(argument, std::to_string(value), std::to_string(bound)); });
  wait_for(require_local(routine, argument, variable, sizeof(T), Access::read),
           [&] { return comparison.holds(value = load_polled(variable), bound); });
  if (races::is_on()) note_seen(routine, variable, sizeof(T));
  return value;
}

template <class T>
[[gnu::noinline]] int test(const T* variable, int cmp, T bound, Routine routine) noexcept {
  Job& job = require_local(routine, "ivar", variable, sizeof(T), Access::read);
  const bool holds = Comparison(routine, cmp).holds(load_polled(variable), bound);
  if (races::is_on()) note_seen(routine, variable, sizeof(T));
  if (holds) return 1;
  offer_processor(job);
  return 0;
}

std::uint64_t fetch_signal(const std::uint64_t* signal, Routine routine) noexcept;

/// Different on each call, so that every ready variable is returned in the end.
std::size_t random_start(std::size_t count) noexcept;

enum class Patience : bool { test, wait };
enum class Bounds : bool { shared, each };

/// The variables of an array that `status` does not exclude.
template <class T>
class WaitSet {
 public:
  [[gnu::noinline]] WaitSet(Routine routine, const T* variables, std::size_t count,
                            const int* status, int cmp, const T* bounds, Bounds kind) noexcept
      : routine_(routine),
        job_(require_local(routine, "ivars", variables, bytes_of(count, sizeof(T)), Access::read)),
        variables_(variables),
        count_(count),
        status_(status),
        comparison_(routine, count == 0 ? SHMEM_CMP_EQ : cmp),
        bounds_(bounds),
        bound_step_(kind == Bounds::each ? 1 : 0) {}

  /// Returns whether all have satisfied the comparison.
  [[gnu::noinline]] int all(Patience patience) const noexcept {
    std::size_t next = 0;
    return look(patience, [&] {
      while (next < count_ && (is_excluded(next) || is_ready(next))) ++next;
      return next == count_;
    });
  }

  /// Returns the index of a ready one, or SIZE_MAX.
  [[gnu::noinline]] std::size_t any(Patience patience) const noexcept {
    if (is_empty()) return SIZE_MAX;
    std::size_t index = random_start(count_);
    const bool found = look(patience, [&] {
      for (std::size_t tried = 0; tried < count_; ++tried) {
        if (++index == count_) index = 0;
        if (!is_excluded(index) && is_ready(index)) return true;
      }
      return false;
    });
    return found ? index : SIZE_MAX;
  }

  /// Lists the ready ones, and returns how many they are.
  [[gnu::noinline]] std::size_t some(Patience patience, std::size_t* indices) const noexcept {
    if (is_empty()) return 0;
    std::size_t found = 0;
    look(patience, [&] {
      for (std::size_t index = 0; index < count_; ++index) {
        if (!is_excluded(index) && is_ready(index)) indices[found++] = index;
      }
      return found > 0;
    });
    return found;
  }

 private:
  bool is_excluded(std::size_t index) const { return status_ && status_[index] != 0; }
  bool is_ready(std::size_t index) const {
    const T* variable = variables_ + index;
    if (!comparison_.holds(load_polled(variable), bounds_[index * bound_step_])) return false;
    if (races::is_on()) note_seen(routine_, variable, sizeof(T));
    return true;
  }
  bool is_empty() const {
    std::size_t index = 0;
    while (index < count_ && is_excluded(index)) ++index;
    return index == count_;
  }

  template <class Condition>
  bool look(Patience patience, Condition condition) const {
    const Awaiting awaiting([&] { return "a change in its " + std::to_string(count_) + " ivars"; });
    for (Backoff backoff(job_); !condition(); backoff.pause()) {
      if (patience == Patience::test) {
        offer_processor(job_);
        return false;
      }
    }
    return true;
  }

  Routine routine_;
  Job& job_;
  const T* variables_;
  std::size_t count_;
  const int* status_;
  Comparison comparison_;
  const T* bounds_;
  std::size_t bound_step_;
};

}  // namespace farside::shmem
