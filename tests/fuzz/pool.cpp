#include "tests/fuzz/pool.hpp"

#include <sys/mman.h>

#include "base/machine.hpp"

namespace farside {

// These take the place of memheap/executable.cpp, or packets would write to libFuzzer's variables.

Executable Executable::inspect() {
  const std::size_t page = page_size();
  void* guarded = ::mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Executable executable;
  executable.variables = {static_cast<std::byte*>(guarded) + page, page};
  ::mprotect(executable.variables.base, page, PROT_READ | PROT_WRITE);
  executable.pieces.push_back({executable.variables, page, PROT_READ | PROT_WRITE});
  return executable;
}

bool Executable::is_constant(const void* /*address*/, std::size_t /*bytes*/) const { return false; }

const Mpool& test::small_pool() {
  static Mpool pool(Mpool::make_file(), page_size(), Globals::of_process());
  pool.grow_heap(page_size());
  return pool;
}

}  // namespace farside
