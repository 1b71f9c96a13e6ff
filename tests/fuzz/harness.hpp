// What the fuzz targets share. A target defines `fuzz`, and libFuzzer calls it for each input.
#pragma once

#include <functional>
#include <string_view>

namespace farside::test {

void fuzz(std::string_view input);

/// Ends the run with a finding, unless `holds`.
void check(bool holds, const char* promise);

/// Runs `work` up to its end or to the library's first fatal error, which is the right answer to a
/// bad input. No destructor runs after that error, so the caller must own whatever is large.
bool is_refused(const std::function<void()>& work);

}  // namespace farside::test
