// Collectives over all PEs: on the world team from OpenSHMEM 1.5, and on an active set before it.
#pragma once

#include <stdbool.h>

/// Call once on every PE, with a barrier before the first collective. No count may exceed `words`.
/// Returns whether the heap had room.
bool prepare_world(long words);

/// From PE 0, which does not wait for the others: put a barrier between two of these.
void world_broadcast(long* dest, const long* source, long count);

void world_sum(long* dest, const long* source, long count);
void world_collect(long* dest, const long* source, long count);
void world_fcollect(long* dest, const long* source, long count);
void world_alltoall(long* dest, const long* source, long count);

/// To every STRIDE'th word of `dest`.
void world_alltoalls(long* dest, const long* source, long count);
