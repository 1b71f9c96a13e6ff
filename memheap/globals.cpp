#include "memheap/globals.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/machine.hpp"
#include "memheap/write_freeze.hpp"

namespace farside {
namespace {

constexpr const char* kLabel = "farside-globals";

Globals* instance = nullptr;

/// Made before a fork, by the forking thread, so that it shows none of the parent's later writes.
thread_local std::byte* child_copy = nullptr;

/// pread or pwrite. The raw call keeps AddressSanitizer from objecting to its own red zones.
bool transfer(long call, int file, Span memory, std::size_t offset) {
  for (std::size_t done = 0; done < memory.bytes;) {
    const long count =
        ::syscall(call, file, memory.base + done, memory.bytes - done, offset + done);
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
  }
  return true;
}

[[gnu::no_sanitize_address]] bool is_zero(Span page) {
  const auto* words = reinterpret_cast<const volatile std::uint64_t*>(page.base);
  for (std::size_t i = 0; i < page.bytes / sizeof *words; ++i) {
    if (words[i] != 0) return false;
  }
  return true;
}

/// Finds the pages that the program has touched, without touching the others.
class PageTable {
 public:
  /// Calls `visit` for each page of `range` that may hold something.
  template <class Visit>
  void for_each_touched(Span range, Visit visit) {
    constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
    const std::size_t page = page_size();
    for (std::byte* next = range.base; next < range.end();) {
      const auto count =
          std::min(entries_.size(), static_cast<std::size_t>(range.end() - next) / page);
      const std::size_t first = reinterpret_cast<std::uintptr_t>(next) / page;
      const Span buffer{reinterpret_cast<std::byte*>(entries_.data()), count * sizeof entries_[0]};
      const bool known = transfer(SYS_pread64, file_.get(), buffer, first * sizeof entries_[0]);
      for (std::size_t i = 0; i < count; ++i, next += page) {
        if (!known || (entries_[i] & kPresentOrSwapped) != 0) visit(Span{next, page});
      }
    }
  }

 private:
  Descriptor file_{::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
  std::vector<std::uint64_t> entries_ = std::vector<std::uint64_t>(4096);
};

bool move_piece(const Executable::Piece& piece, PageTable& table, int file, std::size_t offset) {
  const auto [base, bytes] = piece.pages;
  bool copied = transfer(SYS_pwrite64, file, {base, piece.initialised_bytes}, offset);
  table.for_each_touched(
      {base + piece.initialised_bytes, bytes - piece.initialised_bytes}, [&](Span page) {
        if (is_zero(page)) return;
        copied &= transfer(SYS_pwrite64, file, page, offset + piece.pages.offset_of(page.base));
      });
  return copied && ::mmap(base, bytes, piece.protection, MAP_SHARED | MAP_FIXED, file,
                          static_cast<off_t>(offset)) != MAP_FAILED;
}

}  // namespace

Globals& Globals::of_process() {
  if (!instance) instance = new Globals;
  return *instance;
}

Globals::Globals() { ::pthread_atfork(copy_for_child, drop_copy, adopt_copy); }

int Globals::descriptor() {
  if (file_) return descriptor_;
  // A program that holds the archive may get libfarside.so too, through a tool or a plug-in. Moving
  // the variables again would cut them off from other PEs, and lose the pages not yet faulted in.
  const std::optional<int> found = SharedFile::find(kLabel);
  return descriptor_ = found ? *found : file_.emplace(kLabel, 0).descriptor();
}

bool Globals::have_moved() { return is_mover_ || SharedFile::size_of(descriptor()) > 0; }

void Globals::move_to_file() {
  if (have_moved()) return;
  if (file_ && !file_->is_open()) {
    fatal("start-up",
          "the program closed descriptor %d, which is for its global variables.\n"
          "Close only descriptors that the program has opened.",
          descriptor_);
  }
  const std::size_t first = executable_.relocated.bytes;
  if (!SharedFile::resize(descriptor_, first + variables().bytes)) {
    fatal_errno("start-up", "make shared memory");
  }
  is_mover_ = true;
  {
    PageTable table;
    const WriteFreeze freeze(executable_);
    for (const Executable::Piece& piece : executable_.pieces) {
      const std::size_t offset = first + variables().offset_of(piece.pages.base);
      if (move_piece(piece, table, descriptor_, offset)) continue;
      const int error = errno;
      ::mprotect(variables().base, variables().bytes, PROT_READ | PROT_WRITE);
      errno = error;
      fatal_errno("start-up", "move the global variables into shared memory");
    }
  }
  prefer_local_pages(variables());
}

void Globals::copy_relocated_to_file() {
  if (!transfer(SYS_pwrite64, descriptor(), executable_.relocated, 0)) {
    fatal_errno("start-up", "copy the constants into shared memory");
  }
}

void Globals::copy_for_child() {
  if (!instance->is_mover_) return;
  if (instance->executable_.variables_include_libc) {
    fatal("fork",
          "a child would corrupt this program, which was linked statically without static.ld.\n"
          "Link it with oshcc -static, or add the flags that oshcc -static --showme:link prints.");
  }
  const Span variables = instance->variables();
  void* copy = ::mmap(nullptr, variables.bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (copy == MAP_FAILED) fatal_errno("fork", "copy the global variables for the child");
  child_copy = static_cast<std::byte*>(copy);

  if (instance->file_ && !instance->file_->is_open()) {
    fatal("fork",
          "the program closed descriptor %d, which holds its global variables.\n"
          "Close descriptors in the child, after the fork.",
          instance->descriptor_);
  }
  // Holes are pages that nobody has touched, and they stay so.
  const int file = instance->descriptor_;
  const auto first = static_cast<off_t>(instance->executable_.relocated.bytes);
  for (off_t start = 0, end = first; (start = ::lseek(file, end, SEEK_DATA)) >= 0;) {
    end = ::lseek(file, start, SEEK_HOLE);
    const Span run{child_copy + (start - first), static_cast<std::size_t>(end - start)};
    if (!transfer(SYS_pread64, file, run, static_cast<std::size_t>(start))) {
      fatal_errno("fork", "copy the global variables for the child");
    }
  }
}

void Globals::drop_copy() {
  if (child_copy) ::munmap(std::exchange(child_copy, nullptr), instance->variables().bytes);
}

void Globals::adopt_copy() {
  if (!child_copy) return;
  const Span variables = instance->variables();
  for (const auto& [pages, initialised_bytes, protection] : instance->executable_.pieces) {
    std::byte* copy = child_copy + variables.offset_of(pages.base);
    // Not through libc: UCX 1.13 patches its mremap, and loses the last argument.
    if (::syscall(SYS_mremap, copy, pages.bytes, pages.bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                  pages.base) == -1) {
      ::_exit(EXIT_FAILURE);  // Going on would write to the parent's variables.
    }
    ::mprotect(pages.base, pages.bytes, protection);
  }
  drop_copy();
  instance->file_.reset();
  instance->is_mover_ = false;
}

}  // namespace farside
