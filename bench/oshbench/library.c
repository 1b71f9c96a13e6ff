// oshbench: times OpenSHMEM operations. It uses only the standard API, from version 1.4.

#include "../common/library.h"

#include <shmem.h>
#include <stdio.h>

#include "reduce.h"

const char program_name[] = "oshbench";

void library_start(void) { shmem_init(); }
void library_end(void) { shmem_finalize(); }
const char* library_name(void) { return SHMEM_VENDOR_STRING; }
int library_my_pe(void) { return shmem_my_pe(); }
int library_pes(void) { return shmem_n_pes(); }
void library_barrier(void) { shmem_barrier_all(); }

Arena* open_arena(void) {
  prepare_reductions();
  Arena* arena = shmem_align(_Alignof(Arena), sizeof(Arena));
  if (arena) {
    arena->lock = 0;
  } else if (shmem_my_pe() == 0) {
    fputs("oshbench: the heap is too small. Raise SHMEM_SYMMETRIC_SIZE.\n", stderr);
  }
  return arena;
}

void close_arena(Arena* arena) { shmem_free(arena); }

void touch_next_pe(const Trial* trial) {
  shmem_barrier_all();
  for (long i = 0; i < BLOCK_WORDS; i += PAGE_BYTES / sizeof(long)) {
    shmem_long_p(&trial->arena->dest[i], 0, trial->next);
  }
}
