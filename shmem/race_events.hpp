// Tells the race detector what OpenSHMEM's routines do. All of it is for when `races::is_on`.
#pragma once

#include <cstddef>
#include <optional>

#include "runtime/races/event.hpp"
#include "shmem/target.hpp"
#include "transport/atomic.hpp"
#include "transport/copy.hpp"

namespace farside::shmem {

/// A put or a get, as its origin has it.
struct Move {
  const Target& target;
  const void* local;
  Strided blocks;
  Buffer buffer;
};

struct SignalUpdate {
  const Target& word;
  AtomicOp op;
};

// What writes is noted before it is done, so that whoever sees it finds it.
void note_put(Routine routine, const Move& put, const SignalUpdate* signal = nullptr) noexcept;
void note_get(Routine routine, const Move& get) noexcept;

/// What an atomic takes its word for.
enum class Operand : std::uint8_t { signed_integer, unsigned_integer, real, signal };

template <class T>
constexpr Operand operand_of() {
  return std::is_floating_point_v<T> ? Operand::real
         : std::is_signed_v<T>       ? Operand::signed_integer
                                     : Operand::unsigned_integer;
}

/// It lives while the atomic is carried out.
class NotedAtomic : Pinned {
 public:
  NotedAtomic(Routine routine, const Target& target, const AtomicRequest& request, Operand operand,
              void* fetched, Buffer buffer) noexcept;
  ~NotedAtomic();

 private:
  Routine routine_;
  int pe_;
  races::Range word_;
  races::BatchNumber awaited_ = 0;
};

/// A wait or a test has looked at this PE's variables.
[[gnu::cold]] void note_seen(Routine routine, const void* variables, std::size_t bytes) noexcept;

/// A collective has read or written this PE's memory.
[[gnu::cold]] void note_used(Routine routine, const void* memory, std::size_t bytes,
                             Access access) noexcept;

[[gnu::cold]] void note_started(Routine routine, Job& job) noexcept;
[[gnu::cold]] void note_allocated(Routine routine, const void* block) noexcept;
/// Once no PE uses it any more.
[[gnu::cold]] void note_freed(Routine routine, const void* block, std::size_t bytes) noexcept;
[[gnu::cold]] void note_allocated(Routine routine, const TeamRegion& region) noexcept;
[[gnu::cold]] void note_freed(Routine routine, const TeamRegion& region) noexcept;
/// The program has been given a pointer into the segment or the region of `pe` that has `object`.
[[gnu::cold]] void note_mapped(Routine routine, int pe, const Object& object) noexcept;

/// As shmemx_allow_races. It may be called at any level of checking.
void allow_races(Routine routine, const void* address, std::size_t bytes) noexcept;

}  // namespace farside::shmem
