#include "runtime/races/reporter.hpp"

#include <string_view>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "memheap/symbols.hpp"

namespace farside::races {
namespace {

bool is_mpi(const Site& site) { return std::string_view(site.routine.data()).starts_with("MPI_"); }

/// Such as "shmem_long_put at a.c:12".
std::string describe_site(const Site& site) {
  const std::string place = site.place.describe();
  const std::string routine = site.routine.data();
  return routine + (routine.empty() || place.empty() ? "" : " ") + place;
}

const char* cure_for_atomics(const Use& first, const Use& second) {
  if (!first.has_type_of(second)) {
    return "Atomics of different types, or on elements that overlap, do not exclude each other. "
           "Use "
           "one type, or order the two.";
  }
  if (first.domain != second.domain) {
    return "Their contexts come from different predefined teams, whose atomics do not exclude each "
           "other. Use one of those, or order the two.";
  }
  return "Different operations are not atomic with each other. Use one operation, or order the "
         "two.";
}

const char* cure_for_buffer(bool is_mpi) {
  return is_mpi ? "The buffer belongs to the operation until that is complete. Wait for its "
                  "request, or flush or end the epoch, first."
                : "The buffer belongs to the operation until that is complete. Call shmem_quiet on "
                  "its context first: a fence is not enough.";
}

const char* cure_for_request(bool is_on_one_pe) {
  return is_on_one_pe ? "The buffer belongs to the operation until that is complete. Call "
                        "shmemx_req_wait on its request first."
                      : "The buffer belongs to the operation until its own PE has called "
                        "shmemx_req_wait. Call shmem_barrier_all after that.";
}

const char* cure_on_one_pe(bool is_mpi, bool can_be_fenced) {
  if (is_mpi) {
    return "The first is not complete at its target. Call MPI_Win_flush, or end the epoch, between "
           "them.";
  }
  return can_be_fenced
             ? "The first is not complete, so they may arrive in either order. Call shmem_fence on "
               "their context between them, or shmem_quiet on that of the first."
             : "The first is not complete. Call shmem_quiet on its context between them: a fence "
               "orders only puts and atomics.";
}

const char* cure_without_order(bool is_mpi) {
  return is_mpi ? "Nothing orders the two. Put them in different epochs, take exclusive locks, or "
                  "send a message once the first is complete."
                : "Nothing orders the two. Call shmem_barrier_all between them, take a lock, or "
                  "wait for a signal. A flag is polled by shmem_wait_until or a volatile load.";
}

}  // namespace

std::string Reporter::describe_memory(const Race& race) const {
  const int owner = race.piece.pe;
  const ByteSet::Run run = race.piece.bytes.first_run();
  const std::uintptr_t address = race.piece.block * kBlockBytes + run.first;
  const auto within = [&](const std::string& object, std::uintptr_t start) {
    return format("%s (%zu byte%s at offset %zu) of PE %d", object.c_str(), run.count,
                  run.count == 1 ? "" : "s", address - start, job_pe(owner));
  };
  const auto named = [&](int pe, std::uintptr_t at) -> std::string {
    for (const auto& [key, name] : names_) {
      if (key.first != pe || !key.second.contains(at)) continue;
      return within(format("the %s from %s", name.noun,
                           describe_site(state_of(pe_)->sites[name.site]).c_str()),
                    address - (at - key.second.first));
    }
    return "";
  };

  // A symmetric object has the name of this PE's own copy.
  const SharedState& theirs = state_of(owner);
  const SharedState& own = state_of(pe_);
  const bool is_global = theirs->globals.contains(address) && theirs->executable == own->executable;
  if (owner == pe_ || is_global) {
    const std::uintptr_t copy = address - theirs->globals.first + own->globals.first;
    if (const auto variable = variable_at(reinterpret_cast<const void*>(copy))) {
      return within('`' + variable->name() + '`',
                    address - variable->memory.offset_of(reinterpret_cast<const void*>(copy)));
    }
  }
  std::string text = named(owner, address);
  if (text.empty() && theirs->heap.contains(address)) {
    text = named(pe_, address - theirs->heap.first + own->heap.first);
  }
  return !text.empty() ? text
                       : format("%zu byte%s at %#zx of PE %d", run.count, run.count == 1 ? "" : "s",
                                address, job_pe(owner));
}

std::string Reporter::describe(const Access& access) const {
  const Site& site = site_of(access);
  const std::string where = describe_site(site);
  return format("PE %d %s it%s%s%s", job_pe(access.pe), access.use.writes() ? "writes" : "reads",
                access.use.is_atomic() ? " atomically" : "",
                site.routine.front() != '\0' ? " in "
                : where.empty()              ? ""
                                             : " ",
                where.c_str());
}

std::string Reporter::cure_for(const Race& race, Clock clock) const {
  const Access& first = race.earlier;
  const Access& second = race.later;
  const bool in_mpi = is_mpi(site_of(first)) || is_mpi(site_of(second));
  if (first.use.is_atomic() && second.use.is_atomic())
    return cure_for_atomics(first.use, second.use);
  const Batch* batch = state_of(first.pe).batches.find(first.batch);
  if (batch && batch->kind() == Kind::lone_read && !is_mpi(site_of(first))) {
    return cure_for_request(first.pe == second.pe);
  }
  if (first.pe == second.pe) {
    return first.is_buffer ? cure_for_buffer(in_mpi)
                           : cure_on_one_pe(in_mpi, first.context != 0 && second.context != 0);
  }
  if (!batch || clock[first.pe] < first.time) return cure_without_order(in_mpi);

  // The PEs have synchronised since the first began, but not since it ended.
  const Site& next = state_of(first.pe)->sites[peek(batch->passed_by)];
  const std::string routine = lower_case(next.routine.data());
  const char* operations = first.use.is_atomic()      ? "atomics"
                           : is_fenced(batch->kind()) ? "puts"
                                                      : "gets";
  if (routine.empty()) {
    return format("PE %d lets PE %d go on before that is complete. %s", first.pe, second.pe,
                  in_mpi ? "Call MPI_Win_flush first."
                         : "Call shmem_quiet on its context first, or shmem_fence before a flag "
                           "on the same PE.");
  }
  return format(
      "PE %d calls %s, which does not complete %s%s. %s", first.pe, describe_site(next).c_str(),
      operations, routine.starts_with("shmem_barrier") ? " on other contexts than the default" : "",
      in_mpi ? "Complete the operation before it, by a flush or the end of the epoch."
      : routine == "shmem_sync_all" ? "Call shmem_quiet before it, or use shmem_barrier_all."
      : routine.starts_with("shmem_barrier") ? "Call shmem_ctx_quiet before it."
                                             : "Call shmem_quiet before it.");
}

void Reporter::note(const Race& race) {
  if (known_.insert({race.earlier.pe, race.earlier.site, race.later.site}).second)
    noted_.push_back(race);
}

void Reporter::report(Clock clock) {
  for (const Race& race : noted_) {
    const std::string message =
        format("data race on %s:\n%s, and %s.\n%s", describe_memory(race).c_str(),
               describe(race.earlier).c_str(), describe(race.later).c_str(),
               cure_for(race, clock).c_str());
    if (stops_at_first_) fatal(nullptr, "%s", message.c_str());
    warn(nullptr, "%s", message.c_str());
  }
  noted_.clear();
}

}  // namespace farside::races
