/* A program that has a my_pe and a num_pes of its own, or calls the library's. */
#include <shmem.h>
#include <stdio.h>

#if defined(OWN_VARIABLES)
int my_pe, num_pes, globalexit;
#elif !defined(LIBRARY_FUNCTIONS)
long my_pe(long offset) { return _my_pe() + offset; }
long num_pes(long offset) { return _num_pes() + offset; }
#endif

int main(void) {
  start_pes(0);
#if defined(OWN_VARIABLES)
  my_pe = _my_pe() + 10;
  num_pes = _num_pes() + 10;
  globalexit = 1;
  shmem_barrier_all();
  printf("%d of %d\n", shmem_int_g(&my_pe, _my_pe() ^ globalexit), num_pes);
#elif !defined(LIBRARY_FUNCTIONS)
  printf("%ld of %ld\n", my_pe(10), num_pes(10));
#else
  printf("%d of %d\n", my_pe(), num_pes());
  shmem_barrier_all();
  if (my_pe() == 1) globalexit(6);
#endif
  return 0;
}
