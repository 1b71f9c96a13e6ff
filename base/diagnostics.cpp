#include "base/diagnostics.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/machine.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

int own_pe = -1;
bool debugging = false;
void (*job_ender)(int) = nullptr;

[[gnu::format(printf, 2, 0)]] void report(const char* origin, const char* pattern,
                                          std::va_list arguments) {
  std::string message = "farside: ";
  if (own_pe >= 0) message += format("PE %d on %s: ", own_pe, host_name().c_str());
  message.append(origin).append(": ");
  for (const char c : format_list(pattern, arguments)) {
    message += c;
    if (c == '\n') message += "  ";
  }
  message += '\n';
  // One write keeps the message whole among those of other threads and PEs.
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
}

const char* cure_for(int error) {
  switch (error) {
    case EMFILE:
    case ETOOMANYREFS: return "\nRaise the limit on open files (ulimit -n).";
    case ENOMEM: return "\nRaise the limit on address space (ulimit -v), or run fewer PEs here.";
    case EFBIG: return "\nRaise the limit on file size (ulimit -f), which covers shared memory.";
    default: return "";
  }
}

}  // namespace

void identify_pe(int pe) { own_pe = pe; }

void on_fatal_error(void (*end_job)(int)) { job_ender = end_job; }

void enable_debug_messages(bool enabled) { debugging = enabled; }

void fatal(const char* origin, const char* pattern, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, pattern);
  report(origin, pattern, arguments);
  va_end(arguments);
  // fflush(nullptr) would wait for a thread that is reading standard input.
  std::fflush(stdout);
  if (job_ender) job_ender(EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

void fatal_errno(const char* origin, const char* attempt) noexcept {
  const int error = errno;
  fatal(origin, "cannot %s: %s.%s", attempt, std::strerror(error), cure_for(error));
}

void warn(const char* origin, const char* pattern, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, pattern);
  report(origin, pattern, arguments);
  va_end(arguments);
}

void debug(const char* origin, const char* pattern, ...) noexcept {
  if (!debugging) return;
  std::va_list arguments;
  va_start(arguments, pattern);
  report(origin, pattern, arguments);
  va_end(arguments);
}

}  // namespace farside
