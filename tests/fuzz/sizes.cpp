// The sizes, numbers and hexadecimal text of settings and of PMI values.
#include <cstdlib>
#include <string>

#include "base/text.hpp"
#include "tests/fuzz/harness.hpp"

namespace farside::test {

void fuzz(std::string_view input) {
  const auto size = parse_size(input);
  if (size) {
    check(*size <= INT64_MAX, "a size can be added to another");
    check(parse_size(std::to_string(*size)) == size, "a size reads back as itself");
    check(!describe_size(*size).empty(), "a size can be shown");
  }
  if (const auto number = parse_integer(input)) {
    check(*number == std::strtoll(std::string(input).c_str(), nullptr, 10), "libc agrees");
    if (*number >= 0) {
      check(size == static_cast<std::size_t>(*number), "a whole number is that many bytes");
    }
  }
  if (const auto bytes = from_hex(input)) {
    check(to_hex(*bytes) == lower_case(input), "hexadecimal text reads back as itself");
  }
}

}  // namespace farside::test
