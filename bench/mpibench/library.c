// mpibench: times MPI operations. It uses only the standard API, from version 3.0.

#include "../common/library.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "window.h"

const char program_name[] = "mpibench";

MPI_Win counter_window;

void library_start(void) { MPI_Init(NULL, NULL); }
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

// The arena is ordinary private memory, as most programs' buffers are.
Arena* open_arena(void) {
  if (library_pes() < 2) {
    fputs("mpibench: its rows need two ranks. Start it with mpiexec -n 2.\n", stderr);
    return NULL;
  }
  long* counter = NULL;
  MPI_Win_allocate(LINE_PAIR_BYTES, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &counter,
                   &counter_window);
  MPI_Win_lock_all(0, counter_window);
  *counter = 0;
  MPI_Win_sync(counter_window);

  Arena* arena = aligned_alloc(_Alignof(Arena), sizeof(Arena));
  if (!arena) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  return arena;
}

void close_arena(Arena* arena) {
  free(arena);
  MPI_Win_unlock_all(counter_window);
  MPI_Win_free(&counter_window);
}

// No rank touches another's arena.
void touch_next_pe(const Trial* trial) { (void)trial; }

long max_over_pes(long value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  return value;
}
