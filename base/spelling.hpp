// Finds what a misspelt name was meant to be.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace farside {

/// The fewest characters to add, drop or change.
std::size_t edit_distance(std::string_view from, std::string_view to);

/// `names` is not empty. One that contains `typed`, or is contained in it, counts as near.
std::string nearest_name(std::string_view typed, std::span<const std::string> names);

}  // namespace farside
