#include "shmem/fortran.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "shmem/memory.hpp"

namespace farside::shmem {
namespace {

std::size_t bytes_in(int words) { return static_cast<std::size_t>(words) * sizeof(std::uint32_t); }

}  // namespace

void get_padded_name(char* name, CharacterLength length) noexcept {
  std::fill_n(name, length, ' ');
  std::string_view(SHMEM_VENDOR_STRING).copy(name, length);
}

int HeapCall::allocate(void*& block, int words) const noexcept {
  if (words <= 0) return refuse_length(words);
  void* allocated = shmem::allocate(routine_, bytes_in(words), Fill::none);
  if (!allocated) return refuse_size(words);
  block = allocated;
  return 0;
}

int HeapCall::resize(void*& block, int words) const noexcept {
  if (words <= 0) return refuse_length(words);
  if (const int error = check_block(block)) return error;
  void* resized = reallocate(routine_, block, bytes_in(words));
  if (!resized) return refuse_size(words);
  return std::exchange(block, resized) != resized;
}

int HeapCall::release(void* block) const noexcept {
  if (is_too_late_to_free()) return 0;
  if (const int error = check_block(block)) return error;
  shmem::release(routine_, block);
  return 0;
}

int HeapCall::check_block(const void* block) const {
  Job& job = library(routine_).job();
  if (job.heap().size_of(block)) return 0;
  if (!job.pool().heap().contains(block)) {
    return fail(kOutsideHeap, format("addr %p is outside the symmetric heap", block));
  }
  if (job.heap().is_in_use(block)) {
    return fail(kInsideBlock, format("addr %p is not the start of its block", block));
  }
  return fail(kAlreadyFree, format("the block at addr %p is already free", block));
}

int HeapCall::refuse_length(int words) const {
  return fail(kBadLength, format("length %d is not greater than 0", words));
}

int HeapCall::refuse_size(int words) const {
  return fail(kNoMemory, format("the symmetric heap has no room for length %d", words));
}

int HeapCall::fail(Error error, const std::string& cause) const {
  if (aborts_) {
    fatal(routine_, "%s.\nCorrect the call, or pass an abort of 0 to get the code %d.",
          cause.c_str(), error);
  }
  return error;
}

}  // namespace farside::shmem
