// Chooses between the two ways in which a long private message can cross a node. Either can be
// twice as fast as the other, by the processor and the kernel, so it times them both.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

namespace farside::mpi {

enum class CopyWay : std::uint8_t { by_kernel, in_fragments };

class CopyChoice {
 public:
  CopyWay next(std::uint64_t bytes) {
    Record& record = record_for(bytes);
    const unsigned turn = record.turns++;
    if (turn < kOpeningTurns) return static_cast<CopyWay>(turn % 2);
    const bool fragments_lead = record.costs[1] < record.costs[0];
    return static_cast<CopyWay>(fragments_lead != (turn % kTurnsPerTrial == 0));
  }

  /// A late partner or a page fault can only add time, so a slow message counts for little.
  void note(CopyWay way, std::uint64_t bytes, std::chrono::nanoseconds time) {
    double& cost = record_for(bytes).costs[static_cast<std::size_t>(way)];
    cost = std::min(static_cast<double>(time.count()) / static_cast<double>(bytes), cost * 1.1);
  }

 private:
  static constexpr unsigned kOpeningTurns = 4;
  static constexpr unsigned kTurnsPerTrial = 64;  ///< Of the way that is behind.
  static constexpr double kUnknown = 1e9;

  struct Record {
    unsigned turns = 0;
    std::array<double, 2> costs{kUnknown, kUnknown};  ///< Nanoseconds for a byte.
  };

  Record& record_for(std::uint64_t bytes) { return records_[std::bit_width(bytes) / 2]; }

  std::array<Record, 33> records_;
};

}  // namespace farside::mpi
