// Reductions over all PEs: on the world team from OpenSHMEM 1.5, and on an active set before it.
#pragma once

/// Call once on every PE, with a barrier before the first reduction.
void prepare_reductions(void);

/// `count` is at most BLOCK_WORDS.
void sum_to_all(long* dest, const long* source, int count);
