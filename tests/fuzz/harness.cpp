#include "tests/fuzz/harness.hpp"

#include <sanitizer/lsan_interface.h>

#include <csetjmp>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "base/diagnostics.hpp"
#include "base/exhaustion.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

std::jmp_buf* after_refusal = nullptr;

}  // namespace

// These take the place of base/diagnostics.cpp, whose fatal errors end the process.

void fatal(const char* origin, const char* pattern, ...) noexcept {
  {
    // The message may quote the input, so making it is a part of the test.
    std::va_list arguments;
    va_start(arguments, pattern);
    const std::string message = format_list(pattern, arguments);
    va_end(arguments);
    if (!after_refusal) std::fprintf(stderr, "%s: %s\n", origin, message.c_str());
  }
  test::check(after_refusal != nullptr, "no fatal error comes unexpected");
  std::longjmp(*after_refusal, 1);
}

void fatal_errno(const char* origin, const char* attempt) noexcept {
  fatal(origin, "cannot %s", attempt);
}

void ran_out_of(Resource /*resource*/) noexcept { fatal("fuzz", "a resource has run out"); }

void identify_pe(int /*pe*/) {}
void warn(const char* /*origin*/, const char* /*pattern*/, ...) noexcept {}
void debug(const char* /*origin*/, const char* /*pattern*/, ...) noexcept {}

namespace test {

void check(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s.\n", promise);
  std::abort();
}

bool is_refused(const std::function<void()>& work) {
  const __lsan::ScopedDisabler leaks_are_expected;
  std::jmp_buf here;
  after_refusal = &here;
  if (setjmp(here) != 0) {
    after_refusal = nullptr;
    return true;
  }
  work();
  after_refusal = nullptr;
  return false;
}

}  // namespace test
}  // namespace farside

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  farside::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
