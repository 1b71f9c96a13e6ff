// oshbench-mpi: times MPI operations. It uses only the standard API, from version 3.0.

#include "../common/library.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rows.h"

const char program_name[] = "oshbench-mpi";
const char launch_example[] = "mpiexec -n 2";
const Row* const row_lists[] = {point_to_point_rows, one_sided_rows, collective_rows, file_rows,
                                NULL};

MPI_Win window;
long* window_memory;

bool library_start(bool wants_threads) {
  (void)wants_threads;  // No row has any.
  MPI_Init(NULL, NULL);
  return false;
}

void library_end(void) { MPI_Finalize(); }
void library_barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

const char* library_name(void) {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(version, &length);
  version[strcspn(version, ",\n")] = '\0';
  return version;
}

int library_my_pe(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int library_pes(void) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

// The arena is from plain malloc, as most programs' buffers are, and so starts on no cache line.
long* open_memory(long words) {
  long* memory = malloc(ARENA_BYTES(words));
  if (max_over_pes(!memory)) {
    if (library_my_pe() == 0) fputs("oshbench-mpi: out of memory. Use smaller sizes.\n", stderr);
    free(memory);
    return NULL;
  }
  MPI_Win_allocate(words * (MPI_Aint)sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window_memory, &window);
  MPI_Win_lock_all(0, window);
  return memory;
}

void close_memory(long* memory) {
  free(memory);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

// No rank touches another's arena.
void touch_next_pe(const Trial* trial) { (void)trial; }

long max_over_pes(long value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  return value;
}
