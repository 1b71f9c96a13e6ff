#include "memheap/imports.hpp"

#include <link.h>

#include <algorithm>
#include <cstddef>

#include "memheap/globals.hpp"

namespace farside {
namespace {

using Prefixes = std::span<const std::string_view>;

/// That of the dynamic section's entry with `tag`, or 0.
ElfW(Addr) value_of(const dl_phdr_info& object, ElfW(Sxword) tag) {
  for (const ElfW(Phdr) & header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + header.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

template <class Entry>
const Entry* table_of(const dl_phdr_info& object, ElfW(Sxword) tag) {
  const ElfW(Addr) address = value_of(object, tag);
  // The loader adds the base only where the section is writable.
  return reinterpret_cast<const Entry*>(address < object.dlpi_addr ? object.dlpi_addr + address
                                                                   : address);
}

/// It goes by the relocations, since nothing that is loaded gives the number of symbols.
bool imports(const dl_phdr_info& object, Prefixes prefixes) {
  const auto* symbols = table_of<ElfW(Sym)>(object, DT_SYMTAB);
  const auto* names = table_of<char>(object, DT_STRTAB);
  const auto is_wanted = [&](const ElfW(Rela) & relocation) {
    const auto index = ELF64_R_SYM(relocation.r_info);
    if (index == STN_UNDEF || symbols[index].st_shndx != SHN_UNDEF) return false;
    const std::string_view name(names + symbols[index].st_name);
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  const auto search = [&](ElfW(Sxword) table, ElfW(Sxword) bytes) {
    const std::size_t count = value_of(object, bytes) / sizeof(ElfW(Rela));
    return std::ranges::any_of(std::span(table_of<ElfW(Rela)>(object, table), count), is_wanted);
  };
  return search(DT_JMPREL, DT_PLTRELSZ) || search(DT_RELA, DT_RELASZ);
}

}  // namespace

bool is_imported(Prefixes prefixes) {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    if (std::string_view(object->dlpi_name).find("/libfarside-fortran.so") !=
        std::string_view::npos)
      return 0;
    return int{imports(*object, *static_cast<Prefixes*>(wanted))};
  };
  return ::dl_iterate_phdr(visit, &prefixes) != 0;
}

bool is_part_of_executable() {
  static char own_variable;
  return Globals::of_process().variables().contains(&own_variable);
}

}  // namespace farside
