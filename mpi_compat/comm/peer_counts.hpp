// How long the arrays of an all-to-all are, for the code that stands above the C API.
//
// The counts are 0 for a wrong handle, which the call itself then refuses.
#pragma once

#include <mpi.h>

namespace farside::mpi {

inline int count_peers(MPI_Comm comm) {
  int is_inter = 0;
  int size = 0;
  if (PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS) return 0;
  (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
  return size;
}

struct NeighbourCounts {
  int sources = 0;
  int destinations = 0;
};

inline NeighbourCounts count_neighbours(MPI_Comm comm) {
  int kind = MPI_UNDEFINED;
  int count = 0;
  NeighbourCounts found;
  PMPI_Topo_test(comm, &kind);
  if (kind == MPI_DIST_GRAPH) {
    PMPI_Dist_graph_neighbors_count(comm, &found.sources, &found.destinations, &count);
  } else if (kind == MPI_CART) {
    PMPI_Cartdim_get(comm, &count);
    found = {2 * count, 2 * count};
  } else if (int rank = 0; kind == MPI_GRAPH) {
    PMPI_Comm_rank(comm, &rank);
    PMPI_Graph_neighbors_count(comm, rank, &count);
    found = {count, count};
  }
  return found;
}

}  // namespace farside::mpi
