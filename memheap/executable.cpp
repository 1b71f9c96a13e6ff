#include "memheap/executable.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "memheap/registrar.hpp"

/// Defined by static.ld, which gathers libc's variables on the pages before it.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] std::byte farside_libc_data_end[];

namespace farside {
namespace {

using Header = ElfW(Phdr);

std::byte* pointer(std::uintptr_t address) { return reinterpret_cast<std::byte*>(address); }

/// The notes hold the linker's build id.
[[gnu::no_sanitize_address]] std::uint64_t hash_notes(std::uint64_t seed, Span notes) {
  for (std::size_t i = 0; i < notes.bytes; ++i) {
    seed = hash_of(seed, static_cast<std::uint64_t>(notes.base[i]));
  }
  return seed;
}

}  // namespace

Executable Executable::inspect() {
  dl_phdr_info program{};
  // The first object is the executable.
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* out) {
        *static_cast<dl_phdr_info*>(out) = *object;
        return 1;
      },
      &program);
  const std::span<const Header> headers(program.dlpi_phdr, program.dlpi_phnum);
  const auto span_of = [&](const Header& header) {
    return Span{pointer(program.dlpi_addr + header.p_vaddr), header.p_memsz};
  };

  Executable executable;
  executable.load_address = pointer(program.dlpi_addr);
  executable.variables_include_libc = farside_libc_data_end == nullptr;
  auto first_variable = reinterpret_cast<std::uintptr_t>(farside_libc_data_end);
  for (const Header& header : headers) {
    if (header.p_type == PT_INTERP) executable.variables_include_libc = false;
    if (header.p_type == PT_NOTE) {
      executable.fingerprint = hash_notes(executable.fingerprint, span_of(header));
    }
    if (header.p_type == PT_GNU_RELRO) {
      executable.relocated = pages_of(span_of(header));
      first_variable =
          std::max(first_variable, program.dlpi_addr + header.p_vaddr + header.p_memsz);
    }
  }

  const std::size_t page = page_size();
  std::vector<Piece>& pieces = executable.pieces;
  for (const Header& header : headers) {
    if (header.p_type != PT_LOAD) continue;
    executable.fingerprint = hash_of(executable.fingerprint, header.p_vaddr, header.p_memsz);
    const bool writable = (header.p_flags & PF_W) != 0;
    if (!writable) executable.constants.push_back(span_of(header));

    const std::uintptr_t start = program.dlpi_addr + header.p_vaddr;
    if (start + header.p_memsz <= first_variable || (!writable && pieces.empty())) continue;
    const std::uintptr_t first = round_down(std::max(start, first_variable), page);
    const std::uintptr_t initialised_end = std::max(first, round_up(start + header.p_filesz, page));
    pieces.push_back(
        {{pointer(first), round_up(start + header.p_memsz, page) - first},
         initialised_end - first,
         PROT_READ | (writable ? PROT_WRITE : 0) | ((header.p_flags & PF_X) != 0 ? PROT_EXEC : 0)});
  }
  while (!pieces.empty() && (pieces.back().protection & PROT_WRITE) == 0) pieces.pop_back();

  if (!pieces.empty()) {
    executable.variables.base = pieces.front().pages.base;
    executable.variables.bytes = executable.variables.offset_of(pieces.back().pages.end());
  }
  return executable;
}

bool Executable::is_constant(const void* address, std::size_t bytes) const {
  return std::any_of(constants.begin(), constants.end(),
                     [&](const Span& span) { return span.contains(address, bytes); });
}

}  // namespace farside
