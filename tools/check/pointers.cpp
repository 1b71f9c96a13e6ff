// What the macros of mpi_check.h call.
#include <algorithm>

#include "memheap/extents.hpp"

extern "C" [[gnu::visibility("default")]] void* farside_see_pointer(const void* address,
                                                                    std::size_t bytes_left,
                                                                    int element) {
  auto& seen = farside::seen_pointers();
  std::shift_right(seen.begin(), seen.end(), 1);
  seen.front() = {address, bytes_left, element};
  return const_cast<void*>(address);
}
