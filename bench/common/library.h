// What each benchmark gives the code that they share: its rows, and a few calls into its library.
#pragma once

#include "row.h"

extern const char program_name[];
extern const char launch_example[];  ///< What goes before the program's name on a command line.

/// Ends with NULL, and each list ends with a row that has no name.
extern const Row* const row_lists[];

/// Returns whether threads may call the library at once.
bool library_start(bool wants_threads);
void library_end(void);
const char* library_name(void);
int library_my_pe(void);
int library_pes(void);

// The rest are collective.

/// Prepares all that the rows need, and returns ARENA_BYTES(words) of page-aligned memory.
/// Returns NULL, once PE 0 has said why, if there is not enough.
long* open_memory(long words);
void close_memory(long* memory);

/// Takes the faults that the first touch of the next PE's `dest` may cost.
void touch_next_pe(const Trial* trial);

void library_barrier(void);
long max_over_pes(long value);
