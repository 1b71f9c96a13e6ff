// oshbench's lists of rows, and what several of them share.
#pragma once

#include <shmem.h>

#include "../common/checks.h"

#define HAS_OPENSHMEM(major, minor) \
  (SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= (major)*100 + (minor))

/// A row's `run`, if the function is one that only OpenSHMEM 1.5 can compile.
#if HAS_OPENSHMEM(1, 5)
#define RUN_FROM_1_5(function) .run = (function)
#else
#define RUN_FROM_1_5(function) .unavailable = "it needs OpenSHMEM 1.5"
#endif

/// The usual settings of a row in which one PE works, on either kind of memory.
#define FROM_PE_0 .only_pe_0_runs = true, .also_on_globals = true

/// Strided rows use every second word.
enum { STRIDE = 2 };

extern const Row word_rows[];
extern const Row transfer_rows[];
extern const Row burst_rows[];
extern const Row region_rows[];
extern const Row thread_rows[];
extern const Row collective_rows[];
extern const Row nonblocking_rows[];
extern const Row gups_rows[];
extern const Row halo_rows[];
extern const Row bucket_sort_rows[];
