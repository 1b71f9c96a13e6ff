// When MPI takes hold of the job, and lets go. MPI_Init and all sessions share one hold.
#pragma once

#include "mpi_compat/comm/comm.hpp"

namespace farside::mpi {

enum class Holder : bool { world, session };

/// The first holder starts the job, which is collective over all its processes.
Job& hold_job(Holder holder, bool is_shared_by_threads);

/// With check=full, looks for the requests and messages that the program leaves behind.
void prepare_to_let_go(Holder holder);

/// A barrier, after which all ranks know whether any has had a session.
void meet_for_finalize(const CommPointer& world);

/// Processes end their sessions each at its own time, and may start others. So once there has been
/// a session, the job lasts until the process exits.
void let_go_of_job();

/// Also while there is no job.
Tallies present_tallies();

}  // namespace farside::mpi
