// The window of the one-sided row.
#pragma once

#include <mpi.h>

/// One long on each rank, which starts as zero. Every rank holds a shared lock on all of them.
extern MPI_Win counter_window;
