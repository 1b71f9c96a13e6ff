// What the members of a team must agree on in each collective call, and how a message puts it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/hash.hpp"
#include "runtime/collectives/call_log.hpp"

namespace farside::shmem {

/// Calls of one kind match each other, whatever their names.
enum class Kind : std::uint8_t {
  sync,
  finalize,
  allocate,
  reallocate,
  release,
  split_strided,
  split_2d,
  broadcast,
  collect,
  fcollect,
  alltoall,
  reduce,
  scan,
  split_3d,
  split_color,
  alltoallv,
  alltoallv_packed,
  team_allocate,
  team_release,
  registration,
  unregistration,
};

/// The members must also agree on the arguments.
template <class... Numbers>
constexpr Call call_of(Kind kind, const char* routine, const char* pattern = "",
                       Numbers... arguments) {
  return {routine,
          hash_of(0, static_cast<std::uint64_t>(kind), arguments...),
          pattern,
          {static_cast<std::ptrdiff_t>(arguments)...},
          kind == Kind::broadcast || kind == Kind::scan ? Call::Reach::one_way : Call::Reach::all};
}

/// A call that does not block matches only its like.
constexpr Call as_nonblocking(Call call) {
  call.essence = ~call.essence;
  return call;
}

/// A routine's name holds its type and its operation.
inline Call with_equal_names(Call call) {
  call.essence = hash_of(call.essence, std::hash<std::string_view>{}(call.routine));
  return call;
}

}  // namespace farside::shmem
