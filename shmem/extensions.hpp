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

}  // namespace farside::shmem
