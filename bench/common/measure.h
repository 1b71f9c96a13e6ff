// Times one case: a warm-up that finds the iteration count, the samples, and the check.
#pragma once

#include "case.h"

typedef struct {
  long sample_ns;  ///< About how long a sample lasts.
  long start_ns;   ///< How long this PE's library took to start.
  int threads;     ///< How many may call the library at once, or zero.
} Conditions;

long now_ns(void);

/// How many words the case needs in each of `source` and `dest`.
long span_of(const Case* c);

/// Collective, and every PE gets the same result.
Result measure(const Case* c, const Arena* arena, const Conditions* conditions);
