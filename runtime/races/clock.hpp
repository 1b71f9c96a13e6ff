// Vector clocks: how much of each PE's past is ordered before a moment of another.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

namespace farside::races {

/// A PE's own count. It advances between telling another PE of it and the next thing that happens.
using Time = std::uint64_t;

/// For words that other PEs read without a lock. Relaxed: the program's own synchronisation, which
/// is what they describe, orders those reads that matter.
inline std::uint64_t peek(const std::uint64_t& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}
inline void poke(std::uint64_t& word, std::uint64_t value) {
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
}

/// A time for each PE, in memory that it does not own.
class Clock {
 public:
  explicit Clock(std::span<Time> times) : times_(times) {}

  Time operator[](int pe) const { return peek(times_[static_cast<std::size_t>(pe)]); }
  void set(int pe, Time time) const { poke(times_[static_cast<std::size_t>(pe)], time); }

  void assign(Clock other) const {
    for (std::size_t i = 0; i < times_.size(); ++i) poke(times_[i], peek(other.times_[i]));
  }

  /// Takes the later of each two times, and returns whether that changed any. It is atomic.
  bool join(Clock other) const {
    bool has_changed = false;
    for (std::size_t i = 0; i < times_.size(); ++i) {
      const Time theirs = peek(other.times_[i]);
      for (Time own = peek(times_[i]); own < theirs; has_changed = true) {
        if (std::atomic_ref(times_[i]).compare_exchange_weak(own, theirs)) own = theirs;
      }
    }
    return has_changed;
  }

 private:
  std::span<Time> times_;
};

/// The moments at which PEs have learnt that something is complete.
template <std::size_t Most>
class Stamps {
 public:
  bool is_empty() const { return peek(stamps_[0]) == 0; }
  void clear() {
    for (std::uint64_t& stamp : stamps_) poke(stamp, 0);
  }

  bool precede(Clock clock) const {
    return std::ranges::any_of(stamps_, [&](const std::uint64_t& word) {
      const std::uint64_t stamp = peek(word);
      return stamp != 0 && clock[static_cast<int>(stamp % kPes)] >= stamp / kPes - 1;
    });
  }

  /// Returns false if there is no room.
  bool add(int pe, Time time) {
    return std::ranges::any_of(stamps_, [&](std::uint64_t& stamp) {
      std::uint64_t none = 0;
      return std::atomic_ref(stamp).compare_exchange_strong(none, encode(pe, time));
    });
  }

  /// From now on it precedes every clock, which may hide a race and never makes one.
  void give_up() { poke(stamps_[0], encode(0, 0)); }

 private:
  static constexpr std::uint64_t kPes = 1 << 16;

  static std::uint64_t encode(int pe, Time time) {
    return (time + 1) * kPes + static_cast<std::uint64_t>(pe);
  }

  std::array<std::uint64_t, Most> stamps_{};
};

}  // namespace farside::races
