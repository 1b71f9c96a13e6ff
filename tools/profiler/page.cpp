#include "tools/profiler/page.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace farside::profiler {
namespace {

constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; margin: 2em auto; padding: 0 1em;
       max-width: 60em; }
h1 { font-size: 1.5em; overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin-top: 2em; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2em .55em; text-align: right; white-space: nowrap;
         border-bottom: 1px solid #dde2e8; }
th:first-child, td:first-child { text-align: left; }
svg { width: 100%; max-width: 38em; font-size: 13px; fill: currentColor; }
.bar { width: 14em; height: .8em; background: #dde2e8; }
.bar div { height: 100%; background: #1f5fae; }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_special ? format("&#%d;", letter) : std::string(1, letter);
  }
  return html;
}

/// Runs of consecutive PEs, few enough for each to be seen.
class Bands {
 public:
  static constexpr int kMost = 64;

  explicit Bands(int pes) : pes_(pes), width_((pes + kMost - 1) / kMost) {}

  int count() const { return (pes_ + width_ - 1) / width_; }
  int of(int pe) const { return pe / width_; }
  int first(int band) const { return band * width_; }
  std::string name(int band) const {
    const int last = std::min(first(band + 1), pes_) - 1;
    return last == first(band) ? format("PE %d", last) : format("PEs %d-%d", first(band), last);
  }

 private:
  int pes_;
  int width_;
};

/// From pale yellow at 0 to dark red at 1, ever darker, so that it also reads without colour.
std::string colour_at(double heat) {
  return format("hsl(%.0f 85%% %.0f%%)", 55 * (1 - heat), 88 - 60 * heat);
}

class HeatMap {
 public:
  explicit HeatMap(const Summary& summary) : bands_(summary.pes) {
    for (const auto& [origin, record] : summary.by_pe) {
      for (const auto& [target, amount] : record.targets) {
        cells_[{bands_.of(origin), bands_.of(target)}] += amount;
      }
    }
    for (const auto& cell : cells_) most_ = std::max(most_, cell.second.bytes);
  }

  std::string html() const {
    if (cells_.empty()) return "<p>No PE has made a transfer, an atomic or a send.</p>\n";
    return "<p>The bytes of transfers, atomics and sends, without collectives. Point at a square "
           "for its figures.</p>\n" +
           format("<svg viewBox='0 0 %d %d' role='img' aria-label='Heat map'>\n", kMargin + kSide,
                  kMargin + kSide + 55) +
           axes() + squares() + legend() + "</svg>\n";
  }

 private:
  static constexpr int kMargin = 70;
  static constexpr int kSide = 512;

  double step() const { return static_cast<double>(kSide) / bands_.count(); }
  double edge(int band) const { return kMargin + band * step(); }

  std::string axes() const {
    const int middle = kMargin + kSide / 2;
    std::string svg = format(
        "<g text-anchor='middle'><text x='%d' y='35'>Target PE</text>\n"
        "<text transform='translate(15 %d) rotate(-90)'>Calling PE</text></g>\n",
        middle, middle);
    const int spacing = (bands_.count() + 7) / 8;
    for (int band = 0; band < bands_.count(); band += spacing) {
      const double centre = edge(band) + step() / 2;
      svg += format(
          "<text x='%.1f' y='%d' text-anchor='middle'>%d</text>"
          "<text x='%d' y='%.1f' text-anchor='end'>%d</text>\n",
          centre, kMargin - 8, bands_.first(band), kMargin - 8, centre + 4, bands_.first(band));
    }
    return svg;
  }

  std::string squares() const {
    std::string svg = format("<rect x='%d' y='%d' width='%d' height='%d' fill='#eef1f4'/>\n",
                             kMargin, kMargin, kSide, kSide);
    for (const auto& [place, amount] : cells_) {
      const auto [origin, target] = place;
      svg += format(
          "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s' stroke='#fff' "
          "stroke-width='.5'><title>%s to %s: %s in %ju calls</title></rect>\n",
          edge(target), edge(origin), step(), step(), colour_at(heat_of(amount.bytes)).c_str(),
          bands_.name(origin).c_str(), bands_.name(target).c_str(),
          describe_size(amount.bytes).c_str(), std::uintmax_t{amount.calls});
    }
    return svg;
  }

  double heat_of(std::uint64_t bytes) const {
    return static_cast<double>(bytes) / std::max(static_cast<double>(most_), 1.0);
  }

  std::string legend() const {
    constexpr int kShades = 32;
    const int top = kMargin + kSide + 15;
    std::string svg;
    for (int shade = 0; shade < kShades; ++shade) {
      svg += format("<rect x='%d' y='%d' width='%d' height='12' fill='%s'/>",
                    kMargin + shade * kSide / kShades, top, kSide / kShades,
                    colour_at(shade / (kShades - 1.0)).c_str());
    }
    return svg + format(
                     "\n<text x='%d' y='%d'>0</text>"
                     "<text x='%d' y='%d' text-anchor='end'>%s</text>\n",
                     kMargin, top + 28, kMargin + kSide, top + 28, describe_size(most_).c_str());
  }

  Bands bands_;
  std::map<std::pair<int, int>, Amount> cells_;
  std::uint64_t most_ = 0;
};

template <class Cells>
std::string table_row(const char* tag, const Cells& cells) {
  std::string html = "<tr>";
  for (const auto& cell : cells) html += format("<%s>%s</%s>", tag, escaped(cell).c_str(), tag);
  return html;
}

std::string table_of_routines(const Summary& summary) {
  std::string html = "<table>\n" + table_row("th", Summary::kColumns) + '\n';
  for (const Summary::Routine& routine : summary.routines) {
    html += table_row("td", summary.row_of(routine)) + '\n';
  }
  return html + "</table>\n";
}

std::string table_of_pes(const Summary& summary) {
  std::string html =
      "<table>\n" + table_row("th", std::array{"PE", "Host", "Profiled", "In the library", ""});
  for (const auto& [pe, record] : summary.by_pe) {
    const auto elapsed = static_cast<double>(record.nanoseconds);
    const auto inside = static_cast<double>(nanoseconds_in_library(record));
    html += '\n' +
            table_row("td", std::array{std::to_string(pe), record.host, describe_time(elapsed),
                                       describe_time(inside)}) +
            format("<td><div class='bar'><div style='width: %.1f%%'></div></div></td>",
                   100 * inside / std::max({elapsed, inside, 1.0}));
  }
  return html + "\n</table>\n";
}

}  // namespace

std::string as_page(const Summary& summary) {
  const std::string title = "Profile of " + escaped(summary.program);
  std::string html = kHead + ("<title>" + title + "</title>\n<h1>" + title + "</h1>\n");
  for (const std::string& line : summary.overview()) html += "<p>" + escaped(line) + "</p>\n";
  return html + "<h2>Routines</h2>\n" + table_of_routines(summary) +
         "<p>Calls, bytes and times are sums over the PEs. Imbalance is the longest time of a PE "
         "over the mean.</p>\n<h2>Traffic</h2>\n" +
         HeatMap(summary).html() + "<h2>PEs</h2>\n" + table_of_pes(summary) + "</html>\n";
}

}  // namespace farside::profiler
