// The ends of a message, from a call's arguments.
#pragma once

#include "mpi_compat/comm/comm.hpp"

namespace farside::mpi {

/// One end of a message.
struct Address {
  const CommPointer& comm;
  int pe;  ///< Of a destination. Negative for MPI_PROC_NULL.
  Envelope envelope;
};

inline int checked_tag(Named<int> tag) { return static_cast<int>(non_negative(tag, MPI_ERR_TAG)); }

[[gnu::always_inline]] inline Address to(MPI_Comm handle, Named<int> dest, Named<int> tag) {
  const CommPointer& comm = comm_of(handle);
  const int pe =
      dest.value == MPI_PROC_NULL ? -1 : comm->peers()[rank_below(dest, comm->peers().size())];
  return {comm, pe, {comm->context, comm->rank, checked_tag(tag)}};
}

[[gnu::always_inline]] inline Address from(MPI_Comm handle, Named<int> source, Named<int> tag) {
  const CommPointer& comm = comm_of(handle);
  if (source.value != MPI_ANY_SOURCE && source.value != MPI_PROC_NULL)
    rank_below(source, comm->peers().size());
  return {comm,
          0,
          {comm->context, source.value, tag.value == MPI_ANY_TAG ? tag.value : checked_tag(tag)}};
}

}  // namespace farside::mpi
