#include "base/diagnostics.hpp"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "base/bulletin.hpp"
#include "base/call_site.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;
using Report = bulletin::Heading::Report;

/// Longer than it takes to look up a call site.
constexpr auto kTimeToReport = 8s;

int own_pe = -1;
bool debugging = false;
bool gives_call_sites = false;
void (*job_ender)(int) = nullptr;

/// One write keeps the message whole among those of other threads and PEs.
void print(const std::string& message) {
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
}

[[gnu::format(printf, 2, 0)]] void report(const char* origin, const char* pattern,
                                          std::va_list arguments) {
  std::string message = "farside: ";
  if (origin && own_pe >= 0) message += format("PE %d on %s: ", own_pe, host_name().c_str());
  if (origin) message.append(origin).append(": ");
  for (const char c : format_list(pattern, arguments)) {
    message += c;
    if (c == '\n') message += "  ";
  }
  print(message + '\n');
}

void report_call_site() {
  const std::string site = CallSite::capture().describe();
  if (!site.empty()) print("  It was called " + site + ".\n");
}

/// Claims the job's one report, or waits for it: to end the job any sooner could cut it short.
bool is_reported_by_another(std::atomic<Report>& state) {
  if (Report none = Report::none; state.compare_exchange_strong(none, Report::claimed))
    return false;
  std::fflush(stdout);
  const auto deadline = std::chrono::steady_clock::now() + kTimeToReport;
  while (state != Report::printed && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return state == Report::printed;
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

void enable_call_sites(bool enabled) { gives_call_sites = enabled; }

void fatal(const char* origin, const char* pattern, ...) noexcept {
  bulletin::Heading* const heading = bulletin::heading();
  if (!heading || !is_reported_by_another(heading->fatal_error)) {
    std::va_list arguments;
    va_start(arguments, pattern);
    report(origin, pattern, arguments);
    va_end(arguments);
    // fflush(nullptr) would wait for a thread that is reading standard input.
    std::fflush(stdout);
    // It comes last because it is slow, and the job may be ended meanwhile.
    if (origin && gives_call_sites) report_call_site();
    if (heading) heading->fatal_error = Report::printed;
  }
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
