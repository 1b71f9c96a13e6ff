// Times one row: a warm-up that finds the iteration count, the samples, and the check.
#pragma once

#include "row.h"

typedef struct {
  double median, least, most;  ///< Nanoseconds for one operation, on the slowest PE.
  bool correct;
} Result;

/// Collective, and every PE gets the same result. A sample lasts about `sample_ns`.
Result measure(const Row* row, Arena* arena, long sample_ns);
