// Making, comparing and freeing communicators.
#pragma once

#include <optional>

#include "mpi_compat/comm/comm.hpp"
#include "mpi_compat/comm/groups.hpp"

namespace farside::mpi {

/// It has its parent's error handler.
CommPointer make_child(const Comm& parent, PeList members, std::uint64_t context,
                       const std::optional<PeList>& remote = std::nullopt);
inline MPI_Comm publish_or_null(CommPointer comm) {
  return comm ? publish(std::move(comm)) : MPI_COMM_NULL;
}

int compare(const Comm& a, const Comm& b);

/// It has the hints of `info` only, and never its parent's.
void duplicate(MPI_Comm handle, std::optional<MPI_Info> info, MPI_Comm& result);
MPI_Comm create(const CommPointer& parent, const PeList& members);
MPI_Comm create_among(Comm& parent, const PeList& members, Named<int> tag);
/// Null for MPI_UNDEFINED.
CommPointer split(const CommPointer& parent, int color, int key);
/// In resources.cpp.
MPI_Comm split_by_type(const CommPointer& parent, int type, int key, MPI_Info info);

MPI_Comm bridge(MPI_Comm local, Named<int> local_leader, MPI_Comm peer, Named<int> remote_leader,
                Named<int> tag);
MPI_Comm merge(MPI_Comm handle, bool is_high);

void free_comm(MPI_Comm& handle);
void disconnect(MPI_Comm& handle);

bool get_comm_attribute(MPI_Comm handle, int key, void* value);

}  // namespace farside::mpi
