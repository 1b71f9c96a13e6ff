// One line of the PMI-1 wire protocol, such as "cmd=get kvsname=job key=k".
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace farside::pmi {

/// Values are as long as Hydra's, their terminator included.
inline constexpr std::size_t kMaxValueBytes = 1024;
inline constexpr std::size_t kMaxLineBytes = 2048;

/// The value of the word "`name`=value" in `line`.
std::optional<std::string_view> field(std::string_view line, std::string_view name);

using Field = std::pair<std::string_view, std::string_view>;

/// "cmd=`command`", the fields and a newline. No value may hold a blank.
std::string make_line(std::string_view command, std::initializer_list<Field> fields = {});

}  // namespace farside::pmi
