// oshbench-mpi's lists of rows, and the window that several of them share.
#pragma once

#include <mpi.h>

#include "../common/checks.h"

extern const Row point_to_point_rows[];
extern const Row one_sided_rows[];
extern const Row collective_rows[];
extern const Row file_rows[];

/// As long as the arena's `dest`. Every rank holds a shared lock on all of it.
extern MPI_Win window;
extern long* window_memory;

void clear_window(Trial* trial);
