// Where in the program the library was called.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace farside {

/// The calls that may be the program's last, in a form that any process can look up.
struct CallSite {
  /// Of this thread. It takes microseconds; the look-up takes milliseconds.
  static CallSite capture() noexcept;

  /// Of the program's own call that returns there.
  static CallSite before(std::uintptr_t return_address) noexcept;

  /// "at a.c:12" with debug information, or else "from main". Empty if even that is unknown, or if
  /// addr2line is not installed. The members may hold anything.
  std::string describe() const;

  auto operator<=>(const CallSite&) const = default;

  std::array<char, 1024> object{};          ///< The path of an executable or a shared library.
  std::array<std::uint64_t, 48> offsets{};  ///< Innermost first, up to the first 0.
  std::uint64_t holds_library = 0;          ///< Not 0 if the object has linked the archive.
};

/// Where this thread's stack holds the return addresses that decide the result of `capture`, the
/// innermost first. Empty if they cannot be told, as in a program that has linked the archive.
std::vector<const std::uintptr_t*> return_addresses_up_to_program();

/// Empty unless `address` lies in a shared library.
std::string library_holding(const void* address);

}  // namespace farside
