// Reading and writing the small values that appear in settings and messages.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/export.hpp"

namespace farside {

[[gnu::format(printf, 1, 2)]] FARSIDE_CORE_API std::string format(const char* pattern, ...);
[[gnu::format(printf, 1, 0)]] FARSIDE_CORE_API std::string format_list(const char* pattern,
                                                                       std::va_list arguments);

FARSIDE_CORE_API std::string_view trim(std::string_view text);
FARSIDE_CORE_API std::string lower_case(std::string_view text);

/// The trimmed, non-empty pieces of `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Adds `item` to a list in words, after `separator` unless it is the first.
inline void append_item(std::string& list, std::string_view separator, std::string_view item) {
  list.append(list.empty() ? "" : separator).append(item);
}

/// A whole decimal number, with nothing else but blanks around it.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A size as OpenSHMEM defines it: a number, which may have a fraction, and an optional k, m, g or
/// t, after which anything may follow. The result is rounded up to a whole byte.
FARSIDE_CORE_API std::optional<std::size_t> parse_size(std::string_view text);

/// Such as "1.5 GiB".
std::string describe_size(std::size_t bytes);

/// Such as "0-2,5".
template <class Number>
std::string describe_ranges(const std::vector<Number>& ascending, const char* separator) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    text += (first == 0 ? "" : separator) + std::to_string(ascending[first]);
    if (last > first) text += '-' + std::to_string(ascending[last]);
  }
  return text;
}

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

// These give nothing, and set errno, if the file cannot be read or has more than `most` bytes.
std::optional<std::string> read_file(const std::string& path, std::size_t most = SIZE_MAX);
std::optional<std::string> read_to_end(int descriptor, std::size_t most = SIZE_MAX);

}  // namespace farside
