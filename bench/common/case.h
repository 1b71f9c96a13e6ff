// One line of the output, and what measuring it gave.
#pragma once

#include "row.h"

/// A row at one size, on one kind of memory.
typedef struct {
  const Row* row;
  long bytes;  ///< Zero if the row has no size.
  bool on_globals;
  char name[64];  ///< Such as "put_1m.heap".
} Case;

typedef struct {
  double median, least, most;  ///< Nanoseconds for one operation, on the slowest PE.
  bool wrong;
  const char* skipped;  ///< Why nothing was measured, or NULL.
} Result;

/// Empty if the row offers no choice.
static inline const char* memory_of(const Case* c) {
  if (!c->row->also_on_globals) return "";
  return c->on_globals ? "global" : "heap";
}
