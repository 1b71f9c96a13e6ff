// The conversions of shmemx.h, between OpenSHMEM's teams and communicators.
#include "mpi_compat/constructors/communicators.hpp"
#include "mpi_compat/env/error_reports.hpp"
#include "runtime/job/lifecycle.hpp"

struct farside_team;

namespace farside::mpi {
namespace {

const ProcessHooks& openshmem() {
  if (!process_hooks().make_team)
    fail(MPI_ERR_OTHER, "OpenSHMEM is not initialized.\nCall shmem_init first.");
  return process_hooks();
}

}  // namespace

extern "C" FARSIDE_MPI_API int shmemx_team_to_comm(farside_team* team, MPI_Comm* comm) try {
  const Comm& world = *comm_of(MPI_COMM_WORLD);
  out(Named{comm, "comm"}) = MPI_COMM_NULL;
  if (!team) return MPI_SUCCESS;
  auto [members, id] = openshmem().members_of_team("shmemx_team_to_comm", team);
  *comm = publish(make_child(world, std::move(members), hash_of(world.context, id)));
  return MPI_SUCCESS;
} catch (const std::exception& fault) {
  return report(fault, "shmemx_team_to_comm", MPI_COMM_SELF);
}

extern "C" FARSIDE_MPI_API int shmemx_comm_to_team(MPI_Comm comm, farside_team** team) try {
  out(Named{team, "team"}) = nullptr;
  if (comm == MPI_COMM_NULL) return MPI_SUCCESS;
  Comm& found = intracomm_of(comm);
  *team = static_cast<farside_team*>(
      openshmem().make_team("shmemx_comm_to_team", found.members, found.next_child_context()));
  return MPI_SUCCESS;
} catch (const std::exception& fault) {
  return report(fault, "shmemx_comm_to_team", comm);
}

}  // namespace farside::mpi
