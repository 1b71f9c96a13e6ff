// A put that loses its last word, for the test that oshbench notices missing data.

#include <pshmem.h>
#include <shmem.h>

void shmem_long_put(long* dest, const long* source, size_t nelems, int pe) {
  pshmem_long_put(dest, source, nelems - 1, pe);
}
