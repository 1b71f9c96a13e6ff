#include "memheap/mapping.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "base/diagnostics.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kPlaceholder = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

std::byte* map_or_fail(void* address, std::size_t bytes, int protection, int flags, int file) {
  void* mapped = ::mmap(address, bytes, protection, flags, file, 0);
  if (mapped == MAP_FAILED) {
    fatal_errno("start-up", format("map %s of shared memory (SHMEM_SYMMETRIC_SIZE bounds it)",
                                   describe_size(bytes).c_str())
                                .c_str());
  }
  return static_cast<std::byte*>(mapped);
}

std::byte* aligned(std::byte* address, const Mapping::Shape& shape) {
  const std::size_t chosen = reinterpret_cast<std::uintptr_t>(address) + shape.aligned_offset;
  return address + (round_up(chosen, shape.alignment) - chosen);
}

/// Under `ulimit -v` a reservation would count against the program. But the same limit keeps the
/// kernel's own choices close together, so a place far below them stays free without one.
std::byte* distant_place(std::size_t limit, const Mapping::Shape& shape, unsigned lane) {
  constexpr std::size_t kSlack = std::size_t{1} << 32;
  std::byte* frontier = map_or_fail(nullptr, page_size(), PROT_NONE, kPlaceholder, -1);
  ::munmap(frontier, page_size());
  const std::size_t lane_bytes = round_up(std::min(limit, shape.capacity), kSlack) + kSlack;
  return aligned(frontier - 2 * round_up(limit, kSlack) - (lane + 1) * lane_bytes, shape);
}

}  // namespace

Mapping::Mapping(int file, const Shape& shape, unsigned lane) {
  // A looser limit than this leaves room for plain reservations.
  constexpr rlim_t kAmple = rlim_t{1} << 43;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  if (shape.bytes < shape.capacity) ::getrlimit(RLIMIT_AS, &limit);

  std::byte* place = nullptr;
  int placement = 0;
  mapped_.bytes = shape.capacity;  // Pages past the file's end come alive as the file grows.
  if (limit.rlim_cur < kAmple) {
    place = distant_place(limit.rlim_cur, shape, lane);
    placement = MAP_FIXED_NOREPLACE;
    mapped_.bytes = shape.bytes;
  } else if (shape.alignment > page_size()) {
    held_.bytes = shape.capacity + shape.alignment;
    held_.base = map_or_fail(nullptr, held_.bytes, PROT_NONE, kPlaceholder, -1);
    place = aligned(held_.base, shape);
    placement = MAP_FIXED;
  }
  mapped_.base = map_or_fail(place, mapped_.bytes, kReadWrite, MAP_SHARED | placement, file);
}

Mapping::~Mapping() {
  if (mapped_.base) ::munmap(whole().base, whole().bytes);
}

bool Mapping::grow_to(std::size_t bytes) {
  if (bytes <= mapped_.bytes) return true;
  // Only the last page is named, because the kernel may keep the rest as several mappings.
  const std::size_t page = page_size();
  if (::mremap(mapped_.end() - page, page, page + bytes - mapped_.bytes, 0) == MAP_FAILED) {
    return false;
  }
  mapped_.bytes = bytes;
  return true;
}

void Mapping::move_to_hold(std::size_t bytes) {
  if (bytes <= mapped_.bytes) return;
  // Not through libc, whose mremap UCX patches.
  const long moved = ::syscall(SYS_mremap, mapped_.base, mapped_.bytes, bytes, MREMAP_MAYMOVE);
  if (moved == -1) {
    fatal_errno("start-up",
                format("map %s of shared memory", describe_size(bytes).c_str()).c_str());
  }
  mapped_ = {reinterpret_cast<std::byte*>(moved), bytes};
}

void Mapping::make_private(int file) {
  // A failure leaves the mapping shared, which is what fork gave.
  static_cast<void>(::mmap(mapped_.base, mapped_.bytes, kReadWrite,
                           MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0));
}

MappingSet::~MappingSet() {
  for (const Span run : runs()) ::munmap(run.base, run.bytes);
  for (Mapping& mapping : mappings_) mapping.mapped_ = {};
}

std::byte* MappingSet::add(int file) {
  return mappings_.emplace_back(file, shape_, static_cast<unsigned>(mappings_.size()) + 1).base();
}

bool MappingSet::grow_to(std::size_t bytes) {
  return std::all_of(mappings_.begin(), mappings_.end(),
                     [&](Mapping& mapping) { return mapping.grow_to(bytes); });
}

void MappingSet::leave_out_of_core_files() {
  for (const Span run : runs()) ::madvise(run.base, run.bytes, MADV_DONTDUMP);
}

std::vector<Span> MappingSet::runs() const {
  std::vector<Span> runs;
  for (const Mapping& mapping : mappings_) {
    const Span next = mapping.whole();
    // The kernel hands out addresses downwards.
    if (!runs.empty() && next.end() == runs.back().base) {
      runs.back() = {next.base, next.bytes + runs.back().bytes};
    } else {
      runs.push_back(next);
    }
  }
  return runs;
}

}  // namespace farside
