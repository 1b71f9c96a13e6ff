// What the rows expect to find in `dest`, whichever library moved it.
#pragma once

#include "row.h"

/// Expects `count` words of `pe`'s source, from index `first`, at `found`.
void expect_source(Trial* trial, const long* found, long count, int pe, long first);

/// Expects `dest` to hold the sums of the first `pes` sources, from index `first`.
void expect_sums(Trial* trial, int pes, long first);

void check_word_counted(Trial* trial);
void check_streamed_word(Trial* trial);
void check_random_add(Trial* trial);
void check_lock(Trial* trial);
void check_put(Trial* trial);
void check_get(Trial* trial);

void check_broadcast(Trial* trial);
void check_sum(Trial* trial);
void check_scan(Trial* trial);
void check_gather(Trial* trial);
void check_alltoall(Trial* trial);
