#include "mpi_compat/request/request_watch.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/activity.hpp"
#include "base/diagnostics.hpp"

namespace farside::mpi {
namespace {

constinit std::mutex mutex;

/// It has no destructor, since those of the program may call.
std::list<RequestWatch*>& watches() {
  static auto* all = new std::list<RequestWatch*>;
  return *all;
}

/// Only the first few, since each takes milliseconds to describe.
void add_new(std::vector<ProgramCall>& calls, const ProgramCall& call) {
  constexpr std::size_t kMost = 8;
  if (calls.size() < kMost && std::ranges::count(calls, call) == 0) calls.push_back(call);
}

}  // namespace

RequestWatch::RequestWatch() : made_by_(activity.routine) {
  const std::lock_guard lock(mutex);
  entry_ = watches().insert(watches().end(), this);
}

RequestWatch::~RequestWatch() {
  const std::lock_guard lock(mutex);
  watches().erase(entry_);
}

void RequestWatch::start() {
  if (activity.routine != made_by_.routine()) started_by_ = ProgramCall(activity.routine);
  on_start();
  is_running_ = true;
}

void RequestWatch::report_leftovers() {
  std::vector<ProgramCall> running;
  std::vector<ProgramCall> unfreed;
  {
    const std::lock_guard lock(mutex);
    for (RequestWatch* watch : watches()) {
      if (watch->is_freed_ || std::exchange(watch->is_reported_, true)) continue;
      watch->is_running_ ? add_new(running, watch->started_by_) : add_new(unfreed, watch->made_by_);
    }
  }
  if (!running.empty()) {
    std::string text;
    for (const ProgramCall& call : running) {
      text += "a request that was started in " + call.describe() + " has never been completed.\n";
    }
    fatal(activity.routine,
          "%sWait for each request, or test it until it is complete. A handle that is overwritten "
          "loses its request.",
          text.c_str());
  }
  for (const ProgramCall& call : unfreed) {
    warn(activity.routine, "a request from %s has never been freed.\nCall MPI_Request_free.",
         call.describe().c_str());
  }
}

}  // namespace farside::mpi
