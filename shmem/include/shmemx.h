/* Farside's extensions to OpenSHMEM. */
#ifndef FARSIDE_SHMEMX_H
#define FARSIDE_SHMEMX_H

#include "shmem.h"

/* These need mpi.h first, and both libraries initialized. They return an MPI error code. */
#ifdef FARSIDE_MPI_H
#ifdef __cplusplus
extern "C" {
#endif

/* Collective over the team. The new communicator has its PEs in the same order.
 * SHMEM_TEAM_INVALID gives MPI_COMM_NULL. */
int shmemx_team_to_comm(shmem_team_t team, MPI_Comm* comm);

/* Collective over the intra-communicator. MPI_COMM_NULL gives SHMEM_TEAM_INVALID. */
int shmemx_comm_to_team(MPI_Comm comm, shmem_team_t* team);

#ifdef __cplusplus
}
#endif
#endif

#endif
