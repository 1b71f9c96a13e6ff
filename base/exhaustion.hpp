// The end of a job whose library cannot get memory or a thread for its own use.
//
// No code of the library sees a std::bad_alloc: personality.cpp comes here from the first function
// that has a catch clause, a cleanup or noexcept. So every way into the library needs one of them.
#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "base/export.hpp"

namespace farside {

enum class Resource { memory, threads };

/// As `fatal`, with a message that names the limit. It needs no memory, and components may call it.
[[noreturn, gnu::cold]] FARSIDE_CORE_API void ran_out_of(Resource resource) noexcept;

/// Whether the limits allow that much further private memory.
inline bool can_map(std::size_t bytes) {
  void* room = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && ::munmap(room, bytes) == 0;
}

}  // namespace farside
