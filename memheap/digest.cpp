#include "memheap/digest.hpp"

#include <sys/mman.h>

#include <functional>
#include <string_view>

#include "base/hash.hpp"
#include "base/machine.hpp"

namespace farside {

std::uint64_t digest_of(const void* source, std::size_t bytes, std::uint64_t before) {
  return hash_of(before, std::hash<std::string_view>{}({static_cast<const char*>(source), bytes}));
}

bool MappedPages::hold(const void* source, std::size_t bytes) {
  if (known_.contains(source, bytes)) return true;
  const std::size_t first = round_down(Span{}.offset_of(source), page_size());
  const Span pages{reinterpret_cast<std::byte*>(first),
                   round_up(Span{}.offset_of(source) + bytes, page_size()) - first};
  if (::msync(pages.base, pages.bytes, MS_ASYNC) != 0) return false;
  known_ = pages;
  return true;
}

}  // namespace farside
