#include "runtime/races/watched.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <new>
#include <utility>

#include "base/diagnostics.hpp"
#include "runtime/races/detector.hpp"

namespace farside::races {
namespace {

constinit thread_local unsigned ignoring_depth = 0;

void retire(void* recent) {
  const Detector::Lock lock;
  if (detector) detector->catch_up();
  own_recent_accesses = nullptr;
  RecentAccesses** link = &Detector::first_thread;
  while (*link != recent) link = &(*link)->next;
  *link = (*link)->next;
  ::munmap(recent, sizeof(RecentAccesses));
}

/// The caller has the detector's lock. A thread-local object would end before the exit handlers.
RecentAccesses& make_own_recent_accesses() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, retire);
    return made;
  }();
  if (!own_recent_accesses) {
    void* memory = ::mmap(nullptr, sizeof(RecentAccesses), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) fatal_errno("race detector", "map memory for a thread");
    own_recent_accesses = new (memory) RecentAccesses;
    own_recent_accesses->next = std::exchange(Detector::first_thread, own_recent_accesses);
    ::pthread_setspecific(key, own_recent_accesses);
  }
  return *own_recent_accesses;
}

template <class Visit>
void for_each_granule(Range range, Visit visit) {
  if (range.bytes == 0) return;
  const std::size_t first = range.first / kGranuleBytes;
  const std::size_t count = (range.first + range.bytes - 1) / kGranuleBytes - first + 1;
  for (std::size_t i = 0; i < std::min(count, watches.size()); ++i) visit(first + i);
}

}  // namespace

constinit std::array<std::uint8_t, 1 << 18> watches{};
constinit thread_local RecentAccesses* own_recent_accesses = nullptr;

void watch(Range range, Watch reason) {
  for_each_granule(range, [&](std::size_t granule) {
    std::uint8_t& bits = watches[granule % watches.size()];
    __atomic_store_n(&bits, bits | reason, __ATOMIC_RELAXED);
  });
}

void note_instrumented() noexcept { Detector::is_instrumented = true; }

void note_range(Range range, bool writes, std::uintptr_t instruction) noexcept {
  bool is_watched = false;
  for_each_granule(range, [&](std::size_t at) { is_watched |= watch_at(at * kGranuleBytes) != 0; });
  if (!is_watched || !is_on() || ignoring_depth > 0) return;
  const Detector::Lock lock;
  if (detector) detector->gather(make_own_recent_accesses(), range, writes, instruction);
}

void note_flag(Range range, Flagging flagging, std::uintptr_t instruction) noexcept {
  if (!is_on() || ignoring_depth > 0) return;
  const Detector::Lock lock;
  if (detector) detector->flag(make_own_recent_accesses(), range, flagging, instruction);
}

void begin_ignoring() noexcept { ++ignoring_depth; }

void end_ignoring() noexcept { --ignoring_depth; }

}  // namespace farside::races
