#include "base/diagnostics.hpp"

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <thread>

#include "base/bulletin.hpp"
#include "base/call_site.hpp"
#include "base/exhaustion.hpp"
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

/// The thread that has claimed the job's one report, if it is of this process.
constinit std::atomic<pid_t> reporter{0};
/// Whether the user has been told why the job ends, by this process or another.
constinit std::atomic<bool> is_explained{false};

/// Text that takes no memory from the heap.
using Line = std::array<char, 512>;

/// One write keeps the message whole among those of other threads and PEs.
void print(std::string_view message) {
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
  if (Report none = Report::none; state.compare_exchange_strong(none, Report::claimed)) {
    reporter = ::gettid();
  }
  // It comes here twice if it runs out of memory for its first message.
  if (reporter == ::gettid()) return false;
  std::fflush(stdout);
  const auto deadline = std::chrono::steady_clock::now() + kTimeToReport;
  while (state != Report::printed && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return state == Report::printed;
}

/// Prints with `explain` unless the job has its message, and ends the job.
template <class Explain>
[[noreturn]] void end_job_with(Explain explain) {
  bulletin::Heading* const heading = bulletin::heading();
  if (!heading || !is_reported_by_another(heading->fatal_error)) {
    explain();
    if (heading) heading->fatal_error = Report::printed;
  }
  is_explained = true;
  if (job_ender) job_ender(EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

/// Names the process's own limit on memory. Empty if it has none.
Line memory_limit() {
  rlimit space{};
  rlimit data{};
  ::getrlimit(RLIMIT_AS, &space);
  ::getrlimit(RLIMIT_DATA, &data);
  const rlim_t least = std::min(space.rlim_cur, data.rlim_cur);
  Line text{};
  if (least == RLIM_INFINITY) return text;
  std::snprintf(text.data(), text.size(), "The limit on %s is %ju KiB.",
                least == space.rlim_cur ? "address space (ulimit -v)" : "data (ulimit -d)",
                std::uintmax_t{least} >> 10);
  return text;
}

/// Other libraries and the loader seldom say that it was memory that they lacked.
void mention_tight_memory_limit() {
  constexpr std::size_t kAmpleBytes = std::size_t{64} << 20;
  const Line limit = memory_limit();
  if (limit[0] == '\0' || can_map(kAmpleBytes)) return;
  Line text{};
  std::snprintf(text.data(), text.size(),
                "  Perhaps memory ran out: less than %zu MiB is left. %.100s\n", kAmpleBytes >> 20,
                limit.data());
  print(text.data());
}

void report_exhaustion(Resource resource) {
  utsname names{};
  ::uname(&names);
  Line who{};
  if (own_pe >= 0) std::snprintf(who.data(), who.size(), "PE %d on %s: ", own_pe, names.nodename);
  const Line limit = memory_limit();
  Line text{};
  if (resource == Resource::threads) {
    std::snprintf(text.data(), text.size(),
                  "farside: %.100sthe library cannot start a thread.\n"
                  "  Raise the limit on processes (ulimit -u, or the cgroup's pids.max).\n",
                  who.data());
  } else {
    std::snprintf(text.data(), text.size(),
                  "farside: %.100smemory ran out in the library. %.100s\n"
                  "  %s, or keep fewer blocks, handles and unreceived messages at a time.\n",
                  who.data(),
                  limit[0] ? limit.data() : "The limit is the node's, since ulimit -v sets none.",
                  limit[0] ? "Raise it" : "Run fewer PEs on each node");
  }
  print(text.data());
  std::fflush(stdout);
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
  std::va_list arguments;
  va_start(arguments, pattern);
  end_job_with([&] {
    report(origin, pattern, arguments);
    va_end(arguments);
    is_explained = true;
    mention_tight_memory_limit();
    // fflush(nullptr) would wait for a thread that is reading standard input.
    std::fflush(stdout);
    // It comes last because it is slow, and the job may be ended meanwhile.
    if (origin && gives_call_sites) report_call_site();
  });
}

void ran_out_of(Resource resource) noexcept {
  static constinit std::atomic<pid_t> first{0};
  if (pid_t other = 0; !first.compare_exchange_strong(other, ::gettid())) {
    // If it is this thread, there was no memory to tell the launcher with. The status will do.
    if (other != ::gettid()) std::this_thread::sleep_for(2 * kTimeToReport);
    std::_Exit(EXIT_FAILURE);
  }
  end_job_with([&] {
    if (!is_explained) report_exhaustion(resource);
  });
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
