// The uneven all-to-alls, in which only the sender knows how much it sends to each member.
#pragma once

#include <cstddef>

#include "shmem/collective_call.hpp"

namespace farside::shmem {

/// What this PE sends. The arrays have an entry for each member, in bytes, and may be private.
struct Outgoing {
  const void* source;
  const std::size_t* offsets;
  const std::size_t* sizes;
};

void alltoallv(Routine routine, Group& group, void* target, const std::size_t* t_offsets,
               std::size_t* t_sizes, const Outgoing& outgoing) noexcept;

void alltoallv_packed(Routine routine, Group& group, void* target, std::size_t target_len,
                      std::size_t* t_size, const Outgoing& outgoing) noexcept;

}  // namespace farside::shmem
