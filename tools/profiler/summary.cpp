#include "tools/profiler/summary.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace farside::profiler {
namespace {

template <class TimeOf>
Spread spread_of(const std::map<int, Record>& by_pe, TimeOf time_of) {
  Spread spread;
  spread.pe_with_most = by_pe.begin()->first;
  for (const auto& [pe, record] : by_pe) {
    const std::uint64_t time = time_of(record);
    spread.mean += static_cast<double>(time) / static_cast<double>(by_pe.size());
    if (time < spread.least) std::tie(spread.least, spread.pe_with_least) = std::pair(time, pe);
    if (time > spread.most) std::tie(spread.most, spread.pe_with_most) = std::pair(time, pe);
  }
  return spread;
}

void add(Record& sum, const Record& record) {
  sum.host = record.host;
  sum.nanoseconds += record.nanoseconds;
  for (const auto& [name, amount] : record.routines) sum.routines[name] += amount;
  for (const auto& [pe, amount] : record.targets) sum.targets[pe] += amount;
}

}  // namespace

std::uint64_t nanoseconds_in_library(const Record& record) {
  std::uint64_t sum = 0;
  for (const auto& entry : record.routines) sum += entry.second.nanoseconds;
  return sum;
}

std::string describe_time(double nanoseconds) {
  for (const char* unit : {"ns", "us", "ms"}) {
    if (nanoseconds < 999.5) return format("%.3g %s", nanoseconds, unit);
    nanoseconds /= 1000;
  }
  return format(nanoseconds < 999.5 ? "%.3g s" : "%.0f s", nanoseconds);
}

Summary::Summary(std::string name, const std::vector<Record>& records) : program(std::move(name)) {
  Record all;
  for (const Record& record : records) {
    pes = std::max(pes, record.pes);
    add(by_pe[record.pe], record);
    add(all, record);
  }
  for (const auto& entry : all.routines) {
    routines.push_back({entry.first, entry.second, spread_of(by_pe, [&](const Record& record) {
                          const auto found = record.routines.find(entry.first);
                          return found == record.routines.end() ? 0 : found->second.nanoseconds;
                        })});
  }
  std::stable_sort(routines.begin(), routines.end(), [](const Routine& a, const Routine& b) {
    return a.total.nanoseconds > b.total.nanoseconds;
  });
  elapsed = spread_of(by_pe, [](const Record& record) { return record.nanoseconds; });
  // Threads that are in the library at once can add up to more than the time that has passed.
  outside = spread_of(by_pe, [](const Record& record) {
    return record.nanoseconds - std::min(record.nanoseconds, nanoseconds_in_library(record));
  });
}

std::vector<std::string> Summary::overview() const {
  std::vector<std::string> lines{
      format("%d PE%s, profiled for %s.", pes, pes == 1 ? "" : "s",
             describe_time(elapsed.mean).c_str()),
      format("Outside the library: %s on average, from %s on PE %d to %s on PE %d. Imbalance %.2f.",
             describe_time(outside.mean).c_str(),
             describe_time(static_cast<double>(outside.least)).c_str(), outside.pe_with_least,
             describe_time(static_cast<double>(outside.most)).c_str(), outside.pe_with_most,
             outside.imbalance())};
  if (std::ssize(by_pe) < pes) {
    lines.push_back(
        format("Only %zu of the PEs left a record, so this covers only those.", by_pe.size()));
  }
  return lines;
}

Summary::Row Summary::row_of(const Routine& routine) const {
  const auto [calls, bytes, nanoseconds] = routine.total;
  const auto time = static_cast<double>(nanoseconds);
  return {routine.name,
          std::to_string(calls),
          bytes > 0 ? describe_size(bytes) : "-",
          describe_time(time),
          describe_time(time / static_cast<double>(calls)),
          format("%.1f%%", 100 * routine.time.mean / std::max(elapsed.mean, 1.0)),
          format("%.2f", routine.time.imbalance()),
          format("PE %d", routine.time.pe_with_most)};
}

std::string as_text(const Summary& summary) {
  std::vector<Summary::Row> rows(1);
  std::copy(Summary::kColumns.begin(), Summary::kColumns.end(), rows[0].begin());
  for (const Summary::Routine& routine : summary.routines) rows.push_back(summary.row_of(routine));
  std::array<int, Summary::kColumns.size()> widths{};
  for (const Summary::Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  widths[0] = -widths[0];  // To the left.

  std::string text = "oshrun: the profile of " + summary.program + ":\n";
  for (const std::string& line : summary.overview()) text += "  " + line + '\n';
  for (const Summary::Row& row : rows) {
    text += '\n';
    for (std::size_t i = 0; i < row.size(); ++i) text += format("  %*s", widths[i], row[i].c_str());
  }
  return text + "\n\n";
}

}  // namespace farside::profiler
