#include "tools/oshrun/line_merger.hpp"

#include <algorithm>
#include <utility>

#include "tools/oshrun/redirection.hpp"

namespace farside::oshrun {

LineMerger::LineMerger(std::size_t pes, const std::string& tag) : sources_(pes) {
  for (std::size_t pe = 0; pe < pes; ++pe) {
    sources_[pe].tag = expand_pattern(tag, static_cast<int>(pe), static_cast<int>(pes));
  }
}

void LineMerger::add(std::size_t pe, std::string_view bytes, Time now) {
  Source& source = sources_[pe];
  if (source.held.empty()) source.since = now;
  source.held += bytes;
}

std::string LineMerger::take(Time now) {
  if (open_) {
    const std::size_t end = open_->held.find('\n');
    pass(*open_, end == std::string::npos ? open_->held.size() : end + 1, now);
  }
  for (;;) {
    if (!open_) {
      for (Source& source : sources_) pass_whole_lines(source, now);
    }
    Source* next = next_due(now);
    if (!next) return std::exchange(ready_, {});
    if (open_) {
      ready_ += '\n';
      open_ = nullptr;
    } else {
      pass(*next, next->held.size(), now);
    }
  }
}

void LineMerger::interject(std::string_view lines) {
  if (lines.empty()) return;
  if (std::exchange(open_, nullptr)) ready_ += '\n';
  ready_ += lines;
}

Time LineMerger::deadline() const {
  Time first = kNever;
  for (const Source& source : sources_) first = std::min(first, due(source));
  return first;
}

Time LineMerger::due(const Source& source) const {
  if (source.held.empty()) return kNever;
  if (open_ && !open_->closed) return std::max(source.since, opened_) + kOpenLinePatience;
  if (source.closed || source.held.size() >= kHeldBytes) return source.since;
  if (open_ && source.held.find('\n') != std::string::npos) return source.since;
  return source.since + kPromptDelay;
}

LineMerger::Source* LineMerger::next_due(Time now) {
  Source* oldest = nullptr;
  for (Source& source : sources_) {
    if (due(source) <= now && (!oldest || source.since < oldest->since)) oldest = &source;
  }
  return oldest;
}

void LineMerger::pass_whole_lines(Source& source, Time now) {
  const std::size_t last = source.held.rfind('\n');
  if (last != std::string::npos) pass(source, last + 1, now);
}

void LineMerger::pass(Source& source, std::size_t bytes, Time now) {
  if (bytes == 0) return;
  const std::string_view text = std::string_view(source.held).substr(0, bytes);
  if (!source.tag.empty()) {
    bool starts_line = !open_;
    for (const char c : text) {
      if (starts_line) ready_ += source.tag;
      ready_ += c;
      starts_line = c == '\n';
    }
  } else {
    ready_ += text;
  }
  if (!open_) opened_ = now;
  open_ = text.ends_with('\n') ? nullptr : &source;
  source.held.erase(0, bytes);
  source.since = now;
}

}  // namespace farside::oshrun
