// The records of all PEs, added up into what both reports show.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tools/profiler/record.hpp"

namespace farside::profiler {

/// How a time is spread over the PEs that have left a record.
struct Spread {
  double mean = 0;
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  int pe_with_least = 0;
  int pe_with_most = 0;

  /// The longest time over the mean, so 1 is perfect balance.
  double imbalance() const { return mean > 0 ? static_cast<double>(most) / mean : 1; }
};

struct Summary {
  struct Routine {
    std::string name;
    Amount total;
    Spread time;
  };

  static constexpr std::array kColumns{"Routine",  "Calls",      "Bytes",     "Time",
                                       "Per call", "Of the job", "Imbalance", "Longest on"};
  using Row = std::array<std::string, kColumns.size()>;

  /// There is at least one. Programs that have run in turn as one PE count as one.
  Summary(std::string name, const std::vector<Record>& records);

  /// The sentences that come before the table.
  std::vector<std::string> overview() const;
  Row row_of(const Routine& routine) const;

  std::string program;
  int pes = 0;
  std::map<int, Record> by_pe;
  std::vector<Routine> routines;  ///< The longest first.
  Spread elapsed;
  Spread outside;  ///< The time in no routine.
};

std::uint64_t nanoseconds_in_library(const Record& record);

/// Such as "1.25 ms".
std::string describe_time(double nanoseconds);

/// For a terminal.
std::string as_text(const Summary& summary);

}  // namespace farside::profiler
