// The C++ overloads that stand for the C11 generics.
#include "tests/shmem/routines.h"

#define SPELLING "C++ overload"
#define PLAIN(name, operation) shmem_##operation
#define CTX(name, operation) shmem_##operation
#define EXTENSION(name, operation) shmemx_##operation
#include "tests/shmem/routines.inc"

COMMON_ROUTINES(FUNCTION)

const Routines overloaded_routines[] = {COMMON_ROUTINES(ROW) LAST_ROW};
