#include "tools/profiler/recorder.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <list>
#include <mutex>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "tools/profiler/record.hpp"

namespace farside::profiler {
namespace {

using Clock = std::chrono::steady_clock;

/// Only its thread adds to it, so that takes no locked instruction. Relaxed: it orders nothing.
class Sum {
 public:
  void add(std::uint64_t amount) { value_.store(get() + amount, std::memory_order_relaxed); }
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

struct Sums {
  Sum calls;
  Sum bytes;
  Sum nanoseconds;

  Amount get() const { return {calls.get(), bytes.get(), nanoseconds.get()}; }
};

std::uint64_t nanoseconds_since(Clock::time_point start) {
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(Clock::now() - start).count());
}

}  // namespace

/// One thread's sums. When it ends, the next new thread carries on with them.
class Tally {
 public:
  std::vector<Sums> routines = std::vector<Sums>(routine_names.size());
  std::vector<Sums> targets;  ///< Sized at the first transfer, under the mutex.
};

namespace {

struct Process {
  std::mutex mutex;
  std::list<Tally> tallies;
  std::vector<Tally*> idle_tallies;
  pthread_key_t thread_key{};

  pid_t id = 0;
  int pe = -1;
  int pes = 0;
  std::string folder;
  std::uint64_t earlier_nanoseconds = 0;
  Clock::time_point on_since = Clock::now();
};

constinit std::atomic<bool> is_on{true};
[[gnu::tls_model("initial-exec")]] constinit thread_local Tally* own_tally = nullptr;

void retire_tally(void* tally);

/// Never destroyed, since the program's own destructors may call the library.
Process& process() {
  static Process* const state = [] {
    auto* made = new Process;
    ::pthread_key_create(&made->thread_key, retire_tally);
    return made;
  }();
  return *state;
}

void retire_tally(void* tally) {
  own_tally = nullptr;
  const std::lock_guard lock(process().mutex);
  process().idle_tallies.push_back(static_cast<Tally*>(tally));
}

[[gnu::noinline]] Tally* take_tally() {
  Process& state = process();
  const std::lock_guard lock(state.mutex);
  if (state.idle_tallies.empty()) state.idle_tallies.push_back(&state.tallies.emplace_back());
  own_tally = state.idle_tallies.back();
  state.idle_tallies.pop_back();
  ::pthread_setspecific(state.thread_key, own_tally);
  return own_tally;
}

Record gather(const Process& state) {
  std::string host(HOST_NAME_MAX + 1, '\0');
  ::gethostname(host.data(), HOST_NAME_MAX);
  Record record{state.pe, state.pes, host.c_str(), state.earlier_nanoseconds, {}, {}};
  if (is_on) record.nanoseconds += nanoseconds_since(state.on_since);
  for (const Tally& tally : state.tallies) {
    for (std::size_t i = 0; i < tally.routines.size(); ++i) {
      const Amount amount = tally.routines[i].get();
      if (amount.calls > 0) record.routines[routine_names[i]] += amount;
    }
    for (std::size_t pe = 0; pe < tally.targets.size(); ++pe) {
      const Amount amount = tally.targets[pe].get();
      if (amount.calls > 0) record.targets[static_cast<int>(pe)] += amount;
    }
  }
  return record;
}

/// It runs after the program's own destructors, and before the library's.
[[gnu::destructor]] void save() {
  Process& state = process();
  // A forked child is no PE, and may have found the mutex locked.
  if (state.id != ::getpid() || state.folder.empty()) return;
  const std::lock_guard lock(state.mutex);
  const std::string draft = format("%s/%d-%d", state.folder.c_str(), state.pe, state.id);
  std::ofstream file(draft);
  gather(state).write(file);
  file.close();
  if (!file || std::rename(draft.c_str(), (draft + kRecordExtension).c_str()) != 0) {
    warn("profile", "cannot write %s: %m.\nPut the page in a folder that all nodes share.",
         draft.c_str());
  }
}

}  // namespace

TimedCall::TimedCall(std::size_t routine) noexcept : tally_(nullptr), routine_(routine) {
  if (!is_on.load(std::memory_order_relaxed)) return;
  tally_ = own_tally ? own_tally : take_tally();
  start_ = Clock::now();
}

void TimedCall::end() const noexcept {
  if (!tally_) return;
  Sums& sums = tally_->routines[routine_];
  sums.nanoseconds.add(nanoseconds_since(start_));
  sums.calls.add(1);
}

void TimedCall::note(Traffic traffic) const noexcept {
  if (!tally_) return;
  tally_->routines[routine_].bytes.add(traffic.bytes);
  if (traffic.pe < 0) return;
  std::vector<Sums>& targets = tally_->targets;
  if (targets.empty()) [[unlikely]] {
    const std::lock_guard lock(process().mutex);
    targets = std::vector<Sums>(static_cast<std::size_t>(process().pes));
  }
  // A transfer of nothing may name any PE.
  if (traffic.pe >= std::ssize(targets)) return;
  targets[static_cast<std::size_t>(traffic.pe)].calls.add(1);
  targets[static_cast<std::size_t>(traffic.pe)].bytes.add(traffic.bytes);
}

void note_start(int pe, int pes) noexcept {
  Process& state = process();
  const std::lock_guard lock(state.mutex);
  if (state.id != 0) return;
  state.id = ::getpid();
  state.pe = pe;
  state.pes = pes;
  if (const char* folder = std::getenv(kFolderVariable)) state.folder = folder;
}

void set_level(int level) noexcept {
  Process& state = process();
  {
    const std::lock_guard lock(state.mutex);
    if (is_on.exchange(level > 0)) state.earlier_nanoseconds += nanoseconds_since(state.on_since);
    state.on_since = Clock::now();
  }
  if (level == 2) save();
}

}  // namespace farside::profiler
