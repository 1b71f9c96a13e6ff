// A buffer as the race detector takes it.
#pragma once

#include "mpi_compat/datatype/data.hpp"
#include "runtime/races/range.hpp"

namespace farside::mpi {

/// `races::Ranges` of the first `bytes` of `data`, which must outlive it, moved up by `shift`.
inline auto ranges_of(const Data& data, Count bytes, Count shift = 0) {
  return [&data, bytes, shift](races::RangeVisitor visit) {
    data.for_each_run(0, bytes, [&](const Run& run) {
      for (Count block = 0; block < run.blocks; ++block) {
        visit({static_cast<std::uintptr_t>(shift + run.offset + block * run.stride),
               static_cast<std::size_t>(run.block_bytes)});
      }
    });
  };
}

inline auto ranges_of(const Data& data) { return ranges_of(data, data.bytes()); }

}  // namespace farside::mpi
