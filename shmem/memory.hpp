// Allocation on the symmetric heap, and queries about symmetric addresses.
#pragma once

#include <cstddef>

#include "shmem/arguments.hpp"

namespace farside::shmem {

using Fill = SymmetricHeap::Fill;

void* allocate(Routine routine, std::size_t bytes, Fill fill) noexcept;
void* allocate_aligned(Routine routine, std::size_t alignment, std::size_t bytes) noexcept;
void* reallocate(Routine routine, void* block, std::size_t bytes) noexcept;
void release(Routine routine, void* block) noexcept;

/// Null unless the object on the team's `pe` can be reached by load and store.
void* direct_pointer(Routine routine, shmem_team_t team, const void* address, int pe) noexcept;

int is_pe_accessible(Routine routine, int pe) noexcept;
int is_address_accessible(Routine routine, const void* address, int pe) noexcept;

}  // namespace farside::shmem
