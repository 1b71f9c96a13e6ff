#include "shmem/extensions.hpp"

#include <algorithm>
#include <vector>

#include "base/counters.hpp"
#include "base/diagnostics.hpp"
#include "shmem/setup.hpp"

namespace farside::shmem {

std::size_t heap_size(Routine routine) noexcept {
  Job& job = library(routine).job();
  // A heap of a chosen size is mapped only as far as it is used, which is no concern of the user's.
  return job.settings().symmetric_size ? heap_limit(routine) : job.heap().size();
}

std::size_t heap_limit(Routine routine) noexcept {
  return library(routine).job().pool().heap_capacity();
}

std::size_t heap_used(Routine routine) noexcept { return library(routine).job().heap().used(); }

const char* counter_name(int index) noexcept {
  const auto place = static_cast<std::size_t>(index);
  return place < kCounters.size() ? kCounters[place].name.data() : nullptr;
}

int read_counter(Routine routine, const char* name, std::uint64_t* value) noexcept {
  if (!name || !value) {
    fatal(routine, "%s is NULL.\nGive a counter's name, and a place for its value.",
          name ? "value" : "name");
  }
  for (const CounterInfo& info : kCounters) {
    if (info.name != name) continue;
    *value = value_of(info.counter);
    return 0;
  }
  return 1;
}

int initialize_and_tell_level(Routine routine, int requested) noexcept {
  int provided = 0;
  initialize_for_threads(routine, requested, &provided);
  return provided;
}

void list_local_pes(Routine routine, int* pes, int max_pes) noexcept {
  const std::vector<int>& local = library(routine).job().node().pes();
  std::copy_n(local.begin(), std::min<std::ptrdiff_t>(max_pes, std::ssize(local)), pes);
}

}  // namespace farside::shmem
