// Merges the output of many PEs into one stream in which lines stay whole.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tools/oshrun/system.hpp"

namespace farside::oshrun {

/// A piece of a line is passed on when it is old, large or its PE's last. That PE's line is then
/// open, and the others wait for its end. If they wait too long, a newline is added to end it.
class LineMerger {
 public:
  static constexpr std::chrono::milliseconds kPromptDelay{100};
  static constexpr std::chrono::milliseconds kOpenLinePatience{1000};
  static constexpr std::size_t kHeldBytes = std::size_t{64} * 1024;

  /// Each line starts with the pattern `tag`, which may be empty.
  LineMerger(std::size_t pes, const std::string& tag);

  /// False while so much of the PE's output is held that it should wait.
  bool has_room(std::size_t pe) const { return sources_[pe].held.size() < kHeldBytes; }
  void add(std::size_t pe, std::string_view bytes, Time now);
  void close(std::size_t pe) { sources_[pe].closed = true; }

  /// What may be written now.
  std::string take(Time now);

  /// When `take` will give more, even if nothing is added.
  Time deadline() const;

  /// Has oshrun's own `lines` come next, after a newline that ends any open line.
  void interject(std::string_view lines);

 private:
  struct Source {
    std::string tag;
    std::string held;
    Time since;  ///< When `held` began to wait.
    bool closed = false;
  };

  Time due(const Source& source) const;
  Source* next_due(Time now);
  void pass_whole_lines(Source& source, Time now);
  void pass(Source& source, std::size_t bytes, Time now);

  std::vector<Source> sources_;
  std::string ready_;
  Source* open_ = nullptr;
  Time opened_;
};

}  // namespace farside::oshrun
