// What each benchmark gives the code that they share: besides its rows, a few calls into its
// library.
#pragma once

#include "row.h"

extern const char program_name[];

void library_start(void);
void library_end(void);
const char* library_name(void);
int library_my_pe(void);
int library_pes(void);

// The rest are collective.

/// Prepares all that the rows need. Returns NULL, once PE 0 has said why, if they cannot run.
Arena* open_arena(void);
void close_arena(Arena* arena);

/// Takes the faults that the first touch of the next PE's `dest` may cost.
void touch_next_pe(const Trial* trial);

void library_barrier(void);
long max_over_pes(long value);
