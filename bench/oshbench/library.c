// oshbench: times OpenSHMEM operations. It uses only the standard API, from version 1.4.

#include "../common/library.h"

#include <stdio.h>

#include "rows.h"
#include "world.h"

const char program_name[] = "oshbench";
const char launch_example[] = "oshrun -n 2";
const Row* const row_lists[] = {
    word_rows,        transfer_rows, burst_rows, region_rows,      thread_rows, collective_rows,
    nonblocking_rows, gups_rows,     halo_rows,  bucket_sort_rows, NULL};

bool library_start(bool wants_threads) {
  int level = SHMEM_THREAD_SINGLE;
  if (wants_threads) {
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);
  } else {
    shmem_init();
  }
  return level == SHMEM_THREAD_MULTIPLE;
}

void library_end(void) { shmem_finalize(); }
const char* library_name(void) { return SHMEM_VENDOR_STRING; }
int library_my_pe(void) { return shmem_my_pe(); }
int library_pes(void) { return shmem_n_pes(); }
void library_barrier(void) { shmem_barrier_all(); }

long* open_memory(long words) {
  long* memory = prepare_world(words) ? shmem_align(PAGE_BYTES, ARENA_BYTES(words)) : NULL;
  if (!memory && shmem_my_pe() == 0) {
    fprintf(stderr,
            "oshbench: the heap is too small. Set SHMEM_SYMMETRIC_SIZE to %ldM or more.\n"
            "  Open MPI 4 calls it SHMEM_SYMMETRIC_HEAP_SIZE.\n",
            4 * words / BLOCK_WORDS);
  }
  return memory;
}

void close_memory(long* memory) { shmem_free(memory); }

void touch_next_pe(const Trial* trial) {
  shmem_barrier_all();
  for (long i = 0; i < trial->span; i += PAGE_BYTES / sizeof(long)) {
    shmem_long_p(&trial->arena->dest[i], 0, trial->next);
  }
}
