// What shmemx.h tells a program about the library itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/clock.hpp"
#include "shmem/library.hpp"

namespace farside::shmem {

std::size_t heap_size(Routine routine) noexcept;
std::size_t heap_limit(Routine routine) noexcept;
std::size_t heap_used(Routine routine) noexcept;

// Counters belong to the process, so these work before init and after finalize too.
const char* counter_name(int index) noexcept;
int read_counter(Routine routine, const char* name, std::uint64_t* value) noexcept;

// Cray's routines that no standard one can stand for.
int initialize_and_tell_level(Routine routine, int requested) noexcept;
void list_local_pes(Routine routine, int* pes, int max_pes) noexcept;

}  // namespace farside::shmem
