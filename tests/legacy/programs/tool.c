// A profiling tool that names PE 0's calls on standard error. Most of its routines are ones that a
// library might be tempted to call for itself.
#include <pshmem.h>
#include <stdio.h>

void pshmem_barrier_all_(void);

static void report(const char* routine) {
  if (pshmem_my_pe() == 0) fprintf(stderr, "%s\n", routine);
}

#define WRAP(routine, parameters, arguments) \
  void routine parameters {                  \
    p##routine arguments;                    \
    report(#routine);                        \
  }

WRAP(start_pes, (int npes), (npes))
WRAP(shmem_init, (void), ())
WRAP(shmem_finalize, (void), ())
WRAP(shmem_barrier_all, (void), ())
WRAP(shmem_barrier_all_, (void), ())
WRAP(shmem_quiet, (void), ())
WRAP(shmem_free, (void* block), (block))
WRAP(shmem_long_p, (long* dest, long value, int pe), (dest, value, pe))
WRAP(shmem_long_atomic_add, (long* dest, long value, int pe), (dest, value, pe))
