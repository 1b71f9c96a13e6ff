// The C11 generics. One that picks a wrong type passes a wrong pointer, which is an error here.
#include "tests/shmem/routines.h"

#define SPELLING "C11 generic"
#define PLAIN(name, operation) shmem_##operation
#define CTX(name, operation) shmem_##operation
#define EXTENSION(name, operation) shmemx_##operation
#include "tests/shmem/routines.inc"

COMMON_ROUTINES(FUNCTION)

const struct Routines generic_routines[] = {COMMON_ROUTINES(ROW) LAST_ROW};

long get_beside_complex_names(const long* source, int pe) {
  const int I = pe;  // NOLINT(readability-identifier-naming)
  const long complex = shmem_g(source, I);
  return complex;
}

void signal_generically(shmem_ctx_t ctx, uint64_t words[4], int pe) {
  shmem_signal_set(&words[0], 5, pe);
  shmem_signal_set(ctx, &words[1], 6, pe);
  shmem_signal_add(&words[2], 7, pe);
  shmem_signal_add(ctx, &words[3], 8, pe);
}

int sync_team_generically(shmem_team_t team) { return shmem_sync(team); }

void sync_set_generically(int start, int log_stride, int size, long* sync) {
  shmem_sync(start, log_stride, size, sync);
}
