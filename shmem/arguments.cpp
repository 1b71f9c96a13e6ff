#include "shmem/arguments.hpp"

#include <link.h>
#include <pthread.h>

#include <string>

#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace farside::shmem {
namespace {

bool is_on_stack(const void* address) {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return false;
  void* base = nullptr;
  std::size_t bytes = 0;
  ::pthread_attr_getstack(&attributes, &base, &bytes);
  ::pthread_attr_destroy(&attributes);
  return Span{static_cast<std::byte*>(base), bytes}.contains(address);
}

/// Empty unless `address` lies in a shared library.
std::string library_holding(const void* address) {
  struct Search {
    std::uintptr_t address;
    std::string name;
  } search{reinterpret_cast<std::uintptr_t>(address), {}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        auto& [wanted, name] = *static_cast<Search*>(data);
        for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (header.p_type == PT_LOAD &&
              wanted - (object->dlpi_addr + header.p_vaddr) < header.p_memsz) {
            name = object->dlpi_name;
          }
        }
        return 0;
      },
      &search);
  return search.name;
}

std::string whereabouts(const void* address) {
  if (!address) return "it is null; perhaps an allocation failed";
  if (is_on_stack(address)) return "it is on the stack";
  if (const std::string name = library_holding(address); !name.empty()) {
    return "it belongs to the shared library " + name;
  }
  return "it may come from malloc, new or shmem_ptr";
}

[[noreturn, gnu::cold]] void report_not_symmetric(Routine routine, const char* argument,
                                                  const void* address, std::size_t bytes,
                                                  const Mpool& pool) {
  if (const auto start = pool.locate(address, 1)) {
    fatal(routine,
          "%s %p is symmetric, but its %zu bytes run past the end of the %s.\n"
          "Check the number of elements and the strides.",
          argument, address, bytes,
          start->segment == Segment::heap ? "symmetric heap" : "global variables");
  }
  fatal(routine,
        "%s %#zx is not symmetric (%s).\nUse a global variable or memory from shmem_malloc.",
        argument, Span{}.offset_of(address), whereabouts(address).c_str());
}

}  // namespace

SymmetricAddress require_symmetric(Routine routine, const char* argument, const void* address,
                                   std::size_t bytes, Access access) noexcept {
  const Mpool& pool = library(routine).job().pool();
  const auto found = pool.locate(address, bytes);
  if (!found) report_not_symmetric(routine, argument, address, bytes, pool);
  if (access == Access::write && found->segment == Segment::constants) {
    fatal(routine, "%s %p is read-only data.\nDeclare the variable without const.", argument,
          address);
  }
  return *found;
}

void require_rank(Routine routine, const char* argument, int rank, int size) noexcept {
  if (rank >= 0 && rank < size) return;
  fatal(routine, "%s %d is out of range: the %s has %d PE%s.\nUse a number from 0 to %d.", argument,
        rank, size == library(routine).job().size() ? "job" : "team or active set", size,
        size == 1 ? "" : "s", size - 1);
}

Target resolve(Routine routine, shmem_ctx_t ctx, const char* argument, const void* address,
               std::size_t bytes, int pe, Access access) noexcept {
  Library& state = library(routine);
  Context& context = state.context(routine, ctx);
  require_rank(routine, "pe", pe, context.pes.size());
  return {state.job(), context, context.pes[pe],
          require_symmetric(routine, argument, address, bytes, access)};
}

}  // namespace farside::shmem
