// The checks on the arguments that many routines share. A failed one ends the job, with a message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "shmem/library.hpp"
#include "transport/direct_map.hpp"

namespace farside::shmem {

/// Saturates, so that an absurd count fails the range check and does not wrap past it.
constexpr std::size_t bytes_of(std::size_t count, std::size_t element_bytes) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, element_bytes, &bytes) ? SIZE_MAX : bytes;
}

/// The job's number for the context's `pe`. Any fault gives a number that `direct_map` refuses.
[[gnu::always_inline]] inline int job_pe(shmem_ctx_t ctx, int pe) {
  if (ctx == SHMEM_CTX_DEFAULT) return pe;
  if (ctx == SHMEM_CTX_INVALID) return -1;
  return static_cast<unsigned>(pe) < static_cast<unsigned>(ctx->pes.size()) ? ctx->pes[pe] : -1;
}

enum class Access : bool { read, write };

/// A symmetric object. In a team's region, its address is an offset of `Segment::exposed`.
struct Object {
  /// The same on all PEs that have the object.
  SymmetricAddress name() const { return region ? address + region->id : address; }

  SymmetricAddress address;
  const TeamRegion* region = nullptr;
};

/// Nothing, unless this PE and all of `pes` have the whole range.
std::optional<Object> find_object(const Library& state, const void* address, std::size_t bytes,
                                  const PeList& pes = {}) noexcept;

Object require_symmetric(Routine routine, const char* argument, const void* address,
                         std::size_t bytes, Access access, const PeList& pes = {}) noexcept;

/// What `require_symmetric` would find for any access and PEs, if that needs no further checks.
[[gnu::always_inline]] inline std::optional<SymmetricAddress> find_plainly_symmetric(
    const Job& job, const void* address, std::size_t bytes) {
  if (job.checks_fully() || job.has_several_executables()) [[unlikely]] {
    return std::nullopt;
  }
  return job.pool().locate_shared(address, bytes);
}

/// The bytes from `address` to the end of the writable symmetric memory that it lies in, or 0.
std::size_t room_at(const Library& state, const void* address) noexcept;

/// For an object of this PE's that a collective takes to be the same on all of `pes`.
inline void require_common(const Job& job, Routine routine, const char* argument,
                           const void* address, const PeList& pes) noexcept {
  if (job.has_several_executables() || !current_library->regions().is_empty()) [[unlikely]] {
    require_symmetric(routine, argument, address, 1, Access::read, pes);
  }
}

/// The check of `require_symmetric` on this PE's own object, which may be empty. Returns the job.
inline Job& require_local(Routine routine, const char* argument, const void* address,
                          std::size_t bytes, Access access) noexcept {
  Job& job = library(routine).job();
  if (!direct_map.find(address, job.pe(), bytes) && bytes > 0) [[unlikely]] {
    require_symmetric(routine, argument, address, bytes, access);
  }
  return job;
}

void require_no_overlap(Routine routine, const void* dest, std::size_t dest_bytes,
                        const void* source, std::size_t source_bytes) noexcept;

void require_aligned(Routine routine, const char* argument, const void* word,
                     std::size_t bytes) noexcept;

void require_rank(Routine routine, const char* argument, int rank, int size) noexcept;

}  // namespace farside::shmem
