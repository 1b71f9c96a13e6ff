// The conversions between teams and communicators, as the module `shmem` calls them.
#include "mpi_compat/fortran/conventions.hpp"

struct farside_team;

namespace farside::mpi::fortran {
extern "C" {

FARSIDE_MPI_API int shmemx_team_to_comm(farside_team* team, MPI_Comm* comm);
FARSIDE_MPI_API int shmemx_comm_to_team(MPI_Comm comm, farside_team** team);

FARSIDE_MPI_API int farside_mpi_team_to_comm(farside_team* team, int* comm) {
  MPI_Comm made = MPI_COMM_NULL;
  const int code = shmemx_team_to_comm(team, &made);
  *comm = to_int(made);
  return code;
}

FARSIDE_MPI_API int farside_mpi_comm_to_team(int comm, farside_team** team) {
  return shmemx_comm_to_team(handle<MPI_Comm>(comm), team);
}
}
}  // namespace farside::mpi::fortran
