// Turns the arguments of a call that has succeeded into its bytes and its PE, by asking the twins.
#pragma once

#include <mpi.h>
#include <pshmemx.h>

#include <type_traits>

#include "mpi_compat/comm/peer_counts.hpp"
#include "tools/profiler/recorder.hpp"

namespace farside::profiler {

int world_pe(shmem_ctx_t ctx, int pe) noexcept;

/// What an uneven all-to-all has brought.
Traffic total_of(int members, const std::size_t* sizes) noexcept;

void note_mpi_start(MPI_Session session) noexcept;

int rank_in(MPI_Comm comm) noexcept;

Traffic message(MPI_Count count, MPI_Datatype type, int rank, MPI_Comm comm) noexcept;
Traffic access(MPI_Count count, MPI_Datatype type, int rank, MPI_Win window) noexcept;

/// A PE's part in a collective.
Traffic share(MPI_Count count, MPI_Datatype type) noexcept;

template <class Count, class Types>
Traffic shares(int peers, const Count* counts, Types types) noexcept {
  Traffic total;
  for (int i = 0; i < peers; ++i) {
    if constexpr (std::is_same_v<Types, MPI_Datatype>) {
      total.bytes += share(counts[i], types).bytes;
    } else {
      total.bytes += share(counts[i], types[i]).bytes;
    }
  }
  return total;
}

/// What each start of a persistent request moves.
void remember(MPI_Request request, Traffic traffic) noexcept;
Traffic recall(MPI_Request request) noexcept;

}  // namespace farside::profiler
