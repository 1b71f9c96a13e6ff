// Notes the blocks that a program allocates. The linker sends only the program's own allocations
// here. But any library may free one, so `free` and `realloc` are replaced for the whole process.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "memheap/extents.hpp"

#define HOOK extern "C" [[gnu::visibility("default")]]

using farside::forget_allocation;
using farside::note_allocation;

namespace {

// Whether freeing such a block passes through here. Another allocator, or valgrind, may come first.
constinit bool sees_free = false;
constinit bool sees_delete = false;

/// The definition that this library hides. Null while `dlsym` itself frees something.
template <class Function>
Function* next(std::atomic<Function*>& known, const char* name) {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local volatile bool is_looking = false;
  if (!known && !is_looking) {
    is_looking = true;
    known = reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
    is_looking = false;
  }
  return known;
}

/// Calls through `dlsym`, as other libraries' calls are bound.
bool is_seen(const char* allocator, const char* releaser) {
  auto* allocate = reinterpret_cast<void* (*)(std::size_t)>(::dlsym(RTLD_DEFAULT, allocator));
  auto* release = reinterpret_cast<void (*)(void*)>(::dlsym(RTLD_DEFAULT, releaser));
  void* block = allocate(1);
  note_allocation(block, 1);
  release(block);
  return forget_allocation(block) == 0;
}

const void* object_of(const void* function) {
  Dl_info found{};
  return ::dladdr(function, &found) != 0 ? found.dli_fbase : nullptr;
}

/// A sanitizer's allocator comes first, but tells of each release. Returns its library, if any.
const void* listen_to_sanitizer() {
  using Install = int(void (*)(const void*, std::size_t), void (*)(const void*));
  void* install = ::dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
  if (!install) return nullptr;
  reinterpret_cast<Install*>(install)([](const void* /*block*/, std::size_t /*bytes*/) {},
                                      [](const void* block) { forget_allocation(block); });
  return object_of(install);
}

/// The program's own `operator new` may not be ready to be called.
bool is_usual(const char* allocator, const void* sanitizer) {
  const void* first = ::dlsym(RTLD_DEFAULT, allocator);
  return first == ::dlsym(RTLD_NEXT, allocator) || (sanitizer && object_of(first) == sanitizer);
}

[[gnu::constructor]] void try_allocators() {
  const void* sanitizer = listen_to_sanitizer();
  sees_free = is_seen("malloc", "free");
  sees_delete =
      is_usual("_Znwm", sanitizer) && is_usual("_Znam", sanitizer) && is_seen("_Znwm", "_ZdlPv");
}

void* noted(void* block, std::size_t bytes, bool is_release_seen) {
  if (is_release_seen) note_allocation(block, bytes);
  return block;
}

}  // namespace

HOOK void free(void* ptr) noexcept {
  static constinit std::atomic<void (*)(void*)> known{};
  forget_allocation(ptr);
  if (auto* release = next(known, "free")) release(ptr);
}

HOOK void* realloc(void* ptr, std::size_t size) noexcept {
  static constinit std::atomic<void* (*)(void*, std::size_t)> known{};
  forget_allocation(ptr);
  auto* resize = next(known, "realloc");
  return resize ? resize(ptr, size) : nullptr;
}

HOOK void* __wrap_malloc(std::size_t bytes) { return noted(std::malloc(bytes), bytes, sees_free); }
HOOK void* __wrap_calloc(std::size_t count, std::size_t bytes) {
  return noted(std::calloc(count, bytes), count * bytes, sees_free);
}
HOOK void* __wrap_realloc(void* block, std::size_t bytes) {
  // Not the one above, if the program has an allocator that comes before this library.
  static auto* const resize =
      reinterpret_cast<void* (*)(void*, std::size_t)>(::dlsym(RTLD_DEFAULT, "realloc"));
  return noted(resize(block, bytes), bytes, sees_free);
}
HOOK void* __wrap__Znwm(std::size_t bytes) {
  return noted(::operator new(bytes), bytes, sees_delete);
}
HOOK void* __wrap__Znam(std::size_t bytes) {
  return noted(::operator new[](bytes), bytes, sees_delete);
}
