#include "memheap/imports.hpp"

#include <link.h>

#include <algorithm>
#include <cstdint>

#include "memheap/globals.hpp"

namespace farside {
namespace {

using Prefixes = std::span<const std::string_view>;

/// What the dynamic section's entry with `tag` points to, or null.
template <class Entry>
const Entry* table_of(const dl_phdr_info& object, ElfW(Sxword) tag) {
  for (const ElfW(Phdr) & header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + header.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag != tag) continue;
      // The loader adds the base only where the section is writable.
      const ElfW(Addr) address = entry->d_un.d_ptr;
      return reinterpret_cast<const Entry*>(address < object.dlpi_addr ? object.dlpi_addr + address
                                                                       : address);
    }
  }
  return nullptr;
}

bool imports(const dl_phdr_info& object, Prefixes prefixes) {
  const auto* symbols = table_of<ElfW(Sym)>(object, DT_SYMTAB);
  const auto* names = table_of<char>(object, DT_STRTAB);
  // The second word of GNU's table counts the symbols that it leaves out, which are the undefined
  // ones and come first. That of the older table counts all.
  const auto* hashes = table_of<std::uint32_t>(object, DT_GNU_HASH);
  if (!hashes) hashes = table_of<std::uint32_t>(object, DT_HASH);
  if (!symbols || !names || !hashes) return false;
  return std::ranges::any_of(std::span(symbols, hashes[1]), [&](const ElfW(Sym) & symbol) {
    if (symbol.st_shndx != SHN_UNDEF) return false;
    const std::string_view name(names + symbol.st_name);
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  });
}

}  // namespace

bool is_imported(Prefixes prefixes) {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    return int{imports(*object, *static_cast<Prefixes*>(wanted))};
  };
  return ::dl_iterate_phdr(visit, &prefixes) != 0;
}

bool is_part_of_executable() {
  static char own_variable;
  return Globals::of_process().variables().contains(&own_variable);
}

}  // namespace farside
