#include "shmem/arguments.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "base/call_site.hpp"
#include "base/diagnostics.hpp"
#include "memheap/symbols.hpp"

namespace farside::shmem {
namespace {

bool is_on_stack(const void* address) {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return false;
  void* base = nullptr;
  std::size_t bytes = 0;
  ::pthread_attr_getstack(&attributes, &base, &bytes);
  ::pthread_attr_destroy(&attributes);
  return Span{static_cast<std::byte*>(base), bytes}.contains(address);
}

std::string whereabouts(const void* address) {
  if (!address) return "it is null; perhaps an allocation failed";
  if (is_on_stack(address)) return "it is on the stack";
  if (const std::string name = library_holding(address); !name.empty()) {
    return "it belongs to the shared library " + name;
  }
  return "it may come from malloc, new or shmem_ptr";
}

/// The first of `pes` that has no object at this PE's `address`, which lies in the executable.
std::optional<int> first_with_other_executable(const Job& job, const PeList& pes) {
  for (int rank = 0; job.has_several_executables() && rank < pes.size(); ++rank) {
    if (job.runs_other_executable(pes[rank])) return pes[rank];
  }
  return std::nullopt;
}

[[noreturn, gnu::cold]] void report_in_region(Routine routine, const char* argument,
                                              const void* address, std::size_t bytes,
                                              const TeamRegion& region, const PeList& pes) {
  for (int rank = 0; rank < pes.size(); ++rank) {
    if (region.part_of(pes[rank])) continue;
    fatal(routine,
          "%s %p is not symmetric on PE %d: it lies in %s.\n"
          "Use it only among that team's members. They have the job's numbers, except on a context "
          "of the team.",
          argument, address, pes[rank], region.describe().c_str());
  }
  fatal(routine,
        "%s %p runs past the end of its allocation: it covers %zu bytes from offset %zu of %s.\n"
        "Check the number of elements and the strides.",
        argument, address, bytes, region.own.offset_of(address), region.describe().c_str());
}

[[noreturn, gnu::cold]] void report_not_symmetric(Routine routine, const char* argument,
                                                  const void* address, std::size_t bytes,
                                                  const PeList& pes) {
  const Library& state = library(routine);
  const Mpool& pool = state.job().pool();
  if (pool.locate(address, bytes)) {
    fatal(routine,
          "%s %p is a global variable of '%s', and PE %d runs a different executable.\n"
          "Use memory from shmem_malloc, which is symmetric across executables.",
          argument, address, program_invocation_name,
          first_with_other_executable(state.job(), pes).value_or(0));
  }
  if (const auto start = pool.locate(address, 1)) {
    fatal(routine,
          "%s %p is symmetric, but its %zu bytes run past the end of the %s.\n"
          "Check the number of elements and the strides.",
          argument, address, bytes,
          start->segment == Segment::heap ? "symmetric heap" : "global variables");
  }
  for (const PeList& members : {pes, PeList()}) {
    if (const TeamRegion* region = state.regions().find(address, 1, members)) {
      report_in_region(routine, argument, address, bytes, *region, pes);
    }
  }
  fatal(routine,
        "%s %#zx is not symmetric (%s).\nUse a global variable or memory from shmem_malloc.",
        argument, Span{}.offset_of(address), whereabouts(address).c_str());
}

void require_allocated(Routine routine, const char* argument, const void* address,
                       std::size_t bytes, std::size_t offset, const BlockTable& blocks) {
  const BlockTable::Block block =
      blocks.block_before(offset).value_or(BlockTable::Block{0, 0, true});
  const std::size_t within = offset - block.offset;
  if (!block.is_live && within < block.bytes) {
    fatal(routine,
          "%s %p lies in a block of %zu bytes that has been freed.\n"
          "Free a block only after its last use.",
          argument, address, block.bytes);
  }
  if (within + bytes > block.bytes) {
    fatal(routine,
          "%s %p runs past the end of its allocation: it covers %zu bytes from offset %zu of a "
          "block of %zu.\nCheck the number of elements and the strides, or allocate more.",
          argument, address, bytes, within, block.bytes);
  }
}

void require_within_variable(Routine routine, const char* argument, const void* address,
                             std::size_t bytes) {
  const auto variable = variable_at(address);
  if (!variable || variable->memory.contains(address, bytes)) return;
  fatal(routine,
        "%s %p runs past the end of `%s`: it covers %zu bytes from offset %zu of a variable of "
        "%zu.\nCheck the number of elements and the strides, or declare it larger.",
        argument, address, variable->name().c_str(), bytes, variable->memory.offset_of(address),
        variable->memory.bytes);
}

}  // namespace

std::optional<Object> find_object(const Library& state, const void* address, std::size_t bytes,
                                  const PeList& pes) noexcept {
  if (const auto found = state.job().pool().locate(address, bytes)) {
    if (found->segment != Segment::heap && first_with_other_executable(state.job(), pes)) return {};
    return Object{*found};
  }
  const TeamRegion* region = state.regions().find(address, bytes, pes);
  if (!region) return {};
  return Object{{Segment::exposed, region->own.offset_of(address)}, region};
}

Object require_symmetric(Routine routine, const char* argument, const void* address,
                         std::size_t bytes, Access access, const PeList& pes) noexcept {
  const Library& state = library(routine);
  const auto found = find_object(state, address, bytes, pes);
  if (!found) report_not_symmetric(routine, argument, address, bytes, pes);
  const SymmetricAddress place = found->address;
  if (access == Access::write && is_read_only(place.segment)) {
    fatal(routine, "%s %p is read-only data.\nDeclare the variable without const.", argument,
          address);
  }
  if (!state.job().checks_fully() || found->region) return *found;
  if (place.segment == Segment::heap) {
    require_allocated(routine, argument, address, bytes, place.offset, state.job().heap().blocks());
  } else {
    require_within_variable(routine, argument, address, bytes);
  }
  return *found;
}

std::size_t room_at(const Library& state, const void* address) noexcept {
  const Mpool& pool = state.job().pool();
  std::size_t room = 0;
  const auto consider = [&](Span memory) {
    if (memory.contains(address)) room = std::max(room, memory.bytes - memory.offset_of(address));
  };
  consider(pool.heap());
  consider(pool.globals().variables());
  if (room > 0) return room;
  for (const TeamRegion* region : state.regions().overlapping(address, 1)) consider(region->own);
  return room;
}

void require_no_overlap(Routine routine, const void* dest, std::size_t dest_bytes,
                        const void* source, std::size_t source_bytes) noexcept {
  const std::size_t ahead = Span{}.offset_of(dest) - Span{}.offset_of(source);
  if (dest_bytes == 0 || source_bytes == 0 || (ahead >= source_bytes && -ahead >= dest_bytes))
    return;
  fatal(routine, "dest %p, of %zu bytes, and source %p, of %zu, overlap.\nUse separate arrays.",
        dest, dest_bytes, source, source_bytes);
}

void require_aligned(Routine routine, const char* argument, const void* word,
                     std::size_t bytes) noexcept {
  if (Span{}.offset_of(word) % bytes == 0) return;
  if (library(routine).job().settings().check == CheckLevel::off) return;
  fatal(routine,
        "%s %p is misaligned: an atomic on %zu bytes needs a multiple of %zu.\n"
        "Look for a packed struct, a COMMON block or a cast. On one node, FARSIDE_CHECK=off lets "
        "it pass.",
        argument, word, bytes, bytes);
}

void require_rank(Routine routine, const char* argument, int rank, int size) noexcept {
  if (rank >= 0 && rank < size) return;
  fatal(routine, "%s %d is out of range: the %s has %d PE%s.\nUse a number from 0 to %d.", argument,
        rank, size == library(routine).job().size() ? "job" : "team or active set", size,
        size == 1 ? "" : "s", size - 1);
}

}  // namespace farside::shmem
