// What the executable and its libraries leave to the loader to find, read from their relocations.
#pragma once

#include <span>
#include <string_view>

namespace farside {

/// Whether any loaded object needs a symbol whose name has one of these beginnings. The Fortran
/// module's library does not count: a build system may link it to a program that never calls it.
bool is_imported(std::span<const std::string_view> prefixes);

/// Whether this copy of the library was linked into the executable.
bool is_part_of_executable();

}  // namespace farside
