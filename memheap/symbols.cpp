#include "memheap/symbols.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "memheap/executable.hpp"

namespace farside {
namespace {

/// It stays mapped, since the names are in it.
Span map_executable() {
  const Descriptor file(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  const auto bytes = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  void* image = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.get(), 0);
  return image == MAP_FAILED ? Span{} : Span{static_cast<std::byte*>(image), bytes};
}

/// Empty unless the file holds it whole: the loader needs none of these tables.
template <class Entry>
std::span<const Entry> table_in(Span image, std::size_t offset, std::size_t bytes) {
  if (offset >= image.bytes || bytes > image.bytes - offset) return {};
  return {reinterpret_cast<const Entry*>(image.base + offset), bytes / sizeof(Entry)};
}

/// By address. One that lies within another is left out.
std::vector<Variable> read_variables() {
  const Executable executable = Executable::inspect();
  const Span image = map_executable();
  const auto header = table_in<ElfW(Ehdr)>(image, 0, sizeof(ElfW(Ehdr)));
  // A program that is started through the loader has that as its file.
  if (header.empty() ||
      ::getauxval(AT_ENTRY) != Span{}.offset_of(executable.load_address) + header[0].e_entry) {
    return {};
  }
  const auto sections =
      table_in<ElfW(Shdr)>(image, header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));

  std::vector<Variable> all;
  for (const auto& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const auto& strings = sections[section.sh_link];
    const auto names = table_in<char>(image, strings.sh_offset, strings.sh_size);
    for (const auto& symbol : table_in<ElfW(Sym)>(image, section.sh_offset, section.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > 0 &&
          symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size()) {
        all.push_back(
            {{executable.load_address + symbol.st_value, symbol.st_size}, &names[symbol.st_name]});
      }
    }
  }
  std::ranges::sort(all, {}, [](const Variable& variable) {
    return std::pair(variable.memory.base, ~variable.memory.bytes);
  });
  const auto holds = [](const Variable& outer, const Variable& inner) {
    return outer.memory.contains(inner.memory.base, inner.memory.bytes);
  };
  std::vector<Variable> outermost;
  for (const Variable& variable : all) {
    if (outermost.empty() || !holds(outermost.back(), variable)) outermost.push_back(variable);
  }
  return outermost;
}

}  // namespace

std::string Variable::name() const {
  // GCC numbers a function's static variables after a dot, and Clang puts the function before one.
  std::string_view bare = symbol;
  while (bare.find('.') != std::string_view::npos) {
    const std::size_t dot = bare.rfind('.');
    const bool is_numbered =
        bare.find_first_not_of("0123456789", dot + 1) == std::string_view::npos;
    bare = is_numbered || bare.ends_with(".lto_priv") ? bare.substr(0, dot) : bare.substr(dot + 1);
  }
  constexpr std::string_view kModule = "_MOD_";
  if (const std::size_t at = bare.find(kModule);
      bare.starts_with("__") && at != std::string_view::npos) {
    bare.remove_prefix(at + kModule.size());
  }
  const std::string mangled(bare);
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      bare.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return demangled ? demangled.get() : mangled;
}

std::optional<Variable> variable_at(const void* address) {
  static const auto& variables = *new std::vector(read_variables());
  const auto after = std::ranges::upper_bound(variables, address, {}, [](const Variable& variable) {
    return static_cast<const void*>(variable.memory.base);
  });
  if (after == variables.begin() || !after[-1].memory.contains(address)) return std::nullopt;
  return after[-1];
}

}  // namespace farside
