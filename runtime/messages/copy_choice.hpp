// Chooses among the ways in which a long private message can cross a node. Each can be twice as
// fast as another, by the processor, the kernel and what the sender is doing, so it times them all.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

namespace farside {

enum class CopyWay : std::uint8_t {
  read_whole,  ///< By the kernel, on the receiver's core.
  in_halves,   ///< By the kernel, with a half on each PE's core.
  in_fragments
};

class CopyChoice {
 public:
  using Clock = std::chrono::steady_clock;

  /// One message's.
  struct Copy {
    CopyWay way;
    std::uint64_t bytes;
    Clock::time_point start;
    Clock::duration own_part{};  ///< What the receiver has spent before it waits for the sender.
  };

  Copy begin(std::uint64_t bytes, Clock::time_point now) {
    Record& record = record_for(bytes);
    const unsigned turn = record.turns++;
    if (turn < kOpeningTurns) return {static_cast<CopyWay>(turn % kWays), bytes, now};
    const auto best = std::ranges::min_element(record.costs) - record.costs.begin();
    const unsigned trial = turn % kTurnsPerTrial == 0 ? 1 + turn / kTurnsPerTrial % (kWays - 1) : 0;
    return {static_cast<CopyWay>((best + trial) % kWays), bytes, now};
  }

  /// The time behind the sender's earlier messages, until `previous_end`, does not count.
  void end(const Copy& copy, Clock::time_point previous_end, Clock::time_point now) {
    const std::chrono::duration<double, std::nano> time =
        std::max(copy.own_part, now - std::max(copy.start, previous_end));
    double& cost = record_for(copy.bytes).costs[static_cast<std::size_t>(copy.way)];
    const double sample = time.count() / static_cast<double>(copy.bytes);
    // A running mean. A late partner or a page fault can only add time, so a slow message counts
    // for little, and a far quicker one shows that those before it had such trouble.
    cost = sample < cost / 3 ? sample : cost + (std::min(sample, 1.4 * cost) - cost) / 4;
  }

 private:
  static constexpr unsigned kWays = 3;
  static constexpr unsigned kOpeningTurns = 2 * kWays;
  static constexpr unsigned kTurnsPerTrial = 64;  ///< Of a way that is behind.
  static constexpr double kUnknown = 1e9;

  struct Record {
    unsigned turns = 0;
    std::array<double, kWays> costs{kUnknown, kUnknown, kUnknown};  ///< Nanoseconds for a byte.
  };

  Record& record_for(std::uint64_t bytes) { return records_[std::bit_width(bytes) / 2]; }

  std::array<Record, 33> records_;
};

}  // namespace farside
