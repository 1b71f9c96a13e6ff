#include "mpi_compat/data.hpp"

#include <array>

#include "transport/copy.hpp"

namespace farside::mpi {
namespace {

Strided shape_of(const Run& run, Count dest_stride, Count source_stride) {
  return {static_cast<std::size_t>(run.block_bytes), static_cast<std::size_t>(run.blocks),
          dest_stride, source_stride};
}

}  // namespace

std::byte* gather_run(const Run& run, std::byte* packed) {
  copy_strided(packed, at_offset(nullptr, run.offset), shape_of(run, run.block_bytes, run.stride));
  return packed + run.block_bytes * run.blocks;
}

const std::byte* scatter_run(const Run& run, const std::byte* packed) {
  copy_strided(at_offset(nullptr, run.offset), packed, shape_of(run, run.stride, run.block_bytes));
  return packed + run.block_bytes * run.blocks;
}

void Data::pack_scattered(Count skip, Count bytes, std::byte* dest) const {
  for_each_run(skip, bytes, [&](const Run& run) { dest = gather_run(run, dest); });
}

void Data::unpack_scattered(Count skip, Count bytes, const std::byte* source) const {
  for_each_run(skip, bytes, [&](const Run& run) { source = scatter_run(run, source); });
}

void Data::copy_to(const Data& dest) const {
  const Count bytes = std::min(bytes_, dest.bytes_);
  if (is_contiguous()) return dest.unpack(0, bytes, base_);
  if (dest.is_contiguous()) return pack(0, bytes, dest.base_);
  std::array<std::byte, 8192> stage;
  for (Count done = 0; done < bytes; done += std::ssize(stage)) {
    const Count part = std::min(bytes - done, std::ssize(stage));
    pack(done, part, stage.data());
    dest.unpack(done, part, stage.data());
  }
}

void refuse_buffer(const void* buffer) {
  fail(MPI_ERR_BUFFER, buffer ? "a buffer is MPI_IN_PLACE where that has no meaning."
                              : "a buffer is null, and its count is not 0.\nCheck its allocation.");
}

}  // namespace farside::mpi
