/* A portable program, in C or C++, which makes up for the names that its library lacks. The part
 * with OWN_LIBRARY may be a shared library. */
#define shmemx_thread_quiet() shmem_quiet()

#include <pshmemx.h>
#include <stdio.h>

#ifdef OWN_LIBRARY

int shmem_thread_register = 20;
long shmemx_long_put_nb(long offset) { return offset + 1; }

#else

extern int shmem_thread_register;
long shmemx_long_put_nb(long offset);

int shmem_local_npes;
static long shmem_put_nb(long offset) { return offset + 2; }
static const char* shmemx_int64_fadd(void) { return "own"; }

int main(void) {
  shmem_init();
  shmem_local_npes = 10 + shmem_my_pe();
  shmemx_thread_quiet();
  shmem_barrier_all();
  printf("%d %d %ld %s\n", shmem_int_g(&shmem_local_npes, 0), shmem_thread_register,
         shmem_put_nb(shmemx_long_put_nb(30)), shmemx_int64_fadd());
  return 0;
}

#endif
