// What one PE has measured, as it passes to oshrun through a file.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>

namespace farside::profiler {

/// Names the folder for the records. Only a PE that has it is profiled.
inline constexpr const char* kFolderVariable = "FARSIDE_PROFILE_FOLDER";
/// Of a record that is whole.
inline constexpr const char* kRecordExtension = ".record";

struct Amount {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t nanoseconds = 0;

  Amount& operator+=(const Amount& other) {
    calls += other.calls;
    bytes += other.bytes;
    nanoseconds += other.nanoseconds;
    return *this;
  }
};

struct Record {
  int pe = -1;
  int pes = 0;
  std::string host;
  std::uint64_t nanoseconds = 0;  ///< For which profiling was on.
  std::map<std::string, Amount> routines;
  std::map<int, Amount> targets;  ///< Without times.

  void write(std::ostream& stream) const;
  /// Nothing if it is damaged.
  static std::optional<Record> read(std::istream& stream);
};

}  // namespace farside::profiler
