// The only part of its process that calls OpenSHMEM.
#include <shmem.h>

__attribute__((visibility("default"))) void add_to_next(long* word, long value) {
  shmem_init();
  shmem_long_atomic_add(word, value, (shmem_my_pe() + 1) % shmem_n_pes());
  shmem_finalize();
}
